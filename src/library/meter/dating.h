/*
 * Extra readings, from which a fit can date a sensor's updates. They come in bursts, less than a
 * period apart and at no fixed phase. All of this is called with the meter locked.
 */
#ifndef JT_METER_DATING_H
#define JT_METER_DATING_H

#include "library/meter/meter.h"

/* For an observer or a listener: has the track read so, from its next tick until `until_ns`. */
void jt_meter_date_updates(struct jtap_meter *meter, size_t track, int64_t until_ns);

struct jt_lane;

/* For the lane's thread: requests the channels whose turn it is. Returns whether there are any. */
bool jt_dating_request(struct jtap_meter *meter, struct jt_lane *lane, int64_t now_ns);

#endif
