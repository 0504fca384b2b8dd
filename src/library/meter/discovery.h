/* Decides which sources to open, opens them, and sets the meter up for the channels they have. */
#ifndef JT_METER_DISCOVERY_H
#define JT_METER_DISCOVERY_H

#include "library/meter/state.h"

/* Opens the sources, builds the tree and starts polling what it needs. Locked. */
int jt_discover(struct jtap_meter *meter, const struct jtap_source *const *built_in);
/* Makes a source's remaining channels and its state known. Locked. */
void jt_discover_rest(struct jt_source *source);

#endif
