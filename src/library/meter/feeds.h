/* Which of a track's channels are read: its best, and a witness or a fallback. Called locked. */
#ifndef JT_METER_FEEDS_H
#define JT_METER_FEEDS_H

#include "library/meter/state.h"

/* Starts to poll each needed track's best channel. */
int jt_feeds_start(struct jtap_meter *meter);
/* Then, for the counters that this process collects, their witnesses. */
int jt_feeds_call_witnesses(struct jtap_meter *meter);
/* After a reading of one of its channels, for a feed that has a fallback or needs one. */
void jt_feed_tend(struct jt_feed *feed, struct jt_channel *channel, int64_t now_ns);

#endif
