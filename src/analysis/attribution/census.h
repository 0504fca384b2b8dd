/*
 * Divides a meter's total among all processes and all cgroups, step by step.
 *
 *     struct jt_census *census = jt_census_open(meter, &options);
 *
 *     for (;; sleep(1))
 *         show(jt_census_step(census));
 *
 * For one thread at a time. A step reads files and may wait for a GPU's driver.
 */
#ifndef JT_ATTRIBUTION_CENSUS_H
#define JT_ATTRIBUTION_CENSUS_H

#include "analysis/attribution/owner.h"

#include <jouletap/jouletap.h>

struct jt_census_options {
    const char *sysroot; /* NULL for JOULETAP_SYSROOT */
    const char *idle;    /* as for --idle; NULL for JOULETAP_IDLE */
    bool processes;
    /* A cgroup beyond either limit counts as part of its parent. The root is at depth 0. */
    size_t most_cgroups; /* 0 for none */
    unsigned cgroup_depth;
    bool users; /* whether cgroups' owners have their user */
};

/* A process, or a cgroup without those of its descendants that are listed too. */
struct jt_consumer {
    const char *name;                   /* a process's name or a cgroup's path, in any bytes */
    int pid;                            /* 0 for a cgroup */
    const struct jt_owner *owner;       /* NULL for a process */
    double watts, gpu_watts, busy_cpus; /* over the step; `watts` includes `gpu_watts` */
    double joules;                      /* since it was first listed; never falls */
};

/* The consumers, `others` and the idle power add up to the total. */
struct jt_consumers {
    struct jt_consumer *list; /* highest power first */
    size_t count;
    double others_watts, others_joules; /* the joules since the census opened */
};

struct jt_census_result {
    double seconds;                    /* of the step */
    const struct jtap_energy *domains; /* over the step: by domain of the meter, then the total */
    bool divided;                      /* false if the total or the machine's CPU time is unknown */
    double idle_watts;                 /* NaN while it is known for no part */
    double idle_joules;                /* since the census opened */
    const char *idle_from;             /* "given", "observed", "model", or NULL */
    bool includes_idle;                /* some part's idle power is in the consumers' figures */
    double undivided_watts;            /* of GPUs whose users are unknown: part of `others` */
    struct jt_consumers processes;     /* those that ran in the step */
    struct jt_consumers cgroups;       /* all that are followed */
};

struct jt_census;

/* NULL on failure, with a line for jtap_last_error(). The meter must outlive it. */
struct jt_census *jt_census_open(struct jtap_meter *meter, const struct jt_census_options *options);

/* Ends a step now. The result lasts until the next call. NULL on failure. */
const struct jt_census_result *jt_census_step(struct jt_census *census);

/* Accepts NULL. */
void jt_census_close(struct jt_census *census);

#endif
