/* A profile: the energy flame graph, and the table of functions. */
#include "library/base/path.h"
#include "library/base/text.h"
#include "output/html/sections.h"
#include "output/profile.h"

#include <math.h>

enum {
    ROW_PIXELS = 19,
    HEATS = 7, /* as many as flames.css has */
    MOST_FRAMES = 4000,
    MOST_DEPTH = 64,
    MOST_ROWS = 40,
};

struct graph {
    const struct jt_html *html;
    const struct jt_profile *profile;
    struct jt_ranking ranking;
    struct frame {
        double from_joules, taken_joules; /* where it starts, and how much its callees have got */
        size_t depth;
    } * frames;
    double least_joules;
    double cool_watts, hot_watts;
};

static bool is_drawn(const struct graph *graph, size_t stack)
{
    return graph->ranking.inclusive[stack].joules >= graph->least_joules &&
           graph->frames[stack].depth < MOST_DEPTH;
}

/* Parents come before their callees in the profile, so one pass places all. Returns the depth. */
static size_t lay_out(struct graph *graph)
{
    const struct jt_profile *profile = graph->profile;
    size_t drawn, depth;

    graph->least_joules = graph->ranking.sampled.joules / MOST_FRAMES / 2;
    do {
        struct frame top = {0};

        graph->least_joules *= 2;
        drawn = depth = 0;
        for (size_t i = 0; i < profile->stack_count; i++) {
            uint32_t caller = profile->stacks[i].caller;
            struct frame *above = caller == JT_NO_CALLER ? &top : &graph->frames[caller];

            graph->frames[i] = (struct frame){above->from_joules + above->taken_joules, 0,
                                              above == &top ? 0 : above->depth + 1};
            if (!is_drawn(graph, i))
                continue;
            above->taken_joules += graph->ranking.inclusive[i].joules;
            depth = JT_MAX(depth, graph->frames[i].depth + 1);
            drawn++;
        }
    } while (drawn > MOST_FRAMES && graph->least_joules > 0);
    return depth;
}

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

static const char *heat_of(const struct graph *graph, double watts)
{
    double heat = HEATS * (watts - graph->cool_watts) / (graph->hot_watts - graph->cool_watts);

    return jt_text(graph->html->page.arena, "heat-%d", heat > 0 ? (int)JT_MIN(heat, HEATS - 1) : 0);
}

static void write_frame(const struct graph *graph, size_t stack)
{
    struct jt_arena *arena = graph->html->page.arena;
    const struct jt_profile *profile = graph->profile;
    const struct jt_cost *cost = &graph->ranking.inclusive[stack];
    struct jt_cost_words words = jt_cost_words(arena, profile, cost);
    const char *name =
        jt_html_short_name(graph->html, profile->functions[profile->stacks[stack].function].name);
    double percent = 100 / graph->ranking.sampled.joules;

    /* An inner <svg> clips its text. */
    jt_html_print(
        graph->html,
        "<svg class=\"%s\" x=\"%s\" y=\"%s\" width=\"%s\" height=\"%s\">"
        "<title>%s\n%s, %s; %s at %s</title><rect/><text x=\"5\" y=\"13\">%s</text></svg>\n",
        heat_of(graph, jt_cost_watts(cost)),
        jt_text(arena, "%.4f%%", percent * graph->frames[stack].from_joules),
        jt_text(arena, "%zu", ROW_PIXELS * graph->frames[stack].depth),
        jt_text(arena, "%.4f%%", percent * cost->joules), jt_text(arena, "%d", ROW_PIXELS), name,
        words.energy, words.share, words.time, words.power, name);
}

static const char *watts_words(const struct graph *graph, double watts)
{
    const struct jt_cost second = {.watt_seconds = watts, .seconds = 1};

    return jt_cost_words(graph->html->page.arena, graph->profile, &second).power;
}

static void write_graph(struct graph *graph)
{
    const struct jt_html *html = graph->html;

    jt_html_print(html, "<p id=\"heat\" class=\"note\">%s ", watts_words(graph, graph->cool_watts));
    for (int heat = 0; heat < HEATS; heat++)
        jt_html_print(html, "<i class=\"%s\"></i>", jt_text(html->page.arena, "heat-%d", heat));
    jt_html_print(html,
                  " %s</p>\n<svg id=\"flames\" role=\"img\" aria-label=\"Flame graph\" "
                  "height=\"%s\">\n",
                  watts_words(graph, graph->hot_watts),
                  jt_text(html->page.arena, "%zu", ROW_PIXELS * lay_out(graph)));
    for (size_t i = 0; i < graph->profile->stack_count; i++)
        if (is_drawn(graph, i))
            write_frame(graph, i);
    jt_html_print(html, "</svg>\n<p class=\"note\">Each function stands under its caller. Width is "
                        "energy, and colour the power while it ran. Click one to widen it.</p>\n");
}

static void write_row(const struct graph *graph, const struct jt_function_cost *one)
{
    const struct jt_html *html = graph->html;
    struct jt_cost_words self = jt_cost_words(html->page.arena, graph->profile, &one->self);

    jt_html_print(html, "<tr>");
    jt_html_row_head(html, 0, heat_of(graph, jt_cost_watts(&one->self)),
                     jt_html_short_name(html, one->function->name));
    jt_html_print(html,
                  "<td>%s</td><td>%s</td><td>%s</td><td class=\"wide\">%s</td><td>%s</td>"
                  "<td class=\"wide\">%s</td><td class=\"remark wide\">%s</td></tr>\n",
                  self.energy,
                  jt_cost_bound_words(&html->page, graph->profile, one->function->self_plus_minus),
                  self.share, self.time, self.power,
                  jt_cost_words(html->page.arena, graph->profile, &one->inclusive).share,
                  jt_html_short_name(html, jt_file_name(one->function->module)));
}

static void write_table(const struct graph *graph)
{
    const struct jt_ranking *ranking = &graph->ranking;

    jt_html_print(graph->html,
                  "<div class=\"scroll\"><table>\n<thead><tr><th>Function</th><th>Self</th>"
                  "<th>Bound</th><th>Share</th><th class=\"wide\">Time</th><th>Power</th>"
                  "<th class=\"wide\">With calls</th><th class=\"wide\"></th></tr></thead>\n"
                  "<tbody>\n");
    for (size_t i = 0; i < JT_MIN(ranking->function_count, MOST_ROWS); i++)
        if (ranking->functions[i].self.samples > 0)
            write_row(graph, &ranking->functions[i]);
    jt_html_print(graph->html, "</tbody></table></div>\n");
}

void jt_html_flames(struct jt_html *html)
{
    struct jt_arena *arena = html->page.arena;
    const struct jt_profile *profile = html->summary->profile;
    struct graph graph = {.html = html, .profile = profile};

    if (!profile)
        return;
    graph.frames = jt_arena_alloc(arena, profile->stack_count * sizeof *graph.frames);
    if (!jt_profile_rank(&graph.ranking, profile, arena))
        return;

    struct jt_cost unsampled = jt_unsampled(profile, &graph.ranking);
    const char *rest = jt_cost_words(arena, profile, &unsampled).energy;

    jt_html_print(html, "<section id=\"profile\">\n<h2>Energy by function</h2>\n<p>%s.%s</p>\n",
                  jt_profile_words(arena, profile, &graph.ranking),
                  *rest ? jt_text(arena, " Another %s went while nothing was sampled.", rest) : "");
    choose_scale(&graph);
    if (graph.ranking.sampled.joules > 0 && *rest)
        write_graph(&graph);
    write_table(&graph);
    jt_html_print(html, "</section>");
}
