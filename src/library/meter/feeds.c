#include "library/meter/feeds.h"

#include "library/base/error.h"
#include "library/meter/lane.h"
#include "library/meter/rest.h"

int jt_feeds_start(struct jtap_meter *meter)
{
    size_t list_size = meter->source_count * sizeof(void *);
    int status = 0;

    meter->feeds = jt_arena_alloc(&meter->arena, meter->tree.track_count * sizeof *meter->feeds);
    meter->relays = jt_arena_alloc(&meter->arena, meter->tree.track_count * sizeof *meter->relays);
    meter->quick = jt_arena_alloc(&meter->arena, list_size);
    meter->slow = jt_arena_alloc(&meter->arena, list_size);
    if (meter->arena.exhausted)
        return jt_fail_memory();
    for (size_t i = 0; i < meter->tree.track_count && status == 0; i++) {
        struct jt_feed *feed = &meter->feeds[i];

        feed->track = &meter->tree.tracks[i];
        if (!feed->track->needed)
            continue;
        feed->best = jt_channel_of(feed->track->channels[0]);
        feed->best->energy->feed = feed;
        feed->relay = &meter->relays[i];
        feed->relay->best = jt_channel_input(&feed->best->info);
        status = jt_schedule_channel(feed->best);
    }
    return status;
}

static bool is_live(const struct jt_channel *channel)
{
    return channel->energy->accumulator.tally.health == JT_LIVE;
}

static int read_beside(struct jt_feed *feed, struct jt_channel *channel)
{
    feed->fallback = channel;
    channel->energy->feed = feed;
    return jt_schedule_channel(channel);
}

static void hand_over(struct jt_feed *feed, int64_t now_ns)
{
    feed->relay->fallback = jt_channel_input(&feed->fallback->info);
    feed->relay->handover_ns = now_ns;
    jt_relay_copy(feed->relay, &feed->relay->at_handover);
}

static struct jt_channel *witness_of(const struct jt_feed *feed)
{
    const struct jt_channel *best = feed->best;

    if (!best || best->info.kind != JTAP_KIND_ENERGY || best->traits & JTAP_TRAIT_SUMS_SAMPLES ||
        (best->energy->slot >= 0 && !best->energy->collects))
        return NULL;
    for (size_t i = 1; i < feed->track->channel_count; i++) {
        struct jt_channel *channel = jt_channel_of(feed->track->channels[i]);

        if (channel->source == best->source && channel->info.kind == JTAP_KIND_POWER)
            return channel;
    }
    return NULL;
}

int jt_feeds_call_witnesses(struct jtap_meter *meter)
{
    int status = 0;

    for (size_t i = 0; i < meter->tree.track_count && status == 0; i++) {
        struct jt_feed *feed = &meter->feeds[i];

        if (!(feed->witness = witness_of(feed)))
            continue;

        struct jt_sensor *sensor = &feed->witness->energy->sensor;
        const struct jt_sensor *best = &feed->best->energy->sensor;

        /* It must not make the counter, which may be dear, be read more often. */
        sensor->sampling_ns = JT_MAX(sensor->sampling_ns, best->sampling_ns);
        sensor->patience_ns = JT_MAX(sensor->patience_ns, best->patience_ns);
        jt_rest_allow(feed);
        status = read_beside(feed, feed->witness);
        if (is_live(feed->witness))
            hand_over(feed, jt_now(meter->clock));
    }
    return status;
}

static struct jt_channel *next_fallback(struct jt_feed *feed)
{
    while (feed->fallbacks_tried + 1 < feed->track->channel_count) {
        struct jt_channel *channel = jt_channel_of(feed->track->channels[++feed->fallbacks_tried]);

        if (channel != feed->witness)
            return channel;
    }
    return NULL;
}

/* Once the best channel fails, the next is read beside it, and spans use whichever did better. */
void jt_feed_tend(struct jt_feed *feed, struct jt_channel *channel, int64_t now_ns)
{
    /* Also once another is the fallback: only the witness can clear the counter again. */
    if (channel == feed->witness && feed->best->rested)
        jt_witness_rest(&feed->check, &feed->best->energy->accumulator.tally,
                        &channel->energy->accumulator.tally);
    else if (channel == feed->witness)
        jt_witness_power(&feed->check, &feed->best->energy->accumulator,
                         &feed->best->energy->sensor, &channel->energy->accumulator.tally,
                         &channel->energy->sensor);
    if (channel != (feed->fallback ? feed->fallback : feed->best))
        return;

    bool has_served = feed->relay->fallback.channel == &channel->info;

    if (is_live(channel)) {
        if (channel == feed->fallback && !has_served)
            hand_over(feed, now_ns);
    } else if (!is_live(feed->best) && (!has_served || channel == feed->witness)) {
        struct jt_channel *next = next_fallback(feed);

        if (next)
            read_beside(feed, next); /* if this fails, spans show the gap */
    }
}
