/* The two sides of each equation: its watts and weight, and the activity as a sensor would see it.
 */
#include "library/model/fit_state.h"

#include <math.h>

/* A rise is taken to scatter by this fraction, only to weigh it against the error of its dates. */
#define USUAL_SCATTER 0.05

/* ---- Weights -------------------------------------------------------------------------------- */

/* A Kalman filter of a level that wanders by `drift` a period. Returns the misfit of the watts. */
static double filter(struct jt_equations *equations, double drift)
{
    double period = equations->period, level = 0, doubt = 1e9, squares = 1e-300, logs = 0, used = 0;

    for (size_t i = 1; i < equations->row_count; i++) {
        struct jt_fit_row *row = &equations->rows[i];

        doubt += drift * (row->at - row[-1].at) / period;
        if (row->seconds == 0)
            continue;

        double dating = (row->spread * row->spread + row[-1].spread * row[-1].spread) / 12 /
                        (USUAL_SCATTER * USUAL_SCATTER * row->seconds * row->seconds);
        double noise = equations->power ? 1 : period / row->seconds + dating;

        row->weight = 1 / (doubt + noise);
        row->gain = doubt * row->weight;
        squares += row->weight * (row->watts - level) * (row->watts - level);
        logs -= log(row->weight);
        used++;
        level += row->gain * (row->watts - level);
        doubt = noise * row->gain;
    }
    return used * log(squares) + logs;
}

void jt_equations_weigh(struct jt_equations *equations)
{
    static const double drifts[] = {1e-5, 3e-4, 1e-2, 0.3};
    double least = INFINITY, best = 0;

    for (size_t i = 0; i < equations->row_count; i++) {
        struct jt_fit_row *row = &equations->rows[i];

        row->seconds = i && row->follows ? row->at - row[-1].at : 0;
        if (row->seconds > 0)
            row->watts =
                equations->power ? row->value : (row->value - row[-1].value) / row->seconds;
    }
    for (size_t i = 0; i < JT_COUNT(drifts); i++) {
        double misfit = filter(equations, drifts[i]);

        if (misfit < least) {
            least = misfit;
            best = drifts[i];
        }
    }
    filter(equations, best);
}

/* ---- Shares --------------------------------------------------------------------------------- */

/* The edges that the sensor has taken in whole, as each column's weight and weighted time. */
struct sweep {
    size_t next;
    struct {
        double weight, seconds, at;
    } columns[JT_FIT_TERMS];
};

/*
 * What the sensor shows of each column at an update: a weight, or from a counter weighted seconds.
 * Its memory of what is u old is (1 - u / width)^p, with p 0 for a window and 7 if it fades. The
 * spread of the date widens that by as much variance.
 */
static void sense(const struct jt_equations *equations, struct jt_response response,
                  const struct jt_fit_row *row, struct sweep *sweep, double *seen)
{
    double order = response.fades ? 9 : 2,
           spread = jt_square(row->spread) + jt_square(equations->sampling);
    double width =
        sqrt(order * order * response.smoothing * response.smoothing + (response.exact_dates ? 0
                                                                        : response.fades ? 8.4375
                                                                                         : 1) *
                                                                           spread) +
        1e-9;
    double centre = row->at - response.lag, newest = centre + width / order;
    const struct jt_fit_edge *edges = equations->edges;

    for (; sweep->next < equations->edge_count && edges[sweep->next].at <= newest - width;
         sweep->next++) {
        const struct jt_fit_edge *edge = &edges[sweep->next];
        __typeof__(*sweep->columns) *column = &sweep->columns[edge->term];

        column->seconds += column->weight * (edge->at - column->at);
        column->weight += edge->step;
        column->at = edge->at;
    }
    for (size_t j = 0; j < equations->terms; j++)
        seen[j] = equations->power ? sweep->columns[j].weight
                                   : sweep->columns[j].seconds +
                                         sweep->columns[j].weight * (centre - sweep->columns[j].at);
    for (size_t i = sweep->next; i < equations->edge_count && edges[i].at < newest; i++) {
        double left = 1 - (newest - edges[i].at) / width;
        double unseen = response.fades ? jt_square(jt_square(jt_square(left))) : left;

        seen[edges[i].term] +=
            edges[i].step *
            (equations->power ? 1 - unseen : centre - edges[i].at + width / order * unseen * left);
    }
}

void jt_fit_find_shares(const struct jt_equations *equations, struct jt_response response,
                        double *shares)
{
    struct sweep sweep = {0};
    double seen[2][JT_FIT_TERMS] = {{0}};

    for (size_t i = 0; i < equations->row_count; i++, shares += equations->terms) {
        const struct jt_fit_row *row = &equations->rows[i];
        double *now = seen[i & 1], *before = seen[~i & 1], rest = 1;
        double per_second = row->seconds > 0 ? 1 / row->seconds : 0;

        sense(equations, response, row, &sweep, now);
        for (size_t j = 0; j < equations->terms; j++) {
            shares[j] = equations->power ? now[j] : (now[j] - before[j]) * per_second;
            rest -= j < equations->columns ? shares[j] : 0;
        }
        shares[equations->rest] = rest;
    }
}
