/*
 * Calls whose power differs near an edge. With one power for each column, that energy goes to the
 * neighbour, or is taken for a lag. So each column's beginnings and ends are tried as terms of
 * their own, at several widths, under the response that was found and under others near it.
 */
#include "library/model/fit_state.h"

#include <math.h>

static const double widths[] = {1, 0.6, 0.35, 0.2};

/* In standard deviations of what chance gains. Noise that comes in bursts can reach the first. */
#define LIKELY 3.0
#define CERTAIN 6.0
#define SLIGHT 0.05 /* of a power */

enum {
    SHARP_RESPONSES = 4,
    SLOW_RESPONSES = 3, /* a hot start hides smoothing */
};

struct attempt {
    struct jt_rival rival;
    struct jt_response response;
    double width;
    size_t first_column;
    double gained; /* against flat calls */
    struct attempt *next;
};

/* The response found, and those that a shape would turn into it. Returns how many. */
static size_t list_responses(struct jt_response found, double period, struct jt_response *responses)
{
    size_t count = 0;

    responses[count++] = found;
    if (found.lag != 0 || found.smoothing != 0)
        responses[count++] = (struct jt_response){0};
    for (int i = 0; i < SHARP_RESPONSES && found.smoothing > 0 && found.smoothing < period; i++)
        responses[count++] =
            (struct jt_response){.lag = JT_MAX(found.lag - i * found.smoothing / 4, 0)};
    for (int i = 1; i <= SLOW_RESPONSES && found.lag > period / 16 && found.lag < period; i++) {
        double lag = (1 + i) * found.lag;

        responses[count++] = (struct jt_response){lag, lag, .fades = true};
    }
    return count;
}

static void try_one(const struct jt_equations *flat, const struct jt_equations *shaped,
                    const struct jt_shape_question *ask, struct attempt *attempt)
{
    struct jt_powers *powers = &attempt->rival.powers;

    jt_fit_powers(shaped, attempt->response, JT_MISFIT_ONLY, ask->shares, powers);
    if (powers->misfit < ask->misfit + 2 * ask->tolerance)
        jt_fit_powers(shaped, attempt->response, JT_WITH_ERRORS, ask->shares, powers);

    double added =
        powers->freedom * (double)(shaped->terms - flat->terms) / (double)(shaped->terms - 1);

    attempt->gained = (ask->misfit - powers->misfit) / sqrt(2 * added + 4);
}

static struct attempt *try_all(const struct jt_equations *flat, const struct jt_shape_question *ask,
                               struct jt_equations *shaped, struct jt_arena *arena)
{
    struct jt_response responses[2 + SHARP_RESPONSES + SLOW_RESPONSES];
    size_t response_count = list_responses(ask->response, flat->period, responses);
    struct attempt *attempts = NULL;

    for (const double *width = widths; width < widths + JT_COUNT(widths); width++) {
        for (size_t first = 0, next = 0; jt_equations_shape(flat, *width, &next, shaped);
             first = next) {
            for (size_t i = 0; i < response_count; i++) {
                struct attempt *attempt = jt_arena_alloc(arena, sizeof *attempt);

                if (!attempt)
                    return NULL;
                *attempt = (struct attempt){.response = responses[i], *width, first, 0, attempts};
                try_one(flat, shaped, ask, attempt);
                /* Any lag may be a shape. Otherwise a shape needs evidence for its errors to count.
                 */
                attempt->rival.errors =
                    JT_FIT_STANDARD_ERRORS * (i && responses[i].smoothing == 0
                                                  ? 1
                                                  : jt_clamp(attempt->gained / LIKELY, 0, 1));
                attempts = attempt;
            }
        }
    }
    return attempts;
}

/* Slight errors of timing look like a shape too, but leave the powers as they were. */
static bool matters(const struct jt_powers *shaped, const double *flat_watts, size_t columns)
{
    for (size_t j = 0; j < columns; j++) {
        double variance = JT_MAX(shaped->covariance[0][j][j], shaped->covariance[1][j][j]);

        if (fabs(shaped->watts[j] - flat_watts[j]) >
            JT_FIT_STANDARD_ERRORS * sqrt(variance) + SLIGHT * fabs(flat_watts[j]))
            return true;
    }
    return false;
}

struct jt_shapes jt_fit_try_shapes(const struct jt_equations *flat,
                                   const struct jt_shape_question *ask, struct jt_arena *arena)
{
    struct jt_shapes shapes = {
        .equations.edges = jt_arena_alloc(arena, 5 * flat->edge_count * sizeof *flat->edges)};
    struct attempt *attempts =
        arena->exhausted ? NULL : try_all(flat, ask, &shapes.equations, arena);
    double least = ask->misfit;
    struct attempt *best = NULL;

    for (struct attempt *attempt = attempts; attempt; attempt = attempt->next) {
        if (attempt->gained > CERTAIN && attempt->rival.powers.misfit < least) {
            best = attempt;
            least = best->rival.powers.misfit;
        }
    }

    /* No shape is quite the true one, so the more they explain, the less their order says. */
    double tolerance = ask->tolerance + (ask->misfit - least) / 8;

    for (struct attempt *attempt = attempts; attempt; attempt = attempt->next) {
        struct jt_rival *rival = &attempt->rival;

        rival->reach = jt_clamp(2 - (rival->powers.misfit - least) / tolerance, 0, 1);
        rival->errors *= rival->reach;
        rival->next = shapes.rivals;
        shapes.rivals = rival;
    }
    shapes.found = best && matters(&best->rival.powers, ask->watts, flat->columns) &&
                   jt_equations_shape(flat, best->width, &best->first_column, &shapes.equations);
    return shapes;
}
