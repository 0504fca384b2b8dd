/* Which thread reads what, and how often. Called locked. */
#ifndef JT_METER_LANE_H
#define JT_METER_LANE_H

#include "library/meter/state.h"

static inline struct jt_lane *jt_lane_of(struct jt_source *source)
{
    return jt_source_is_slow(source) ? &source->lane : &source->meter->collector;
}

static inline int64_t jt_lane_deadline(const struct jt_lane *lane)
{
    return lane->interval_ns ? lane->due_ns : INT64_MAX;
}

/* The thread gets a reference to the meter. */
int jt_lane_start(struct jtap_meter *meter, struct jt_lane *lane, void *argument);
void jt_lane_wake(struct jtap_meter *meter, struct jt_lane *lane);
/* Makes sure that the lane reads at least this often. The collector's starts with its first work.
 */
int jt_lane_schedule(struct jtap_meter *meter, struct jt_lane *lane, int64_t interval_ns);
/* Has a channel read in the background from now on. */
int jt_schedule_channel(struct jt_channel *channel);

#endif
