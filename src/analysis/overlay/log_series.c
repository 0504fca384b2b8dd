#include "analysis/overlay/log_series.h"

#include "library/base/error.h"
#include "library/record/layout.h"

#include <errno.h>

/* Moves on to the next row that was believed, if there is one. */
static bool advance(struct jt_log_series *log)
{
    const struct jt_tally *tally = &log->input->accumulator->tally;
    union jt_record record;
    int kind = log->status;

    while (kind > 0 && (kind = jt_reader_next(&log->reader, &record)) > 0) {
        if (kind == JT_RECORD_TICK && jt_tally_works(tally) &&
            tally->until_ns > log->tally.until_ns) {
            log->tally = *tally;
            return true;
        }
    }
    log->status = kind;
    return false;
}

int jt_log_series_open(struct jt_log_series *log, const char *path, size_t track,
                       const char *channel, int64_t begin_ns, int64_t blur_ns)
{
    *log = (struct jt_log_series){.series.knows_gap_watts = true, .blur_ns = blur_ns, .status = 1};

    const struct jt_reader *reader = &log->reader;
    const struct jt_tree *tree = &reader->description.tree;
    int status = jt_reader_open(&log->reader, path);

    if (status < 0)
        return status;
    if (track >= tree->track_count || !tree->tracks[track].needed)
        return jt_fail(-EIO, "%.400s changed while it was read", path);

    bool witness = tree->tracks[track].channel_count > 1 && channel &&
                   jt_equal(tree->tracks[track].channels[1]->name, channel);
    const struct jt_tallies *first = &reader->whole.begin.tracks[track];

    log->input = &reader->description.inputs[jt_first_input(tree, track) + witness];
    log->shift_ns = reader->description.begin_ns - begin_ns;
    log->tally = witness ? first->fallback : first->best;
    if (!log->tally.until_ns)
        log->tally =
            (struct jt_tally){.until_ns = reader->description.begin_ns, .health = JT_SILENT};
    if (log->tally.health != JT_LIVE)
        advance(log);
    return JT_MIN(log->status, 0);
}

/* Adds the latest row, as of its own time or with a gap between that and `at_ns`. */
static void add_row(struct jt_log_series *log, int64_t at_ns)
{
    struct jt_tally tally = log->tally;

    tally.lost_ns += at_ns - tally.until_ns;
    tally.until_ns = at_ns;
    tally.blur_ns = 0; /* a row has its date, so this goes into the error alone */
    tally.health = JT_LIVE;
    jt_series_add(&log->series, log->input->sensor, &tally);
}

struct jt_cut jt_log_cut(struct jt_log_series *log, int64_t at_ns)
{
    struct jt_energy_series *series = &log->series;
    int64_t own_ns = at_ns + log->shift_ns;

    if (!series->count) {
        add_row(log, JT_MIN(own_ns, log->tally.until_ns));
        add_row(log, log->tally.until_ns);
    }
    while (!jt_series_is_ready(series, own_ns, own_ns) && advance(log)) {
        add_row(log, log->tally.until_ns);
        if (series->count &&
            log->tally.until_ns < own_ns) /* so that it forgets the rows that are past */
            jt_series_estimate(series, &(struct jt_cut){.at_ns = log->tally.until_ns});
    }
    if (own_ns > log->tally.until_ns)
        add_row(log, own_ns);

    struct jt_cut cut = jt_series_cut(series, own_ns, false);

    cut.at_ns = at_ns;
    cut.error += cut.max_watts * jt_seconds(log->tally.blur_ns + log->blur_ns);
    return cut;
}

void jt_log_series_fit(struct jt_log_series *log, struct jt_fits *fits, size_t track,
                       int64_t from_ns, int64_t to_ns)
{
    struct jt_sensor sensor = *log->input->sensor;
    int64_t row_ns = (int64_t)(jt_clamp(log->input->channel->period_seconds, 0, 1e6) * 1e9);

    sensor.period_ns = JT_MAX(sensor.period_ns, row_ns);
    /* A row may be dated by either end of the time that it tells of. */
    jt_fits_begin(fits, track, &sensor,
                  &(struct jt_fit_options){from_ns, to_ns, log->blur_ns + row_ns});
    do {
        struct jt_tally tally = log->tally;

        tally.until_ns -= log->shift_ns;
        tally.blur_ns = 0;
        jt_fits_add_reading(fits, track, &sensor, &tally);
    } while (log->tally.until_ns - log->shift_ns < to_ns && advance(log));
}

void jt_log_series_close(struct jt_log_series *log)
{
    jt_series_free(&log->series);
    jt_reader_close(&log->reader);
}
