/* Lets recordings and regions follow a meter's readings as they are made. */
#ifndef JT_METER_OBSERVER_H
#define JT_METER_OBSERVER_H

#include "library/base/clock.h"
#include "library/model/figures.h"

/* One batch of readings: of all quick sources, or of one slow source. */
struct jt_batch {
    int64_t before_ns, after_ns;
    int64_t asleep_ns; /* all suspend since the meter opened */
    const struct jt_tree *tree;
    const struct jt_relay *relays; /* by track; these two live as long as the meter */
};

struct jt_observer {
    /* Called on any thread with the meter locked: it must not wait, nor call the meter. */
    void (*observe)(void *context, const struct jt_batch *batch);
    void *context;
    struct jt_observer *next;
};

/* Observers are called in the order in which they were added. */
void jt_meter_observe(struct jtap_meter *meter, struct jt_observer *observer);

/* Once this returns, the observer is not called again. Does nothing if it was never added. */
void jt_meter_unobserve(struct jtap_meter *meter, struct jt_observer *observer);

/* Sees the tallies as they stand, under the same rules as an observer. `relays` is by track. */
typedef void jt_looker(void *context, const struct jt_relay *relays, int64_t now_ns);

void jt_meter_look(struct jtap_meter *meter, jt_looker *look, void *context);

/* Has `look` called after each background tick, even if every source is slow. NULL ends that. */
int jt_meter_on_tick(struct jtap_meter *meter, jt_looker *look, void *context);

/* For an observer or a listener: from now on no counter rests, as described in rest.h. */
void jt_meter_hurry(struct jtap_meter *meter);

/* How long the channel may go unread beyond the meter's interval. */
int64_t jt_channel_rest_ns(const struct jtap_channel_info *channel);

/* Fixed when the meter opens. */
const struct jt_tree *jt_meter_tree(const struct jtap_meter *meter);
const struct jt_virtual_clock *jt_meter_clock(const struct jtap_meter *meter);
int64_t jt_meter_interval_ns(const struct jtap_meter *meter);
int jt_meter_pid(const struct jtap_meter *meter);

/* "" for the real root. */
const char *jt_meter_sysroot(const struct jtap_meter *meter);

/* For one of a meter's energy or power channels. Only an observer may look at the accumulator. */
struct jt_input jt_channel_input(const struct jtap_channel_info *channel);

/* Fills in a relay for each track, to learn of the handovers so far. */
void jt_meter_copy_relays(struct jtap_meter *meter, struct jt_relay *relays);

/* The span's edges, and its figures once jtap_span_total() has given one. */
const struct jt_stretch *jt_span_stretch(const struct jtap_span *span);

/* For the meter itself, locked, after a batch: it tells the observers, and the open spans' peaks.
 */
void jt_observers_tell(struct jtap_meter *meter, int64_t before_ns, int64_t after_ns);
void jt_spans_note_peaks(struct jtap_meter *meter);

#endif
