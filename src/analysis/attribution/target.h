/* Whose share is wanted. */
#ifndef JT_ATTRIBUTION_TARGET_H
#define JT_ATTRIBUTION_TARGET_H

#include "analysis/attribution/cgroup.h"

/* Linux gives out none higher. */
#define JT_HIGHEST_PID (1 << 22)

enum jt_target_kind {
    JT_TARGET_COMMAND, /* a child of ours that has not begun its work */
    JT_TARGET_PROCESS,
    JT_TARGET_CGROUP,
    JT_TARGET_CONTAINER,
    JT_TARGET_UNIT,
    JT_TARGET_SLURM_JOB,
};

struct jt_target {
    enum jt_target_kind kind;
    int pid;          /* for the first two kinds */
    const char *name; /* for the others */
};

/* Such as "container". */
const char *jt_target_noun(enum jt_target_kind kind);

/* Finds a named target by the usual names of cgroups, and asks no daemon. */
int jt_target_find_cgroup(struct jt_cgroup *cgroup, const struct jt_target *target,
                          struct jt_arena *arena, const char *sysroot);

#endif
