/* Follows chosen channels from one moment to another. */
#include "library/base/error.h"
#include "library/base/scope.h"
#include "library/meter/channels.h"
#include "library/meter/lane.h"
#include "library/meter/lock.h"
#include "library/meter/poll.h"
#include "library/model/energy.h"

#include <math.h>
#include <stdlib.h>

struct start {
    struct jt_tally tally;
    uint64_t raw;
    int status;
};

struct jt_watch {
    struct jtap_meter *meter;
    struct jt_arena arena;
    struct jt_channel **channels;
    size_t count;
    bool idle;
    int64_t begin_ns;
    int64_t asleep_ns;
    struct start *starts;
    int *statuses;
    struct jt_channel **unpolled; /* those that a peek has to read */
    size_t unpolled_count;
    struct jt_watched *results;
};

static void add_once(struct jt_channel *channel, void *context)
{
    struct jt_watch *watch = context;

    for (size_t i = 0; i < watch->count; i++)
        if (watch->channels[i] == channel)
            return;
    JT_APPEND(&watch->arena, watch->channels, watch->count, channel);
}

static int begin(struct jt_watch *watch, const char *const *patterns, size_t pattern_count)
{
    struct jtap_meter *meter = watch->meter;
    int status = 0;

    for (size_t i = 0; i < pattern_count && status == 0; i++)
        status = jt_channels_match(meter, patterns[i], !watch->idle, add_once, watch);
    if (status)
        return status;
    watch->starts = jt_arena_alloc(&watch->arena, watch->count * sizeof *watch->starts);
    watch->statuses = jt_arena_alloc(&watch->arena, watch->count * sizeof *watch->statuses);
    watch->unpolled = jt_arena_alloc(&watch->arena, watch->count * sizeof(void *));
    watch->results = jt_arena_alloc(&watch->arena, watch->count * sizeof *watch->results);
    if (watch->arena.exhausted)
        return jt_fail_memory();

    for (size_t i = 0; i < watch->count && status == 0; i++) {
        struct jt_channel *channel = watch->channels[i];

        channel->levels = (struct jt_levels){0};
        if (channel->info.scope == JTAP_SCOPE_THREAD)
            continue; /* any other thread would read its own */
        if (watch->idle || channel->info.kind == JTAP_KIND_COUNTER)
            watch->unpolled[watch->unpolled_count++] = channel;
        else
            status = jt_schedule_channel(channel);
    }
    jt_channels_read(meter, watch->channels, watch->count, watch->statuses);
    watch->begin_ns = jt_now(meter->clock);
    watch->asleep_ns = meter->asleep_ns;
    for (size_t i = 0; i < watch->count; i++) {
        const struct jt_channel *channel = watch->channels[i];

        watch->starts[i] = (struct start){.raw = channel->raw, .status = watch->statuses[i]};
        if (channel->energy)
            watch->starts[i].tally = channel->energy->accumulator.tally;
    }
    return status;
}

static struct jt_watch *new_watch(struct jtap_meter *meter, const char *const *patterns,
                                  size_t count, bool idle)
{
    if (jt_meter_enter(meter))
        return NULL;

    struct jt_watch *watch = calloc(1, sizeof *watch);

    if (watch)
        *watch = (struct jt_watch){.meter = meter, .idle = idle};
    if (watch ? begin(watch, patterns, count) : jt_fail_memory()) {
        jt_watch_free(watch);
        watch = NULL;
    }
    jt_meter_leave(meter);
    return watch;
}

struct jt_watch *jt_watch_begin(struct jtap_meter *meter, const char *const *patterns, size_t count)
{
    return new_watch(meter, patterns, count, false);
}

struct jt_watch *jt_watch_begin_idle(struct jtap_meter *meter, const char *const *names,
                                     size_t count)
{
    return new_watch(meter, names, count, true);
}

const struct jtap_channel_info *jt_watch_channel(const struct jt_watch *watch, size_t index)
{
    return watch && index < watch->count ? &watch->channels[index]->info : NULL;
}

static double counter_rise(const struct jt_channel *channel, uint64_t from)
{
    if (channel->raw >= from)
        return (double)(channel->raw - from) * channel->unit;
    return channel->modulus ? (double)(channel->raw - from + channel->modulus) * channel->unit
                            : NAN;
}

static double value_of(const struct jt_watch *watch, size_t index)
{
    const struct jt_channel *channel = watch->channels[index];
    const struct start *start = &watch->starts[index];

    if (channel->energy || channel->status)
        return NAN;
    if (channel->info.kind == JTAP_KIND_GAUGE)
        return jt_channel_value(channel);
    return start->status == 0 ? counter_rise(channel, start->raw) : NAN;
}

void jt_watch_peek(struct jt_watch *watch, double *values)
{
    JT_HOLD(&watch->meter->lock);
    jt_channels_read(watch->meter, watch->unpolled, watch->unpolled_count, watch->statuses);
    for (size_t i = 0; i < watch->count; i++)
        values[i] = watch->channels[i]->info.scope == JTAP_SCOPE_THREAD ? NAN : value_of(watch, i);
}

static struct jt_watched result_of(const struct jt_watch *watch, size_t index, int64_t end_ns)
{
    const struct jt_channel *channel = watch->channels[index];
    const struct start *start = &watch->starts[index];
    const struct jt_levels *levels = &channel->levels;
    struct jt_watched result = {
        .channel = &channel->info,
        .energy = jt_energy_unknown(jt_seconds(end_ns - watch->begin_ns), JTAP_METHOD_NONE),
        .value = watch->statuses[index] == 0 ? value_of(watch, index) : NAN,
        .min = levels->count ? levels->min : NAN,
        .mean = levels->count ? levels->sum / (double)levels->count : NAN,
        .max = levels->count ? levels->max : NAN,
    };

    if (channel->energy) {
        result.energy = jt_energy_between(
            &channel->energy->sensor, (struct jt_mark){&start->tally, watch->begin_ns},
            (struct jt_mark){&channel->energy->accumulator.tally, end_ns});
        result.energy.channel = channel->info.name;
        result.energy.flags |= channel->info.flags;
        jt_energy_note_suspend(&result.energy, watch->meter->asleep_ns - watch->asleep_ns);
    }
    return result;
}

size_t jt_watch_finish(struct jt_watch *watch, const struct jt_watched **results)
{
    *results = NULL;
    if (!watch || jt_meter_enter(watch->meter))
        return 0;

    int64_t end_ns = jt_now(watch->meter->clock);

    jt_channels_read(watch->meter, watch->channels, watch->count, watch->statuses);
    for (size_t i = 0; i < watch->count; i++)
        watch->results[i] = result_of(watch, i, end_ns);
    jt_meter_leave(watch->meter);
    *results = watch->results;
    return watch->count;
}

void jt_watch_free(struct jt_watch *watch)
{
    if (!watch)
        return;
    jt_arena_free(&watch->arena);
    free(watch);
}
