/* For the commands that read a recording: their operand, --from, --to and --job. */
#ifndef JT_COMMON_WINDOW_H
#define JT_COMMON_WINDOW_H

#include "analysis/job/merge.h"
#include "commands/common/command.h"

extern const struct jt_option jt_from_option, jt_to_option, jt_job_option;

/* Checks that the one operand is there, and sets the window in `options`. */
int jt_call_window(struct jt_call *call, struct jt_walk_options *options);

/* Opens `job` if the operand is a folder, and otherwise leaves it without pieces. */
int jt_call_open_job(struct jt_call *call, const struct jt_walk_options *window,
                     struct jt_merge *job);

#endif
