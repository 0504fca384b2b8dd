/* Works out one target's share while a run lasts, on a thread of its own. */
#ifndef JT_ATTRIBUTION_TRACKER_H
#define JT_ATTRIBUTION_TRACKER_H

#include "analysis/attribution/target.h"
#include "library/model/attribution.h"
#include "library/model/lifetime.h"

#include <jouletap/jouletap.h>

struct jt_tracker;

/* NULL on failure. `sysroot` and `idle` are as for a sampler. */
struct jt_tracker *jt_tracker_start(struct jtap_meter *meter, const struct jt_target *target,
                                    const char *sysroot, const char *idle);

/* For a command, on each SIGCHLD: waits for its orphans that have ended. */
void jt_tracker_reap(struct jt_tracker *tracker);

/* For targets that can end. The thread that started the tracker gets SIGCHLD when this turns true.
 */
bool jt_tracker_target_ended(struct jt_tracker *tracker);

/* When that was. Zeroed until then. */
struct jt_moment jt_tracker_target_end(struct jt_tracker *tracker);

/* Divides the total so far as the steps until now were divided. Not known before the first. */
struct jt_attribution jt_tracker_so_far(struct jt_tracker *tracker, double total_joules);

/* Has the last step end now, without waiting for it. */
void jt_tracker_stop(struct jt_tracker *tracker);

/* After a stop, and before a command is reaped. Its text belongs to the tracker. */
struct jt_attribution jt_tracker_settle(struct jt_tracker *tracker, double total_joules);

/* Accepts NULL. */
void jt_tracker_free(struct jt_tracker *tracker);

#endif
