/* Reads a series of the grid's carbon intensity, or of prices. */
#include "analysis/cost/cost.h"

#include "analysis/table/sheet.h"
#include "library/base/error.h"
#include "library/base/order.h"
#include "library/base/text.h"
#include "library/base/util.h"

#include <errno.h>
#include <math.h>

/* Rows that are further apart than this many usual steps have a gap between them. */
#define LONGEST_STEP 1.5
#define SYMBOLS "$€£¥" /* of currencies, before or after a price */

static const struct kind {
    const char *noun, *option, *headings;
    double least, most;
} kinds[] = {
    [JT_INTENSITY] = {"intensity", "--grid-column", "*intensity*|*carbon*|*CO2*|*CO₂*", 0,
                      JT_MOST_GRAMS_PER_KWH},
    [JT_PRICE] = {"price", "--price-column", "*price*|*tariff*|*rate*|*/?Wh*", -1e12, 1e12},
};

struct tariff_reader {
    struct jt_sheet sheet;
    struct jt_tariff *rate;
    const struct kind *kind;
    struct jt_number_column value;
    double unit;
};

double jt_grid_unit(const char *text)
{
    static const struct {
        const char *names;
        double grams, kwh;
    } units[] = {{"g gco gram grams", 1, 0},
                 {"kg kgco", 1e3, 0},
                 {"t tco tonne tonnes", 1e6, 0},
                 {"lb lbs lbco lbsco", 453.59237, 0},
                 {"wh", 0, 1e-3},
                 {"kwh k", 0, 1},
                 {"mwh m", 0, 1e3},
                 {"gwh", 0, 1e6},
                 {"mj", 0, 1 / 3.6},
                 {"gj", 0, 1e3 / 3.6}};
    double grams = NAN, kwh = NAN;

    for (size_t length; *text; text += JT_MAX(length, 1)) {
        length = strspn(text, JT_LETTERS);
        /* The first of each, as in "G CO2/K Wh". */
        for (size_t i = 0; length && i < JT_COUNT(units); i++)
            if (jt_is_among(text, length, units[i].names) &&
                (length > 1 || units[i].grams > 0 || strcasestr(text, "Wh") == text + 2)) {
                grams = units[i].grams > 0 ? units[i].grams : grams;
                kwh = units[i].kwh > 0 && isnan(kwh) ? units[i].kwh : kwh;
            }
    }
    return isnan(kwh) && (isnan(grams) || grams == 1) ? 1 : grams / kwh;
}

/* "EUR/MWh" or "ct per kWh", anywhere in the text. Sets the currency, if it names one. */
static double price_unit(struct jt_arena *arena, const char *text, const char **currency)
{
    const char *per = strcasestr(text, " per ") ? strcasestr(text, " per ") : strrchr(text, '/');
    const char *start = per;

    if (!per || !jt_title_has(per, "kwh mwh"))
        return NAN;
    while (per > text && per[-1] == ' ')
        start = --per;
    while (start > text && !strchr(" ([_", start[-1]))
        start--;
    if (start < per && !jt_is_among(start, (size_t)(per - start), "price tariff rate cost"))
        *currency = jt_text(arena, "%.*s", (int)(per - start), start);
    return jt_title_has(per, "mwh") ? 1e-3 : 1;
}

static double unit_of(const struct tariff_reader *reader, const char *text)
{
    return reader->kind == &kinds[JT_PRICE]
               ? price_unit(reader->sheet.arena, text, &reader->rate->currency)
               : jt_grid_unit(text);
}

/* ---- Finding the column --------------------------------------------------------------------- */

/* The user's words in the heading; or else a heading that names the kind, and best above a number.
 */
static int merit_of(const struct tariff_reader *reader, size_t column)
{
    const char *heading = jt_sheet_title(&reader->sheet, column), *words = reader->rate->column;
    const char *cell = jt_csv_cell(&reader->sheet.csv, column);
    struct jt_numeral numeral;

    if (jt_sheet_is_time(&reader->sheet, column))
        return 0;
    if (words)
        return (strcasestr(heading, words) != NULL) + jt_are_alike(heading, words);
    return 2 * jt_title_matches(heading, reader->kind->headings) +
           (jt_text_time_kind(cell, NULL) <= JT_STAMP_NUMBER && jt_text_number(cell, &numeral) &&
            (!*numeral.rest || strcasestr(numeral.rest, "Wh")));
}

static int find_value(void *context)
{
    struct tariff_reader *reader = context;
    const struct jt_sheet *sheet = &reader->sheet;
    const char *list = "", *time = jt_csv_cell(&sheet->csv, sheet->time.number.column);
    int best = 1, count = 0;
    struct jt_numeral numeral;

    if (jt_text_time_kind(time, NULL) < JT_STAMP_DATE &&
        !(jt_text_number(time, &numeral) && jt_numeral_value(&numeral) >= 1e9))
        return jt_fail(-EINVAL, "%.300s has no rows with a date, such as '2024-01-31T12:00Z,350'",
                       sheet->csv.name);
    for (size_t i = 0; i < sheet->width; i++)
        best = JT_MAX(best, merit_of(reader, i));
    for (size_t i = 0; i < sheet->width; i++)
        if (merit_of(reader, i) == best && count++ < 4)
            list = jt_text_join(
                sheet->arena, list, ", ",
                jt_text(sheet->arena, "'%.60s'", jt_sheet_title(sheet, reader->value.column = i)));
    if (count == 1)
        return 0;
    return jt_csv_fail(&sheet->csv, "%d columns may have the %s; name one by %s: %s", count,
                       reader->kind->noun, reader->kind->option,
                       count ? list : jt_sheet_list(sheet));
}

static int find_unit(struct tariff_reader *reader, const char *given)
{
    const char *heading = jt_sheet_title(&reader->sheet, reader->value.column);
    const char *cell = jt_csv_cell(&reader->sheet.csv, reader->value.column);
    bool price = reader->kind == &kinds[JT_PRICE];

    reader->rate->column = *heading ? heading : NULL;
    reader->unit = unit_of(reader, given ? given : heading);
    if (!isnan(reader->unit) || (!given && strcasestr(cell, "Wh")))
        return 0;
    return jt_fail(-EINVAL, "%.200s: '%.100s' is not in a unit like %s", reader->sheet.csv.name,
                   given ? given : heading,
                   price ? "EUR/MWh or ct/kWh; give one, as --price-unit EUR/MWh"
                         : "g/kWh, kg/MWh or lb/MWh");
}

/* ---- The rows ------------------------------------------------------------------------------- */

static int take_row(struct tariff_reader *reader)
{
    struct jt_sheet *sheet = &reader->sheet;
    struct jt_tariff *rate = reader->rate;
    const char *cell = jt_csv_cell(&sheet->csv, reader->value.column);
    const char *time = jt_csv_cell(&sheet->csv, sheet->time.number.column);
    struct jt_tariff_period period = {.to_ns = sheet->csv.line,
                                      .per_kwh = NAN}; /* its line at first */
    struct jt_numeral numeral;

    if (reader->kind == &kinds[JT_PRICE] && *cell)
        sheet->csv.cells[reader->value.column] += jt_after(cell, "−") ? 0 : strspn(cell, SYMBOLS);

    int kind = jt_cell_time(&sheet->csv, &sheet->time, &period.from_ns);
    int status = kind < 0 ? kind : jt_cell_number(&sheet->csv, &reader->value, &numeral);

    /* A note, a total, or the headings again. */
    if (status < 0 ||
        (kind != JT_STAMP_MOMENT && (status == 0 || jt_title_has(time, "total sum average mean"))))
        return JT_MIN(status, 0);
    if (kind != JT_STAMP_MOMENT)
        return jt_csv_fail(&sheet->csv, "'%.40s' is not a date and time", time);
    if (status > 0 && reader->kind == &kinds[JT_PRICE] &&
        !numeral.rest[strspn(numeral.rest, SYMBOLS)])
        numeral.rest = "";
    if (status > 0 && (!*numeral.rest || strcasestr(numeral.rest, "Wh")))
        period.per_kwh = jt_numeral_value(&numeral) *
                         (*numeral.rest ? unit_of(reader, numeral.rest) : reader->unit);
    if ((status > 0 || jt_is_garbled(cell)) &&
        !(period.per_kwh >= reader->kind->least && period.per_kwh <= reader->kind->most))
        return jt_csv_fail(&sheet->csv, "'%.40s' is no %s; write a plain number%s", cell,
                           reader->kind->noun,
                           reader->kind->least == 0 ? " from 0 to 10000 gCO2e/kWh" : "");
    if (sheet->csv.separator == ',' && jt_is_digit(*jt_csv_cell(&sheet->csv, sheet->width)))
        return jt_csv_fail(&sheet->csv, "more cells than headings; mark decimals with a point");
    return JT_APPEND(sheet->arena, rate->periods, rate->count, period) ? 0 : jt_fail_memory();
}

/* Sorts the rows, and drops those that only repeat another. */
static int put_in_order(struct jt_tariff *rate)
{
    struct jt_tariff_period *periods = rate->periods;
    size_t kept = JT_MIN(rate->count, 1);

    if (kept)
        qsort(periods, rate->count, sizeof *periods, jt_order_times); /* by their first member */
    for (size_t i = 1; i < rate->count; i++) {
        struct jt_tariff_period *last = &periods[kept - 1];

        if (periods[i].from_ns != last->from_ns)
            periods[kept++] = periods[i];
        else if (isnan(last->per_kwh))
            *last = periods[i];
        else if (fabs(periods[i].per_kwh - last->per_kwh) > 0)
            return jt_fail(-EINVAL,
                           "%.300s: lines %lld and %lld give one time two values; keep the "
                           "rows of one zone",
                           rate->path, (long long)last->to_ns, (long long)periods[i].to_ns);
    }
    rate->count = kept;
    if (kept < 2)
        return jt_fail(-EINVAL,
                       "%.300s has only one time, which does not tell how long its value "
                       "holds; give that as a number",
                       rate->path);
    return 0;
}

/* A value holds until the next row, or for the median step if that is late or there is none. */
static int close_periods(struct jt_tariff *rate, struct jt_arena *arena)
{
    struct jt_tariff_period *periods = rate->periods;
    size_t step_count = rate->count - 1, kept = 0;
    int64_t *steps = jt_arena_alloc(arena, step_count * sizeof *steps);

    if (!steps)
        return jt_fail_memory();
    for (size_t i = 0; i < step_count; i++)
        steps[i] = periods[i + 1].from_ns - periods[i].from_ns;
    jt_sort_times(steps, step_count);

    int64_t usual_ns = steps[(step_count - 1) / 2];

    for (size_t i = 0; i < rate->count; i++) {
        struct jt_tariff_period period = periods[i];
        int64_t step_ns = i < step_count ? periods[i + 1].from_ns - period.from_ns : usual_ns;

        period.to_ns = period.from_ns +
                       ((double)step_ns > LONGEST_STEP * (double)usual_ns ? usual_ns : step_ns);
        if (!isnan(period.per_kwh))
            periods[kept++] = period;
    }
    rate->count = kept;
    return kept ? 0 : jt_fail(-EINVAL, "%.300s has times, but no values", rate->path);
}

int jt_tariff_read(struct jt_tariff *rate, enum jt_tariff_kind kind, const char *unit,
                   struct jt_arena *arena)
{
    struct tariff_reader reader = {
        .sheet = {.arena = arena, .wants_date = true}, .rate = rate, .kind = &kinds[kind]};
    int status = jt_csv_open(&reader.sheet.csv, rate->path, NULL);

    if (status == 0 && (status = jt_sheet_find(&reader.sheet, find_value, &reader)) == 0)
        status = find_unit(&reader, unit);
    for (int more = 1; status == 0 && more; status = JT_MIN(more, 0))
        more = (status = take_row(&reader)) < 0 ? status : jt_csv_next(&reader.sheet.csv);
    jt_csv_close(&reader.sheet.csv);
    if (status == 0)
        status = put_in_order(rate);
    return status < 0 ? status : close_periods(rate, arena);
}
