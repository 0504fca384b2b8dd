/* Cgroups of either version: where they are, and their CPU time. */
#ifndef JT_ATTRIBUTION_CGROUP_H
#define JT_ATTRIBUTION_CGROUP_H

#include "analysis/attribution/cpus.h"

#include <limits.h>

struct jt_hierarchy {
    const char *mount; /* with the sysroot */
    bool v1;
};

enum {
    JT_MOST_HIERARCHIES = 2
};

/* Those that count CPU time. Where both versions are mounted, v1 comes first. Returns how many. */
size_t jt_hierarchies_find(struct jt_hierarchy found[JT_MOST_HIERARCHIES], struct jt_arena *arena,
                           const char *sysroot);

/* Zeroed but for the first two. */
struct jt_cgroup {
    const struct jt_hierarchy *hierarchy;
    char *path;           /* "/" or "/a/b" */
    uint64_t inode;       /* tells it from a later one of the same name */
    struct jt_use so_far; /* in v2, all of it `anywhere` */
};

/* Adds the CPU time since the previous call, descendants included. False if the cgroup is gone. */
bool jt_cgroup_read(struct jt_cgroup *cgroup, const struct jt_cpus *cpus, struct jt_use *use);

/* Whether it is known to have no process, in its descendants either. */
bool jt_cgroup_is_empty(const struct jt_cgroup *cgroup);

/* The path of the process's cgroup. False if it is unknown. */
bool jt_cgroup_of_process(char path[PATH_MAX], const struct jt_hierarchy *hierarchy, int pid);

/* Whether `path` is `ancestor`, or under it. */
bool jt_cgroup_contains(const char *ancestor, const char *path);

/* Whether the process is in it, or under it. False for one that has no path. */
bool jt_cgroup_has(const struct jt_cgroup *cgroup, int pid);

/* Calls `visit` with the path of each child, until it returns false. False if it did. */
bool jt_cgroup_visit_children(const struct jt_hierarchy *hierarchy, const char *path,
                              bool (*visit)(void *context, const char *path), void *context);

#endif
