#include "library/session/marking.h"

#include "library/meter/listener.h"
#include "library/model/apportion.h"
#include "library/regions/harvest.h"

#include <stdlib.h>

/* At quicker ticks, steps are joined: each costs a charge for every region in it. */
#define SHORTEST_STEP_NS (9 * JT_MILLISECOND)
/* A call is long if it lasts several update periods of the finest sensor. */
#define SEVERAL_PERIODS 4

struct jt_marking {
    struct jtap_meter *meter;
    struct jt_observer observer;
    struct jt_listener listener;
    struct jt_harvester *harvester;
    struct jt_apportioner *apportioner;
    int64_t harvested_ns; /* 0 before the first time */
};

static int64_t long_call_ns(const struct jt_tree *tree)
{
    double period_seconds = 1;

    for (size_t i = 0; i < tree->track_count; i++)
        if (tree->tracks[i].needed)
            period_seconds = JT_MIN(period_seconds, tree->tracks[i].channels[0]->period_seconds);
    return SEVERAL_PERIODS * JT_MAX((int64_t)(period_seconds * 1e9), JT_MILLISECOND);
}

static void take_readings(void *context, const struct jt_batch *batch)
{
    struct jt_marking *marking = context;

    for (size_t i = 0; i < batch->tree->track_count; i++) {
        if (!batch->tree->tracks[i].needed)
            continue;

        const struct jt_input *input = jt_relay_input(&batch->relays[i]);

        jt_apportioner_add_reading(marking->apportioner, i, input->sensor,
                                   &input->accumulator->tally, batch->after_ns);
    }
    jt_apportioner_settle(marking->apportioner, false);
}

static void take_step(struct jt_marking *marking, enum jt_harvest_occasion occasion, int64_t now_ns)
{
    jt_apportioner_add_step(marking->apportioner, jt_harvest(marking->harvester, occasion, now_ns));
    marking->harvested_ns = now_ns;
}

static void take_turn(void *context, const struct jt_batch *batch, bool rung)
{
    struct jt_marking *marking = context;

    if (!marking->harvested_ns) {
        take_step(marking, JT_HARVEST_FIRST, batch->after_ns);
        take_readings(marking, batch);
    } else if (rung || batch->after_ns - marking->harvested_ns >= SHORTEST_STEP_NS) {
        take_step(marking, rung ? JT_HARVEST_EDGE : JT_HARVEST_TICK, batch->after_ns);
    }
}

struct jt_marking *jt_marking_start(struct jtap_meter *meter, const char *segment_path, bool trace,
                                    const struct jt_region_sink *sink)
{
    const struct jt_tree *tree = jt_meter_tree(meter);
    struct jt_marking *marking = segment_path ? calloc(1, sizeof *marking) : NULL;

    if (!marking)
        return NULL;
    marking->meter = meter;
    marking->apportioner = jt_apportioner_new(tree->track_count, sink);
    marking->harvester = jt_harvester_open(
        &(struct jt_harvest_options){segment_path, long_call_ns(tree), trace, sink});
    if (!marking->apportioner || !marking->harvester) {
        jt_marking_free(marking);
        return NULL;
    }
    for (size_t i = 0; i < tree->track_count; i++)
        jt_apportioner_set_audience(
            marking->apportioner, i,
            jt_harvester_audience(marking->harvester, tree->tracks[i].channels[0]->domain));
    marking->observer = (struct jt_observer){.observe = take_readings, .context = marking};
    marking->listener =
        (struct jt_listener){jt_harvester_bell(marking->harvester), take_turn, marking};
    jt_meter_listen(meter, &marking->listener);
    jt_meter_observe(meter, &marking->observer);
    return marking;
}

static void leave_meter(struct jt_marking *marking)
{
    jt_meter_stop_listening(marking->meter);
    jt_meter_unobserve(marking->meter, &marking->observer);
}

void jt_marking_finish(struct jt_marking *marking, int64_t end_ns)
{
    if (!marking)
        return;
    leave_meter(marking);
    take_step(marking, JT_HARVEST_LAST, end_ns);
    jt_apportioner_settle(marking->apportioner, true);
}

void jt_marking_free(struct jt_marking *marking)
{
    if (!marking)
        return;
    leave_meter(marking);
    jt_harvester_close(marking->harvester);
    jt_apportioner_free(marking->apportioner);
    free(marking);
}
