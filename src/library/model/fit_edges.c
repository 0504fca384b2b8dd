/*
 * The activity, as the times at which each term's weight changes.
 *
 * A longer call often draws less, since it waited or ran slower. One power for each column would
 * mistake that for a difference between columns. So the busiest also get a term for energy that a
 * stay has whatever its length. A stay far longer than usual, such as the rest's before a loop, is
 * likely other work, and would outweigh many calls. So such stays get a term, too.
 */
#include "library/model/fit_state.h"

#include <stdlib.h>

/* A column stays while its weight is above this. */
#define PRESENT 0.3
/* In periods: a shorter stay or absence is none, and a longer stay is no call. */
#define SHORTEST_STAY (1.0 / 64)
#define LONGEST_STAY 32.0
#define UNUSUAL 5.0 /* times the mean stay */
#define MOST_WITH_STAYS 6

static int by_time(const void *left, const void *right)
{
    double a = ((const struct jt_fit_edge *)left)->at, b = ((const struct jt_fit_edge *)right)->at;

    return (a > b) - (a < b);
}

static void add_pair(struct jt_equations *equations, size_t term, double from, double to,
                     float weight)
{
    equations->edges[equations->edge_count++] = (struct jt_fit_edge){from, weight, (uint32_t)term};
    equations->edges[equations->edge_count++] = (struct jt_fit_edge){to, -weight, (uint32_t)term};
}

/* Adds a pair of edges for each of the column's stays among the first `count`, with no weight. */
static void find_stays(struct jt_equations *equations, size_t column, size_t count)
{
    const struct jt_fit_edge *edges = equations->edges;
    double weight = column == equations->rest, for_ever = JT_FIT_REACH * equations->period;
    double from = -for_ever;
    bool present = weight > 0;

    for (size_t i = 0; i < count; i++) {
        double at = edges[i].at;

        weight += column == equations->rest ? -edges[i].step
                                            : edges[i].step * (float)(edges[i].term == column);
        if (present == (weight > PRESENT) ||
            (i + 1 < count && edges[i + 1].at - at < SHORTEST_STAY * equations->period))
            continue;
        if (present && from < at)
            add_pair(equations, 0, from, at, 0);
        present = !present;
        from = at;
    }
    if (present)
        add_pair(equations, 0, from,
                 JT_MAX(from, equations->rows[equations->row_count - 1].at) + for_ever, 0);
}

static double mean_length(const struct jt_fit_edge *stay, const struct jt_fit_edge *end,
                          double longest)
{
    double seconds = 0, count = 0;

    for (; stay < end; stay += 2) {
        seconds += stay[1].at - stay->at <= longest ? stay[1].at - stay->at : 0;
        count += stay[1].at - stay->at <= longest;
    }
    return seconds / JT_MAX(count, 1);
}

static void add_stays(struct jt_equations *equations, size_t column, size_t count, size_t long_term,
                      size_t length_term)
{
    struct jt_fit_edge *first = equations->edges + equations->edge_count;

    find_stays(equations, column, count);

    const struct jt_fit_edge *end = equations->edges + equations->edge_count;
    double longest = LONGEST_STAY * equations->period;

    longest = JT_MIN(longest, UNUSUAL * mean_length(first, end, longest));

    double usual = mean_length(first, end, longest);

    equations->column_of[long_term] = equations->column_of[length_term] = (uint8_t)column;
    for (struct jt_fit_edge *stay = first; stay < end; stay += 2) {
        double length = stay[1].at - stay->at;

        stay->term = stay[1].term = (uint32_t)(length > longest ? long_term : length_term);
        stay->step = length > longest ? 1 : (float)(usual / length - 1);
        stay[1].step = -stay->step;
    }
}

static void count_turns(struct jt_equations *equations)
{
    const struct jt_fit_edge *edges = equations->edges;
    double steps[JT_FIT_COLUMNS] = {0};

    for (size_t i = 0; i + 1 < equations->edge_count; i++) {
        steps[edges[i].term] += edges[i].step;
        steps[equations->rest] -= edges[i].step;
        if (edges[i + 1].at - edges[i].at < SHORTEST_STAY * equations->period)
            continue;
        for (size_t j = 0; j < equations->columns; j++) {
            equations->turns[j] += JT_MAX(steps[j], 0);
            steps[j] = 0;
        }
    }
}

/* Each edge is off by part of a grain. This is about twice the variance that gives the shares. */
static void add_rounding_noise(struct jt_equations *equations, double grain)
{
    const struct jt_fit_edge *edges = equations->edges, *end = edges + equations->edge_count;
    double steps[JT_FIT_COLUMNS] = {0}, seconds[JT_FIT_COLUMNS] = {0};

    for (const struct jt_fit_edge *edge = edges; edge < end; edge++) {
        steps[edge->term] += edge->step * edge->step;
        seconds[edge->term] -= edge->step * edge->at;
    }
    for (size_t j = 0; j < equations->columns; j++)
        if (seconds[j] > 0)
            equations->noise[j] += steps[j] / seconds[j] * grain * grain / 3;
}

void jt_fit_find_edges(const struct jt_fit *fit, const uint8_t *columns_by_actor,
                       struct jt_equations *equations, struct jt_arena *arena)
{
    /* An edge can begin or end a stay of its own column and one of the rest. */
    size_t most = 6 * fit->activity_count + 4, busy[JT_FIT_COLUMNS], busy_count = 0;

    equations->edges = jt_arena_alloc(arena, most * sizeof *equations->edges);
    if (arena->exhausted || equations->row_count == 0)
        return;
    for (const struct jt_stint *activity = fit->activities;
         activity < fit->activities + fit->activity_count; activity++) {
        size_t column = columns_by_actor[activity->actor];

        if (column != equations->rest && column < equations->columns)
            add_pair(equations, column, jt_seconds(activity->from_ns - fit->options.from_ns),
                     jt_seconds(activity->to_ns - fit->options.from_ns), activity->weight);
    }

    size_t count = equations->edge_count;

    add_rounding_noise(equations, fit->grain_ns * 1e-9);
    qsort(equations->edges, count, sizeof *equations->edges, by_time);
    count_turns(equations);
    for (size_t j = 0; j < equations->columns; j++) {
        equations->column_of[j] = (uint8_t)j;
        if (equations->turns[j] >= JT_FIT_FEWEST_TURNS && busy_count < MOST_WITH_STAYS)
            busy[busy_count++] = j;
    }
    equations->plain_terms = equations->columns + busy_count;
    equations->terms = equations->plain_terms + busy_count;
    for (size_t i = 0; i < busy_count; i++)
        add_stays(equations, busy[i], count, equations->columns + i, equations->plain_terms + i);
    qsort(equations->edges, equations->edge_count, sizeof *equations->edges, by_time);
}

struct jt_equations jt_equations_without_stays(const struct jt_equations *equations,
                                               struct jt_arena *arena)
{
    struct jt_equations plain = *equations;

    plain.terms = plain.plain_terms;
    plain.edges = jt_arena_alloc(arena, plain.edge_count * sizeof *plain.edges);
    plain.edge_count = 0;
    for (size_t i = 0; plain.edges && i < equations->edge_count; i++)
        if (equations->edges[i].term < plain.terms)
            plain.edges[plain.edge_count++] = equations->edges[i];
    return plain;
}

/* How an edge changes a column's weight. */
static double step_of(const struct jt_equations *equations, const struct jt_fit_edge *edge,
                      size_t column)
{
    if (column == equations->rest)
        return edge->term < equations->columns ? -edge->step : 0;
    return edge->term == column ? edge->step : 0;
}

/* Terms for beginnings and ends. They follow each rise and fall of the weight, and so the calls of
 * every thread. */
static void add_ends(const struct jt_equations *equations, size_t column, double width,
                     struct jt_equations *shaped)
{
    const struct jt_fit_edge *edges = equations->edges, *end = edges + equations->edge_count;
    double seconds = column == equations->rest ? end[-1].at : 0, step = 0;

    for (const struct jt_fit_edge *edge = edges; edge < end; edge++)
        seconds -= step_of(equations, edge, column) * edge->at;
    width *= jt_clamp(seconds / equations->turns[column] / 2, 0, equations->period);
    for (const struct jt_fit_edge *edge = edges; edge < end; edge++) {
        step += step_of(equations, edge, column);
        if (edge + 1 < end && edge[1].at - edge->at < SHORTEST_STAY * equations->period)
            continue;
        if (step > 0)
            add_pair(shaped, shaped->terms, edge->at, edge->at + width, (float)step);
        else if (step < 0)
            add_pair(shaped, shaped->terms + 1, edge->at - width, edge->at, (float)-step);
        step = 0;
    }
    shaped->column_of[shaped->terms++] = (uint8_t)column;
    shaped->column_of[shaped->terms++] = (uint8_t)column;
}

bool jt_equations_shape(const struct jt_equations *equations, double width, size_t *column,
                        struct jt_equations *shaped)
{
    struct jt_fit_edge *room = shaped->edges;

    *shaped = *equations;
    shaped->edges = memcpy(room, equations->edges, equations->edge_count * sizeof *room);
    for (; *column < equations->columns && shaped->terms + 2 <= JT_FIT_TERMS; ++*column)
        if (equations->turns[*column] >= JT_FIT_FEWEST_TURNS)
            add_ends(equations, *column, width, shaped);
    qsort(room, shaped->edge_count, sizeof *room, by_time);
    return shaped->terms > equations->terms;
}
