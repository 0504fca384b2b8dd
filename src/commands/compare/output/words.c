#include "analysis/words.h"
#include "commands/compare/output/compare.h"
#include "library/base/text.h"
#include "output/cost.h"
#include "output/number.h"

enum {
    MOST_DIGITS = 4
};

static const struct measure_column {
    const char *heading, *unit;
    size_t offset;
} columns[JT_COMPARISON_FIGURES] = {
    {"energy", "J", offsetof(struct jt_candidate, joules)},
    {"above idle", "J", offsetof(struct jt_candidate, above_idle)},
    {"time", "s", offsetof(struct jt_candidate, seconds)},
    {"power", "W", offsetof(struct jt_candidate, watts)},
    {"EDP", "J s", offsetof(struct jt_candidate, energy_delay)},
};

static struct jt_interval figure_of(const struct jt_candidate *candidate,
                                    const struct measure_column *column)
{
    return *(const struct jt_interval *)((const char *)candidate + column->offset);
}

static struct jt_prefix prefix_of(const struct jt_comparison *comparison,
                                  const struct measure_column *column)
{
    bool time = jt_equal(column->unit, "s");
    double largest = 0;

    if (jt_equal(column->unit, columns->unit)) /* energies are read side by side */
        column = columns;
    for (size_t i = 0; i < comparison->count; i++)
        largest = JT_MAX(fabs(figure_of(&comparison->candidates[i], column).value), largest);
    if (time)
        return largest < 1 ? (struct jt_prefix){"m", 1e-3} : (struct jt_prefix){"", 1};
    return jt_prefix_for(largest);
}

static const char *sign(const struct jt_page *page)
{
    return page->unicode ? "±" : "+-";
}

/* An interval in multiples of `unit`. */
static const char *value_words(struct jt_arena *arena, struct jt_interval interval, double unit)
{
    return jt_number_within(arena, interval.value / unit,
                            jt_number_grain(jt_interval_amount(interval)) / unit, MOST_DIGITS);
}

static const char *width_words(const struct jt_page *page, struct jt_interval interval, double unit)
{
    return jt_number_interval(page->arena, jt_amount_times(jt_interval_amount(interval), 1 / unit),
                              MOST_DIGITS, sign(page));
}

static void add_candidate(struct jt_table *table, const struct jt_comparison *comparison,
                          const struct jt_candidate *candidate)
{
    const struct jt_page *page = table->page;

    jt_table_row(table);
    jt_table_cell(table, JT_BOLD, "%s", candidate->label);
    for (const struct measure_column *column = columns; column < columns + JT_COUNT(columns);
         column++) {
        struct jt_interval figure = figure_of(candidate, column);
        double unit = prefix_of(comparison, column).factor;
        bool modelled = candidate->flags & JTAP_FLAG_ESTIMATED && !jt_equal(column->unit, "s");

        if (isnan(figure.value)) {
            jt_table_cell(table, JT_FAINT, "?");
            jt_table_skip(table, 1);
            continue;
        }
        jt_table_cell(table, column == columns ? JT_BOLD : JT_PLAIN, "%s%s", modelled ? "~" : "",
                      value_words(page->arena, figure, unit));
        jt_table_cell(table, JT_FAINT, "%s", width_words(page, figure, unit));
    }
    if (candidate->repeat > 1)
        jt_table_cell(table, JT_FAINT, "%zu %s %zu", candidate->joules_seen.count,
                      page->unicode ? "×" : "x", candidate->repeat);
    else
        jt_table_cell(table, JT_FAINT, "%zu", candidate->joules_seen.count);
}

struct jt_table jt_comparison_table(const struct jt_page *page,
                                    const struct jt_comparison *comparison)
{
    struct jt_table table = {.page = page, .layout = "  <  > <  > <  > <  > <  > <  >"};

    jt_table_row(&table);
    jt_table_skip(&table, 1);
    for (const struct measure_column *column = columns; column < columns + JT_COUNT(columns);
         column++) {
        jt_table_cell(&table, JT_PLAIN, "%s", column->heading);
        jt_table_cell(&table, JT_FAINT, "(%s%s)", prefix_of(comparison, column).symbol,
                      column->unit);
    }
    jt_table_cell(&table, JT_PLAIN, "runs");
    for (size_t i = 0; i < comparison->count; i++)
        add_candidate(&table, comparison, &comparison->candidates[i]);
    return table;
}

/* ---- Sentences ------------------------------------------------------------------------------ */

static void add_verdict(struct jt_table *table, const struct jt_comparison *comparison,
                        const char *subject, const char *other, struct jt_interval change,
                        const char *remark)
{
    const struct jt_page *page = table->page;
    struct jt_interval size = {fabs(change.value), change.scatter, change.bound, 0};
    const char *width = width_words(page, size, 0.01),
               *amount = value_words(page->arena, size, 0.01);
    const char *energy = comparison->model_error > 0 ? "estimated energy" : "energy";

    /* Rounded as usual, 54 ± 46 would look as if it reached zero. */
    if (jt_excludes_zero(change) && jt_plus_minus(size) > size.value / 2) {
        double per_cent = 100 * jt_plus_minus(size);

        amount = jt_number_within(page->arena, 100 * size.value, per_cent / 10, MOST_DIGITS);
        width = jt_text(page->arena, "%s %s", sign(page),
                        jt_number_within(page->arena, per_cent, per_cent / 10, MOST_DIGITS));
    }
    jt_table_row(table);
    if (!isfinite(jt_plus_minus(change)))
        jt_table_cell(table, JT_BOLD, "%s and %s: too little was measured to tell", subject, other);
    else if (!jt_excludes_zero(change))
        jt_table_cell(table, JT_BOLD, "%s and %s: no difference can be told in %s (%s%s %% %s %%)",
                      subject, other, energy, change.value < 0 ? "-" : "+", amount, width);
    else
        jt_table_cell(table,
                      *remark            ? JT_BAD
                      : change.value < 0 ? JT_GOOD
                                         : JT_CAUTION,
                      "%s uses %s %% %s %% %s %s than %s%s", subject, amount, width,
                      change.value < 0 ? "less" : "more", energy, other, remark);
}

static void add_baseline_verdicts(struct jt_table *table, const struct jt_comparison *comparison,
                                  bool regressed)
{
    const char *remark = jt_text(table->page->arena, ", which is above the limit of %g %%",
                                 100 * comparison->plan.fail_above);

    for (size_t i = 0; i < comparison->count; i++) {
        const struct jt_candidate *candidate = &comparison->candidates[i];

        if (candidate->regressed == regressed && !isnan(candidate->baseline_change.value))
            add_verdict(table, comparison, candidate->label, "the baseline",
                        candidate->baseline_change, regressed ? remark : "");
    }
}

struct jt_table jt_comparison_verdicts(const struct jt_page *page,
                                       const struct jt_comparison *comparison)
{
    struct jt_table table = {.page = page, .layout = "<"};
    const struct jt_candidate *rivals[JT_MOST_CANDIDATES];
    size_t count = 0;

    /* The nearest rival first. */
    for (size_t i = 0; comparison->best && i < comparison->count; i++) {
        const struct jt_candidate *rival = &comparison->candidates[i];
        size_t place = count;

        if (rival == comparison->best)
            continue;
        for (; place > 0 && rivals[place - 1]->best_change.value < rival->best_change.value;
             place--)
            rivals[place] = rivals[place - 1];
        rivals[place] = rival;
        count++;
    }
    add_baseline_verdicts(&table, comparison, true);
    for (size_t i = 0; i < count; i++)
        add_verdict(&table, comparison, comparison->best->label, rivals[i]->label,
                    rivals[i]->best_change, "");
    add_baseline_verdicts(&table, comparison, false);
    return table;
}

const char *jt_comparison_scope(const struct jt_page *page, const struct jt_comparison *comparison)
{
    if (comparison->model_error > 0)
        return "The machine's estimated energy per run, with 95 % intervals";
    return jt_text(page->arena,
                   "The machine's energy per run, measured as %s, with 95 %% intervals",
                   jt_basis_words(page->arena, &comparison->basis));
}

const char *jt_comparison_extent(const struct jt_page *page, const struct jt_comparison *comparison)
{
    struct jt_interval idle = comparison->idle_watts;
    const char *rounds = jt_text(page->arena, "%zu round%s in shuffled order", comparison->rounds,
                                 comparison->rounds == 1 ? "" : "s");

    if (isnan(idle.value))
        return rounds;
    return jt_text(page->arena, "%s; idle power is %s%s %s W", rounds,
                   comparison->model_error > 0 ? "~" : "", value_words(page->arena, idle, 1),
                   width_words(page, idle, 1));
}

struct jt_table jt_comparison_costs(const struct jt_page *page,
                                    const struct jt_comparison *comparison)
{
    struct jt_table table = {.page = page, .layout = "  <  <"};

    for (size_t i = 0; i < comparison->count; i++)
        jt_bill_row(&table, jt_text(page->arena, "a run of %s", comparison->candidates[i].label),
                    comparison->candidates[i].cost);
    jt_bill_notes(&table, comparison->candidates->cost, &comparison->basis);
    return table;
}
