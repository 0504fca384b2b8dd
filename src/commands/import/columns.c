/* Which columns are read: those of a format's rules, the user's, or those that leave no doubt. */
#include "commands/import/log.h"

#include "library/base/error.h"
#include "library/base/text.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#define NO_READINGS                                                                          \
    "limit cap max maximum min minimum peak apparent reactive va var cost price tariff per " \
    "eur usd gco2 co2 rated budget tdp pl1 pl2 p50 p90 p95 p99"

static const struct jt_rule any_outlet = {.titles = "", .domain = "+outlet/@"};

/* Rules leave out the unit, which is in the last brackets. */
static bool meets(const char *title, const char *patterns)
{
    char bare[100];
    size_t length = strlen(title);

    while (length && title[length] != '(' && title[length] != '[')
        length--;
    length -= length && title[length - 1] == ' ';
    snprintf(bare, sizeof bare, "%.*s", length ? (int)length : (int)sizeof bare - 1, title);
    return jt_title_matches(bare, patterns);
}

static const struct jt_rule *rule_for(const struct jt_log *log, const char *title)
{
    for (const struct jt_rule *rule = log->format->rules; rule && rule->titles; rule++)
        if (meets(title, rule->titles))
            return rule;
    return NULL;
}

static int find_device(struct jt_log *log)
{
    const struct jt_sheet *sheet = &log->sheet;
    struct jt_numeral numeral;

    /* perf's "S0" or "CPU0". */
    log->device_column =
        log->format->time && jt_is_letter(*jt_csv_cell(&sheet->csv, 1)) ? 1 : JT_NO_COLUMN;
    if (log->hints->device)
        return jt_sheet_column(sheet, "--device", log->hints->device, &log->device_column);
    for (const char *const *rank = log->format->devices; *rank; rank++)
        for (size_t i = 0; i < sheet->width && log->device_column == JT_NO_COLUMN; i++)
            if (meets(jt_sheet_title(sheet, i), *rank) && !jt_sheet_is_time(sheet, i) &&
                !jt_title_unit(jt_sheet_title(sheet, i)).quantity &&
                !(jt_text_number(jt_csv_cell(&sheet->csv, i), &numeral) &&
                  (numeral.exponent < 0 || *numeral.rest == 'W')))
                log->device_column = i;
    return 0;
}

static bool has_devices(const struct jt_log *log)
{
    return log->device_column != JT_NO_COLUMN || log->hints->device_count;
}

/* ---- Measures ------------------------------------------------------------------------------- */

/* The unit is the user's of that `index`, unless that is JT_NO_COLUMN; or else the cell's or the
 * title's. */
static struct jt_factor factor_for(const struct jt_log *log, size_t column, size_t index)
{
    const struct jt_sheet *sheet = &log->sheet;
    struct jt_factor factor = {.number = {column, sheet->hints.decimal},
                               .unit = jt_title_unit(jt_sheet_title(sheet, column)),
                               .unit_column = JT_NO_COLUMN};
    struct jt_numeral numeral;

    if (jt_text_number(jt_csv_cell(&sheet->csv, column), &numeral) && !*numeral.rest &&
        jt_title_matches(jt_sheet_title(sheet, column + 1), "unit|units"))
        numeral.rest = jt_csv_cell(&sheet->csv, factor.unit_column = column + 1);

    struct jt_unit own = jt_unit_named(numeral.rest, strlen(numeral.rest));

    if (log->hints->unit_count && index != JT_NO_COLUMN)
        factor.unit = jt_unit_given(log->hints->units[index % log->hints->unit_count]);
    else if (own.quantity && (own.quantity != factor.unit.quantity || factor.unit.scale == 0))
        factor.unit = own;
    return factor;
}

static int ask_unit(const struct jt_log *log, const char *title, const char *cell)
{
    const char *remedy =
        "--unit W, --unit mW, --unit kWh or the like, or a multiple, as --unit 0.1W";

    if (strstr(title, "MW") || strstr(title, "MJ") || strchr(cell, 'M'))
        remedy = "--unit megawatts or --unit mW; for energy, megajoules, megawatthours, mJ or mWh";
    for (const char *at = title; *at;)
        if (jt_text_next(&at) == JT_NOT_UTF8)
            remedy = "--encoding windows-1252 or the like, since it is not UTF-8, or else --unit";
    return jt_csv_fail(&log->sheet.csv, "the unit of '%.60s' is not clear; give %s", title, remedy);
}

/* Without a device, a value that has no header is of all sockets together. */
static const char *numbered(const struct jt_log *log, const struct jt_measure *measure)
{
    const char *domain = measure->rule->domain, *mark = strchr(domain, '#');
    bool titled = strstr(measure->rule->titles, "[0-9]");
    size_t number =
        titled ? strtoul(measure->title + strcspn(measure->title, JT_DIGITS), NULL, 10) : 0;

    if (!mark || has_devices(log))
        return domain;
    if (log->sheet.headless)
        return mark[1] ? jt_text(log->arena, "sensor%s", mark + 1)
                       : jt_text(log->arena, "%.3s", domain);
    for (size_t i = 0; i < log->measure_count && !titled; i++)
        number +=
            log->measures[i]->rule == measure->rule && log->measures[i]->counts == measure->counts;
    return jt_text(log->arena, "%.*s%zu%s", (int)(mark - domain), domain, number, mark + 1);
}

static int add_measure(struct jt_log *log, const struct jt_rule *rule, struct jt_factor factor,
                       const char *title)
{
    struct jt_measure *measure = jt_arena_alloc(log->arena, sizeof *measure);
    struct jt_measure *last = log->measure_count ? log->measures[log->measure_count - 1] : NULL;
    size_t column = factor.number.column;

    log->recognised |= rule != &any_outlet;
    log->measures =
        jt_arena_grow(log->arena, (void *)log->measures, log->measure_count, sizeof(void *));
    title =
        *title ? jt_text(log->arena, "%s", title) : jt_text(log->arena, "column %zu", column + 1);
    if (rule->unit && factor.unit.scale == 0)
        factor.unit = jt_unit_given(rule->unit);
    if (log->arena->exhausted || factor.unit.scale == 0)
        return log->arena->exhausted ? jt_fail_memory()
                                     : ask_unit(log, title, jt_csv_cell(&log->sheet.csv, column));
    if (factor.unit.quantity >= JT_VOLTS && last && last->factors->unit.quantity >= JT_VOLTS &&
        last->factor_count < 2U + (factor.unit.quantity == JT_POWER_FACTOR)) {
        last->factors[last->factor_count++] = factor;
        last->title = jt_text(log->arena, "%s x %s", last->title, title);
        return 0;
    }
    *measure = (struct jt_measure){{factor}, 1,     factor.unit.quantity == JT_JOULES,
                                   rule,     title, .name = ""};
    measure->domain = numbered(log, measure);
    if (strchr(rule->domain, '@') && factor.unit.quantity < JT_VOLTS &&
        (rule == &any_outlet || !has_devices(log)))
        measure->name = jt_title_name(log->arena, title, false);
    for (size_t i = 0; rule != &any_outlet && i < log->measure_count; i++)
        if (log->measures[i]->counts == measure->counts &&
            jt_equal(log->measures[i]->domain, measure->domain) &&
            jt_equal(log->measures[i]->name, measure->name))
            return 0;
    log->measures[log->measure_count++] = measure;
    return 0;
}

int jt_log_find_readings(struct jt_log *log)
{
    const struct jt_csv *csv = &log->sheet.csv;
    int status = 0, found = 0;

    for (size_t i = 0; i < log->measure_count; i++)
        log->measures[i]->factors->number.column = JT_NO_COLUMN;
    for (size_t i = 0; status == 0 && i < csv->count; i++) {
        size_t column = i + (size_t)log->format->value_offset, known = 0;
        const char *title = csv->cells[i], *cell = jt_csv_cell(csv, column);
        bool asked = !log->hints->column_count;

        if (!jt_is_digit(cell[*cell == '-']) || jt_is_digit(*title))
            continue;
        *strchrnul(cell, '/') = '\0'; /* tegrastats has the mean so far after it */
        while (known < log->measure_count && !jt_equal(log->measures[known]->title, title))
            known++;
        for (size_t j = 0; j < log->hints->column_count; j++)
            asked |= jt_are_alike(log->hints->columns[j], title);
        if (known < log->measure_count)
            log->measures[known]->factors->number.column =
                JT_MIN(column, log->measures[known]->factors->number.column);
        else if (asked && log->measure_count < JT_DEVICES_MAX && rule_for(log, title))
            status = add_measure(log, rule_for(log, title), factor_for(log, column, 0), title);
        found |= known < log->measure_count;
    }
    return status < 0 ? status : found;
}

/* ---- Under a header ------------------------------------------------------------------------- */

static int follow_rules(struct jt_log *log)
{
    const struct jt_sheet *sheet = &log->sheet;
    /* HDEEM's numbers of rows need not have a title. */
    size_t shift =
        log->format->traits & JT_ROWS_IN_SECTIONS && sheet->csv.count == sheet->width + 1;
    int status = 0;

    for (const struct jt_rule *rule = log->format->rules; rule->titles; rule++)
        for (size_t i = 0; status == 0 && sheet->titles && i < sheet->width; i++)
            if (meets(sheet->titles[i], rule->titles))
                status = add_measure(log, rule, factor_for(log, i + shift, 0), sheet->titles[i]);
    return status;
}

/* The user's columns keep their domains if the format knows them all. */
static int follow_user(struct jt_log *log)
{
    bool known = true;
    int status = 0;

    for (int adding = 0; adding <= 1; adding++)
        for (size_t i = 0, column; status == 0 && i < log->hints->column_count; i++) {
            status = jt_sheet_column(&log->sheet, "--column", log->hints->columns[i], &column);

            const char *title = jt_sheet_title(&log->sheet, column);

            known &= rule_for(log, title) != NULL;
            if (adding)
                status = add_measure(log, known ? rule_for(log, title) : &any_outlet,
                                     factor_for(log, column, i), title);
        }
    return status;
}

/*
 * Adds the columns of that quantity, or with JT_NO_QUANTITY all of numbers; if `clear`, only those
 * with a unit. A mean counts only if there is no other.
 */
static int gather(struct jt_log *log, enum jt_quantity quantity, bool clear)
{
    const struct jt_sheet *sheet = &log->sheet;
    int status = 0, found = 0;

    for (int means = 0; means <= 1 && !found; means++)
        for (size_t i = 0; status == 0 && i < sheet->width; i++) {
            const char *title = jt_sheet_title(sheet, i);
            struct jt_unit unit = factor_for(log, i, JT_NO_COLUMN).unit;

            if (jt_sheet_is_time(sheet, i) || i == log->device_column ||
                jt_title_has(title, NO_READINGS) ||
                jt_title_has(title, "avg average mean") != means || (clear && unit.scale == 0) ||
                (quantity ? unit.quantity != quantity
                          : !jt_text_number(jt_csv_cell(&sheet->csv, i), &(struct jt_numeral){0})))
                continue;
            status = add_measure(log, &any_outlet, factor_for(log, i, 0), title);
            found = 1;
        }
    return status;
}

/* Energy that has a unit, and power; or else any energy; or else what power is the product of. */
static int gather_unasked(struct jt_log *log)
{
    if (log->hints->unit_count) {
        int status = gather(log, jt_unit_given(log->hints->units[0]).quantity, false);

        return status < 0 || log->measure_count ? status : gather(log, JT_NO_QUANTITY, false);
    }

    int status = gather(log, JT_JOULES, true);

    if (status == 0)
        status = gather(log, JT_WATTS, log->measure_count);
    if (status == 0 && !log->measure_count)
        status = gather(log, JT_JOULES, false);
    for (int part = log->measure_count ? INT8_MAX : JT_VOLTS;
         status == 0 && part <= JT_POWER_FACTOR; part++)
        status = gather(log, (enum jt_quantity)part, false);
    return status;
}

/* What some two of the measures are to each other. */
struct likeness {
    bool twins;      /* of one kind, and nothing tells them apart */
    bool strangers;  /* neither namesakes nor siblings */
    bool one_device; /* numbered by their order, though their titles differ */
};

static struct likeness compare_measures(const struct jt_log *log)
{
    struct likeness some = {0};

    for (size_t i = 0; i < log->measure_count; i++) {
        for (size_t j = 0; j < i; j++) {
            const struct jt_measure *a = log->measures[i], *b = log->measures[j];
            bool namesakes = jt_equal(a->name, b->name), alike = a->counts == b->counts;

            some.twins |= alike && (namesakes || !log->sheet.titles);
            some.strangers |= !namesakes && !jt_are_siblings(a->name, b->name);
            some.one_device |= alike && a->rule == b->rule && strchr(a->rule->domain, '#') &&
                               !strstr(a->rule->titles, "[0-9]") && !jt_equal(a->title, b->title);
        }
    }
    return some;
}

/* Nothing is guessed in taking siblings, their sum, and the power beside an energy of one name. */
static bool may_overlap(const struct jt_log *log)
{
    struct likeness some = compare_measures(log);
    int wholes[2] = {0};

    for (size_t i = 0; i < log->measure_count; i++)
        wholes[log->measures[i]->counts] += jt_title_matches(log->measures[i]->name, JT_WHOLES);
    return some.twins || (some.strangers && JT_MAX(wholes[0], wholes[1]) != 1);
}

static int ask_column(const struct jt_log *log)
{
    const char *list = "";

    for (size_t i = 0, first = 0; i < log->measure_count && strlen(list) < 220; i++) {
        const char *title = log->measures[i]->title;
        size_t column = log->measures[i]->factors->number.column;
        bool quotable = strlen(title) <= 40 && !jt_title_matches(title, "*[! -&(-~]*") &&
                        jt_sheet_column(&log->sheet, "", title, &first) == 0 && first == column;
        const char *name = quotable ? jt_text(log->arena, "'%s'", title)
                                    : jt_text(log->arena, "%zu ('%.30s')", column + 1, title);

        list = jt_text(log->arena, "%s%s --column %s", list, i ? "," : "", name);
    }
    return jt_csv_fail(&log->sheet.csv,
                       "%zu columns may overlap; name the total, or each one to add:%s%s",
                       log->measure_count, list, strlen(list) < 220 ? "" : "...");
}

/* A power and an energy column that have one name check each other. */
static int check_measures(const struct jt_log *log)
{
    struct jt_measure *first = log->measures[0], *last = log->measures[log->measure_count - 1];
    struct jt_measure *power = first->counts ? last : first, *energy = first->counts ? first : last;
    bool one = first == last || (log->measure_count == 2 && first->counts != last->counts);

    for (size_t i = 0; i < log->measure_count; i++) {
        int parts[JT_POWER_FACTOR + 1] = {0};

        for (size_t j = 0; j < log->measures[i]->factor_count; j++)
            parts[log->measures[i]->factors[j].unit.quantity]++;
        if (!parts[JT_WATTS] && !parts[JT_JOULES] &&
            (parts[JT_VOLTS] != 1 || parts[JT_AMPERES] != 1))
            return jt_csv_fail(&log->sheet.csv,
                               "'%.60s' is no power; name each voltage, its current and "
                               "any power factor with --column",
                               log->measures[i]->title);
    }
    if (first->rule != &any_outlet)
        return !log->hints->column_count && !log->sheet.headless && compare_measures(log).one_device
                   ? ask_column(log)
                   : 0;
    if (one && (!*power->name || !*energy->name || !log->sheet.titles ||
                jt_title_matches(energy->name, "total|cumulative|accumulated")))
        power->name = energy->name;
    if (one && jt_equal(power->name, energy->name) && (has_devices(log) || !log->sheet.titles))
        power->name = energy->name = "";
    return !log->hints->column_count && may_overlap(log) ? ask_column(log) : 0;
}

int jt_log_interpret(void *context)
{
    struct jt_log *log = context;
    struct jt_sheet *sheet = &log->sheet;
    int status = find_device(log);

    log->measures = NULL;
    log->measure_count = 0;
    sheet->time.usual_order = log->format->usual_order;
    if (status == 0)
        status = sheet->headless            ? jt_log_find_readings(log)
                 : log->hints->column_count ? follow_user(log)
                 : log->format->rules       ? follow_rules(log)
                                            : gather_unasked(log);
    if (status < 0 || (log->measure_count && (status = check_measures(log)) < 0))
        return status;
    if (!log->measure_count)
        return jt_csv_fail(
            &sheet->csv,
            "no column is power or energy; name one with --column, and its unit with "
            "--unit. They are: %s",
            jt_sheet_list(sheet));
    if (sheet->time.number.column != JT_NO_COLUMN || log->hints->interval_ns ||
        log->measures[0]->rule->interval_ms)
        return 0;
    jt_csv_fail(&sheet->csv,
                "no column is the time; give the time between rows, as --interval 1s, or "
                "name it with --time or --time-format. They are: %s",
                jt_sheet_list(sheet));
    return sheet->headless ? -EDOM : -EINVAL; /* without a header, no later row says more */
}
