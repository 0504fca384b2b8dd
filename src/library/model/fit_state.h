/* What a fit keeps, and the stages that solve it. Times in doubles are seconds from its start. */
#ifndef JT_MODEL_FIT_STATE_H
#define JT_MODEL_FIT_STATE_H

#include "library/base/arena.h"
#include "library/model/fit.h"

enum {
    JT_FIT_COLUMNS = 20, /* the busiest parts, the rest, and all others as one */
    JT_FIT_TERMS = JT_FIT_COLUMNS + 24,
    JT_FIT_FEWEST_TURNS = 48, /* calls differ, and fewer do not show by how much */
    JT_FIT_REACH = 72,        /* in periods: no sensor is taken to remember more */
};

#define JT_FIT_STANDARD_ERRORS 3.5

struct jt_update {
    int64_t earliest_ns, latest_ns;
    double value; /* joules so far, or watts */
    bool follows; /* nothing is missing since the update before */
};

struct jt_stint {
    int64_t from_ns, to_ns;
    float weight;
    uint32_t actor;
};

struct jt_fit {
    struct jt_sensor sensor;
    struct jt_fit_options options;
    bool exhausted;

    /* Time is cut into blocks, of which one in 2^halvings is kept. */
    int64_t block_ns;
    unsigned halvings;
    struct jt_update *updates;
    size_t update_count, update_capacity;
    struct jt_stint *activities;
    size_t activity_count, activity_capacity;
    struct jt_actor {
        double seconds;  /* weighted, over all blocks */
        double blended;  /* of those, in calls so brief that each update saw just their mix */
        double distinct; /* and in calls that an update can tell from the next */
        size_t latest;   /* its activity, plus one */
    } * actors;
    size_t actor_count, actor_capacity;
    double grain_ns;

    struct jt_tally tally; /* the latest */
    double joules;
    int64_t measured_ns;   /* between readings with nothing missing */
    int64_t usual_read_ns; /* near the median of how long reads take */
    bool started, repeated, broken;
};

static inline int64_t jt_fit_block(const struct jt_fit *fit, int64_t at_ns)
{
    return at_ns > fit->options.from_ns ? (at_ns - fit->options.from_ns) / fit->block_ns : 0;
}

static inline double jt_square(double x)
{
    return x * x;
}

/* ---- fit_dates.c ---------------------------------------------------------------------------- */

/* A dated update, and the equation that it ends. */
struct jt_fit_row {
    double at, spread; /* the date, and the width of the time in which it may lie */
    double value;
    int64_t block;
    bool follows;

    double seconds, watts; /* `seconds` is 0 if it ends none */
    double gain, weight;   /* of the filter that takes out slow changes of power */
};

struct jt_fit_edge {
    double at;
    float step; /* in the term's weight */
    uint32_t term;
};

struct jt_equations {
    struct jt_fit_row *rows;
    size_t row_count;
    struct jt_fit_edge *edges; /* in order */
    size_t edge_count;
    size_t columns, rest; /* the rest's column has no edges */
    /* The columns, then terms for their long stays, and then for their stays' lengths. */
    size_t terms, plain_terms;
    uint8_t column_of[JT_FIT_TERMS];
    double turns[JT_FIT_COLUMNS]; /* how many times each column's weight rose by 1, in all */
    bool power, may_alias;
    double period, max_watts;
    double earliest_lag, widest;  /* what the sensor may do */
    double noise[JT_FIT_COLUMNS]; /* as the question's, in seconds */
    double sampling;
    double unkept; /* the fraction of blocks */
};

/* Gives the equations their rows, period and earliest lag. */
void jt_fit_date(const struct jt_fit *fit, struct jt_equations *equations, struct jt_arena *arena);

/* ---- fit_edges.c ---------------------------------------------------------------------------- */

/* Gives the equations, which have their columns and period, their terms and edges. */
void jt_fit_find_edges(const struct jt_fit *fit, const uint8_t *columns_by_actor,
                       struct jt_equations *equations, struct jt_arena *arena);

/* The same without the terms for lengths. */
struct jt_equations jt_equations_without_stays(const struct jt_equations *equations,
                                               struct jt_arena *arena);

/*
 * Makes `shaped` the same as `equations` with two more terms for each column from `*column` on, as
 * far as there is room: the beginnings and the ends of its calls. `width` is their fraction of an
 * update, or of half the mean call if that is less. Advances `*column`, and is false if none was
 * left. `shaped->edges` has room for five times the others' edges.
 */
bool jt_equations_shape(const struct jt_equations *equations, double width, size_t *column,
                        struct jt_equations *shaped);

/* ---- fit_rows.c ----------------------------------------------------------------------------- */

/* How a sensor may answer a change of power. */
struct jt_response {
    double lag;       /* on average */
    double smoothing; /* the part of that which comes from averaging */
    bool fades;       /* it forgets gradually, where otherwise it averages over a window */
    bool exact_dates; /* the rows' spreads are taken as 0 */
};

/* Completes the rows, once they and the edges are chosen. */
void jt_equations_weigh(struct jt_equations *equations);

/* Fills in each term's share of each row. */
void jt_fit_find_shares(const struct jt_equations *equations, struct jt_response response,
                        double *shares);

/* ---- fit_powers.c --------------------------------------------------------------------------- */

/* The columns' mean powers under one response. */
struct jt_powers {
    double misfit;  /* -2 log likelihood, but for a constant */
    double freedom; /* how many powers were fitted */
    double gained;  /* against one power for all, in standard deviations of what chance gains */
    double scatter, mean_watts; /* of the updates; the first is about the fit */
    double watts[JT_FIT_COLUMNS];
    double by_time[JT_FIT_COLUMNS]; /* the same, if each row were divided by time */
    double seconds[JT_FIT_COLUMNS];
    /* Two estimates of the errors' covariance: from the noise as a whole, and where it lay. */
    double covariance[2][JT_FIT_COLUMNS][JT_FIT_COLUMNS];
};

enum jt_fit_depth {
    JT_MISFIT_ONLY,
    JT_WATTS_ONLY,
    JT_WITH_ERRORS,
    JT_DOUBTING_ACTIVITY, /* also discounts the variety that errors of timing could feign */
};

/* `shares` is room for a number for each row and term. */
void jt_fit_powers(const struct jt_equations *equations, struct jt_response response,
                   enum jt_fit_depth depth, double *shares, struct jt_powers *powers);

/* ---- fit_search.c --------------------------------------------------------------------------- */

/* An answer that the readings do not rule out. A bound has to reach all of them. */
struct jt_rival {
    struct jt_powers powers;
    double reach;  /* the fraction of the way to it that is not ruled out */
    double errors; /* how many of its standard errors lie beyond that */
    struct jt_rival *next;
};

struct jt_solution {
    enum jt_separation hindrance; /* for a part whose bound stays wide */
    struct jt_rival *rivals;      /* the first is the best; NULL if there is no answer */
    struct jt_rival *wary;        /* more of them, which only widen bounds */
    struct jt_powers *slow;       /* from sums of several updates, or NULL */
};

struct jt_solution jt_fit_search(const struct jt_equations *equations, struct jt_arena *arena);

/* ---- fit_shapes.c --------------------------------------------------------------------------- */

/* What the search made of flat calls. */
struct jt_shape_question {
    struct jt_response response;
    const double *watts;
    double misfit, tolerance; /* the least, and a rise that rules nothing out */
    double *shares;           /* room for JT_FIT_TERMS in each row */
};

struct jt_shapes {
    struct jt_rival *rivals;
    bool found; /* flat calls give a wrong answer, and the equations have the best shape */
    struct jt_equations equations;
};

struct jt_shapes jt_fit_try_shapes(const struct jt_equations *flat,
                                   const struct jt_shape_question *ask, struct jt_arena *arena);

#endif
