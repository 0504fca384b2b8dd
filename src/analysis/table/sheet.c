#include "analysis/table/sheet.h"

#include "library/base/error.h"
#include "library/base/parse.h"
#include "library/base/text.h"

#include <jouletap/jouletap.h>

#include <errno.h>
#include <strings.h>

enum {
    MOST_LEADING_ROWS = 2000,
    MOST_TRIES = 20, /* of rows under one header */
};

#define TIME_WORDS "time timestamp datetime date t ts elapsed epoch unix unixtime uptime seconds"

const char *jt_sheet_list(const struct jt_sheet *sheet)
{
    const char *list = "";

    for (size_t i = 0; i < JT_MIN(sheet->width, 20); i++)
        list =
            jt_text_join(sheet->arena, list, ", ",
                         jt_text(sheet->arena, "'%.30s'",
                                 sheet->titles ? sheet->titles[i] : jt_csv_cell(&sheet->csv, i)));
    return list;
}

int jt_sheet_column(const struct jt_sheet *sheet, const char *option, const char *name,
                    size_t *column)
{
    size_t length = strlen(name);
    uint64_t number = 0;
    const char *end = jt_parse_u64(name, &number);

    for (*column = 0; *column < sheet->width; ++*column) {
        const char *title = jt_sheet_title(sheet, *column);

        if (length && strncasecmp(title, name, length) == 0 &&
            strchr("([", title[length + strspn(title + length, " ")]))
            return 0;
    }
    *column = (size_t)number - 1;
    if (end && !*end && number >= 1 && number <= sheet->width)
        return 0;
    return jt_csv_fail(&sheet->csv, "%s '%.40s' is none of the columns: %s", option, name,
                       jt_sheet_list(sheet));
}

/* ---- The time ------------------------------------------------------------------------------- */

bool jt_sheet_is_time(const struct jt_sheet *sheet, size_t column)
{
    return column == sheet->time.number.column || column == sheet->milliseconds_column ||
           (sheet->time.has_clock && column == sheet->time.clock_column);
}

/* A pattern may take in two cells, which then count as a date and a time of day. */
static enum jt_stamp_kind kind_at(const struct jt_sheet *sheet, size_t column)
{
    const char *cell = jt_csv_cell(&sheet->csv, column), *pattern = sheet->hints.time_format;
    enum jt_stamp_kind kind = jt_text_time_kind(cell, pattern);

    if (pattern ? !kind && jt_text_time_kind(jt_text(sheet->arena, "%s %s", cell,
                                                     jt_csv_cell(&sheet->csv, column + 1)),
                                             pattern)
                : strlen(cell) == 8 && strspn(cell, JT_DIGITS) == 8 &&
                      jt_title_has(jt_sheet_title(sheet, column), "date"))
        return JT_STAMP_DATE;
    return kind;
}

/* 0 if it cannot be the time. */
static int merit_as_time(const struct jt_sheet *sheet, size_t column)
{
    enum jt_stamp_kind kind = kind_at(sheet, column);
    const char *title = jt_sheet_title(sheet, column);
    bool named = jt_title_has(title, TIME_WORDS) || jt_title_time_unit(title);
    struct jt_numeral numeral;

    if (kind != JT_STAMP_NUMBER)
        return kind == JT_STAMP_NONE ? 0 : kind == JT_STAMP_CLOCK ? 2 : 4;
    if (jt_title_unit(title).quantity || !jt_text_number(sheet->csv.cells[column], &numeral))
        return 0;
    if (jt_numeral_value(&numeral) >= 1e9 && (named || column == 0 || sheet->wants_date))
        return 3;
    return named || *numeral.rest;
}

static int find_time(struct jt_sheet *sheet)
{
    const struct jt_sheet_hints *hints = &sheet->hints;
    struct jt_time_column *time = &sheet->time;
    size_t column = JT_NO_COLUMN;
    int status = hints->time ? jt_sheet_column(sheet, "--time", hints->time, &column) : 0;

    for (size_t i = 0; i < sheet->width && !hints->time; i++)
        if (merit_as_time(sheet, i) > (column == JT_NO_COLUMN ? 0 : merit_as_time(sheet, column)))
            column = i;
    *time = (struct jt_time_column){.number = {column, hints->decimal},
                                    .unit_ns = hints->time_unit_ns,
                                    .pattern = hints->time_format,
                                    .orders = hints->date_order};
    sheet->milliseconds_column = JT_NO_COLUMN;
    if (status < 0 || column == JT_NO_COLUMN)
        return status;

    enum jt_stamp_kind kind = kind_at(sheet, column);

    if (kind == JT_STAMP_NONE)
        return jt_csv_fail(&sheet->csv, "'%.60s' is not a time; give its --time-format",
                           jt_csv_cell(&sheet->csv, column));
    if (!time->unit_ns)
        time->unit_ns = jt_title_time_unit(jt_sheet_title(sheet, column));
    jt_time_column_take_zone(time, jt_sheet_title(sheet, column));
    for (size_t i = 0; i < sheet->width && kind == JT_STAMP_DATE && !time->has_clock; i++) {
        time->has_clock = time->pattern ? i == column + 1 : kind_at(sheet, i) == JT_STAMP_CLOCK;
        time->clock_column = i;
    }
    column = time->has_clock ? time->clock_column : column;
    jt_time_column_take_zone(time, jt_sheet_title(sheet, column));
    if (kind != JT_STAMP_NUMBER &&
        jt_title_matches(jt_sheet_title(sheet, column + 1), "ms|msec|millisecond|milliseconds"))
        sheet->milliseconds_column = column + 1;
    return 0;
}

/* ---- The header ----------------------------------------------------------------------------- */

bool jt_is_datum(const char *cell)
{
    struct jt_numeral numeral;

    return jt_text_time_kind(cell, NULL) != JT_STAMP_NONE ||
           (jt_text_number(cell, &numeral) && jt_unit_given(cell).quantity);
}

void jt_sheet_take_titles(struct jt_sheet *sheet)
{
    const struct jt_csv *csv = &sheet->csv;

    sheet->titles = jt_arena_alloc(sheet->arena, csv->count * sizeof *sheet->titles);
    sheet->width = sheet->titles ? csv->count : 0;
    sheet->first_line = csv->line + 1;
    sheet->header_recurs = jt_csv_recurs(csv);
    for (size_t i = 0; i < sheet->width; i++)
        sheet->titles[i] =
            jt_text(sheet->arena, "%.200s", csv->cells[i] + strspn(csv->cells[i], "# "));
}

/* Analysers put the units in a row of their own. Returns whether this is one. */
static bool take_units(struct jt_sheet *sheet)
{
    const struct jt_csv *csv = &sheet->csv;
    bool any = false;

    for (size_t i = 0; i < csv->count; i++) {
        const char *cell = csv->cells[i] + strspn(csv->cells[i], "([");

        if (jt_is_among(cell, strcspn(cell, ")]"), "time timestamp date t watts watt"))
            return false;
        any |= jt_unit_named(cell, strcspn(cell, ")]")).quantity != JT_NO_QUANTITY;
    }
    for (size_t i = 0; any && i < csv->count; i++) {
        const char *cell = csv->cells[i] + strspn(csv->cells[i], "([# ");

        if (cell[strspn(cell, "-)] ")] && !jt_text_ends_with(sheet->titles[i], "]"))
            sheet->titles[i] = jt_text(sheet->arena, "%s [%.*s]", sheet->titles[i],
                                       (int)strcspn(cell, ")]"), cell);
    }
    return any;
}

/* Returns whether it is a row of data. Any other may be the header. */
static bool sort_row(struct jt_sheet *sheet)
{
    const struct jt_csv *csv = &sheet->csv;
    bool data = false, ruling = true, comment = *csv->cells[0] == '#';

    for (size_t i = 0; i < csv->count; i++) {
        data = data || jt_is_datum(csv->cells[i]);
        ruling &= !csv->cells[i][strspn(csv->cells[i], "-=_*:+ ")];
    }
    if (data && !sheet->start && jt_title_has(csv->cells[0], "start started") &&
        jt_text_time_kind(jt_csv_cell(csv, 1), NULL) == JT_STAMP_MOMENT)
        sheet->start = jt_arena_copy(sheet->arena, csv->cells[1]);
    if (data || ruling || sheet->headless || (comment && csv->count < sheet->width))
        return sheet->headless || (data && !comment);
    if (!sheet->titles || sheet->skipped || sheet->width < JT_MAX(csv->count, 2) ||
        !take_units(sheet))
        jt_sheet_take_titles(sheet);
    sheet->skipped = 0;
    return false;
}

static int try_row(struct jt_sheet *sheet, int (*interpret)(void *context), void *context)
{
    /* One cell of words above a wider row is a title. */
    if (sheet->width == 1 && sheet->csv.count > 1 &&
        jt_title_unit(jt_sheet_title(sheet, 0)).scale == 0)
        sheet->titles = NULL;
    sheet->width = sheet->titles ? sheet->width : sheet->csv.count;

    int status = sheet->skipped < MOST_TRIES || sheet->headless ? find_time(sheet) : -EINVAL;

    status = status < 0 ? status : interpret(context);
    return sheet->arena->exhausted ? jt_fail_memory() : status;
}

int jt_sheet_find(struct jt_sheet *sheet, int (*interpret)(void *context), void *context)
{
    struct jt_csv *csv = &sheet->csv;
    const char *failure = NULL, *best_failure = NULL;
    int64_t most_skipped = 0;
    int status = jt_csv_rewind(csv);

    sheet->titles = NULL;
    sheet->width = (size_t)(sheet->skipped = 0);
    for (int i = 0; status >= 0 && i < MOST_LEADING_ROWS && (status = jt_csv_next(csv)) > 0; i++) {
        if (!sort_row(sheet))
            continue;

        int tried = try_row(sheet, interpret, context);

        if (tried != -EINVAL)
            return tried;
        if (!sheet->skipped++ || !sheet->titles)
            failure = jt_text(sheet->arena, "%s", jtap_last_error());
        /* Of the failures, the one under the header with the most data says most. */
        best_failure = sheet->skipped >= most_skipped ? failure : best_failure;
        most_skipped = JT_MAX(most_skipped, sheet->skipped);
    }
    if (status < 0 || sheet->arena->exhausted)
        return status < 0 ? status : jt_fail_memory();
    if (csv->nuls > csv->offset / 16 || (csv->nuls && !best_failure))
        return jt_fail(-EILSEQ, "%.300s is not text in UTF-8; unpack it, or %s", csv->name,
                       csv->has_options ? "give its --encoding" : "save it so");
    if (best_failure)
        return jt_fail(-EINVAL, "%s", best_failure);
    return jt_fail(-ENODATA, "%.300s has no rows of times and numbers%s", csv->name,
                   csv->has_options ? "; if its cells were not told apart, give --separator" : "");
}
