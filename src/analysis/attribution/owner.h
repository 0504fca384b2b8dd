/* Whose a cgroup is, from its path and the kubelet's files. No daemon is asked. */
#ifndef JT_ATTRIBUTION_OWNER_H
#define JT_ATTRIBUTION_OWNER_H

#include "analysis/attribution/cgroup.h"

/* What is not known is empty. The rest of each field is zeros, so memcmp() compares two. */
struct jt_owner {
    char pod_namespace[64], pod[254], container[64];
    char slurm_job[16];
    char user[64];
};

/* The containers that the kubelet has started. Zeroed to start. */
struct jt_kubelet {
    struct jt_arena arena;
    struct jt_kubelet_container *containers;
    size_t count;
    int64_t changed_ns; /* its folder's time, once that is old enough to tell of a change */
};

/* Returns whether the list may have changed. */
bool jt_kubelet_read(struct jt_kubelet *kubelet, const char *sysroot);

/* Fills in what the path tells, but for the user. What is already known stays. */
void jt_owner_find(struct jt_owner *owner, const struct jt_kubelet *kubelet, const char *path);

/* Fills in the user of a Slurm job or of a login's slice, if there is one. */
void jt_owner_find_user(struct jt_owner *owner, const struct jt_cgroup *cgroup);

/* "NAMESPACE/POD/CONTAINER" or "NAMESPACE/POD", or else `otherwise`. */
const char *jt_owner_pod_text(struct jt_arena *arena, const struct jt_owner *owner,
                              const char *otherwise);

/* The id within the name of a container's own cgroup, or NULL. It is 64 digits long. */
const char *jt_container_id_in(const char *folder);

#endif
