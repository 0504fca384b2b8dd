/* Follows the markers of a run, and charges a meter's readings to their regions. */
#ifndef JT_SESSION_MARKING_H
#define JT_SESSION_MARKING_H

#include "library/meter/meter.h"
#include "library/model/charge.h"

struct jt_marking;

/*
 * Call it once the span has begun, and before the command runs. The sink is called as observers
 * are: on any thread, with the meter locked. NULL if the segment cannot be used, which is no
 * reason to stop.
 */
struct jt_marking *jt_marking_start(struct jtap_meter *meter, const char *segment_path, bool trace,
                                    const struct jt_region_sink *sink);

/* Once the span has been finished at `end_ns`: gives the sink the rest. Accepts NULL. */
void jt_marking_finish(struct jt_marking *marking, int64_t end_ns);

/* Before the meter is closed. Accepts NULL. */
void jt_marking_free(struct jt_marking *marking);

#endif
