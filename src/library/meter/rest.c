#include "library/meter/rest.h"

/* Over two seconds, so that the steps in which a command's share is found leave no reading to do.
 */
#define REST_NS (2200 * JT_MILLISECOND)
/* The service's readers cannot have it read at their edges. */
#define SERVED_REST_NS (1200 * JT_MILLISECOND)
/* Edges closer than this would wait for the counter too often, so it keeps the meter's pace. */
#define CLOSE_EDGES_NS (800 * JT_MILLISECOND)
#define HURRY_NS (2 * JT_SECOND)
/* A loop stands still while it waits. With readings this far apart, eight GPUs cost it 0.1 %. */
#define CLOSE_READINGS_NS (30 * JT_SECOND)

void jt_rest_allow(struct jt_feed *feed)
{
    struct jt_channel *counter = feed->best;
    const struct jt_settings *settings = &counter->source->meter->settings;

    if (!(counter->traits & JT_TRAIT_DEAR) || settings->keeps_pace)
        return;
    counter->rest_ns = settings->serving ? SERVED_REST_NS : REST_NS;
    counter->energy->sensor.patience_ns += counter->rest_ns;
}

bool jt_rest_continues(struct jt_channel *channel, int64_t now_ns)
{
    const struct jt_source *source = channel->source;
    const struct jt_accumulator *counter = &channel->energy->accumulator;
    const struct jt_accumulator *witness = &channel->energy->feed->witness->energy->accumulator;
    /* Whatever is wrong with either, or not yet known, shows only at the full pace. */
    bool sound = counter->tally.health == JT_LIVE && witness->tally.health == JT_LIVE &&
                 counter->evidence >= JT_ENOUGH_EVIDENCE && counter->still_ns == 0;

    return channel->rested = sound && !source->meter->hurried &&
                             now_ns >= source->hurried_until_ns &&
                             now_ns - counter->read_ns < channel->rest_ns;
}

bool jt_rest_interrupt(struct jt_source *source, int64_t now_ns)
{
    bool any = false;

    for (size_t i = 0; i < source->polled_count; i++) {
        struct jt_channel *channel = source->polled[i];

        /* As after a slow start, when its only reading is that of the meter's opening. */
        bool overdue = channel->rest_ns && !source->busy_since_ns && channel->status == 0 &&
                       now_ns - channel->read_ns > channel->period_ns * 3 / 2;

        if (channel->rested || overdue)
            any = channel->requested = channel->energy->feed->witness->requested = true;
        channel->rested = false; /* a read that hangs is waited for once */
    }
    if ((any || now_ns < source->hurried_until_ns) && now_ns - source->edge_ns < CLOSE_EDGES_NS)
        source->hurried_until_ns = JT_MAX(source->hurried_until_ns, now_ns + HURRY_NS);
    source->edge_ns = now_ns;
    return any;
}

void jt_rest_expect_reading(struct jt_source *source, int64_t previous_ns, int64_t now_ns)
{
    if (now_ns - previous_ns < CLOSE_READINGS_NS)
        source->hurried_until_ns = now_ns + 2 * CLOSE_READINGS_NS;
}
