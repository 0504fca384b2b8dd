/*
 * A counter that is dear to read rests between readings, while its device's power reading looks out
 * for bursts. It is read at the edges of spans, so totals lose nothing. Called locked.
 */
#ifndef JT_METER_REST_H
#define JT_METER_REST_H

#include "library/meter/state.h"

/* Once it has its witness: lets the counter rest, if it is dear and the meter allows that. */
void jt_rest_allow(struct jt_feed *feed);

/* For a channel that is allowed to: whether to pass over it in this tick. */
bool jt_rest_continues(struct jt_channel *channel, int64_t now_ns);

/* At a span's edge: requests the source's counters that have rested. Returns whether any had. */
bool jt_rest_interrupt(struct jt_source *source, int64_t now_ns);

/* At a reading in mid-run: if they come often, keeps the pace so that the next need not wait. */
void jt_rest_expect_reading(struct jt_source *source, int64_t previous_ns, int64_t now_ns);

#endif
