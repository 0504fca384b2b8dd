/*
 * Shares accumulators through the run's segment, so that a sensor is polled once however many
 * meters the run opens. Each meter still reads for itself at the edges of its spans: a counter
 * gives the same tally whoever reads it, so those readings fit in between the shared ones.
 * Called locked.
 */
#ifndef JT_METER_SHARING_H
#define JT_METER_SHARING_H

#include "library/meter/state.h"

/* Joins the run's segment, if there is one, with the channels that the tree uses. */
void jt_sharing_join(struct jtap_meter *meter);
/* Catches up with the process that collects this channel. False if we must read it ourselves. */
bool jt_sharing_follow(struct jt_channel *channel, int64_t interval_ns, int64_t now_ns);
void jt_sharing_publish(struct jt_channel *channel);
void jt_sharing_leave(struct jtap_meter *meter);

#endif
