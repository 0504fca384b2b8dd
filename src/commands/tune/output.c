/* A tuning as text, as JSON and as a plot. */
#include "analysis/words.h"
#include "commands/compare/output/compare.h"
#include "commands/tune/tuning.h"
#include "library/base/text.h"
#include "output/html/plot.h"
#include "output/json.h"
#include "output/limits.h"
#include "output/number.h"

enum {
    MOST_DIGITS = 4
};

static const struct {
    const char *name; /* a JSON value, which never changes */
    const char *remark;
} standings[] = {
    [JT_TRIED] = {"tried", ""},
    [JT_CONFIRMED] = {"confirmed", "confirmed"},
    [JT_TOO_SLOW] = {"too_slow", "too slow"},
    [JT_NO_SAVING] = {"no_saving", "no saving"},
    [JT_UNDECIDED] = {"undecided", "undecided"},
};

/* A trial, as all outputs see it. */
struct tuning_row {
    const struct jt_search_trial *trial;
    const struct jt_candidate *candidate;
    struct jt_interval changes[JT_QUANTITIES];
    enum jt_standing standing;
    size_t dial; /* the number of dials for a combination */
};

static struct tuning_row row_of(const struct jt_tuning *tuning, const struct jt_search_trial *trial)
{
    const struct jt_search *search = &tuning->search;
    struct tuning_row row = {trial, &tuning->tried[trial - search->trials],
                             .standing = trial->standing, .dial = SIZE_MAX};

    for (enum jt_quantity quantity = 0; quantity < JT_QUANTITIES; quantity++)
        row.changes[quantity] = jt_trial_figure(search, trial, quantity);
    if (row.standing == JT_TRIED &&
        row.changes[JT_TIME].value - jt_plus_minus(row.changes[JT_TIME]) > search->max_slowdown)
        row.standing = JT_TOO_SLOW;
    for (size_t i = 0; i < search->ladder_count; i++)
        if (trial->rungs.of[i])
            row.dial = row.dial == SIZE_MAX ? i : search->ladder_count;
    return row;
}

static bool comes_before(const struct tuning_row *a, const struct tuning_row *b)
{
    return a->dial != b->dial
               ? a->dial < b->dial
               : memcmp(&a->trial->rungs, &b->trial->rungs, sizeof a->trial->rungs) < 0;
}

/* By dial, and from the highest limit to the lowest. */
static size_t list_rows(const struct jt_tuning *tuning, struct tuning_row rows[JT_MOST_TRIALS])
{
    for (size_t i = 0; i < tuning->search.trial_count; i++) {
        const struct tuning_row row = row_of(tuning, &tuning->search.trials[i]);
        size_t place = i;

        for (; place > 0 && comes_before(&row, &rows[place - 1]); place--)
            rows[place] = rows[place - 1];
        rows[place] = row;
    }
    return tuning->search.trial_count;
}

static const char *line_to_paste(struct jt_arena *arena, const struct jt_candidate *candidate)
{
    const char *line = "jouletap run";

    for (size_t i = 0; i < candidate->limit_count; i++)
        line = jt_text(arena, "%s --limit %s", line, jt_limit_text(arena, candidate->limits[i]));
    return jt_text(arena, "%s -- %s", line, candidate->command);
}

/* ---- Text ----------------------------------------------------------------------------------- */

static const char *sign(const struct jt_page *page)
{
    return page->unicode ? "±" : "+-";
}

/* All to a tenth of a per cent, so that a column can be read at a glance. */
static double per_cent(double part)
{
    return round(1000 * part) / 10 + 0;
}

static double per_cent_within(struct jt_interval change)
{
    return ceil(1000 * jt_plus_minus(change)) / 10;
}

static void print_default(const struct jt_page *page, const struct jt_tuning *tuning)
{
    const struct jt_candidate *usual = &tuning->usual;
    struct jt_prefix prefix = jt_prefix_for(usual->joules.value);
    struct jt_amount joules = jt_interval_amount(usual->joules);

    if (isnan(joules.plus_minus)) /* one measurement has no scatter */
        joules = (struct jt_amount){joules.value, usual->joules.bound, 0};
    jt_print(page, JT_BOLD, "%s\n", jt_text_command(page->arena, usual->words, 200));
    jt_print(page, JT_PLAIN, "A run takes %s and %s%s %sJ by default: %s\n",
             jt_number_seconds(page->arena, usual->seconds.value, 3),
             usual->flags & JTAP_FLAG_ESTIMATED ? "~" : "",
             jt_number_amount(page->arena, jt_amount_times(joules, 1 / prefix.factor), MOST_DIGITS,
                              sign(page)),
             prefix.symbol, jt_basis_words(page->arena, &tuning->comparison.basis));
    if (usual->in_force.count > 0)
        jt_print(page, JT_PLAIN, "The default already has the limits %s\n",
                 jt_limits_words(page->arena, &usual->in_force));
}

static void print_trials(const struct jt_page *page, const struct jt_tuning *tuning)
{
    static const char *const headings[JT_QUANTITIES] = {"energy", "time", "EDP"};
    size_t columns = tuning->search.goal == JT_ENERGY_DELAY ? JT_QUANTITIES : JT_ENERGY_DELAY;
    struct jt_table table = {.page = page,
                             .layout = columns == JT_QUANTITIES ? "  <  > <  > <  > <  >  <"
                                                                : "  <  > <  > <  >  <"};
    struct tuning_row rows[JT_MOST_TRIALS];
    size_t count = list_rows(tuning, rows);

    if (count == 0)
        return;
    jt_table_row(&table);
    jt_table_cell(&table, JT_PLAIN, "limit");
    for (size_t i = 0; i < columns; i++) {
        jt_table_cell(&table, JT_PLAIN, "%s", headings[i]);
        jt_table_cell(&table, JT_FAINT, "%%");
    }
    jt_table_cell(&table, JT_PLAIN, "rounds");
    for (const struct tuning_row *row = rows; row < rows + count; row++) {
        bool wins = row->trial == jt_search_winner(&tuning->search);

        jt_table_row(&table);
        jt_table_cell(&table, wins ? JT_BOLD : JT_PLAIN, "%s", row->candidate->label);
        for (const struct jt_interval *change = row->changes; change < row->changes + columns;
             change++) {
            jt_table_cell(&table, wins ? JT_BOLD : JT_PLAIN, "%+.1f", per_cent(change->value));
            jt_table_cell(&table, JT_FAINT, "%s %.1f", sign(page), per_cent_within(*change));
        }
        jt_table_cell(&table, JT_FAINT, "%zu", row->trial->own[JT_TIME].count);
        jt_table_cell(&table, wins ? JT_GOOD : JT_FAINT, "%s",
                      wins ? "best" : standings[row->standing].remark);
    }
    jt_table_print_paragraph(&table);
}

static const char *change_words(const struct jt_page *page, struct jt_interval change)
{
    return jt_text(page->arena, "%.1f %% %s %.1f %% %s", fabs(per_cent(change.value)), sign(page),
                   per_cent_within(change), per_cent(change.value) < 0 ? "less" : "more");
}

static void print_verdict(const struct jt_page *page, const struct jt_tuning *tuning)
{
    const struct jt_search *search = &tuning->search;
    const struct jt_search_trial *winner = jt_search_winner(search);

    jt_print(page, JT_PLAIN, "\n");
    if (!winner && tuning->stop != JT_STOP_DECIDED) {
        jt_print(page, JT_BOLD, "Undecided: no saving was confirmed before the search ended\n");
        return;
    }
    if (!winner) {
        jt_print(page, JT_BOLD, "No saving: no limit lowered the %s within a slowdown of %g %%\n",
                 search->goal == JT_ENERGY ? "energy" : "EDP", 100 * search->max_slowdown);
        return;
    }

    const struct jt_candidate *best = row_of(tuning, winner).candidate;

    jt_print(page, JT_GOOD, "%s uses %s energy, and takes %s time:\n", best->label,
             change_words(page, winner->changes[JT_ENERGY]),
             change_words(page, winner->changes[JT_TIME]));
    jt_print(page, JT_LITERAL, "  %s\n", line_to_paste(page->arena, best));
}

void jt_tuning_text(const struct jt_page *page, const struct jt_tuning *tuning)
{
    const struct jt_table warnings = jt_comparison_warnings(page, &tuning->comparison);
    size_t runs = tuning->search.measurements * tuning->usual.repeat;

    print_default(page, tuning);
    print_trials(page, tuning);
    jt_print(page, JT_PLAIN, "\n");
    jt_print(page, JT_FAINT, "  %zu run%s in %s; each round also runs the default\n", runs,
             runs == 1 ? "" : "s", jt_number_seconds(page->arena, tuning->seconds, 2));
    jt_table_print_paragraph(&warnings);
    print_verdict(page, tuning);
}

/* ---- JSON ----------------------------------------------------------------------------------- */

static void write_fraction(struct jt_json *json, struct jt_arena *arena, const char *key,
                           double value, struct jt_interval change)
{
    jt_json_number(json, key, value + 0);
    jt_json_number(json, jt_text(arena, "%s_plus_minus", key), jt_plus_minus(change));
}

static void write_setting(struct jt_json *json, struct jt_arena *arena,
                          const struct tuning_row *row)
{
    const struct jt_interval *changes = row->changes;

    jt_json_array(json, "limits", JT_JSON_LINE);
    for (size_t i = 0; i < row->candidate->limit_count; i++) {
        jt_json_object(json, NULL, JT_JSON_LINE);
        jt_limit_json(json, row->candidate->limits[i]);
        jt_json_end_object(json);
    }
    jt_json_end_array(json);
    write_fraction(json, arena, "saving", -changes[JT_ENERGY].value, changes[JT_ENERGY]);
    write_fraction(json, arena, "slowdown", changes[JT_TIME].value, changes[JT_TIME]);
    write_fraction(json, arena, "edp_saving", -changes[JT_ENERGY_DELAY].value,
                   changes[JT_ENERGY_DELAY]);
}

void jt_tuning_json(const struct jt_page *page, const struct jt_tuning *tuning)
{
    const struct jt_search *search = &tuning->search;
    const struct jt_search_trial *winner = jt_search_winner(search);
    struct tuning_row rows[JT_MOST_TRIALS], best = {.candidate = &tuning->usual};
    struct jt_json json = jt_json_document(page->stream);
    size_t count = list_rows(tuning, rows);

    if (winner)
        best = row_of(tuning, winner);
    jt_json_string(&json, "host", tuning->comparison.setting.host);
    jt_json_string(&json, "goal", search->goal == JT_ENERGY ? "energy" : "edp");
    jt_json_number(&json, "max_slowdown", search->max_slowdown);
    jt_json_string(&json, "stopped", jt_stop_name(tuning->stop));
    jt_json_number(&json, "seconds", tuning->seconds);
    jt_json_object(&json, "best", JT_JSON_BLOCK);
    write_setting(&json, page->arena, &best);
    jt_json_string(&json, "command", winner ? line_to_paste(page->arena, best.candidate) : NULL);
    jt_json_end_object(&json);
    jt_json_array(&json, "tried", JT_JSON_BLOCK);
    for (const struct tuning_row *row = rows; row < rows + count; row++) {
        jt_json_object(&json, NULL, JT_JSON_LINE);
        write_setting(&json, page->arena, row);
        jt_json_number(&json, "rounds", (double)row->trial->own[JT_TIME].count);
        jt_json_string(&json, "standing", standings[row->standing].name);
        jt_json_end_object(&json);
    }
    jt_json_end_array(&json);
    jt_comparison_json_result(&json, "default", &tuning->comparison, &tuning->usual);
    jt_comparison_json_warnings(&json, &tuning->comparison);
    jt_json_end_object(&json);
}

/* ---- Plot ----------------------------------------------------------------------------------- */

/* Changes are laid on the default's mean, since a setting's own mean would show drift. */
static struct jt_amount changed(double usual, struct jt_interval change)
{
    return (struct jt_amount){usual * (1 + change.value), usual * jt_plus_minus(change), 0};
}

void jt_tuning_svg(const struct jt_page *page, const struct jt_tuning *tuning)
{
    double seconds = tuning->usual.seconds.value, joules = tuning->usual.joules.value;
    double allowed = tuning->search.max_slowdown;
    struct tuning_row rows[JT_MOST_TRIALS];
    size_t count = list_rows(tuning, rows);
    struct jt_plot_point points[JT_MOST_TRIALS + 1] = {
        {.label = tuning->usual.label,
         .chosen = !jt_search_winner(&tuning->search),
         .x = {seconds, 0, 0},
         .y = {joules, 0, 0}}};

    for (size_t i = 0; i < count; i++) {
        const struct tuning_row *row = &rows[i];
        bool first = i == 0 || rows[i - 1].dial != row->dial;
        bool combined = row->dial == tuning->dials.count;
        const char *series = combined ? "combined" : tuning->dials.of[row->dial].name;

        points[i + 1] = (struct jt_plot_point){
            .label = row->candidate->label,
            .tooltip = jt_text(page->arena, "%s: %s energy, %s time", row->candidate->label,
                               change_words(page, row->changes[JT_ENERGY]),
                               change_words(page, row->changes[JT_TIME])),
            .colour = row->dial + 1,
            .series = first && tuning->dials.count > 1 ? series : NULL,
            .joined = !first && !combined,
            .chosen = row->trial == jt_search_winner(&tuning->search),
            .x = changed(seconds, row->changes[JT_TIME]),
            .y = changed(joules, row->changes[JT_ENERGY])};
    }
    jt_plot_svg(
        page, &(struct jt_plot){
                  .x = {.title = "Time", .unit = "s"},
                  .y = {.title = tuning->comparison.model_error > 0 ? "Estimated energy" : "Energy",
                        .unit = "J"},
                  .points = points,
                  .count = count + 1,
                  .x_limit = seconds * (1 + allowed),
                  .limit_label = jt_text(page->arena, "%g %% slower", 100 * allowed)});
}
