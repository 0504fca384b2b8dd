/* Readings at the edges of regions. Seeing a counter move dates its reading to a tenth of a period.
 */
#include "library/meter/lane.h"
#include "library/meter/poll.h"

#define CHASE_STEP_NS (100 * JT_MICROSECOND)
#define LONGEST_CHASED_PERIOD_NS (2 * JT_MILLISECOND)

static void give_turn(struct jtap_meter *meter, int64_t now_ns, bool rung)
{
    const struct jt_batch batch = {.before_ns = now_ns,
                                   .after_ns = now_ns,
                                   .asleep_ns = meter->asleep_ns,
                                   .tree = &meter->tree,
                                   .relays = meter->relays};

    meter->listening.listener->turn(meter->listening.listener->context, &batch, rung);
}

void jt_meter_listen(struct jtap_meter *meter, const struct jt_listener *listener)
{
    pthread_mutex_lock(&meter->lock);
    /* Without a thread, the last step gets everything. */
    jt_lane_schedule(meter, &meter->collector, meter->settings.interval_ns);
    meter->listening =
        (struct jt_listening){.listener = listener, .heard = jt_event_peek(listener->bell)};
    give_turn(meter, jt_now(meter->clock), false);
    pthread_mutex_unlock(&meter->lock);
    jt_event_signal(&meter->collector.wake);
}

void jt_meter_stop_listening(struct jtap_meter *meter)
{
    pthread_mutex_lock(&meter->lock);

    const struct jt_listener *listener = meter->listening.listener;

    meter->listening.listener = NULL;
    meter->listening.chase_ns = 0;
    /* More than once only if the program has overwritten the bell. */
    while (listener && meter->listening.waiting) {
        uint32_t seen = jt_event_peek(&meter->progress);

        pthread_mutex_unlock(&meter->lock);
        jt_event_signal_shared(listener->bell);
        jt_event_wait(&meter->progress, seen, jt_now(NULL) + 100 * JT_MILLISECOND);
        pthread_mutex_lock(&meter->lock);
    }
    pthread_mutex_unlock(&meter->lock);
}

void jt_listener_wait(struct jtap_meter *meter, int64_t deadline_ns)
{
    struct jt_event *bell = meter->listening.listener->bell;
    uint32_t heard = meter->listening.heard;

    meter->listening.waiting = true;
    pthread_mutex_unlock(&meter->lock);
    jt_event_wait_shared(bell, heard, deadline_ns);
    pthread_mutex_lock(&meter->lock);
    meter->listening.waiting = false;
    if (!meter->listening.listener)
        jt_event_signal(&meter->progress);
}

/* The channel that measures the track, if the collector reads it. */
static struct jt_channel *quick_channel(const struct jtap_meter *meter, size_t track)
{
    if (!meter->feeds[track].best)
        return NULL;

    struct jt_channel *channel = jt_channel_of(jt_relay_input(&meter->relays[track])->channel);

    return jt_source_is_slow(channel->source) ? NULL : channel;
}

/* Requests the counters that are still expected to move. Returns whether there are any. */
static bool request_unmoved(struct jtap_meter *meter, int64_t now_ns)
{
    int64_t from_ns = meter->listening.answered_ns;
    bool any = false;

    for (size_t i = 0; i < meter->tree.track_count; i++) {
        struct jt_channel *channel = quick_channel(meter, i);

        if (channel && channel->info.kind == JTAP_KIND_ENERGY &&
            channel->period_ns <= LONGEST_CHASED_PERIOD_NS &&
            channel->energy->accumulator.moved_ns <= from_ns &&
            now_ns - from_ns < 2 * channel->period_ns)
            any = channel->requested = true;
    }
    return any;
}

static void answer(struct jtap_meter *meter)
{
    for (size_t i = 0; i < meter->tree.track_count; i++) {
        struct jt_channel *channel = quick_channel(meter, i);

        if (channel)
            channel->requested = true;
    }
    meter->listening.answered_ns = jt_poll_quick(meter, JT_REQUESTS);
    meter->listening.chase_ns = meter->listening.answered_ns + CHASE_STEP_NS;
}

void jt_listener_serve(struct jtap_meter *meter, int64_t now_ns, bool tick_is_due)
{
    struct jt_listening *listening = &meter->listening;
    uint32_t count = jt_event_peek(listening->listener->bell);
    bool rung = count != listening->heard;

    listening->heard = count;
    if (rung || tick_is_due)
        give_turn(meter, now_ns, rung);
    if (rung)
        answer(meter);
    else if (listening->chase_ns && now_ns >= listening->chase_ns)
        listening->chase_ns =
            request_unmoved(meter, now_ns) ? jt_poll_quick(meter, JT_REQUESTS) + CHASE_STEP_NS : 0;
}
