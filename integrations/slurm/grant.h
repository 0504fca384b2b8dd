/* What a job was allocated on this node. Slurm's daemons have it only in private structures. */
#ifndef JT_SLURM_GRANT_H
#define JT_SLURM_GRANT_H

#include "divider.h"

/* Asks the controller. Sets what it tells, and returns whether that was all. */
__attribute__((visibility("hidden"))) bool jt_grant_ask(const struct jt_roster_step *step,
                                                        struct jt_grant *grant);

#endif
