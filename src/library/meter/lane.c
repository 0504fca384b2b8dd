#include "library/meter/lane.h"

#include "library/base/error.h"
#include "library/base/thread.h"

void jt_lane_wake(struct jtap_meter *meter, struct jt_lane *lane)
{
    if (lane == &meter->collector && meter->listening.listener)
        jt_event_signal_shared(meter->listening.listener->bell);
    jt_event_signal(&lane->wake);
}

int jt_lane_start(struct jtap_meter *meter, struct jt_lane *lane, void *argument)
{
    int status = jt_thread_start(&lane->thread, lane->run, argument);

    if (status)
        return status;
    lane->running = true;
    meter->references++;
    return 0;
}

int jt_lane_schedule(struct jtap_meter *meter, struct jt_lane *lane, int64_t interval_ns)
{
    if (lane->interval_ns && lane->interval_ns <= interval_ns)
        return 0;

    int64_t due_ns = jt_now(meter->clock) + interval_ns;

    lane->due_ns = JT_MIN(jt_lane_deadline(lane), due_ns);
    lane->interval_ns = interval_ns;
    if (meter->clock)
        return 0;
    if (!lane->running)
        return jt_lane_start(meter, lane, meter);
    jt_lane_wake(meter, lane);
    return 0;
}

int jt_schedule_channel(struct jt_channel *channel)
{
    struct jt_source *source = channel->source;
    struct jtap_meter *meter = source->meter;
    int64_t interval_ns =
        channel->energy ? channel->energy->sensor.sampling_ns : meter->settings.interval_ns;

    if (channel->polled)
        return 0;

    /* From the meter's arena: a slow source's own belongs to its thread. */
    if (!JT_APPEND(&meter->arena, source->polled, source->polled_count, channel))
        return jt_fail_memory();
    channel->polled = true;
    /* Of a sensor that updates less often, every value is seen. */
    jt_lane_of(source)->dithers |= channel->energy && jt_unseen_ns(&channel->energy->sensor) > 0 &&
                                   2 * channel->period_ns <= interval_ns;
    if (source->polled_count == 1 && jt_source_is_slow(source))
        meter->slow[meter->slow_count++] = source;
    else if (source->polled_count == 1)
        meter->quick[meter->quick_count++] = source;
    return jt_lane_schedule(meter, jt_lane_of(source), interval_ns);
}
