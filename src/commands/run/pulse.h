/* Follows the total's power while a command runs, for the sparkline. */
#ifndef JT_RUN_PULSE_H
#define JT_RUN_PULSE_H

#include "analysis/timeline.h"
#include "library/meter/observer.h"

/* Must not move while it runs. A zeroed one is stopped. */
struct jt_pulse {
    struct jtap_meter *meter;
    struct jt_observer observer;
    struct jt_timeline timeline;
    int64_t latest_ns, counted_ns;
    uint64_t readings;
};

/* Does nothing unless `fd` is a terminal that can show a sparkline. */
void jt_pulse_start(struct jt_pulse *pulse, struct jtap_meter *meter, int fd,
                    struct jt_arena *arena);

/* Returns the timeline, or NULL if there were too few readings to draw. May be called again. */
const struct jt_timeline *jt_pulse_stop(struct jt_pulse *pulse);

#endif
