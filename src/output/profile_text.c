#include "output/profile.h"

#include "library/base/path.h"
#include "library/base/text.h"
#include "library/model/energy.h"
#include "library/result/sum.h"
#include "output/digits.h"

#include <jouletap/jouletap.h>

#include <inttypes.h>
#include <math.h>

enum {
    MOST_FUNCTIONS = 15,
    MOST_LINES = 8,
    LONGEST_NAME = 60,
};

/* ---- Words ---------------------------------------------------------------------------------- */

const char *jt_cost_time_words(struct jt_arena *arena, const struct jt_cost *cost)
{
    return cost->samples ? jt_number_seconds(arena, cost->cpu_seconds, 3) : "";
}

const char *jt_profile_watts_words(struct jt_arena *arena, const struct jt_profile *profile,
                                   double watts)
{
    struct jt_prefix prefix = jt_prefix_for(watts);

    if (!isfinite(watts) || isnan(profile->joules))
        return "";
    return jt_text(arena, "%s%.*f %sW", profile->flags & JTAP_FLAG_ESTIMATED ? "~" : "",
                   watts / prefix.factor < 10 ? 2 : 1, watts / prefix.factor, prefix.symbol);
}

/*
 * A profile keeps only the longer side of a bound. But no part is more than the whole, and an
 * estimate's lower side is in proportion to the whole's.
 */
struct jtap_energy jt_profiled_part(const struct jt_profile *profile,
                                    const struct jtap_energy *whole, double joules,
                                    double plus_minus)
{
    struct jtap_energy energy = jt_energy_unknown(NAN, JTAP_METHOD_SUM);
    double room = jt_amount_high(jt_amount_of(whole)) - joules;
    double below = plus_minus, above = plus_minus;

    if ((plus_minus >= joules || profile->flags & JTAP_FLAG_ESTIMATED) && room > 0) {
        below = JT_MIN(plus_minus, joules);
        above = JT_MIN(plus_minus, room);
    }
    if (whole->skew > 0 && whole->joules > 0 && plus_minus > 0) {
        double dividing = JT_MAX(plus_minus - joules * whole->plus_minus / whole->joules, 0);

        below = joules -
                JT_MAX(joules - dividing, 0) * jt_amount_low(jt_amount_of(whole)) / whole->joules;
    }
    energy.joules = isnan(profile->joules) ? (double)NAN : joules;
    energy.plus_minus = JT_MAX(above, below);
    energy.skew = above - below;
    energy.flags = profile->flags;
    return energy;
}

struct jt_cost jt_unsampled(const struct jt_profile *profile, const struct jt_ranking *ranking)
{
    double joules = profile->joules - ranking->sampled.joules;

    return (struct jt_cost){.joules = joules < 0 ? 0 : joules};
}

const char *jt_profile_words(struct jt_arena *arena, const struct jt_profile *profile,
                             const struct jt_ranking *ranking)
{
    bool named = !jt_equal(profile->domain, "total") && !jt_equal(profile->domain, "estimate");

    return jt_text(arena, "The %s%s, divided among %" PRIu64 " stack samples at %" PRIu32 " Hz",
                   named ? "energy of " : "",
                   jt_equal(profile->domain, JT_MIXED_BASIS) ? "unlike domains" : profile->domain,
                   ranking->sampled.samples, profile->hertz);
}

/* ---- Tables --------------------------------------------------------------------------------- */

const char *jt_code_name(struct jt_arena *arena, const char *name, bool all)
{
    const char *end = name;

    while (*end && (all || end - name < LONGEST_NAME))
        jt_text_next(&end);
    return *end ? jt_text(arena, "%.*s...", (int)(end - name), name) : name;
}

struct cost_view {
    const struct jt_profile *profile;
    const struct jtap_energy *whole;
    struct jt_units units;
    bool all;
    bool dwarfed; /* some row has only its upper end */
};

static void add_heading(struct jt_table *table, const char *inclusive, const char *title)
{
    const char *const titles[] = {"self", "", "", "", "of it", "time", "power", inclusive};

    jt_table_row(table);
    for (size_t i = 0; i < JT_COUNT(titles); i++)
        jt_table_cell(table, JT_FAINT, "%s", titles[i]);
    jt_table_cell(table, JT_BOLD, "%s", title);
}

static const char *percent_of(struct jt_arena *arena, const struct cost_view *view, double joules,
                              double plus_minus)
{
    struct jtap_energy energy = jt_profiled_part(view->profile, view->whole, joules, plus_minus);

    return jt_percent_words(arena, &energy, view->profile->joules);
}

/* Leaves the cell "with calls" to the caller. */
static void add_cost(struct jt_table *table, struct cost_view *view, const struct jt_cost *self,
                     double plus_minus)
{
    struct jt_arena *arena = table->page->arena;
    struct jtap_energy energy =
        jt_profiled_part(view->profile, view->whole, self->joules, plus_minus);
    struct jt_digits digits = jt_digits_of(arena, &energy, view->units);
    enum jt_style style = energy.flags & JTAP_FLAG_ESTIMATED ? JT_CAUTION : JT_PLAIN;

    if (view->all)
        digits.ceiling = NULL;
    if (!isfinite(plus_minus)) /* a recording of release 1.0 has no bounds */
        digits = (struct jt_digits){
            .joules = digits.joules ? jt_part_digits(arena, self->joules, view->whole, view->units)
                                    : NULL};
    view->dwarfed |= digits.ceiling != NULL;
    jt_table_row(table);
    if (digits.joules)
        jt_joule_cells(table, style, &digits, view->units);
    else
        jt_table_skip(table, 4);
    jt_table_cell(table, JT_PLAIN, "%s", percent_of(arena, view, self->joules, plus_minus));
    jt_table_cell(table, JT_PLAIN, "%s", jt_cost_time_words(arena, self));
    jt_table_cell(table, style, "%s",
                  jt_profile_watts_words(arena, view->profile, jt_cost_watts(self)));
}

static void add_functions(struct jt_table *table, struct cost_view *view,
                          const struct jt_ranking *ranking)
{
    const struct jt_profile *profile = view->profile;
    bool all = view->all;
    struct jt_cost rest = {0}, unsampled = jt_unsampled(profile, ranking);
    size_t left_out = 0;
    double rest_plus_minus = 0;

    add_heading(table, "with calls", "function");
    for (size_t i = 0; i < ranking->function_count; i++) {
        const struct jt_function_cost *one = &ranking->functions[i];

        if (!all && (i >= MOST_FUNCTIONS || one->self.samples == 0)) {
            jt_cost_add(&rest, &one->self);
            rest_plus_minus += one->self.samples ? one->function->self_plus_minus : 0;
            left_out += one->self.samples > 0;
            continue;
        }
        add_cost(table, view, &one->self, one->function->self_plus_minus);
        jt_table_cell(table, JT_FAINT, "%s",
                      percent_of(table->page->arena, view, one->inclusive.joules,
                                 one->function->inclusive_plus_minus));
        jt_table_cell(table, JT_PLAIN, "%s",
                      jt_code_name(table->page->arena, one->function->name, all));
        jt_table_cell(table, JT_FAINT, "%s", jt_file_name(one->function->module));
        if (one->function->flags & JTAP_FLAG_FITTED)
            jt_table_cell(table, JT_FAINT, "fitted");
    }
    if (left_out) {
        add_cost(table, view, &rest, rest_plus_minus);
        jt_table_skip(table, 1);
        jt_table_cell(table, JT_FAINT, "%zu more; --all shows them", left_out);
    }
    add_cost(table, view, &unsampled, profile->unsampled_plus_minus);
    jt_table_skip(table, 1);
    jt_table_cell(table, JT_FAINT, "while nothing was sampled");
}

static void add_lines(struct jt_table *table, struct cost_view *view,
                      const struct jt_ranking *ranking)
{
    const struct jt_profile *profile = view->profile;
    bool all = view->all;
    struct jt_arena *arena = table->page->arena;

    add_heading(table, "", "line");
    for (size_t i = 0; i < profile->line_count && (all || i < MOST_LINES); i++) {
        const struct jt_line_cost *line = &ranking->lines[i];

        add_cost(table, view, &line->self, line->plus_minus);
        jt_table_skip(table, 1);
        jt_table_cell(table, JT_PLAIN, "%s:%" PRIu32, all ? line->file : jt_file_name(line->file),
                      line->line);
        jt_table_cell(table, JT_FAINT, "%s",
                      jt_code_name(arena, profile->functions[line->function].name, all));
    }
}

void jt_profile_text(const struct jt_page *page, const struct jt_summary *summary, bool all)
{
    const struct jt_profile *profile = summary->profile;
    struct jt_table functions = {.page = page, .layout = "  > < > <  >  >  >  >  <  <  <"},
                    lines = functions;
    struct jt_ranking ranking;

    if (!profile || !jt_profile_rank(&ranking, profile, page->arena))
        return;

    const struct jtap_energy *whole = jt_profiled_energy(summary, profile->domain);
    struct cost_view view = {profile,
                             whole,
                             {jt_prefix_for(profile->joules), jt_prefix_for(1), .ranges = true},
                             .all = all};

    jt_print(page, JT_PLAIN, "\n");
    jt_print(page, JT_FAINT, "%s:\n", jt_profile_words(page->arena, profile, &ranking));
    jt_print(page, JT_PLAIN, "\n");
    add_functions(&functions, &view, &ranking);
    jt_table_print(&functions);
    if (profile->line_count > 0)
        add_lines(&lines, &view, &ranking);
    jt_table_print_paragraph(&lines);
    if (view.dwarfed)
        jt_print(page, JT_CAUTION,
                 "  After '<' is the upper end of a wide bound; --all shows the figure.\n");
}
