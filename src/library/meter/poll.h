/* Takes batches of readings from sources and feeds them to the accumulators. Called locked. */
#ifndef JT_METER_POLL_H
#define JT_METER_POLL_H

#include "library/meter/state.h"

enum jt_occasion {
    JT_TICK,     /* the polled channels that are due */
    JT_EDGE,     /* all polled channels */
    JT_REQUESTS, /* the requested channels alone */
};

/* Reads every quick source. Returns the time when that was done. */
int64_t jt_poll_quick(struct jtap_meter *meter, enum jt_occasion occasion);
/* Reads one source. The lock is released while a slow one is called. */
void jt_poll_source(struct jt_source *source, enum jt_occasion occasion);
/* Gives the channels with a domain their first reading. Part of opening: needs no lock. */
void jt_poll_first(struct jt_source *source);
/* Reads the quick counters whose true period is not yet known. Sets `look_ns`. */
void jt_poll_looks(struct jtap_meter *meter, int64_t now_ns);
/* The latest reading in the channel's unit, or NaN. */
double jt_channel_value(const struct jt_channel *channel);

#endif
