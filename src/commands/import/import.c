#include "commands/import/log.h"

#include "library/base/error.h"

#include <errno.h>
#include <unistd.h>

static void note_assumptions(const struct jt_log *log)
{
    static const char *const omissions[] = {
        "rows that are no data", "cells that hold no number", "negative readings",
        "values that are no reading, as 65535",
        "rows that seem to be of single CPUs (to read all, give --format table)"};
    const struct jt_log_channel *channel = log->channels[0];
    const struct jt_sheet *sheet = &log->sheet;
    struct jt_import *import = log->import;

    if (log->format->caveat)
        jt_import_note(import, "%s", log->format->caveat);
    if (log->format->devices[0] && log->format->rules && log->device_column == JT_NO_COLUMN &&
        channel->spacing_ns && !log->hints->device_count)
        jt_import_note(import, "all rows count as of one device; if not, give --device-count");
    if (channel->measure->factor_count == 2)
        jt_import_note(import, "volts times amperes is too high for AC, by its power factor");
    if (sheet->time.took_seconds && !channel->spacing_ns && !log->format->rules)
        jt_import_note(import, "times without a unit count as seconds; see --time-unit");
    /* A stopwatch begins near zero. */
    if (sheet->time.took_hours && channel->first.at_ns < JT_HOUR && !channel->spacing_ns)
        jt_import_note(import, "1:30 counts as hours and minutes; for minutes and seconds, give "
                               "--time-unit s");
    for (int i = 0; i < JT_OMISSIONS; i++)
        if (log->omitted[i])
            jt_import_note(import, "left out %s: %lld, from line %lld on", omissions[i],
                           (long long)log->omitted[i], (long long)log->first_omitted[i]);
}

static int find_table(struct jt_log *log, const struct jt_log_format *format, char separator)
{
    struct jt_sheet *sheet = &log->sheet;

    log->format = format;
    sheet->hints = log->hints->sheet;
    sheet->hints.time = sheet->hints.time ? sheet->hints.time : format->time;
    sheet->headless = format->value_offset;
    sheet->csv.separator = separator;
    if (format->separator && !sheet->hints.separator)
        sheet->csv.separator = format->separator;

    int status = jt_sheet_find(sheet, jt_log_interpret, log);

    log->omitted[JT_TIMELESS] = sheet->titles ? sheet->skipped : 0;
    log->first_omitted[JT_TIMELESS] = sheet->first_line;
    return status;
}

static int read_log(struct jt_log *log)
{
    struct jt_csv *csv = &log->sheet.csv;
    int status = jt_csv_open(csv, log->import->log, log->hints->sheet.encoding);
    char separator =
        (char)(log->hints->sheet.separator ? log->hints->sheet.separator : csv->separator);

    if (status < 0)
        return status;
    csv->has_options = true;
    status = find_table(log, jt_format_for(csv->buffer, log->hints->format), separator);
    /* A remark may only have mentioned a tool, or the user's columns may be none of its rules. */
    if ((status == -EINVAL || status == -ENODATA) && log->format->rules && !log->recognised &&
        !log->hints->format)
        status = find_table(log, &jt_any_table, separator);
    return status < 0 ? status : jt_log_read_rows(log);
}

int jt_import_log(struct jt_import *import)
{
    struct jt_arena *arena = import->arena;
    struct jt_log log = {
        .import = import, .hints = &import->hints, .arena = arena, .sheet.arena = arena};
    struct jt_description *description = jt_arena_alloc(arena, sizeof *description);
    int status = description ? read_log(&log) : jt_fail_memory();

    if (status == 0 && (status = jt_log_scan(&log)) == 0 &&
        (status = jt_log_describe(&log, description)) == 0) {
        note_assumptions(&log);
        import->description = description;
        import->format = log.format->rules ? log.format->name : NULL;
        status = jt_log_play(&log, description);
    }
    if (log.places)
        close(log.spool);
    jt_csv_close(&log.sheet.csv);
    return status;
}
