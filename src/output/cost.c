#include "output/cost.h"

#include "analysis/words.h"
#include "base/clock.h"
#include "base/text.h"
#include "output/number.h"

enum {
    MOST_DIGITS = 4
};

static const char *amount_words(const struct jt_page *page, const struct jt_bill *cost,
                                struct jt_amount amount, const char *unit)
{
    struct jt_arena *arena = page->arena;

    if (isnan(amount.value))
        return jt_text(arena, "unknown %s", unit);
    return jt_text(arena, "%s%s %s", cost->flags & JTAP_FLAG_ESTIMATED ? "~" : "",
                   jt_number_amount(arena, amount, MOST_DIGITS, page->unicode ? "±" : "+/-"), unit);
}

static bool has_intensity(const struct jt_rates *rates)
{
    return rates->series.path || !isnan(rates->grams_per_kwh);
}

static bool is_uncovered(const struct jt_bill *cost)
{
    return cost->rates->series.path && cost->coverage < 1;
}

const char *jt_bill_words(const struct jt_page *page, const struct jt_bill *cost)
{
    if (!cost)
        return "";

    struct jt_arena *arena = page->arena;
    const struct jt_rates *rates = cost->rates;
    const char *words = amount_words(page, cost, cost->kwh, "kWh");

    if (!isnan(rates->price))
        words = jt_text_join(
            arena, words, ", ",
            amount_words(page, cost, cost->money, rates->currency ? rates->currency : "in money"));
    if (has_intensity(rates))
        words = jt_text_join(arena, words, ", ", amount_words(page, cost, cost->grams, "gCO2e"));
    if (is_uncovered(cost) && !isnan(cost->grams.value))
        words = jt_text(arena, "%s for a part of the time", words);
    return words;
}

static const char *intensity_words(struct jt_arena *arena, const struct jt_bill *cost)
{
    const struct jt_grid_series *series = &cost->rates->series;

    if (!series->path)
        return isnan(cost->grams_per_kwh) ? ""
                                          : jt_text(arena, "%.7g gCO2e/kWh", cost->grams_per_kwh);

    const char *file = series->column
                           ? jt_text(arena, "'%.60s' in %s", series->column, series->path)
                           : series->path;

    if (isnan(cost->grams_per_kwh))
        return jt_text(arena, "the intensity of %s", file);
    return jt_text(arena, "a mean of %.4g gCO2e/kWh from %s", cost->grams_per_kwh, file);
}

const char *jt_bill_input_words(struct jt_arena *arena, const struct jt_bill *cost)
{
    if (!cost)
        return "";

    const struct jt_rates *rates = cost->rates;
    const char *words = intensity_words(arena, cost);

    if (!isnan(rates->price))
        words = jt_text_join(arena,
                             rates->currency
                                 ? jt_text(arena, "%.7g %s/kWh", rates->price, rates->currency)
                                 : jt_text(arena, "%.7g a kWh", rates->price),
                             ", ", words);
    return jt_text_join(arena, words, ", ",
                        isnan(rates->pue) ? "no PUE (cooling is left out)"
                                          : jt_text(arena, "PUE %.7g", rates->pue));
}

static void add_row(struct jt_table *table, enum jt_style style, const char *subject,
                    const char *text)
{
    jt_table_row(table);
    jt_table_cell(table, style, "%s", subject);
    jt_table_cell(table, JT_PLAIN, "%s", text);
}

void jt_bill_row(struct jt_table *table, const char *subject, const struct jt_bill *cost)
{
    if (!cost)
        return;

    const char *words = jt_bill_words(table->page, cost);
    const char *flags = jt_flag_names(table->page->arena, cost->flags);

    add_row(table, JT_BOLD, subject,
            *flags ? jt_text(table->page->arena, "%s (%s)", words, flags) : words);
}

static const char *time_words(struct jt_arena *arena, int64_t unix_ns)
{
    time_t seconds = (time_t)(unix_ns / JT_SECOND);
    char text[40] = "";
    struct tm parts;

    if (gmtime_r(&seconds, &parts))
        strftime(text, sizeof text, "%Y-%m-%d %H:%M:%S", &parts);
    return jt_text(arena, "%s", text);
}

static void add_span(struct jt_table *table, const char *what, int64_t from_ns, int64_t to_ns)
{
    struct jt_arena *arena = table->page->arena;

    add_row(table, JT_PLAIN, "",
            jt_text(arena, "%s from %s to %s UTC", what, time_words(arena, from_ns),
                    time_words(arena, to_ns)));
}

static void add_lack(struct jt_table *table, const struct jt_bill *cost)
{
    const struct jt_grid_series *series = &cost->rates->series;
    struct jt_arena *arena = table->page->arena;
    double percent = JT_MIN(JT_MAX(100 * cost->coverage, 0.1), 99.9);

    add_row(table, JT_CAUTION, "uncovered",
            cost->coverage == 0
                ? "the series has no intensity for this time"
                : jt_text(arena, "the series covers %.1f %% of this time; the gCO2e lack the rest",
                          percent));
    add_span(table, "its rows go", series->periods->from_ns,
             series->periods[series->count - 1].to_ns);
    add_span(table, "the energy is", cost->from_unix_ns, cost->to_unix_ns);
}

static bool is_of_whole_machines(const struct jtap_domain_info *basis)
{
    return jt_equal(basis->name, "node") || jt_equal(basis->name, "estimate") ||
           jt_equal(basis->name, "none") || jt_after(basis->name, "outlet");
}

void jt_bill_notes(struct jt_table *table, const struct jt_bill *cost,
                   const struct jtap_domain_info *basis)
{
    struct jt_arena *arena = table->page->arena;

    if (!cost)
        return;
    add_row(table, JT_FAINT, "given", jt_bill_input_words(arena, cost));
    if (jt_equal(basis->name, "mixed"))
        add_row(table, JT_FAINT, "of", "the nodes' totals, whose bases differ");
    else if (!is_of_whole_machines(basis))
        add_row(table, JT_FAINT, "of",
                jt_text(arena, "%s only, which is less than the wall socket gives",
                        jt_basis_words(arena, basis)));
    else if (basis->point == JTAP_POINT_DC)
        add_row(table, JT_FAINT, "of", "DC power, without the losses of the power supply");
    if (is_uncovered(cost))
        add_lack(table, cost);
}

static void write_amount(struct jt_json *json, const char *key, const char *unit,
                         struct jt_amount amount)
{
    jt_json_object(json, key, JT_JSON_LINE);
    jt_json_amount(json, unit, amount);
}

void jt_bill_json(struct jt_json *json, const struct jt_bill *cost)
{
    if (!cost)
        return;

    const struct jt_rates *rates = cost->rates;

    jt_json_object(json, "cost", JT_JSON_BLOCK);
    write_amount(json, "electricity", "kwh", cost->kwh);
    jt_json_number(json, "pue", rates->pue);
    jt_json_end_object(json);
    write_amount(json, "money", "amount", cost->money);
    jt_json_string(json, "currency", rates->currency);
    jt_json_number(json, "price_per_kwh", rates->price);
    jt_json_end_object(json);
    write_amount(json, "carbon", "grams", cost->grams);
    jt_json_number(json, "grams_per_kwh", cost->grams_per_kwh);
    jt_json_string(json, "file", rates->series.path);
    jt_json_string(json, "column", rates->series.column);
    jt_json_number(json, "coverage", cost->coverage);
    jt_json_end_object(json);
    jt_json_flags(json, cost->flags);
    jt_json_end_object(json);
}
