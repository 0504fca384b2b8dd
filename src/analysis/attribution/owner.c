#include "analysis/attribution/owner.h"

#include "library/base/clock.h"
#include "library/base/parse.h"
#include "library/base/sysroot.h"
#include "library/base/text.h"

#include <pwd.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

/* Anybody may list it, unlike /var/log/pods, where its links lead. */
#define LINKS "/var/log/containers"

enum {
    ID_LENGTH = 64,
    SHORTEST_CUT_ID = 8, /* the kubelet cuts a link's name to 255 bytes */
    SLUID_LENGTH = 14,   /* Slurm's unique id of a job, which starts with "s" */
};

struct jt_kubelet_container {
    const char *pod_namespace, *pod, *name;
    const char *id;         /* or its start, or NULL */
    const char *pod_cgroup; /* "podUID" */
    const char *pod_slice;  /* the same as systemd has it, with underscores */
};

#define SET(field, text) set_field(field, sizeof(field), text)

static void set_field(char *field, size_t size, const char *text)
{
    if (!*field)
        memcpy(field, text, strnlen(text, size - 1));
}

/* ---- Kubernetes ----------------------------------------------------------------------------- */

/*
 * Runtimes end a container's folder with its id: "ID", "crio-ID", "docker-ID.scope",
 * "POD.slice:cri-containerd:ID". Its mounts, health checks and monitor have the id too.
 */
const char *jt_container_id_in(const char *folder)
{
    size_t end = strlen(folder), start;

    if (jt_text_ends_with(folder, ".scope"))
        end -= strlen(".scope");
    for (start = end; start > 0 && strchr("0123456789abcdef", folder[start - 1]);)
        start--;
    return end - start == ID_LENGTH && !strstr(folder, "conmon-") ? folder + start : NULL;
}

/* Cuts the text at its last slash, and returns what followed. */
static char *cut_last(char *path)
{
    char *slash = strrchr(path, '/');

    if (slash)
        *slash++ = '\0';
    return slash;
}

/* POD_NAMESPACE_CONTAINER-ID.log leads to .../NAMESPACE_POD_UID/CONTAINER/N.log. */
static void add_link(struct jt_kubelet *kubelet, const char *sysroot, char *link)
{
    struct jt_arena *arena = &kubelet->arena;
    char target[PATH_MAX] = "";

    if (!jt_text_ends_with(link, ".log") ||
        readlink(jt_text(arena, "%s" LINKS "/%s", sysroot, link), target, sizeof target - 1) < 0)
        return;
    link[strlen(link) - strlen(".log")] = '\0';
    cut_last(target);

    const char *name = cut_last(target);
    char *uid = cut_last(target);
    const char *pod_namespace = strsep(&uid, "_"), *pod = strsep(&uid, "_");

    if (!name || !uid || !*uid)
        return;

    const char *id = jt_after(link, jt_text(arena, "%s_%s_%s-", pod, pod_namespace, name));
    char *slice = jt_arena_print(arena, "pod%s", uid);
    const struct jt_kubelet_container container = {
        .pod_namespace = jt_arena_copy(arena, pod_namespace),
        .pod = jt_arena_copy(arena, pod),
        .name = jt_arena_copy(arena, name),
        .id = id && strlen(id) >= SHORTEST_CUT_ID ? id : NULL,
        .pod_cgroup = jt_arena_copy(arena, slice),
        .pod_slice = slice,
    };

    while (slice && (slice = strchr(slice, '-')))
        *slice = '_';
    if (!arena->exhausted)
        JT_APPEND(arena, kubelet->containers, kubelet->count, container);
}

bool jt_kubelet_read(struct jt_kubelet *kubelet, const char *sysroot)
{
    char folder[PATH_MAX], **links;
    struct stat status;

    snprintf(folder, sizeof folder, "%s" LINKS, sysroot);
    if (stat(folder, &status) < 0)
        return false;

    int64_t changed_ns = status.st_mtim.tv_sec * JT_SECOND + status.st_mtim.tv_nsec;

    if (changed_ns == kubelet->changed_ns)
        return false;
    jt_arena_free(&kubelet->arena);
    *kubelet = (struct jt_kubelet){0};
    /* A file system's clock is coarse: another change just now would leave the time as it is. */
    if (jt_clock_read(CLOCK_REALTIME) - changed_ns > 2 * JT_SECOND)
        kubelet->changed_ns = changed_ns;
    for (int i = 0, count = jt_path_list(&links, &kubelet->arena, sysroot, LINKS); i < count; i++)
        add_link(kubelet, sysroot, links[i]);
    return true;
}

static bool names_pod(const char *folder, const char *pod)
{
    const char *found = strstr(folder, pod);

    return found && strchr(".", found[strlen(pod)]);
}

static void find_pod(struct jt_owner *owner, const struct jt_kubelet *kubelet, const char *folder)
{
    const char *id = jt_container_id_in(folder);

    for (size_t i = 0; i < kubelet->count && !*owner->container; i++) {
        const struct jt_kubelet_container *container = &kubelet->containers[i];
        bool is_it = id && container->id && jt_after(id, container->id);

        if (is_it || names_pod(folder, container->pod_cgroup) ||
            names_pod(folder, container->pod_slice)) {
            SET(owner->pod_namespace, container->pod_namespace);
            SET(owner->pod, container->pod);
            SET(owner->container, is_it ? container->name : "");
        }
    }
}

const char *jt_owner_pod_text(struct jt_arena *arena, const struct jt_owner *owner,
                              const char *otherwise)
{
    if (!owner || !*owner->pod)
        return otherwise;
    return jt_text_join(arena, jt_text(arena, "%s/%s", owner->pod_namespace, owner->pod), "/",
                        owner->container);
}

/* ---- Slurm ---------------------------------------------------------------------------------- */

/* In v1 "slurm/uid_5/job_7"; in v2 "slurmstepd.scope/job_7", or from 26.05 the SLUID there. */
static const char *slurm_job_in(const char *parent, const char *folder)
{
    const char *number = jt_after(folder, "job_");

    if (number && *number && !number[strspn(number, "0123456789")])
        return number;
    return jt_text_ends_with(parent, "slurmstepd.scope") && *folder == 's' &&
                   strlen(folder) == SLUID_LENGTH
               ? folder
               : "";
}

void jt_owner_find(struct jt_owner *owner, const struct jt_kubelet *kubelet, const char *path)
{
    char copy[PATH_MAX], *rest = copy;
    const char *parent = "";
    bool in_slurm = false;

    snprintf(copy, sizeof copy, "%s", path);
    for (const char *folder; (folder = strsep(&rest, "/")); parent = folder) {
        find_pod(owner, kubelet, folder);
        if (in_slurm)
            SET(owner->slurm_job, slurm_job_in(parent, folder));
        in_slurm |= strstr(folder, "slurm") != NULL;
    }
}

/* ---- Users ---------------------------------------------------------------------------------- */

struct user_search {
    const struct jt_hierarchy *hierarchy;
    uint64_t uid;
};

/* Slurm's own processes in a job are root's. Returns whether to go on. */
static bool find_process(void *context, const char *path)
{
    struct user_search *search = context;
    char text[1024];
    uint64_t pid;

    if (jt_path_u64(&pid, search->hierarchy->mount, "%s/cgroup.procs", path) == 0 &&
        jt_path_text(text, sizeof text, "", "/proc/%d/status", (int)pid) > 0) {
        const char *line = strstr(text, "\nUid:");

        jt_parse_u64(line ? line + strlen("\nUid:") : NULL, &search->uid);
    }
    return search->uid == 0 &&
           jt_cgroup_visit_children(search->hierarchy, path, find_process, search);
}

void jt_owner_find_user(struct jt_owner *owner, const struct jt_cgroup *cgroup)
{
    struct user_search search = {.hierarchy = cgroup->hierarchy};
    const char *in_v1 = *owner->slurm_job ? strstr(cgroup->path, "/uid_") : NULL;
    const char *number =
        in_v1 ? in_v1 + strlen("/uid_") : jt_after(cgroup->path, "/user.slice/user-");
    struct passwd entry, *found = NULL;
    char text[16384];

    if (*owner->user || (!jt_parse_u64(number, &search.uid) &&
                         (!*owner->slurm_job || find_process(&search, cgroup->path))))
        return;
    if (getpwuid_r((uid_t)search.uid, &entry, text, sizeof text, &found) != 0 || !found)
        snprintf(text, sizeof text, "%u", (unsigned)search.uid);
    SET(owner->user, found ? found->pw_name : text);
}
