#include "output/cost.h"

#include "analysis/words.h"
#include "library/base/clock.h"
#include "library/base/text.h"
#include "output/date.h"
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

static bool is_uncovered(const struct jt_tariff *rate, const struct jt_bill_item *item)
{
    return rate->path && item->coverage < 1;
}

static const char *item_words(const struct jt_page *page, const struct jt_bill *cost,
                              const struct jt_tariff *rate, const struct jt_bill_item *item,
                              const char *unit)
{
    if (!jt_tariff_is_given(rate))
        return "";
    return jt_text(
        page->arena, ", %s%s", amount_words(page, cost, item->amount, unit),
        is_uncovered(rate, item) && !isnan(item->amount.value) ? " for a part of the time" : "");
}

const char *jt_bill_words(const struct jt_page *page, const struct jt_bill *cost)
{
    if (!cost)
        return "";

    const struct jt_tariff *price = &cost->rates->price;

    return jt_text(
        page->arena, "%s%s%s", amount_words(page, cost, cost->kwh, "kWh"),
        item_words(page, cost, price, &cost->money, price->currency ? price->currency : "in money"),
        item_words(page, cost, &cost->rates->intensity, &cost->grams, "gCO2e"));
}

static const char *rate_words(struct jt_arena *arena, const struct jt_tariff *rate,
                              const struct jt_bill_item *item, const char *noun, const char *unit)
{
    if (!rate->path)
        return isnan(item->per_kwh) ? "" : jt_text(arena, "%.7g %s", item->per_kwh, unit);

    const char *file =
        rate->column ? jt_text(arena, "'%.60s' in %s", rate->column, rate->path) : rate->path;

    if (isnan(item->per_kwh))
        return jt_text(arena, "the %s of %s", noun, file);
    return jt_text(arena, "a mean of %.4g %s from %s", item->per_kwh, unit, file);
}

const char *jt_bill_input_words(struct jt_arena *arena, const struct jt_bill *cost)
{
    if (!cost)
        return "";

    const struct jt_rates *rates = cost->rates;
    const char *unit =
        rates->price.currency ? jt_text(arena, "%s/kWh", rates->price.currency) : "a kWh";
    const char *words =
        jt_text_join(arena, rate_words(arena, &rates->price, &cost->money, "price", unit), ", ",
                     rate_words(arena, &rates->intensity, &cost->grams, "intensity", "gCO2e/kWh"));

    return jt_text_join(arena, words, ", ",
                        isnan(rates->pue) ? "no PUE (cooling is left out)"
                                          : jt_text(arena, "PUE %.7g", rates->pue));
}

void jt_bill_row(struct jt_table *table, const char *subject, const struct jt_bill *cost)
{
    if (!cost)
        return;

    const char *words = jt_bill_words(table->page, cost);
    const char *flags = jt_flag_names(table->page->arena, cost->flags);

    jt_table_pair(table, JT_BOLD, subject,
                  *flags ? jt_text(table->page->arena, "%s (%s)", words, flags) : words);
}

static void add_span(struct jt_table *table, const char *what, int64_t from_ns, int64_t to_ns)
{
    struct jt_arena *arena = table->page->arena;

    jt_table_pair(table, JT_PLAIN, "",
                  jt_text(arena, "%s from %.19s to %s", what,
                          jt_or_empty(jt_date_words(arena, from_ns)),
                          jt_or_empty(jt_date_words(arena, to_ns))));
}

static void add_lack(struct jt_table *table, const struct jt_bill *cost,
                     const struct jt_tariff *rate, const struct jt_bill_item *item,
                     const char *noun)
{
    struct jt_arena *arena = table->page->arena;
    double percent = JT_MIN(JT_MAX(100 * item->coverage, 0.1), 99.9);

    if (!is_uncovered(rate, item))
        return;
    jt_table_pair(
        table, JT_CAUTION, "uncovered",
        item->coverage == 0
            ? jt_text(arena, "the series has no %s for this time", noun)
            : jt_text(arena,
                      "the series covers %.1f %% of this time; the rest has no %s, and is left out",
                      percent, noun));
    add_span(table, "its rows go", rate->periods->from_ns, rate->periods[rate->count - 1].to_ns);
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
    jt_table_pair(table, JT_FAINT, "given", jt_bill_input_words(arena, cost));
    if (jt_equal(basis->name, "mixed"))
        jt_table_pair(table, JT_FAINT, "of", "the nodes' totals, whose bases differ");
    else if (!is_of_whole_machines(basis))
        jt_table_pair(table, JT_FAINT, "of",
                      jt_text(arena, "%s only, which is less than the wall socket gives",
                              jt_basis_words(arena, basis)));
    else if (basis->point == JTAP_POINT_DC)
        jt_table_pair(table, JT_FAINT, "of", "DC power, without the losses of the power supply");
    add_lack(table, cost, &cost->rates->price, &cost->money, "price");
    add_lack(table, cost, &cost->rates->intensity, &cost->grams, "intensity");
}

static void write_amount(struct jt_json *json, const char *key, const char *unit,
                         struct jt_amount amount)
{
    jt_json_object(json, key, JT_JSON_LINE);
    jt_json_amount(json, unit, amount);
}

static void end_item(struct jt_json *json, const char *key, const struct jt_tariff *rate,
                     const struct jt_bill_item *item)
{
    jt_json_number(json, key, item->per_kwh);
    jt_json_string(json, "file", rate->path);
    jt_json_string(json, "column", rate->column);
    jt_json_number(json, "coverage", item->coverage);
    jt_json_end_object(json);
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
    write_amount(json, "money", "amount", cost->money.amount);
    jt_json_string(json, "currency", rates->price.currency);
    end_item(json, "price_per_kwh", &rates->price, &cost->money);
    write_amount(json, "carbon", "grams", cost->grams.amount);
    end_item(json, "grams_per_kwh", &rates->intensity, &cost->grams);
    jt_json_flags(json, cost->flags);
    jt_json_end_object(json);
}
