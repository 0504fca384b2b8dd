#include "library/meter/poll.h"

#include "library/meter/feeds.h"
#include "library/meter/lane.h"
#include "library/meter/rest.h"
#include "library/meter/sharing.h"
#include "library/shm/live.h"

#include <errno.h>
#include <math.h>

enum {
    RETRIES = 2,
    PAUSES = 4,
    FIRST_PAUSE_NS = 250 * 1000, /* each is twice the last */
};

/* A step of the two clocks' difference that is too large to be the time between reading them. */
#define SHORTEST_SUSPEND_NS (20 * JT_MILLISECOND)

/* The times around a batch of reads. */
struct jt_batch_times {
    int64_t before_ns, after_ns;
};

static inline bool is_due(struct jt_channel *channel, int64_t now_ns)
{
    int64_t interval_ns = jt_lane_of(channel->source)->interval_ns;

    if (channel->energy)
        jt_prefetch(channel->energy, sizeof *channel->energy);
    if (JT_UNLIKELY(channel->rest_ns) && jt_rest_continues(channel, now_ns))
        return false;
    /* Twice per update sees every value; more would only cost. */
    if (channel->period_ns > 2 * interval_ns && channel->status == 0 &&
        now_ns - channel->read_ns < channel->period_ns / 2)
        return false;
    return !(channel->energy && channel->energy->slot >= 0 &&
             jt_sharing_follow(channel, interval_ns, now_ns));
}

/* While it only watches, a witness is not worth a read at each edge. */
static inline bool only_watches(const struct jt_channel *channel)
{
    const struct jt_feed *feed = channel->energy ? channel->energy->feed : NULL;

    return feed && channel == feed->witness &&
           feed->best->energy->accumulator.tally.health == JT_LIVE;
}

static inline void enlist(struct jt_source *source, struct jt_channel *channel)
{
    source->readings[source->batch_size] = (struct jtap_reading){.handle = channel->handle};
    source->batch[source->batch_size++] = channel;
}

static void gather_requests(struct jt_source *source)
{
    for (size_t i = 0; i < source->channel_count; i++) {
        if (source->channels[i]->requested)
            enlist(source, source->channels[i]);
        source->channels[i]->requested = false;
    }
}

static inline void gather(struct jt_source *source, enum jt_occasion occasion, int64_t now_ns)
{
    source->batch_size = 0;
    if (JT_UNLIKELY(occasion == JT_REQUESTS)) {
        gather_requests(source);
        return;
    }
    for (size_t i = 0; i < source->polled_count; i++)
        if (occasion == JT_EDGE ? !only_watches(source->polled[i])
                                : is_due(source->polled[i], now_ns))
            enlist(source, source->polled[i]);
}

static inline void call_source(struct jt_source *source, struct jtap_reading *readings,
                               size_t count)
{
    if (source->definition.read) {
        source->definition.read(&source->probe, readings, count);
        return;
    }
    for (size_t i = 0; i < count; i++)
        readings[i].status = jt_file_read_number(readings[i].handle, &readings[i].value);
}

static bool may_pass(int status)
{
    return status == -EAGAIN || status == -EBUSY || status == -EINTR || status == -ENODATA ||
           status == -EBADMSG || status == -EIO;
}

static void read_again(struct jt_source *source, struct jtap_reading *reading)
{
    *reading = (struct jtap_reading){.handle = reading->handle};
    call_source(source, reading, 1);
}

/* Only the source's reader writes a channel's status, so this needs no lock. True if any failed. */
static inline bool read_batch(struct jt_source *source)
{
    bool failed = false;

    if (source->batch_size)
        call_source(source, source->readings, source->batch_size);
    for (size_t i = 0; i < source->batch_size; i++) {
        struct jtap_reading *reading = &source->readings[i];

        if (JT_UNLIKELY(reading->status) && source->batch[i]->status == 0)
            for (int tries = 0; tries < RETRIES && may_pass(reading->status); tries++)
                read_again(source, reading);
        failed |= reading->status != 0;
    }
    return failed;
}

static bool worth_a_pause(const struct jt_channel *channel, int status)
{
    return may_pass(status) && channel->energy && !channel->paused_in_vain &&
           !(channel->traits & JTAP_TRAIT_INTERMITTENT);
}

/* For a batch that no later one can make up for. A lasting error is waited for only once. */
static void let_errors_pass(struct jt_source *source)
{
    for (int pause = 0; pause < PAUSES; pause++) {
        bool paused = source->meter->clock != NULL;

        for (size_t i = 0; i < source->batch_size; i++) {
            if (!worth_a_pause(source->batch[i], source->readings[i].status))
                continue;
            if (!paused)
                nanosleep(&(struct timespec){.tv_nsec = FIRST_PAUSE_NS << pause}, NULL);
            paused = true;
            read_again(source, &source->readings[i]);
            source->batch[i]->paused_in_vain = pause == PAUSES - 1;
        }
    }
}

/*
 * Ends a batch. The closing timestamp is of the clock that counts suspend, so that two clock
 * reads tell both how long the batch took and whether the machine has slept.
 */
static inline int64_t time_after(struct jtap_meter *meter, int64_t before_ns)
{
    int64_t after_ns = jt_now_with_suspend(meter->clock) - meter->clock_offset_ns;

    if (!JT_UNLIKELY(after_ns - before_ns >= SHORTEST_SUSPEND_NS))
        return after_ns;

    int64_t slept_ns = jt_clock_offset(meter->clock) - meter->clock_offset_ns;

    meter->clock_offset_ns += slept_ns;
    if (slept_ns > JT_MILLISECOND) {
        meter->asleep_ns += slept_ns;
        for (size_t i = 0; i < meter->source_count; i++)
            for (size_t j = 0; j < meter->sources[i]->polled_count; j++)
                if (meter->sources[i]->polled[j]->energy)
                    jt_accumulator_interrupt(&meter->sources[i]->polled[j]->energy->accumulator);
    }
    return jt_now(meter->clock);
}

static inline void accumulate(struct jt_channel *channel, const struct jtap_reading *reading,
                              struct jt_batch_times moment)
{
    struct jt_energy_state *energy = channel->energy;
    int64_t window_from_ns = energy->accumulator.recent_from_ns;

    if (channel->traits & JT_TRAIT_RELAYED)
        jt_accumulator_relay(&energy->accumulator, &energy->sensor, channel->handle,
                             moment.after_ns);
    if (JT_UNLIKELY(reading->interrupted))
        jt_accumulator_interrupt(&energy->accumulator);
    if (JT_UNLIKELY(reading->status)) {
        jt_accumulator_miss(&energy->accumulator);
    } else if (!(channel->traits & JT_TRAIT_RELAYED)) {
        const struct jt_sample sample = {.raw = reading->value,
                                         .before_ns = moment.before_ns,
                                         .after_ns = moment.after_ns,
                                         .age_ns = JT_MAX(reading->age_ns, 0),
                                         .restarted = reading->restarted};

        jt_accumulator_add(&energy->accumulator, &energy->sensor, &sample);
    }
    if (!energy->feed)
        return;
    if (JT_UNLIKELY(energy->accumulator.recent_from_ns != window_from_ns))
        channel->source->meter->recent_power_changed = true;
    if (energy->collects)
        jt_sharing_publish(channel);
    if (JT_UNLIKELY(energy->accumulator.tally.health != JT_LIVE || energy->feed->fallback))
        jt_feed_tend(energy->feed, channel, moment.after_ns);
}

static void note_level(struct jt_levels *levels, double value)
{
    levels->min = levels->count ? JT_MIN(levels->min, value) : value;
    levels->max = levels->count ? JT_MAX(levels->max, value) : value;
    levels->sum += value;
    levels->count++;
}

JT_HOT static inline void digest(struct jt_source *source, struct jt_batch_times moment)
{
    for (size_t i = 0; i < source->batch_size; i++) {
        struct jt_channel *channel = source->batch[i];
        const struct jtap_reading *reading = &source->readings[i];

        channel->status = reading->status;
        channel->paused_in_vain &= reading->status != 0;
        channel->raw = reading->value;
        channel->read_ns = moment.after_ns;
        channel->rested = false;
        if (channel->energy)
            accumulate(channel, reading, moment);
        else if (channel->info.kind == JTAP_KIND_GAUGE && reading->status == 0)
            note_level(&channel->levels, jt_channel_value(channel));
    }
}

JT_HOT int64_t jt_poll_quick(struct jtap_meter *meter, enum jt_occasion occasion)
{
    struct jt_batch_times moment = {.before_ns = jt_now(meter->clock)};
    size_t count = meter->quick_count; /* a fallback may add a source meanwhile */

    for (size_t i = 0; i < count; i++) {
        gather(meter->quick[i], occasion, moment.before_ns);
        if (JT_UNLIKELY(read_batch(meter->quick[i])) && occasion == JT_EDGE)
            let_errors_pass(meter->quick[i]);
    }
    moment.after_ns = time_after(meter, moment.before_ns);
    for (size_t i = 0; i < count; i++)
        digest(meter->quick[i], moment);
    if (JT_UNLIKELY(meter->recent_power_changed))
        jt_spans_note_peaks(meter);
    if (JT_UNLIKELY(meter->observers))
        jt_observers_tell(meter, moment.before_ns, moment.after_ns);
    return moment.after_ns;
}

void jt_poll_source(struct jt_source *source, enum jt_occasion occasion)
{
    struct jtap_meter *meter = source->meter;
    struct jt_batch_times moment = {.before_ns = jt_now(meter->clock)};

    gather(source, occasion, moment.before_ns);
    if (source->batch_size == 0)
        return;
    if (source->lane.running) {
        source->busy_since_ns = moment.before_ns;
        pthread_mutex_unlock(&meter->lock);
        read_batch(source);
        pthread_mutex_lock(&meter->lock);
        source->busy_since_ns = 0;
    } else {
        read_batch(source);
    }
    moment.after_ns = time_after(meter, moment.before_ns);
    source->read_took_ns = moment.after_ns - moment.before_ns;
    digest(source, moment);
    if (meter->recent_power_changed)
        jt_spans_note_peaks(meter);
    if (JT_UNLIKELY(meter->observers))
        jt_observers_tell(meter, moment.before_ns, moment.after_ns);
}

void jt_poll_first(struct jt_source *source)
{
    const struct jt_virtual_clock *clock = source->meter->clock;
    struct jt_batch_times moment = {.before_ns = jt_now(clock)};

    source->batch_size = 0;
    for (size_t i = 0; i < source->channel_count; i++)
        if (source->channels[i]->info.domain)
            enlist(source, source->channels[i]);
    read_batch(source);
    let_errors_pass(source); /* a channel that fails now is dropped for good */
    moment.after_ns = jt_now(clock);
    source->read_took_ns = moment.after_ns - moment.before_ns;
    digest(source, moment);
}

static int64_t next_look_ns(const struct jt_channel *channel)
{
    if (!channel || jt_source_is_slow(channel->source) || channel->traits & JT_TRAIT_RELAYED ||
        (channel->energy->slot >= 0 && !channel->energy->collects))
        return INT64_MAX;
    return jt_witness_next_look_ns(&channel->energy->accumulator, &channel->energy->sensor);
}

void jt_poll_looks(struct jtap_meter *meter, int64_t now_ns)
{
    int64_t next_ns = INT64_MAX;
    bool any = false;

    for (size_t i = 0; i < meter->tree.track_count; i++)
        if (next_look_ns(meter->feeds[i].best) <= now_ns)
            any = meter->feeds[i].best->requested = true;
    if (any)
        jt_poll_quick(meter, JT_REQUESTS);
    for (size_t i = 0; i < meter->tree.track_count; i++) {
        int64_t look_ns = next_look_ns(meter->feeds[i].best);

        next_ns = JT_MIN(next_ns, look_ns);
    }
    meter->look_ns = next_ns;
}

double jt_channel_value(const struct jt_channel *channel)
{
    if (channel->status)
        return NAN;
    if (channel->info.kind == JTAP_KIND_ENERGY)
        return jt_accumulator_joules(&channel->energy->accumulator, &channel->energy->sensor);
    if (channel->info.kind == JTAP_KIND_COUNTER)
        return (double)channel->raw * channel->unit;
    return (double)(int64_t)channel->raw * channel->unit;
}
