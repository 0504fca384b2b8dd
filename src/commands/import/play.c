/* Plays the readings to the accumulators, their witnesses and the writer, as a meter would. */
#include "commands/import/log.h"

#include "library/base/error.h"
#include "library/base/text.h"
#include "library/files/recording.h"
#include "library/record/writer.h"

#include <errno.h>

#define READINGS_A_FLUSH (1 << 15)
#define BEGIN_NS JT_SECOND /* on the recording's clock, where 0 means never */
#define NEVER INT64_MAX

struct player {
    struct jt_log *log;
    struct jt_description *description;
    struct jt_relay *relays;
    struct jt_cross_check *checks;
    struct jt_stretch stretch;
    struct jt_writer *writer;
    struct jt_output output;
    int64_t first_ns;   /* by the log's clock */
    struct jt_tick now; /* by the recording's */
    bool new_window;    /* some channel has a new recent power */
};

static struct jt_log_channel *channel_at(const struct player *player, size_t input)
{
    return (struct jt_log_channel *)player->description->inputs[input].channel;
}

static uint64_t raw_for(const struct jt_log_channel *channel, double value)
{
    return (uint64_t)llrint(value / channel->sensor.unit);
}

static void add_sample(struct jt_log_channel *channel, uint64_t raw, int64_t at_ns)
{
    jt_accumulator_add(&channel->accumulator, &channel->sensor,
                       &(struct jt_sample){.raw = raw, .before_ns = at_ns, .after_ns = at_ns});
}

/* An increment is of the interval before its row, or else of the one after it. */
static int64_t lead_of(const struct player *player, const struct jt_log_channel *channel)
{
    return channel->increments && player->log->format->traits & JT_ROWS_LOOK_AHEAD
               ? channel->interval_ns
               : 0;
}

/* Sets the channel's `next`, on the recording's clock. */
static inline int advance(const struct player *player, struct jt_log_channel *channel)
{
    int status = jt_spool_next(player->log, channel);
    int64_t at_ns =
        status > 0 ? channel->next.at_ns + lead_of(player, channel) - player->first_ns : 0;

    channel->next.at_ns = status > 0 ? JT_MAX(at_ns, 0) + BEGIN_NS : NEVER;
    if (JT_UNLIKELY(at_ns >= JT_TIME_LIMIT / 2))
        return jt_fail(-ERANGE, "%.300s has times that are decades apart",
                       player->log->sheet.csv.name);
    return JT_MIN(status, 0);
}

/* ---- The beginning -------------------------------------------------------------------------- */

/* Devices that are read in turn begin together, though not in the same row. */
static int start_channels(struct player *player)
{
    size_t count = player->description->input_count;
    int status = 0;

    for (size_t i = 0; i < count; i++) {
        struct jt_log_channel *channel = channel_at(player, i);

        channel->first.at_ns +=
            lead_of(player, channel) - channel->increments * channel->interval_ns;
        player->first_ns = JT_MIN(player->first_ns, channel->first.at_ns);
    }
    for (size_t i = 0; status == 0 && i < count; i++) {
        struct jt_log_channel *channel = channel_at(player, i);
        int64_t late_ns = channel->first.at_ns - player->first_ns;

        jt_accumulator_start(&channel->accumulator, BEGIN_NS);
        if (late_ns <= (channel->holds ? JT_SECOND : channel->interval_ns))
            add_sample(channel, channel->increments ? 0 : raw_for(channel, channel->first.value),
                       BEGIN_NS + late_ns);
        player->log->import->readings += channel->count;
        if ((status = jt_spool_rewind(player->log, channel)) == 0)
            status = advance(player, channel);
    }
    return status;
}

static int set_wall_clock(struct player *player)
{
    const struct jt_log *log = player->log;
    const struct jt_time_column *time = &log->sheet.time;
    const char *start = log->hints->start ? log->hints->start : log->sheet.start;
    int64_t *unix_ns = &player->description->begin_unix_ns;
    bool own = log->time_kind == JT_STAMP_MOMENT && !log->hints->start;

    *unix_ns = own ? JT_MAX(player->first_ns, 0) : 0;
    if (own || !start)
        return 0;

    int kind = jt_text_moment("--start", start, unix_ns);

    if (kind == JT_STAMP_DATE && log->time_kind == JT_STAMP_CLOCK) {
        if (time->has_zone)
            kind = jt_text_moment("--start", jt_text(log->arena, "%s 0:00Z", start), unix_ns);
        *unix_ns += (player->first_ns % JT_DAY + JT_DAY) % JT_DAY - time->zone_seconds * JT_SECOND;
    }
    *unix_ns = kind < 0 ? 0 : JT_MAX(*unix_ns, 0);
    return kind < 0 && log->hints->start ? kind : 0;
}

/* A counter's power column is read beside it, from its first good reading on. */
static void call_witnesses(struct player *player)
{
    const struct jt_tree *tree = &player->description->tree;

    for (size_t i = 0;
         i < tree->track_count && tree->track_count < player->description->input_count; i++) {
        const struct jt_track *track = &tree->tracks[i];
        struct jt_log_channel *counter = (void *)track->channels[0],
                              *power = (void *)track->channels[track->channel_count - 1];
        struct jt_relay *relay = &player->relays[i];
        struct jt_sensor sampler = power->sensor;

        if (power == counter)
            continue;
        /* Between two rows, a burst that only the counter saw can come and go. */
        sampler.sampling_ns = power->holds ? 0 : power->interval_ns;
        sampler.max_watts = JT_MAX(sampler.max_watts, counter->sensor.max_watts);
        jt_witness_power(&player->checks[i], &counter->accumulator, &counter->sensor,
                         &power->accumulator.tally, &sampler);
        if (relay->handover_ns || power->accumulator.tally.health != JT_LIVE)
            continue;
        relay->fallback = (struct jt_input){&power->info, &power->sensor, &power->accumulator};
        relay->handover_ns = player->now.at_ns;
        jt_relay_copy(relay, &relay->at_handover);
    }
}

static void mark_edge(struct player *player, struct jt_edge *edge)
{
    edge->at_ns = player->now.at_ns;
    for (size_t i = 0; i < player->description->tree.track_count; i++)
        jt_relay_copy(&player->relays[i], &edge->tracks[i]);
}

static int begin(struct player *player)
{
    struct jt_description *description = player->description;
    const struct jt_tree *tree = &description->tree;
    struct jt_arena *arena = player->log->arena;
    void *memory = jt_arena_alloc(arena, jt_stretch_size(tree));

    player->relays = jt_arena_alloc(arena, tree->track_count * sizeof *player->relays);
    player->checks = jt_arena_alloc(arena, tree->track_count * sizeof *player->checks);
    if (arena->exhausted)
        return jt_fail_memory();

    int status = start_channels(player);

    if (status < 0 || (status = set_wall_clock(player)) < 0)
        return status;
    description->begin_ns = player->now.at_ns = BEGIN_NS;
    description->interval_ns = (int64_t)(description->inputs->channel->period_seconds * 1e9);
    for (size_t i = 0, input = 0; i < tree->track_count; input += tree->tracks[i++].channel_count)
        player->relays[i].best = description->inputs[input];
    call_witnesses(player);
    jt_stretch_init(&player->stretch, tree, memory);
    mark_edge(player, &player->stretch.begin);
    player->writer = jt_writer_new(description, &player->stretch.begin, player->relays);
    return player->writer ? 0 : jt_fail_memory();
}

/* ---- The readings --------------------------------------------------------------------------- */

static int flush(struct player *player)
{
    const void *bytes;
    size_t size;

    if (jt_writer_take(player->writer, &bytes, &size) < 0)
        return jt_fail_memory();
    jt_output_write(&player->output, bytes, size);
    return player->output.status
               ? jt_cannot_write(player->output.claim.name, player->output.status, NULL)
               : 0;
}

static void tick(struct player *player)
{
    const struct jt_tree *tree = &player->description->tree;

    call_witnesses(player);
    for (size_t i = 0; player->new_window && i <= tree->domain_count; i++) {
        int64_t from_ns;
        double watts = jt_domain_recent_watts(jt_domain_at(tree, i), player->relays, &from_ns);

        player->stretch.peaks[i] = JT_MAX(player->stretch.peaks[i], watts);
    }
    player->new_window = false;
    jt_writer_add_tick(player->writer, player->now, player->relays);
}

static void hold(struct jt_log_channel *channel, int64_t until_ns)
{
    if (channel->holds && channel->accumulator.tally.health == JT_LIVE)
        add_sample(channel, channel->accumulator.raw, until_ns);
}

static void play_reading(struct player *player, struct jt_log_channel *channel, double value)
{
    struct jt_accumulator *accumulator = &channel->accumulator;
    int64_t window_ns = accumulator->recent_from_ns;
    unsigned traits = player->log->format->traits;

    hold(channel, player->now.at_ns);
    /* An increment is rounded by itself, and as a rule tells nothing of a missing row. */
    if (channel->increments) {
        accumulator->tally.doubt_joules += channel->step / 2;
        if (player->now.at_ns - accumulator->tally.until_ns > channel->interval_ns * 3 / 2 &&
            (!(traits & JT_ROWS_ARE_INCREMENTS) || traits & JT_ROWS_LOOK_AHEAD))
            jt_accumulator_interrupt(accumulator);
    }
    if (isnan(value)) {
        jt_accumulator_miss(accumulator);
        jt_accumulator_interrupt(accumulator);
    } else {
        add_sample(channel, (channel->increments ? accumulator->raw : 0) + raw_for(channel, value),
                   player->now.at_ns);
    }
    player->new_window |= accumulator->recent_from_ns != window_ns;
}

static int play(struct player *player)
{
    const struct jt_import *import = player->log->import;
    size_t count = player->description->input_count;
    int64_t next_ns = BEGIN_NS, played = 0, flushed = 0;
    int status = 0;

    while (status == 0 && next_ns != NEVER) {
        player->now.at_ns = next_ns;
        next_ns = NEVER;
        for (size_t i = 0; i < count; i++) {
            struct jt_log_channel *channel = channel_at(player, i);

            for (; status == 0 && channel->next.at_ns <= player->now.at_ns; played++) {
                play_reading(player, channel, channel->next.value);
                status = advance(player, channel);
            }
            next_ns = JT_MIN(next_ns, channel->next.at_ns);
        }
        for (size_t i = 0; next_ns == NEVER && i < count; i++)
            hold(channel_at(player, i), player->now.at_ns);
        tick(player);
        if (status < 0 || played - flushed < READINGS_A_FLUSH)
            continue;
        flushed = played;
        if ((status = flush(player)) == 0 && import->progress)
            status = import->progress(import->context, "Importing",
                                      JT_MIN((double)played / (double)import->readings, 1));
    }
    return status;
}

static int finish(struct player *player)
{
    struct jt_import *import = player->log->import;
    struct jt_closing closing = {.activity = jt_activity_unknown(NAN),
                                 .notes = import->notes,
                                 .note_count = import->note_count};

    import->seconds = jt_seconds(player->now.at_ns - BEGIN_NS);
    import->recording = jt_arena_copy(import->arena, player->output.claim.name);
    mark_edge(player, &player->stretch.end);
    jt_writer_add_closing(player->writer, &closing, &player->stretch, player->relays);
    return import->arena->exhausted ? jt_fail_memory() : flush(player);
}

int jt_log_play(struct jt_log *log, struct jt_description *description)
{
    struct jt_import *import = log->import;
    struct player player = {.log = log, .description = description, .first_ns = NEVER};
    int status = begin(&player);

    if (status == 0)
        status = jt_output_open(&player.output, jt_claim_for(import->target, &jt_imported_log_kind,
                                                             import->if_refused));
    if (status == 0) {
        if ((status = play(&player)) < 0 || (status = finish(&player)) < 0)
            jt_output_discard(&player.output);
        else
            jt_output_close(&player.output, true);
        if (status == 0 && (status = player.output.status) < 0)
            jt_cannot_write(import->recording, status, NULL);
        jt_output_free(&player.output);
    }
    jt_writer_free(player.writer);
    return status;
}
