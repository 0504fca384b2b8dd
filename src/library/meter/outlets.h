/* Makes `node` of the outlets that feed this machine, which may be on several meters. */
#ifndef JT_METER_OUTLETS_H
#define JT_METER_OUTLETS_H

#include "library/meter/state.h"

/* One outlet that feeds the machine becomes `node`. Several give the `state` of this source.
 * Locked. */
int jt_outlets_gather(struct jtap_meter *meter, void **state);
extern const struct jtap_source jt_outlets_source;

#endif
