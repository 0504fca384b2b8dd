/* Plays the log's readings to the accumulators and the writer, as a live meter would. */
#include "import/stages.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"
#include "files/recording.h"
#include "record/writer.h"

#include <errno.h>
#include <math.h>

enum {
    READINGS_A_FLUSH = 1 << 17
};

#define BEGIN_NS JT_SECOND /* on the recording's clock, where 0 means never */
/* The log has shown something that a brief survey did not. */
#define SURPRISED (-EAGAIN)

struct player {
    struct jt_log *log;
    struct jt_description *description;
    struct jt_relay *relays;
    struct jt_stretch stretch;
    struct jt_writer *writer;
    struct jt_output output;
    struct jt_rows *streams;
    size_t stream_count;
    int64_t first_ns; /* by the log's clock */
    int64_t now_ns;   /* by the recording's */
    bool new_window;  /* some channel has a new recent power */
    size_t waiting;
};

void jt_import_note(struct jt_import *import, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);

    const char *note = jt_arena_vprint(import->arena, format, arguments);
    const char **notes =
        jt_arena_grow(import->arena, (void *)import->notes, import->note_count, sizeof *notes);

    va_end(arguments);
    if (!note || !notes)
        return;
    import->notes = notes;
    notes[import->note_count++] = note;
}

static bool has_increments(const struct jt_log *log, const struct jt_log_channel *channel)
{
    return channel->measure->counts && log->import->hints.increments;
}

static uint64_t raw_for(const struct jt_log_channel *channel, double value)
{
    return (uint64_t)(int64_t)(value / channel->sensor.unit + 0.5);
}

static void add_sample(struct jt_log_channel *channel, uint64_t raw, int64_t at_ns)
{
    jt_accumulator_add(&channel->accumulator, &channel->sensor,
                       &(struct jt_sample){.raw = raw, .before_ns = at_ns, .after_ns = at_ns});
}

/* ---- The beginning -------------------------------------------------------------------------- */

static int64_t beginning_of(const struct jt_log *log, const struct jt_log_channel *channel)
{
    return channel->first_ns - (has_increments(log, channel) ? channel->interval_ns : 0);
}

/* Devices that are read in turn begin together, though not in the same row. */
static void start_channels(struct player *player)
{
    struct jt_log *log = player->log;

    player->first_ns = INT64_MAX;
    for (size_t i = 0; i < log->channel_count; i++)
        if (log->channels[i].used)
            player->first_ns = JT_MIN(player->first_ns, beginning_of(log, &log->channels[i]));
    for (size_t i = 0; i < log->channel_count; i++) {
        struct jt_log_channel *channel = &log->channels[i];
        int64_t late_ns = beginning_of(log, channel) - player->first_ns;

        jt_accumulator_start(&channel->accumulator, BEGIN_NS);
        if (channel->used && late_ns <= channel->interval_ns)
            add_sample(channel,
                       has_increments(log, channel) ? 0 : raw_for(channel, channel->first_value),
                       BEGIN_NS + late_ns);
        channel->count = 0;
    }
}

static int set_wall_clock(struct player *player)
{
    const struct jt_log *log = player->log;
    struct jt_import *import = log->import;
    int64_t *unix_ns = &player->description->begin_unix_ns;
    bool own = log->time_kind == JT_STAMP_MOMENT && !import->hints.start;

    *unix_ns = own ? player->first_ns : 0;
    if (own || !log->start)
        return 0;

    int kind = jt_text_moment("--start", log->start, unix_ns);

    if (kind == JT_STAMP_DATE && log->time_kind == JT_STAMP_CLOCK) {
        const struct jt_time_column *time = &log->tables->time;

        if (time->has_zone)
            kind =
                jt_text_moment("--start", jt_text(import->arena, "%s 0:00Z", log->start), unix_ns);
        *unix_ns += player->first_ns - time->zone_seconds * JT_SECOND;
    }
    return kind < 0 && import->hints.start ? kind : 0;
}

static void mark_edge(struct player *player, struct jt_edge *edge)
{
    edge->at_ns = player->now_ns;
    for (size_t i = 0; i < player->description->tree.track_count; i++)
        jt_relay_copy(&player->relays[i], &edge->tracks[i]);
}

static int open_streams(struct player *player)
{
    struct jt_log *log = player->log;
    size_t count = log->unsorted ? log->device_count : log->table_count;
    int status = 0;

    player->streams = jt_arena_alloc(log->import->arena, count * sizeof *player->streams);
    if (!player->streams)
        return jt_fail_memory();
    for (size_t i = 0; status >= 0 && i < count; i++) {
        struct jt_rows *rows = &player->streams[player->stream_count++];

        status = log->unsorted ? jt_rows_open(rows, log, log->tables, i)
                               : jt_rows_open(rows, log, &log->tables[i], JT_NO_COLUMN);
        if (status == 0 && (status = jt_rows_next(rows)) == 0)
            rows->at_ns = INT64_MAX;
    }
    return JT_MIN(status, 0);
}

static int begin(struct player *player)
{
    struct jt_log *log = player->log;
    struct jt_description *description = player->description;
    struct jt_arena *arena = log->import->arena;
    int status = jt_log_describe(log, description);

    if (status < 0)
        return status;

    void *memory = jt_arena_alloc(arena, jt_stretch_size(&description->tree));

    player->relays = jt_arena_alloc(arena, description->input_count * sizeof *player->relays);
    if (arena->exhausted)
        return jt_fail_memory();
    start_channels(player);
    description->begin_ns = player->now_ns = BEGIN_NS;
    description->interval_ns = (int64_t)(description->inputs->channel->period_seconds * 1e9);
    for (size_t i = 0; i < description->input_count; i++)
        player->relays[i].best = description->inputs[i];
    jt_stretch_init(&player->stretch, &description->tree, memory);
    mark_edge(player, &player->stretch.begin);
    status = set_wall_clock(player);
    if (status < 0)
        return status;
    player->writer = jt_writer_new(description, &player->stretch.begin, player->relays);
    return player->writer ? open_streams(player) : jt_fail_memory();
}

/* ---- The readings --------------------------------------------------------------------------- */

static int flush(struct player *player)
{
    const void *bytes;
    size_t size;

    if (jt_writer_take(player->writer, &bytes, &size) < 0)
        return jt_fail_memory();
    jt_output_write(&player->output, bytes, size);
    player->waiting = 0;
    if (player->output.status == 0)
        return 0;
    return jt_cannot_write(player->output.claim.name, player->output.status, NULL);
}

static void tick(struct player *player)
{
    const struct jt_tree *tree = &player->description->tree;

    for (size_t i = 0; player->new_window && i <= tree->domain_count; i++) {
        int64_t from_ns;
        double watts = jt_domain_recent_watts(jt_domain_at(tree, i), player->relays, &from_ns);

        player->stretch.peaks[i] = JT_MAX(player->stretch.peaks[i], watts);
    }
    player->new_window = false;
    jt_writer_add_tick(player->writer, (struct jt_tick){.at_ns = player->now_ns}, player->relays);
}

/* Each is rounded by itself, and says nothing of a row that is missing. */
static uint64_t add_increment(struct jt_log_channel *channel, uint64_t raw, int64_t at_ns)
{
    struct jt_accumulator *accumulator = &channel->accumulator;

    accumulator->tally.doubt_joules += channel->step / 2;
    if (at_ns - accumulator->tally.until_ns > channel->interval_ns * 3 / 2)
        jt_accumulator_interrupt(accumulator);
    return accumulator->raw + raw;
}

static int play_reading(struct player *player, const struct jt_rows *rows,
                        struct jt_log_channel *channel, double value)
{
    double watts;
    int status = jt_reading_watts(rows, channel, value, &watts);

    if (status < 0)
        return status;
    if (JT_UNLIKELY(rows->at_ns < player->first_ns ||
                    rows->at_ns - player->first_ns >= JT_TIME_LIMIT / 2))
        return jt_csv_fail(&rows->csv, "the time is far from that of the other rows");

    int64_t at_ns = rows->at_ns - player->first_ns + BEGIN_NS;
    int64_t window_ns = channel->accumulator.recent_from_ns;
    uint64_t raw = raw_for(channel, value);

    if (JT_UNLIKELY(at_ns < player->now_ns || watts > channel->sensor.max_watts))
        return SURPRISED;
    if (at_ns > player->now_ns)
        tick(player);
    player->now_ns = at_ns;
    add_sample(channel,
               has_increments(player->log, channel) ? add_increment(channel, raw, at_ns) : raw,
               at_ns);
    player->new_window |= channel->accumulator.recent_from_ns != window_ns;
    channel->count++;
    channel->last_ns = rows->at_ns;
    channel->last_value = value;
    player->log->import->readings++;
    player->waiting++;
    return 0;
}

static int play_row(struct player *player, const struct jt_rows *rows)
{
    struct jt_log *log = player->log;
    size_t first = jt_rows_channel(rows);
    int status = first < log->channel_count ? 0 : SURPRISED;

    for (size_t i = 0; status == 0 && i < rows->table->measure_count; i++)
        if (log->channels[first + i].used && !isnan(rows->readings[i].value))
            status = play_reading(player, rows, &log->channels[first + i], rows->readings[i].value);
    if (status < 0 || player->waiting < READINGS_A_FLUSH)
        return status;
    status = flush(player);
    return status < 0 ? status : jt_rows_progress(player->streams, "Importing");
}

static int play(struct player *player)
{
    for (;;) {
        struct jt_rows *earliest = player->streams;

        for (size_t i = 1; i < player->stream_count; i++)
            if (player->streams[i].at_ns < earliest->at_ns)
                earliest = &player->streams[i];
        if (earliest->at_ns == INT64_MAX)
            break;

        int status = play_row(player, earliest);

        if (status == 0 && (status = jt_rows_next(earliest)) == 0)
            earliest->at_ns = INT64_MAX;
        if (status < 0)
            return status;
    }
    tick(player);
    mark_edge(player, &player->stretch.end);
    jt_writer_add_closing(player->writer,
                          &(struct jt_closing){.activity = jt_activity_unknown(NAN)},
                          &player->stretch, player->relays);
    return flush(player);
}

/* ---- The whole ------------------------------------------------------------------------------ */

static void note_omission(struct jt_import *import, struct jt_omission omission, const char *what)
{
    if (omission.count)
        jt_import_note(import, "left out %s: %lld, from line %lld on", what,
                       (long long)omission.count, (long long)omission.first_line);
}

static void note_assumptions(const struct player *player)
{
    const struct jt_log *log = player->log;
    const struct jt_log_table *table = log->tables;

    if (table->measures->factor_count == 2)
        jt_import_note(log->import, "volts times amperes is too high for AC, by its power factor");
    if (log->time_kind == JT_STAMP_NUMBER && !table->time.unit_ns && !table->interval_ns)
        jt_import_note(log->import, "times without a unit count as seconds; see --time-unit");
    /* A stopwatch begins near zero. */
    if (player->streams->time.took_hours && player->first_ns < 3600 * JT_SECOND &&
        !table->interval_ns)
        jt_import_note(log->import, "1:30 counts as hours and minutes; for minutes and seconds, "
                                    "give --time-unit s");
    if (!player->description->begin_unix_ns)
        jt_import_note(log->import, "the log has no date: 'report --with' needs --start here, or "
                                    "--offset there");
    if (!log->unsorted)
        note_omission(log->import, log->timeless, "rows without a time");
    note_omission(log->import, log->wordy, "cells that hold no number");
    note_omission(log->import, log->negative, "negative readings");
}

static int record(struct jt_log *log, bool whole_survey)
{
    struct jt_import *import = log->import;
    struct player player = {
        .log = log, .description = jt_arena_alloc(import->arena, sizeof *player.description)};

    if (!player.description)
        return jt_fail_memory();

    int status = jt_log_survey(log, whole_survey);

    log->timeless = log->negative = log->wordy = (struct jt_omission){0};
    import->notes = NULL;
    import->note_count = 0;
    import->readings = 0;
    if (status == 0)
        status = begin(&player);
    if (status == 0)
        status = jt_output_open(&player.output, jt_claim_for(import->target, &jt_imported_log_kind,
                                                             import->if_refused));
    if (status == 0) {
        status = play(&player);
        note_assumptions(&player);
        import->description = player.description;
        import->seconds = jt_seconds(player.now_ns - BEGIN_NS);
        import->recording = jt_arena_copy(import->arena, player.output.claim.name);
        if (status == 0 && import->arena->exhausted)
            status = jt_fail_memory();
        if (status < 0)
            jt_output_discard(&player.output);
        else
            jt_output_close(&player.output, true);
        if (status == 0 && (status = player.output.status) < 0)
            jt_cannot_write(import->recording, status, NULL);
        jt_output_free(&player.output);
    }
    for (size_t i = 0; i < player.stream_count; i++)
        jt_csv_close(&player.streams[i].csv);
    jt_writer_free(player.writer);
    return status;
}

int jt_import_log(struct jt_import *import)
{
    struct jt_log log = {.import = import};
    int status = jt_csv_open(&log.csv, import->log, import->hints.separator);

    if (status == 0)
        status = jt_log_find_tables(&log);
    if (status == 0 && (status = record(&log, false)) == SURPRISED &&
        (status = record(&log, true)) == SURPRISED)
        status = jt_fail(-EIO, "%.400s changed while it was read", log.csv.name);
    jt_csv_close(&log.csv);
    return status;
}
