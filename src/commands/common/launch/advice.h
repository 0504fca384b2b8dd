/*
 * `jouletap run -- srun ./app` measures one node, which need not even be one of the job's. These
 * find such a launcher, and return the command that measures its job instead; or NULL.
 */
#ifndef JT_COMMON_LAUNCH_ADVICE_H
#define JT_COMMON_LAUNCH_ADVICE_H

#include "commands/common/launch/words.h"

/* From the words of a command that is yet to run, also behind `env`, `sh -c` and the like. */
const char *jt_command_for_all_nodes(struct jt_arena *arena, char *const *words);
const char *jt_line_for_all_nodes(struct jt_arena *arena, const char *shell_line);

/* Where a launcher's name is in a process's words: first, or after its interpreter. Or NULL. */
char *const *jt_launcher_in(char *const *words);

/* For words that start with such a name. `leaves` says that it was seen to reach another node. */
const char *jt_launcher_for_all_nodes(struct jt_arena *arena, const struct jt_invocation *call,
                                      bool leaves);

#endif
