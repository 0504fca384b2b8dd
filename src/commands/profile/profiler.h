/* Divides a node's energy among the samples of all its queues, on a thread of its own. */
#ifndef JT_PROFILE_PROFILER_H
#define JT_PROFILE_PROFILER_H

#include "library/result/summary.h"

struct jt_profiler;

/* NULL on failure. */
struct jt_profiler *jt_profiler_start(struct jtap_meter *meter, uint32_t hertz);

/* Takes that queue's samples from now on, or else is partial. The descriptor stays the caller's. */
void jt_profiler_follow(struct jt_profiler *profiler, int queue);

/* Ends it, once the summary has its figures. The result is the profiler's; NULL on failure. */
const struct jt_profile *jt_profiler_result(struct jt_profiler *profiler,
                                            const struct jt_summary *summary);

/* Before the meter is closed. Accepts NULL. */
void jt_profiler_free(struct jt_profiler *profiler);

#endif
