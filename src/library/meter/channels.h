/* Lists, finds and reads channels by name. */
#ifndef JT_METER_CHANNELS_H
#define JT_METER_CHANNELS_H

#include "library/meter/state.h"

typedef void jt_channel_visitor(struct jt_channel *channel, void *context);

/* Calls `visit` for each channel that the name or glob matches; fails if there is none. Locked. */
int jt_channels_match(struct jtap_meter *meter, const char *pattern, bool glob,
                      jt_channel_visitor *visit, void *context);
/* Reads these channels now, and gives the status of each. Locked. */
void jt_channels_read(struct jtap_meter *meter, struct jt_channel *const *channels, size_t count,
                      int *statuses);

#endif
