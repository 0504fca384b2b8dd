/* Cuts time into steps, and gives each step's energy and the machine's load. */
#ifndef JT_ATTRIBUTION_SAMPLER_H
#define JT_ATTRIBUTION_SAMPLER_H

#include "analysis/attribution/cpus.h"
#include "analysis/attribution/gpu_users.h"
#include "analysis/attribution/pools.h"
#include "library/model/figures.h"

/* Zeroed to start. */
struct jt_sampler {
    struct jt_arena arena;
    const char *sysroot;
    struct jtap_meter *meter;
    struct jtap_span *span;
    struct jt_relay *relays;
    struct jt_cpus cpus;
    int64_t gpus_read_ns;          /* of CLOCK_REALTIME, which NVML goes by */
    double gpu_busy[JT_MOST_GPUS]; /* as a part of the time */

    /* Of the latest step. */
    struct jt_stretch stretch;
    double total_joules;
    struct jt_pools pools;
    struct jt_load load;
    struct jt_gpu_users gpu_users;
};

/* The first step begins. A NULL `sysroot` or `idle` comes from the environment. */
int jt_sampler_open(struct jt_sampler *sampler, struct jtap_meter *meter, const char *sysroot,
                    const char *idle);

/* Ends a step, and begins the next. */
int jt_sampler_step(struct jt_sampler *sampler);

/* Also after a failure to open. */
void jt_sampler_close(struct jt_sampler *sampler);

#endif
