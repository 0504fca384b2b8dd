#include "analysis/words.h"
#include "commands/compare/output/compare.h"
#include "library/base/text.h"
#include "output/cost.h"
#include "output/limits.h"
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

/* NaN if none has the figure. */
static double largest_of(const struct jt_comparison *comparison,
                         const struct measure_column *column)
{
    double largest = NAN;

    for (size_t i = 0; i < comparison->count; i++)
        largest = fmax(fabs(figure_of(&comparison->candidates[i], column).value), largest);
    return largest;
}

static struct jt_prefix prefix_of(const struct jt_page *page,
                                  const struct jt_comparison *comparison,
                                  const struct measure_column *column)
{
    if (jt_equal(column->unit, columns->unit)) /* energies are read side by side */
        column = columns;
    return jt_prefix_in(column->unit, largest_of(comparison, column), page->unicode);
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
        double unit = prefix_of(page, comparison, column).factor;
        bool modelled = candidate->flags & JTAP_FLAG_ESTIMATED && !jt_equal(column->unit, "s");

        if (isnan(figure.value)) {
            jt_table_cell(table, JT_FAINT, "%s", isnan(largest_of(comparison, column)) ? "" : "?");
            jt_table_skip(table, 1);
            continue;
        }
        jt_table_cell(table, column == columns ? JT_BOLD : JT_PLAIN, "%s%s", modelled ? "~" : "",
                      value_words(page->arena, figure, unit));
        jt_table_cell(table, JT_FAINT, "%s",
                      jt_plus_minus(figure) == 0 ? "" : width_words(page, figure, unit));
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
        if (isnan(largest_of(comparison, column))) {
            jt_table_skip(&table, 2);
            continue;
        }
        jt_table_cell(&table, JT_PLAIN, "%s", column->heading);
        jt_table_cell(&table, JT_FAINT, "(%s%s)", prefix_of(page, comparison, column).symbol,
                      column->unit);
    }
    jt_table_cell(&table, JT_PLAIN, "runs");
    for (size_t i = 0; i < comparison->count; i++)
        add_candidate(&table, comparison, &comparison->candidates[i]);
    return table;
}

/* ---- Sentences ------------------------------------------------------------------------------ */

/* "12.0 % ± 1.5 %". Rounded as usual, 54 ± 46 would look as if it reached zero, or a limit. */
static const char *size_words(const struct jt_page *page, struct jt_interval change, double limit)
{
    struct jt_interval size = {fabs(change.value), change.scatter, change.bound, 0};
    double width = 100 * jt_plus_minus(size), distance = 100 * fabs(change.value - limit);

    if (width < distance && width > distance / 2)
        return jt_text(page->arena, "%s %% %s %s %%",
                       jt_number_within(page->arena, 100 * size.value, width / 10, MOST_DIGITS),
                       sign(page), jt_number_within(page->arena, width, width / 10, MOST_DIGITS));
    return jt_text(page->arena, "%s %% %s %%", value_words(page->arena, size, 0.01),
                   width_words(page, size, 0.01));
}

static const char *energy_words(const struct jt_comparison *comparison)
{
    return comparison->model_error > 0 ? "estimated energy" : "energy";
}

static void add_verdict(struct jt_table *table, const struct jt_comparison *comparison,
                        const char *subject, const char *other, struct jt_interval change)
{
    const char *size = size_words(table->page, change, 0), *energy = energy_words(comparison);

    jt_table_row(table);
    if (!isfinite(jt_plus_minus(change)))
        jt_table_cell(table, JT_BOLD, "%s and %s: too little was measured to tell", subject, other);
    else if (!jt_excludes_zero(change))
        jt_table_cell(table, JT_BOLD, "%s and %s: no difference can be told in %s (%s%s)", subject,
                      other, energy, change.value < 0 ? "-" : "+", size);
    else
        jt_table_cell(table, change.value < 0 ? JT_GOOD : JT_CAUTION, "%s uses %s %s %s than %s",
                      subject, size, change.value < 0 ? "less" : "more", energy, other);
}

static void add_outcomes(struct jt_table *table, const struct jt_comparison *comparison,
                         enum jt_outcome outcome)
{
    static const struct {
        const char *name, *relation;
        enum jt_style style;
    } words[] = {[JT_PASS] = {"Pass", "is within", JT_GOOD},
                 [JT_INCONCLUSIVE] = {"Inconclusive", "may be above", JT_CAUTION},
                 [JT_REGRESSION] = {"Regression", "is above", JT_BAD}};
    double limit = comparison->plan.fail_above;

    for (size_t i = 0; i < comparison->count; i++) {
        const struct jt_candidate *candidate = &comparison->candidates[i];
        const char *other = candidate->old ? candidate->old->label : "the baseline";
        struct jt_interval change = candidate->gate_change;

        if (candidate->outcome != outcome)
            continue;
        jt_table_row(table);
        if (!isfinite(jt_plus_minus(change)))
            jt_table_cell(table, JT_CAUTION,
                          "Inconclusive: too little was measured to hold %s to %s",
                          candidate->label, other);
        else if (outcome == JT_INCONCLUSIVE && candidate->waits_longer)
            jt_table_cell(table, JT_CAUTION,
                          "Inconclusive: %s took over %g %% more time than %s, and a share does "
                          "not see the energy of waiting; judge the machine's total",
                          candidate->label, 100 * limit, other);
        else
            jt_table_cell(table, words[outcome].style,
                          "%s: %s uses %s %s %s than %s, which %s the limit of %g %%",
                          words[outcome].name, candidate->label,
                          size_words(table->page, change, limit),
                          change.value < 0 ? "less" : "more", energy_words(comparison), other,
                          words[outcome].relation, 100 * limit);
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
    add_outcomes(&table, comparison, JT_REGRESSION);
    add_outcomes(&table, comparison, JT_INCONCLUSIVE);
    add_outcomes(&table, comparison, JT_PASS);
    for (size_t i = 0; i < count && !jt_comparison_gates_commands(comparison); i++)
        add_verdict(&table, comparison, comparison->best->label, rivals[i]->label,
                    rivals[i]->best_change);
    for (size_t i = 0; i < comparison->count && comparison->outcome == JT_NO_GATE; i++)
        if (!isnan(comparison->candidates[i].baseline_change.value))
            add_verdict(&table, comparison, comparison->candidates[i].label, "the baseline",
                        comparison->candidates[i].baseline_change);
    return table;
}

const char *jt_candidate_line(struct jt_arena *arena, const struct jt_candidate *candidate)
{
    return jt_text_join(arena, candidate->command, "  # under ",
                        jt_limits_words(arena, &candidate->in_force));
}

static const char *unit_of(const struct jt_comparison *comparison)
{
    return comparison->unit ? comparison->unit : "run";
}

const char *jt_comparison_scope(const struct jt_page *page, const struct jt_comparison *comparison)
{
    static const char *const whose[][2] = {{"machine", "machine's "},
                                           {"job", "whole job's "},
                                           {"recording", "recorded "},
                                           {"share", "command's share of the "},
                                           {"region", ""}};
    const char *region = comparison->region, *how = "";
    size_t subject = 0;
    bool repeated = comparison->candidates->origin != JT_FROM_FILES;

    while (!jt_equal(whose[subject][0], jt_comparison_subject(comparison)))
        subject++;
    for (size_t i = 0; i < comparison->count; i++)
        repeated |= comparison->candidates[i].joules_seen.count > 1;
    if (comparison->model_error == 0)
        how = jt_text(page->arena, ", measured as %s",
                      jt_basis_words(page->arena, &comparison->basis));
    return jt_text(page->arena, "The %s%s per %s%s%s%s, with %s", whose[subject][1],
                   energy_words(comparison), unit_of(comparison), region ? " in the region " : "",
                   jt_or_empty(region), how, repeated ? "95 % intervals" : "bounds");
}

const char *jt_comparison_extent(const struct jt_page *page, const struct jt_comparison *comparison)
{
    struct jt_interval idle = comparison->idle_watts;
    const char *rounds = jt_text(page->arena, "%zu round%s in shuffled order", comparison->rounds,
                                 comparison->rounds == 1 ? "" : "s");

    if (comparison->candidates->origin == JT_FROM_FILES)
        return "from recordings, which were not made in shuffled order";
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
        jt_bill_row(&table,
                    jt_text(page->arena, "%s %s of %s", comparison->unit ? "each" : "a",
                            unit_of(comparison), comparison->candidates[i].label),
                    comparison->candidates[i].cost);
    jt_bill_notes(&table, comparison->candidates->cost, &comparison->basis);
    return table;
}
