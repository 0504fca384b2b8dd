/* Follows a bounded number of cgroups, so that their uses do not overlap. */
#ifndef JT_ATTRIBUTION_CGROUP_TABLE_H
#define JT_ATTRIBUTION_CGROUP_TABLE_H

#include "analysis/attribution/gpu_users.h"
#include "analysis/attribution/owner.h"

struct jt_listed_cgroup {
    struct jt_cgroup cgroup;
    size_t parent; /* an earlier index, or 0 for the root itself */
    unsigned depth;
    struct jt_owner owner;
    bool looked_up;
    struct jt_use use; /* since the previous scan, less that of its listed children */
    double joules;     /* the caller's */
    size_t moved_to;   /* while the list is being closed up */
};

/* Zeroed but for the first three. */
struct jt_cgroup_table {
    struct jt_hierarchy hierarchy;
    size_t most;
    unsigned depth;
    struct jt_listed_cgroup *list;
    size_t count, capacity;
    bool complete; /* the previous scan had room for all */
    struct jt_kubelet kubelet;
};

/*
 * A cgroup keeps its place for as long as it exists. Free places go to the shallowest. Kubernetes's
 * cgroups are followed down to the containers, whatever the depth.
 */
int jt_cgroup_table_scan(struct jt_cgroup_table *table, const struct jt_cpus *cpus);

/* After a scan, finds the owners that are not yet known. */
void jt_cgroup_table_find_owners(struct jt_cgroup_table *table, const char *sysroot, bool users);

/* Adds a step of this length on the GPUs to the cgroups that their users are in. */
void jt_cgroup_table_add_gpus(struct jt_cgroup_table *table, const struct jt_gpu_users *users,
                              double seconds);

void jt_cgroup_table_free(struct jt_cgroup_table *table);

#endif
