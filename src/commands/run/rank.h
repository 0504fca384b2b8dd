/* `jouletap run` as one rank of a parallel job. */
#ifndef JT_RUN_RANK_H
#define JT_RUN_RANK_H

#include "analysis/cost/cost.h"
#include "commands/run/run.h"
#include "library/node/member.h"

/* Runs the command, and returns as a command's main function does. `extension` may be NULL. */
int jt_run_rank(struct jt_call *call, const struct jt_rates *rates,
                const struct jt_run_extension *extension, const struct jt_node_config *config);

#endif
