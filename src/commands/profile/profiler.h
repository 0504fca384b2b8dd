/* Samples a command's stacks on a thread of its own, and charges a meter's energy to them. */
#ifndef JT_PROFILE_PROFILER_H
#define JT_PROFILE_PROFILER_H

#include "library/base/arena.h"
#include "library/model/profile.h"

#include <jouletap/jouletap.h>

struct jt_profiler;

/* `pid` must not have called exec() yet. NULL on failure. */
struct jt_profiler *jt_profiler_start(struct jtap_meter *meter, int pid, uint32_t hertz);

/* Quick: call it as soon as the command has ended. */
void jt_profiler_stop(struct jt_profiler *profiler);

/* After that. It reads the programs' symbols. The result is the profiler's; NULL on failure. */
const struct jt_profile *jt_profiler_result(struct jt_profiler *profiler);

/* Before the meter is closed. Accepts NULL. */
void jt_profiler_free(struct jt_profiler *profiler);

#endif
