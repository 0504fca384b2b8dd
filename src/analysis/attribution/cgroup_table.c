#include "analysis/attribution/cgroup_table.h"

#include "library/base/error.h"
#include "library/base/grow.h"

#define GONE SIZE_MAX

struct cgroup_search {
    struct jt_cgroup_table *table;
    const struct jt_cpus *cpus;
    size_t parent;
    int status;
};

static void refresh(struct jt_cgroup_table *table, const struct jt_cpus *cpus)
{
    size_t kept = 0;

    for (size_t i = 0; i < table->count; i++) {
        struct jt_listed_cgroup *entry = &table->list[i];

        entry->use = (struct jt_use){0};
        entry->moved_to = jt_cgroup_read(&entry->cgroup, cpus, &entry->use) ? 0 : GONE;
    }
    for (size_t i = 0; i < table->count; i++) {
        struct jt_listed_cgroup *entry = &table->list[i];

        entry->parent = table->list[entry->parent].moved_to;
        entry->moved_to = entry->moved_to == GONE || entry->parent == GONE ? GONE : kept++;
    }
    for (size_t i = 0; i < table->count; i++) {
        if (table->list[i].moved_to == GONE)
            free(table->list[i].cgroup.path);
        else if (table->list[i].moved_to != i)
            table->list[table->list[i].moved_to] = table->list[i];
    }
    table->count = kept;
}

/* Returns whether to go on. */
static bool admit(void *context, const char *path)
{
    struct cgroup_search *search = context;
    struct jt_cgroup_table *table = search->table;

    for (size_t i = search->parent; i < table->count; i++)
        if (table->list[i].parent == search->parent && jt_equal(table->list[i].cgroup.path, path))
            return true;
    if (table->count == table->most)
        return false;

    struct jt_listed_cgroup entry = {
        .cgroup = {.hierarchy = &table->hierarchy, .path = strdup(path)},
        .parent = search->parent,
        .depth = table->count ? table->list[search->parent].depth + 1 : 0,
    };

    if (!entry.cgroup.path ||
        !jt_grow(&table->list, &table->capacity, table->count + 1, sizeof entry))
        search->status = jt_fail_memory();
    if (search->status < 0 || !jt_cgroup_read(&entry.cgroup, search->cpus, &entry.use)) {
        free(entry.cgroup.path);
        return search->status == 0;
    }
    /* Unless it is new, its time so far has been counted as its parent's. */
    if (!table->complete)
        entry.use = (struct jt_use){0};
    table->list[table->count++] = entry;
    return true;
}

/* A child may be placed on a socket where its parent is not. */
static void subtract(struct jt_use *parent, const struct jt_use *child)
{
    double left = child->anywhere;

    for (size_t i = 0; i < JT_MOST_SOCKETS; i++) {
        double taken = JT_MIN(parent->sockets[i], child->sockets[i]);

        parent->sockets[i] -= taken;
        left += child->sockets[i] - taken;
    }

    double all = jt_use_cpu(parent), scale = all > left ? 1 - left / all : 0;

    parent->anywhere *= scale;
    for (size_t i = 0; i < JT_MOST_SOCKETS; i++)
        parent->sockets[i] *= scale;
}

static bool is_opened(const struct jt_cgroup_table *table, const struct jt_listed_cgroup *entry)
{
    const char *path = entry->cgroup.path;

    return entry->depth < table->depth ||
           (strstr(path, "kubepods") && !jt_container_id_in(strrchr(path, '/') + 1));
}

int jt_cgroup_table_scan(struct jt_cgroup_table *table, const struct jt_cpus *cpus)
{
    struct cgroup_search search = {.table = table, .cpus = cpus};

    refresh(table, cpus);

    bool room = admit(&search, "/");

    for (; room && search.parent < table->count; search.parent++)
        if (is_opened(table, &table->list[search.parent]))
            room = jt_cgroup_visit_children(&table->hierarchy,
                                            table->list[search.parent].cgroup.path, admit, &search);
    table->complete = room;
    /* In this order, each is still whole when it is taken from its parent. */
    for (size_t i = 1; i < table->count; i++)
        subtract(&table->list[table->list[i].parent].use, &table->list[i].use);
    return search.status;
}

void jt_cgroup_table_find_owners(struct jt_cgroup_table *table, const char *sysroot, bool users)
{
    /* The kubelet tells of a container only once it runs. */
    bool news = jt_kubelet_read(&table->kubelet, sysroot);

    for (size_t i = 0; i < table->count; i++) {
        struct jt_listed_cgroup *entry = &table->list[i];

        if (!entry->looked_up || (news && !*entry->owner.container))
            jt_owner_find(&entry->owner, &table->kubelet, entry->cgroup.path);
        entry->looked_up = true;
        if (users)
            jt_owner_find_user(&entry->owner, &entry->cgroup);
    }
}

void jt_cgroup_table_add_gpus(struct jt_cgroup_table *table, const struct jt_gpu_users *users,
                              double seconds)
{
    char path[PATH_MAX];

    for (size_t i = 0; i < users->count; i++) {
        const struct jt_gpu_user *user = &users->list[i];
        size_t after = jt_cgroup_of_process(path, &table->hierarchy, user->pid) ? table->count : 0;

        /* The last that contains it is the deepest. */
        while (after > 0 && !jt_cgroup_contains(table->list[after - 1].cgroup.path, path))
            after--;
        if (after > 0)
            table->list[after - 1].use.gpus[user->gpu] += user->busy * seconds;
    }
}

void jt_cgroup_table_free(struct jt_cgroup_table *table)
{
    for (size_t i = 0; i < table->count; i++)
        free(table->list[i].cgroup.path);
    free(table->list);
    jt_arena_free(&table->kubelet.arena);
}
