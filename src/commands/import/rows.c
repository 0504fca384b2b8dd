#include "commands/import/log.h"

#include "library/base/text.h"
#include "library/model/parts.h"
#include "library/record/wire.h"

#include <stdio.h>
#include <strings.h>

#define OVER_RANGE 9e37 /* SCPI's numbers for infinity and for no value are above this */

enum {
    ROWS_A_LOOK = 1 << 16
};

struct cell_reading {
    double value, step;
    bool full; /* it is what a register of 16 or 32 bits holds at most */
};

struct log_row {
    int64_t at_ns, first_ns, count;
    size_t device;
};

static int omit(struct jt_log *log, enum jt_omission omission)
{
    if (!log->omitted[omission]++)
        log->first_omitted[omission] = log->sheet.csv.line;
    return 0;
}

/* ---- Readings ------------------------------------------------------------------------------- */

/* Multiplies the reading by the factor's cell. */
static inline int read_factor(struct jt_log *log, struct jt_factor *factor,
                              struct cell_reading *reading)
{
    const struct jt_csv *csv = &log->sheet.csv;
    const char *cell = jt_csv_cell(csv, factor->number.column);
    struct jt_numeral numeral;
    int status = jt_cell_number(csv, &factor->number, &numeral);
    const char *unit = *numeral.rest ? numeral.rest : jt_csv_cell(csv, factor->unit_column);
    double place = jt_power_of_ten(numeral.exponent), value = (double)numeral.digits * place;

    if (status == 0 && jt_is_garbled(cell))
        return jt_csv_fail(csv, "'%.40s' is not a number; correct it, or empty the cell", cell);
    /* "N/A", "OL", a spreadsheet's errors and powerstat's "0.00E" stand for no reading. */
    if (status <= 0 || fabs(value) > OVER_RANGE || (*unit == 'E' && !unit[1])) {
        reading->value = NAN;
        return status < 0 || !*cell ? status : omit(log, JT_WORDY);
    }
    if (*unit && !jt_equal(unit, factor->seen)) {
        struct jt_unit own = jt_unit_named(unit, strlen(unit));

        if (own.quantity != factor->unit.quantity)
            return jt_csv_fail(csv, "'%.40s' is not a number in the column's unit or a like one",
                               cell);
        factor->seen_scale = own.scale > 0 ? own.scale : factor->unit.scale;
        stpcpy(factor->seen, strlen(unit) < sizeof factor->seen ? unit : "");
    }
    if (JT_UNLIKELY(factor->unit.quantity == JT_POWER_FACTOR) && fabs(value) > 1.01)
        return jt_csv_fail(csv, "the power factor is above 1; name the others with --column");

    double scale = *unit ? factor->seen_scale : factor->unit.scale;

    reading->step = (reading->step * fabs(value) + fabs(reading->value) * place) * scale;
    reading->value *= value * scale;
    while (numeral.digits > INT16_MAX && numeral.digits % 10 == 0)
        numeral.digits /= 10;
    reading->full |= numeral.digits == INT16_MAX || numeral.digits == UINT16_MAX ||
                     numeral.digits == INT32_MAX || numeral.digits == UINT32_MAX;
    return 0;
}

static int take_reading(struct jt_log *log, struct jt_measure *measure, const struct log_row *row)
{
    struct cell_reading reading = {.value = 1};
    int status = measure->channels[row->device] ? 0 : jt_log_add_channel(log, measure, row->device);

    for (size_t i = 0; status == 0 && i < measure->factor_count; i++)
        status = read_factor(log, &measure->factors[i], &reading);
    if (status < 0)
        return status;

    struct jt_log_channel *channel = measure->channels[row->device];
    struct jt_log_point point = {row->at_ns, reading.value};

    /* An empty reading still takes its turn. */
    if (channel->spacing_ns && channel->turns > JT_TIME_LIMIT / channel->spacing_ns)
        return jt_csv_fail(&log->sheet.csv, "at that --interval, the log is decades long");
    if (channel->spacing_ns)
        point.at_ns = row->first_ns + channel->turns++ * channel->spacing_ns;
    /* A meter writes a full register for no value. A running count makes up for any that it lacks.
     */
    if (JT_UNLIKELY(point.value < 0 ||
                    (reading.full && (point.value > 2 * channel->highest ||
                                      (measure->counts && !channel->increments))) ||
                    (point.value > 2 * channel->highest && !measure->counts &&
                     channel->info.scope == JTAP_SCOPE_NODE &&
                     point.value > jt_parts_max_watts(channel->info.domain)))) {
        omit(log, point.value < 0 ? JT_NEGATIVE : JT_SENTINEL);
        point.value = NAN;
    }
    if (isnan(point.value))
        return channel->holds || (channel->increments && log->format->rules)
                   ? jt_spool_add(log, channel, point)
                   : 0;
    if (JT_UNLIKELY(point.value > (measure->counts ? JT_LOG_MOST_JOULES : JT_LOG_MOST_WATTS)))
        return jt_csv_fail(&log->sheet.csv, "'%.60s' is more than any device uses; give its --unit",
                           measure->title);
    if (!channel->count || (point.value > 0 && reading.step < channel->step))
        channel->step = reading.step;
    status = jt_log_observe(log, channel, point);
    return status < 0 ? status : jt_spool_add(log, channel, point);
}

/* ---- Device and time ------------------------------------------------------------------------ */

/* Returns 1 unless the user has left the device out. */
static int find_device(struct jt_log *log, struct log_row *row)
{
    const struct jt_log_hints *hints = log->hints;
    const char *name = jt_csv_cell(&log->sheet.csv, log->device_column);
    char turn[24];
    bool wanted = !hints->only_count;

    if (hints->device_count)
        snprintf(turn, sizeof turn, "%zu", (size_t)row->count % hints->device_count);
    name = hints->device_count ? turn : name;
    for (size_t i = 0; i < hints->only_count; i++)
        wanted |= jt_are_alike(hints->only[i], name);
    /* Devices mostly take turns. */
    for (size_t i = 0; wanted && i < log->device_count; i++) {
        row->device = row->device + 1 < log->device_count ? row->device + 1 : 0;
        if (jt_are_alike(log->devices[row->device], name))
            return 1;
    }
    if (!wanted)
        return 0;
    /* Unlike outlets or hosts, things under these titles are often parts of one another. */
    const char *title = jt_sheet_title(&log->sheet, log->device_column);

    if (log->device_count && !hints->only_count && !hints->device &&
        *log->measures[0]->domain == '+' && jt_title_matches(title, "name|sensor|entity_id") &&
        !jt_are_siblings(log->devices[0], name))
        return jt_csv_fail(
            &log->sheet.csv,
            "its devices may overlap; add them all with --device %s, or name the total or "
            "each one to add: --only '%.100s', --only '%.100s'...",
            title, log->devices[0], name);
    if (log->device_count == JT_DEVICES_MAX)
        return jt_csv_fail(&log->sheet.csv,
                           "'%.40s' is one device too many; name the right column with --device",
                           name);
    row->device = log->device_count++;
    log->devices[row->device] = jt_text(log->arena, "%s", name);
    return 1;
}

/* A row that is no data is a remark, a total or a header. Returns 0 to skip it. */
static int judge_remark(struct jt_log *log)
{
    struct jt_sheet *sheet = &log->sheet;
    const struct jt_csv *csv = &sheet->csv;
    size_t first = log->measures[0]->factors->number.column, column = sheet->time.number.column;
    const char *time = jt_csv_cell(csv, column),
               *title = jt_sheet_title(sheet, JT_MIN(column, first));
    bool reading = false, header = false;

    for (size_t i = 0; i < log->measure_count; i++)
        reading |= jt_is_datum(jt_csv_cell(csv, log->measures[i]->factors->number.column));
    for (size_t i = 0; *title && i < csv->count; i++)
        header |= strcasecmp(csv->cells[i], title) == 0;
    if (header && (strcasecmp(time, jt_sheet_title(sheet, column)) != 0 ||
                   strcasecmp(jt_csv_cell(csv, first), jt_sheet_title(sheet, first)) != 0))
        return jt_csv_fail(csv, "a table with other columns begins; import it by itself");
    sheet->first_line = header ? csv->line + 1 : sheet->first_line;
    if (reading && jt_is_digit(*time) && !csv->unfinished && !log->format->rules)
        return jt_csv_fail(csv, "'%.60s' is not a time, or not like the others", time);
    return reading && (jt_is_digit(*time) || !log->format->rules) ? omit(log, JT_TIMELESS) : 0;
}

/* Returns 1 if the row is one of data. */
static int read_time(struct jt_log *log, int64_t *at_ns)
{
    const struct jt_csv *csv = &log->sheet.csv;
    struct jt_numeral extra;

    if (log->sheet.time.number.column == JT_NO_COLUMN) {
        for (size_t i = 0; i < csv->count; i++)
            if (jt_text_number(csv->cells[i], &extra) ||
                (log->sheet.width == 1 && !jt_is_letter(*csv->cells[0])))
                return 1;
        return judge_remark(log);
    }

    int kind = jt_cell_time(csv, &log->sheet.time, at_ns);

    if (!log->time_kind && kind > 0)
        log->time_kind = (enum jt_stamp_kind)kind;
    if (JT_UNLIKELY(kind != (int)log->time_kind || !kind))
        return kind < 0 ? kind : judge_remark(log);
    if (log->sheet.milliseconds_column != JT_NO_COLUMN &&
        jt_text_number(jt_csv_cell(csv, log->sheet.milliseconds_column), &extra))
        *at_ns += (int64_t)(JT_MAX(JT_MIN(jt_numeral_value(&extra), 1000), 0) * 1e6);
    return 1;
}

/* ---- Rows ----------------------------------------------------------------------------------- */

/* Rows that are only taken to be parts of an earlier one must not add up to more than it. */
static int omit_part(struct jt_log *log)
{
    const struct jt_csv *csv = &log->sheet.csv;
    const struct jt_log_channel *whole = log->measures[0]->channels[0];
    struct jt_numeral part;

    if (jt_text_number(jt_csv_cell(csv, log->measures[0]->factors->number.column), &part))
        log->sum_of_parts += jt_numeral_value(&part);
    if (whole && log->sum_of_parts > 1.1 * whole->last.value + 1)
        return jt_csv_fail(csv, "the rows under a header are no parts of the first; if each is a "
                                "summary, give --format table");
    return omit(log, JT_PART);
}

/* Returns 1 if the format takes the row for one of data. */
static int pick_row(struct jt_log *log)
{
    struct jt_sheet *sheet = &log->sheet;
    const struct jt_csv *csv = &sheet->csv;
    int wanted = log->format->wants ? log->format->wants(sheet) : 1;

    if (wanted < 0 && jt_is_digit(*csv->cells[0]))
        return omit_part(log);
    log->sum_of_parts = 0;
    if (sheet->headless)
        return wanted ? jt_log_find_readings(log) : 0;
    if (!wanted && log->format->traits & JT_ROWS_IN_SECTIONS) {
        jt_sheet_take_titles(sheet);
        log->measure_count = (size_t)(sheet->skipped = 0);
        return 0;
    }
    if (!log->measure_count)
        return !sheet->skipped++ && jt_log_interpret(log) == 0;
    if (wanted <= 0 || *csv->cells[0] == '#')
        return jt_is_letter(*csv->cells[0]) ? judge_remark(log) : 0;
    return 1;
}

static int take_row(struct jt_log *log, struct log_row *row)
{
    const struct jt_csv *csv = &log->sheet.csv;
    size_t width = log->sheet.width, turns = log->hints->device_count;
    int64_t at_ns = 0;
    int status = pick_row(log);

    if (status <= 0 || (status = read_time(log, &at_ns)) <= 0)
        return status;
    if (JT_UNLIKELY(csv->count > width) && jt_is_digit(*csv->cells[width]) &&
        !log->format->separator && !log->format->wants && !log->sheet.headless)
        return jt_csv_fail(csv,
                           "%zu cells, where the table has %zu columns; if commas mark decimals, "
                           "cells need another --separator, or quotes",
                           csv->count, width);
    row->at_ns = turns && (size_t)row->count % turns ? row->at_ns : at_ns;
    row->first_ns = row->count ? row->first_ns : at_ns;
    if (log->device_column != JT_NO_COLUMN || turns || log->hints->only_count)
        status = find_device(log, row);
    row->count++;
    for (size_t i = 0; status > 0 && i < log->measure_count; i++)
        if (log->measures[i]->factors->number.column != JT_NO_COLUMN &&
            (status = take_reading(log, log->measures[i], row)) == 0)
            status = 1;
    return JT_MIN(status, 0);
}

int jt_log_read_rows(struct jt_log *log)
{
    const struct jt_import *import = log->import;
    struct jt_csv *csv = &log->sheet.csv;
    struct log_row row = {0};
    int status = 1;

    for (int64_t i = 1; status > 0; i++) {
        status = take_row(log, &row);
        if (status == 0 && i % ROWS_A_LOOK == 0 && import->progress)
            status = import->progress(import->context, "Reading",
                                      (double)csv->offset / (double)csv->size);
        if (status == 0)
            status = jt_csv_next(csv);
    }
    return status;
}
