/* The options that say whose share of the energy is wanted. */
#ifndef JT_COMMON_SHARE_H
#define JT_COMMON_SHARE_H

#include "analysis/attribution/tracker.h"
#include "commands/common/command.h"

extern const struct jt_option jt_idle_option, jt_pid_option, jt_cgroup_option, jt_container_option,
    jt_unit_option, jt_slurm_job_option;

#define JT_SHARE_OPTIONS                                                      \
    &jt_pid_option, &jt_cgroup_option, &jt_container_option, &jt_unit_option, \
        &jt_slurm_job_option, &jt_idle_option

/* With none of those options it is the command, and the caller fills in its `pid`. */
int jt_call_target(struct jt_call *call, struct jt_target *target);

/* Words to stand for the command where there is none. NULL when memory runs out. */
char **jt_target_words(struct jt_arena *arena, const struct jt_target *target);

/* Returns when the target has ended, or on Ctrl-C, SIGTERM or SIGHUP, which stay blocked. */
void jt_await_target(struct jt_tracker *tracker);

#endif
