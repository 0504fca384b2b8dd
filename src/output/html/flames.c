/* A profile: the table of functions, and the stacks that page/flames.js draws. */
#include "library/base/path.h"
#include "library/base/text.h"
#include "library/result/sum.h"
#include "output/html/table.h"
#include "output/profile.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum {
    HEATS = 7, /* as many as flames.css has */
    MOST_STACKS = 10000,
    SHOWN_LEVELS = 64,
    SHOWN_ROWS = 40,
};

struct graph {
    struct jt_html *html;
    const struct jt_profile *profile;
    const struct jtap_energy *whole;
    struct jt_units units;
    struct jt_ranking ranking;
    bool has_energy;
    double cool_watts, hot_watts;

    /* What is on the page is numbered from 1 in its order there, and the rest is 0. */
    uint32_t *function_numbers, *stack_numbers;
    uint32_t function_count, stack_count;
};

/* ---- Colours -------------------------------------------------------------------------------- */

/* By the functions that have enough samples, and so wide that noise does not look like heat. */
static void choose_scale(struct graph *graph)
{
    const struct jt_ranking *ranking = &graph->ranking;
    double mean = jt_cost_watts(&ranking->sampled);

    graph->cool_watts = 0.85 * mean;
    graph->hot_watts = 1.15 * mean;
    for (size_t i = 0; i < ranking->function_count; i++) {
        const struct jt_cost *self = &ranking->functions[i].self;
        double watts = jt_cost_watts(self);

        if (self->samples >= 10 && self->samples >= ranking->sampled.samples / 100 &&
            isfinite(watts)) {
            graph->cool_watts = JT_MIN(graph->cool_watts, watts);
            graph->hot_watts = JT_MAX(graph->hot_watts, watts);
        }
    }
}

static int heat_of(const struct graph *graph, const struct jt_cost *cost)
{
    double heat =
        HEATS * (jt_cost_watts(cost) - graph->cool_watts) / (graph->hot_watts - graph->cool_watts);

    return heat > 0 ? (int)JT_MIN(heat, HEATS - 1) : 0;
}

static const char *watts_words(const struct graph *graph, double watts)
{
    return jt_profile_watts_words(graph->html->page.arena, graph->profile, watts);
}

static void write_scale(const struct graph *graph)
{
    const struct jt_html *html = graph->html;

    jt_html_print(html, "<p id=\"flame-scale\">%s ", watts_words(graph, graph->cool_watts));
    for (int heat = 0; heat < HEATS; heat++)
        fprintf(html->page.stream, "<i class=\"heat-%d\"></i>", heat);
    jt_html_print(html, " %s</p>\n", watts_words(graph, graph->hot_watts));
}

/* ---- What the page has room for ------------------------------------------------------------- */

static double size_of(const struct graph *graph, const struct jt_cost *cost)
{
    return graph->has_energy ? cost->joules : (double)cost->samples;
}

static int larger_first(const void *left, const void *right)
{
    const double *a = left, *b = right;

    return (*a < *b) - (*a > *b);
}

/* The size that at most `most` of them exceed. */
static double threshold(double *sizes, size_t count, size_t most)
{
    if (count <= most)
        return -INFINITY;
    qsort(sizes, count, sizeof *sizes, larger_first);
    return sizes[most];
}

static uint32_t *number_of(const struct graph *graph, const struct jt_function *function)
{
    return &graph->function_numbers[function - graph->profile->functions];
}

static void choose_functions(struct graph *graph, double *sizes)
{
    const struct jt_function_cost *functions = graph->ranking.functions;
    size_t count = graph->ranking.function_count;

    for (size_t i = 0; i < count; i++)
        sizes[i] = size_of(graph, &functions[i].inclusive);

    double least = threshold(sizes, count, jt_html_most_rows(graph->html));

    for (size_t i = 0; i < count; i++)
        if (i < SHOWN_ROWS || size_of(graph, &functions[i].inclusive) > least)
            *number_of(graph, functions[i].function) = ++graph->function_count;
}

/* Callers come before their callees. */
static void choose_stacks(struct graph *graph, double *sizes)
{
    const struct jt_profile *profile = graph->profile;

    for (size_t i = 0; i < profile->stack_count; i++)
        sizes[i] = size_of(graph, &graph->ranking.inclusive[i]);

    double least =
        threshold(sizes, profile->stack_count, graph->html->all ? SIZE_MAX : MOST_STACKS);

    for (size_t i = 0; i < profile->stack_count; i++) {
        const struct jt_stack_cost *stack = &profile->stacks[i];

        if (size_of(graph, &graph->ranking.inclusive[i]) > least &&
            (stack->caller == JT_NO_CALLER || graph->stack_numbers[stack->caller]) &&
            (graph->function_numbers[stack->function] ||
             !profile->functions[stack->function].module))
            graph->stack_numbers[i] = ++graph->stack_count;
    }
}

/* ---- The graph ------------------------------------------------------------------------------ */

/* The script takes names from the table's rows, and then from this list. */
static void write_processes(struct graph *graph)
{
    const struct jt_profile *profile = graph->profile;

    jt_html_print(graph->html, "<ul id=\"processes\" hidden>");
    for (size_t i = 0; i < profile->stack_count; i++) {
        const struct jt_function *function = &profile->functions[profile->stacks[i].function];

        if (!graph->stack_numbers[i] || *number_of(graph, function))
            continue;
        *number_of(graph, function) = ++graph->function_count;
        jt_html_print(graph->html, "<li>%s</li>", jt_html_name(graph->html, function->name));
    }
    jt_html_print(graph->html, "</ul>\n");
}

static double finite_or_zero(double value)
{
    return isfinite(value) ? value : 0;
}

/* A Bounded of page/bounds.js. JSON has no infinity, but 1e999 is read as that. */
static void write_bounded(const struct graph *graph, double joules, double plus_minus)
{
    struct jtap_energy energy = jt_profiled_part(graph->profile, graph->whole, joules, plus_minus);
    struct jt_amount amount = jt_amount_of(&energy);
    FILE *stream = graph->html->page.stream;

    fprintf(stream, "{\"joules\":%.6g,", finite_or_zero(joules));
    if (isfinite(joules + plus_minus))
        fprintf(stream, "\"low\":%.6g,\"high\":%.6g}", jt_amount_low(amount),
                jt_amount_high(amount));
    else
        fputs("\"low\":0,\"high\":1e999}", stream);
}

static void write_functions(const struct graph *graph)
{
    FILE *stream = graph->html->page.stream;

    fputs(",\"functions\":[", stream);
    for (size_t i = 0; i < graph->ranking.function_count; i++) {
        const struct jt_function_cost *one = &graph->ranking.functions[i];

        if (!*number_of(graph, one->function))
            continue;
        fputs(i ? ",\n[" : "[", stream);
        write_bounded(graph, one->inclusive.joules, one->function->inclusive_plus_minus);
        fputc(',', stream);
        write_bounded(graph, one->self.joules, one->function->self_plus_minus);
        fputc(']', stream);
    }
    fputs("],", stream);
}

static void write_stacks(const struct graph *graph)
{
    const struct jt_profile *profile = graph->profile;
    FILE *stream = graph->html->page.stream;

    fprintf(stream,
            "<script id=\"stacks\" type=\"application/json\">{\"joules\":%.9g,\"estimated\":%s,"
            "\"whole\":%s,\"levels\":%d,\"sampled\":",
            profile->joules, profile->flags & JTAP_FLAG_ESTIMATED ? "true" : "false",
            graph->stack_count == profile->stack_count ? "true" : "false",
            graph->html->all ? 0 : SHOWN_LEVELS);
    write_bounded(graph, graph->ranking.sampled.joules, profile->unsampled_plus_minus);
    write_functions(graph);
    fputs("\"stacks\":[", stream);
    for (size_t i = 0; i < profile->stack_count; i++) {
        const struct jt_stack_cost *stack = &profile->stacks[i];
        const struct jt_cost *cost = &graph->ranking.inclusive[i];

        if (graph->stack_numbers[i])
            fprintf(stream, "%s\n[%" PRIu32 ",%" PRIu32 ",%.6g,%.6g,%.4g,%.4g,%d]",
                    graph->stack_numbers[i] > 1 ? "," : "",
                    stack->caller == JT_NO_CALLER ? 0 : graph->stack_numbers[stack->caller],
                    graph->function_numbers[stack->function], finite_or_zero(cost->joules),
                    finite_or_zero(stack->self.joules), finite_or_zero(cost->cpu_seconds),
                    finite_or_zero(jt_cost_watts(cost)), heat_of(graph, cost));
    }
    fputs("]}</script>\n", stream);
}

static void write_graph(struct graph *graph)
{
    const struct jt_html *html = graph->html;
    size_t left_out = graph->profile->stack_count - graph->stack_count;

    write_processes(graph);
    write_stacks(graph);
    jt_html_print(html,
                  "<noscript><p class=\"note\">The flame graph needs JavaScript.</p></noscript>\n"
                  "<div id=\"flame-graph\" hidden>\n<div id=\"flame-tools\">"
                  "<button id=\"flame-back\" type=\"button\">← Whole graph</button>"
                  "<input id=\"flame-search\" type=\"search\" placeholder=\"Search functions\" "
                  "aria-label=\"Search functions\"><output id=\"flame-found\"></output>\n");
    write_scale(graph);
    jt_html_print(html,
                  "</div>\n<div id=\"flames\" role=\"group\" aria-label=\"Flame graph\"></div>\n"
                  "<button id=\"flame-deeper\" type=\"button\"></button>\n"
                  "<div id=\"flame-figures\" aria-live=\"polite\"></div>\n</div>\n"
                  "<p class=\"note\">Each function stands under its caller. Width is energy, and "
                  "colour the power while it ran. <span class=\"advice\">Click or tap one to widen "
                  "it. Keys: arrows, Enter, Esc, and / to search.</span></p>\n");
    if (left_out)
        jt_html_print(html, "<p class=\"note\">%s; <code>--all</code> puts them on it.</p>\n",
                      jt_text(html->page.arena,
                              "The page has no room for the %zu smallest frames, whose energy "
                              "counts in their callers",
                              left_out));
    jt_html_print(html, "<p id=\"flame-order\" class=\"note\" hidden>Sort by "
                        "<button type=\"button\" aria-pressed=\"true\">Self</button> "
                        "<button type=\"button\" aria-pressed=\"false\">With calls</button></p>\n");
}

/* ---- The table ------------------------------------------------------------------------------ */

/* What the percentages are of. */
static const char *whole_of(const struct jt_profile *profile)
{
    if (jt_equal(profile->domain, "estimate"))
        return "total";
    return jt_equal(profile->domain, JT_MIXED_BASIS) ? "all" : profile->domain;
}

static void add_joules(struct jt_html_table *table, const struct graph *graph, const char *heading,
                       const struct jt_cost *cost, double plus_minus)
{
    const struct jt_profile *profile = graph->profile;
    struct jtap_energy energy = jt_profiled_part(profile, graph->whole, cost->joules, plus_minus);
    const struct jtap_energy *shown = cost->samples && !isnan(energy.joules) ? &energy : NULL;

    jt_html_energy_cells(table, heading, shown, graph->units);
    jt_html_percent_cell(table, jt_text(table->html->page.arena, "Of %s", whole_of(profile)), shown,
                         profile->joules);
}

static void add_row(struct jt_html_table *table, const struct graph *graph, size_t rank)
{
    struct jt_arena *arena = graph->html->page.arena;
    const struct jt_function_cost *one = &graph->ranking.functions[rank];
    int heat = heat_of(graph, one->self.samples ? &one->self : &one->inclusive);

    jt_html_row(table, (struct jt_html_row){.name = one->function->name,
                                            .colour = jt_text(arena, "heat-%d", heat),
                                            .folded = rank >= SHOWN_ROWS});
    add_joules(table, graph, "Self", &one->self, one->function->self_plus_minus);
    jt_html_text_cell(table, JT_HTML_FIGURE, "Time", jt_cost_time_words(arena, &one->self));
    jt_html_text_cell(table, JT_HTML_FIGURE, "Power",
                      watts_words(graph, jt_cost_watts(&one->self)));
    add_joules(table, graph, "With calls", &one->inclusive, one->function->inclusive_plus_minus);
    jt_html_cell(table, JT_HTML_WORDS, "");
    jt_html_flags(graph->html, one->function->flags & JTAP_FLAG_FITTED);
    jt_html_print(graph->html, "%s",
                  jt_html_name(graph->html, jt_file_name(one->function->module)));
}

static void write_table(const struct graph *graph)
{
    struct jt_html_table table;

    jt_html_table_begin(&table, graph->html);
    for (size_t i = 0; i < graph->ranking.function_count; i++)
        if (*number_of(graph, graph->ranking.functions[i].function))
            add_row(&table, graph, i);
    jt_html_table_end(&table, "Function", "the remaining functions",
                      graph->ranking.function_count - table.row_count);
}

static void write_unsampled(const struct graph *graph)
{
    const struct jt_html *html = graph->html;
    const struct jt_profile *profile = graph->profile;
    struct jtap_energy energy =
        jt_profiled_part(profile, graph->whole, jt_unsampled(profile, &graph->ranking).joules,
                         profile->unsampled_plus_minus);
    struct jt_digits digits = jt_digits_of(html->page.arena, &energy, graph->units);

    if (!digits.joules)
        return;
    jt_html_print(html, " Another %s ", digits.joules);
    jt_html_interval(html, &digits, &energy);
    jt_html_print(html, " %sJ went while nothing was sampled.", graph->units.energy.symbol);
}

void jt_html_flames(struct jt_html *html)
{
    struct jt_arena *arena = html->page.arena;
    const struct jt_profile *profile = html->summary->profile;
    struct graph graph = {.html = html, .profile = profile};

    if (!profile)
        return;
    graph.whole = jt_profiled_energy(html->summary, profile->domain);
    graph.units = (struct jt_units){jt_prefix_for(profile->joules), jt_prefix_for(1), false};

    double *sizes = jt_arena_alloc(arena, JT_MAX(profile->stack_count, profile->function_count) *
                                              sizeof *sizes);

    graph.function_numbers = jt_arena_alloc(arena, profile->function_count * sizeof(uint32_t));
    graph.stack_numbers = jt_arena_alloc(arena, profile->stack_count * sizeof(uint32_t));
    if (!jt_profile_rank(&graph.ranking, profile, arena))
        return;

    jt_html_print(html, "<section id=\"profile\">\n<h2>Energy by function</h2>\n<p>%s.",
                  jt_profile_words(arena, profile, &graph.ranking));
    write_unsampled(&graph);
    jt_html_print(html, "</p>\n");
    graph.has_energy = graph.ranking.sampled.joules > 0 && isfinite(profile->joules);
    choose_scale(&graph);
    choose_functions(&graph, sizes);
    choose_stacks(&graph, sizes);
    if (graph.has_energy)
        write_graph(&graph);
    write_table(&graph);
    jt_html_print(html, "</section>");
}
