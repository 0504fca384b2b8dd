/* A recording describes its sensors before their readings, so those are looked at first. */
#include "commands/import/log.h"

#include "library/base/error.h"
#include "library/base/order.h"
#include "library/base/util.h"
#include "library/record/wire.h"

#include <errno.h>
#include <math.h>

#define GAP_MARGIN 2 /* what a gap may hide, as a multiple of the log's highest power */
#define RAW_UNIT 1e-6
#define MOST_NANOJOULES_A_STEP 1.8e19 /* they have 64 bits */
#define LONGEST_PATIENCE_NS (12 * JT_HOUR)
#define LONGEST_BURST_STEP_NS (100 * JT_MILLISECOND)
#define LONGEST_LOG_NS (JT_TIME_LIMIT / 32)

/* Some loggers write 0 while a meter is away. Taken for a reset, its whole count would be added. */
static void look_for_dropout(struct jt_log_channel *channel, double value, int64_t line)
{
    if (value < channel->last.value / 2)
        channel->dip_from = JT_MAX(channel->dip_from, channel->last.value);
    if (value <= channel->last.value || channel->dip_from == 0)
        return;
    if (channel->newest_first ? value > channel->dip_from / 2 && value <= channel->dip_from
                              : value >= channel->dip_from && value > 2 * channel->last.value)
        channel->dropout_line = line;
    channel->dip_from = 0;
}

int jt_log_observe(const struct jt_log *log, struct jt_log_channel *channel,
                   struct jt_log_point point)
{
    if (channel->count++ == 0)
        channel->first = channel->last = point;
    if (!channel->interval_count)
        channel->newest_first = point.at_ns < channel->last.at_ns;

    int64_t way = channel->newest_first ? -1 : 1,
            step_ns = way * (point.at_ns - channel->last.at_ns);
    double rise = (double)way * (point.value - channel->last.value), watts = point.value;
    bool next_day = log->time_kind == JT_STAMP_CLOCK && way * step_ns < -JT_HOUR;

    if (JT_UNLIKELY(step_ns < 0 || next_day))
        return jt_csv_fail(
            &log->sheet.csv,
            "the time goes back; %ssort the rows, or if they are of several devices, "
            "name the column that tells which with --device",
            next_day ? "if it is the next day's, write the dates too; else " : "");
    if (!channel->measure->counts) {
        int64_t held_ns = channel->holds ? step_ns : JT_MIN(step_ns, LONGEST_PATIENCE_NS);

        if (JT_UNLIKELY(JT_MAX(watts, channel->last.value) * (double)held_ns >
                        MOST_NANOJOULES_A_STEP))
            return jt_csv_fail(&log->sheet.csv,
                               "two rows are over 5 MWh apart; give the right --unit");
        channel->joules += channel->last.value * 1e-9 * (double)held_ns;
    } else if (channel->increments) {
        watts = step_ns ? JT_MAX(watts, channel->last.value) / jt_seconds(step_ns) : 0;
        channel->joules += point.value;
    } else {
        channel->joules += JT_MAX(rise, 0);
        channel->sum += point.value;
        watts = rise / jt_seconds(step_ns ? step_ns : JT_SECOND / 10);
        if (watts > GAP_MARGIN * channel->highest_watts || point.value < channel->last.value ||
            way < 0)
            look_for_dropout(channel, point.value, log->sheet.csv.line);
        else if (rise > 0)
            channel->dip_from = 0;
    }
    if (step_ns && channel->interval_count < JT_SCANNED_INTERVALS)
        channel->intervals[channel->interval_count++] = step_ns;
    channel->changes += rise != 0;
    channel->falls += rise < 0;
    channel->repeats += rise != 0 && !step_ns;
    channel->highest = JT_MAX(channel->highest, point.value);
    channel->highest_watts = JT_MAX(channel->highest_watts, watts);
    channel->last = point;
    return 0;
}

static int check(const struct jt_log *log, const struct jt_log_channel *channel, int64_t length_ns)
{
    const struct jt_csv file = {.name = log->sheet.csv.name};
    size_t count = channel->interval_count, quick = 0;
    int64_t rows = 0;

    /* nvidia-smi dates each GPU's row by itself, so they come in bursts. GPUs may share a name. */
    while (count >= 5 &&
           channel->intervals[quick] <
               JT_MIN(channel->intervals[count * 19 / 20] / 10, LONGEST_BURST_STEP_NS))
        quick++;
    for (size_t i = 0; i < log->device_count; i++)
        rows += channel->measure->channels[i] ? channel->measure->channels[i]->count : 0;
    if (quick > count * 2 / 5 && !log->hints->device_count &&
        (!log->sheet.titles || log->format == jt_formats) &&
        jt_title_matches(jt_sheet_title(&log->sheet, log->device_column), "|*name"))
        return jt_csv_fail(&file,
                           "rows come in bursts, as if from several GPUs in turn; give "
                           "--device-count %.0f, or name their column with --device",
                           (double)(count + 1) / (double)(count + 1 - quick) *
                               JT_MAX((double)rows / (double)channel->count, 1));
    if (channel->repeats > 1 && channel->repeats > channel->count / 4)
        return jt_csv_fail(
            &file, "rows have the same time; give the time between them, as --interval 1s, or "
                   "if they are of several devices, give --device or --device-count");
    if (length_ns > LONGEST_LOG_NS)
        return jt_csv_fail(&file,
                           "its times span over a year; if they are no seconds, give --time-unit");
    if (!channel->measure->counts && !log->hints->between && !log->format->rules && count > 3 &&
        channel->changes == channel->count - 1 &&
        length_ns / 2 / channel->changes > channel->intervals[count / 2] + JT_SECOND / 10)
        return jt_csv_fail(
            &file, "no value repeats, and most of the time has no rows; if they are written "
                   "only on change, give --between-rows hold, or else --between-rows gap");
    return 0;
}

static void set_sensor(const struct jt_log *log, struct jt_log_channel *channel, int64_t length_ns)
{
    struct jt_sensor *sensor = &channel->sensor;
    bool counts = channel->measure->counts;

    if (channel->increments)
        channel->highest_watts =
            JT_MAX(channel->highest_watts, channel->highest / jt_seconds(channel->interval_ns));
    *sensor = (struct jt_sensor){
        .power = !counts,
        .unit = RAW_UNIT,
        .step = (uint64_t)fmax(fmin(round(channel->step / RAW_UNIT), 9e18), 1),
        .period_ns = channel->interval_ns,
        .window_ns = channel->measure->rule->window_ms * JT_MILLISECOND,
        .max_watts = JT_MAX(GAP_MARGIN * fmin(channel->highest_watts, JT_LOG_MOST_WATTS), 1)};
    jt_sensor_set_pace(sensor, channel->interval_ns);
    sensor->sampling_ns = 0; /* a log has every update, and begins and ends with one */
    if (!counts && log->format->traits & JT_ROWS_ARE_MEANS)
        sensor->window_ns = channel->interval_ns / 2;
    sensor->patience_ns =
        channel->holds ? LONGEST_LOG_NS
                       : JT_MIN(sensor->patience_ns, counts ? LONGEST_LOG_NS : LONGEST_PATIENCE_NS);
    /* A counter is current at each row, unless it takes several rows to move. */
    if (counts && !channel->increments && channel->changes &&
        2 * channel->changes < channel->count - 1)
        sensor->period_ns = length_ns / channel->changes;
    else if (counts || channel->holds)
        sensor->period_ns = 0;
    channel->info.period_seconds = jt_seconds(JT_MAX(channel->interval_ns, sensor->period_ns));
}

/* A counter misses nothing between rows, but one that seldom moves says less than samples do. */
static int judge_counter(struct jt_log *log, struct jt_log_channel *counter)
{
    bool falls = counter->falls > 1 && counter->falls > counter->count / 10;
    const char *flaw = falls                   ? "falls again and again"
                       : counter->dropout_line ? "leaps back to a count that it had lost"
                       : 2 * counter->changes < counter->count - 1 ? "seldom moves"
                                                                   : NULL;
    const struct jt_log_channel *power = jt_log_channel_for(log, counter->info.domain, false);

    if (counter->used && power && power->interval_count) {
        if (counter->joules < power->joules / 2 && fabs(counter->sum / power->joules - 1) < 0.5)
            flaw = "is the energy of each row (for that, give --increments)";
        if (flaw)
            jt_import_note(log->import, "'%s' %s, so '%s' is used instead", counter->info.label,
                           flaw, power->info.label);
        counter->used = !flaw;
    } else if (log->channel_count == 1 && counter->count > 2 && !counter->changes) {
        jt_import_note(log->import,
                       "'%s' never moves; if it is the energy of each row, give --increments",
                       counter->info.label);
    }
    if (!counter->used || (!falls && !counter->dropout_line))
        return 0;
    return jt_csv_fail(
        &(struct jt_csv){.name = log->sheet.csv.name, .line = falls ? 0 : counter->dropout_line},
        "'%.60s' %s; %sif each row has only the energy since the one before, give --increments",
        counter->info.label, flaw, falls ? "" : "empty the cells in between, or ");
}

int jt_log_scan(struct jt_log *log)
{
    bool any = false;

    for (size_t i = 0; i < log->channel_count; i++) {
        struct jt_log_channel *channel = log->channels[i];
        int64_t length_ns = llabs(channel->last.at_ns - channel->first.at_ns);

        jt_sort_times(channel->intervals, channel->interval_count);

        int status = check(log, channel, length_ns);

        /* A value that never changes has one row, and holds for as long as the others go on. */
        channel->used = channel->interval_count || (channel->holds && channel->count);
        channel->interval_ns = channel->interval_count
                                   ? channel->intervals[channel->interval_count * 3 / 4]
                                   : JT_SECOND;
        channel->first = channel->newest_first ? channel->last : channel->first;
        set_sensor(log, channel, length_ns);
        if (status < 0 || (channel->measure->counts && !channel->increments &&
                           (status = judge_counter(log, channel)) < 0))
            return status;
        any |= channel->interval_count > 0;
    }
    if (any)
        return 0;
    return jt_fail(-ENODATA, "%.300s has no two readings at different times%s", log->sheet.csv.name,
                   log->hints->only_count      ? ", of the devices of --only"
                   : log->omitted[JT_NEGATIVE] ? " that are not negative"
                                               : "");
}
