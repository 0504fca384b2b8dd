#include "analysis/attribution/target.h"

#include "analysis/attribution/owner.h"
#include "library/base/error.h"
#include "library/base/sysroot.h"

enum {
    DEEPEST = 12,
    SHORTEST_ID = 4,
};

const char *jt_target_noun(enum jt_target_kind kind)
{
    static const char *const nouns[] = {"command",   "process", "cgroup",
                                        "container", "unit",    "Slurm job"};

    return nouns[kind];
}

/* Whether `text` is the three parts in a row. */
static bool is_joined(const char *text, const char *prefix, const char *name, const char *suffix)
{
    text = jt_after(text, prefix);
    text = text ? jt_after(text, name) : NULL;
    return text && jt_equal(text, suffix);
}

/* CONTAINER, POD, POD/CONTAINER, NAMESPACE/POD or NAMESPACE/POD/CONTAINER. */
static bool is_named(const struct jt_owner *owner, const char *name)
{
    const char *const parts[] = {owner->pod_namespace, owner->pod, owner->container};

    for (size_t first = 0; first < JT_COUNT(parts) && *owner->container; first++) {
        const char *rest = name;

        for (size_t i = first; i < JT_COUNT(parts) && rest && (rest = jt_after(rest, parts[i]));
             i++) {
            if (!*rest && i > 0)
                return true;
            rest = jt_after(rest, "/");
        }
    }
    return false;
}

static bool is_container(const char *path, const char *folder, const char *name)
{
    /* Kubernetes gives ids as "containerd://ID". */
    const char *scheme_end = strstr(name, "://"), *id = jt_container_id_in(folder);
    const char *digits = scheme_end ? scheme_end + strlen("://") : name;

    if (id && strlen(digits) >= SHORTEST_ID && jt_after(id, digits))
        return true;
    return is_joined(folder, "lxc.payload.", name, "") || is_joined(path, "/lxc/", name, "") ||
           is_joined(folder, "systemd-nspawn@", name, ".service");
}

static bool matches(const struct jt_target *target, const struct jt_kubelet *kubelet,
                    const char *path)
{
    const char *folder = strrchr(path, '/') + 1;
    struct jt_owner owner = {0};

    jt_owner_find(&owner, kubelet, path);
    if (target->kind == JT_TARGET_CONTAINER)
        return is_container(path, folder, target->name) || is_named(&owner, target->name);
    if (target->kind == JT_TARGET_SLURM_JOB)
        return jt_equal(owner.slurm_job, target->name);
    return is_joined(folder, "", target->name, ".service") ||
           (strchr(target->name, '.') && jt_equal(folder, target->name));
}

struct target_search {
    const struct jt_target *target;
    const struct jt_hierarchy *hierarchy;
    const struct jt_kubelet *kubelet;
    struct jt_arena *arena;
    unsigned depth, deepest;
    char *found, *rival;
};

static bool visit(void *context, const char *path)
{
    struct target_search *search = context;

    if (!matches(search->target, search->kubelet, path)) {
        if (++search->depth <= search->deepest)
            jt_cgroup_visit_children(search->hierarchy, path, visit, search);
        search->depth--;
    } else if (search->target->kind == JT_TARGET_UNIT && search->depth < search->deepest) {
        /* The system's unit comes before a user's or a container's of the same name. */
        search->deepest = search->depth;
        search->found = jt_arena_copy(search->arena, path);
        search->rival = NULL;
    } else if (search->depth <= search->deepest) {
        *(search->found ? &search->rival : &search->found) = jt_arena_copy(search->arena, path);
    }
    return true;
}

/* A path within the hierarchy, from one that may start with its mount point. NULL if it is absent.
 */
static char *existing_path(const struct jt_hierarchy *hierarchy, const char *name,
                           struct jt_arena *arena, const char *sysroot)
{
    const char *mount = hierarchy->mount + strlen(sysroot);

    if (jt_cgroup_contains(mount, name))
        name += strlen(mount);

    char *path = jt_arena_print(arena, "/%s", name + strspn(name, "/"));

    for (size_t length = path ? strlen(path) : 0; length > 1 && path[length - 1] == '/';)
        path[--length] = '\0';
    return path && jt_path_exists(hierarchy->mount, "%s/.", path) ? path : NULL;
}

static const char *hint_for(enum jt_target_kind kind)
{
    if (kind == JT_TARGET_SLURM_JOB)
        return "; from Slurm 26.05 that needs CgroupJobIdPaths=yes, or give its SLUID";
    return kind == JT_TARGET_CONTAINER
               ? "; give its id, or a name that the kubelet has in /var/log/containers"
               : "";
}

static int fail_as_unclear(const struct target_search *search)
{
    struct jt_owner one = {0}, other = {0};

    jt_owner_find(&one, search->kubelet, search->found);
    jt_owner_find(&other, search->kubelet, search->rival);

    bool by_name = *one.container && *other.container && memcmp(&one, &other, sizeof one) != 0;

    return jt_fail(-EINVAL, "%s '%.70s' could be %.200s or %.200s%s",
                   jt_target_noun(search->target->kind), search->target->name,
                   jt_owner_pod_text(search->arena, by_name ? &one : NULL, search->found),
                   jt_owner_pod_text(search->arena, by_name ? &other : NULL, search->rival),
                   by_name ? ": give the whole name" : ": choose with --cgroup");
}

static int find(struct jt_cgroup *cgroup, const struct jt_target *target,
                const struct jt_kubelet *kubelet, struct jt_arena *arena, const char *sysroot)
{
    struct jt_hierarchy *all = jt_arena_alloc(arena, JT_MOST_HIERARCHIES * sizeof *all);
    size_t count = all ? jt_hierarchies_find(all, arena, sysroot) : 0;
    const char *noun = jt_target_noun(target->kind);

    for (size_t i = 0; i < count && *target->name; i++) {
        struct target_search search = {target, &all[i], kubelet, arena, .deepest = DEEPEST};

        if (target->kind == JT_TARGET_CGROUP)
            search.found = existing_path(&all[i], target->name, arena, sysroot);
        else
            jt_cgroup_visit_children(&all[i], "/", visit, &search);
        if (search.rival)
            return fail_as_unclear(&search);
        *cgroup = (struct jt_cgroup){.hierarchy = &all[i], .path = search.found};
        if (search.found)
            return 0;
    }
    if (arena->exhausted)
        return jt_fail_memory();
    if (count == 0)
        return jt_fail(-ENOENT, "no cgroups under %.200s/sys/fs/cgroup count CPU time", sysroot);
    return jt_fail(-ENOENT, "there is no %s '%.200s' under %.200s/sys/fs/cgroup%s", noun,
                   target->name, sysroot, hint_for(target->kind));
}

int jt_target_find_cgroup(struct jt_cgroup *cgroup, const struct jt_target *target,
                          struct jt_arena *arena, const char *sysroot)
{
    struct jt_kubelet kubelet = {0};

    if (target->kind == JT_TARGET_CONTAINER)
        jt_kubelet_read(&kubelet, sysroot);

    int status = find(cgroup, target, &kubelet, arena, sysroot);

    jt_arena_free(&kubelet.arena);
    return status;
}
