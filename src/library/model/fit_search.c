/*
 * Finds how the sensor lags and smooths. A wrong response gives wrong powers with small standard
 * errors, and under a periodic load several fit alike. So all that the readings do not rule out are
 * kept as rivals.
 */
#include "library/model/fit_state.h"

#include <math.h>

enum {
    FEWEST_ROWS = 40,
    CHUNKS = 12, /* the scan looks at so many runs of rows */
    ROWS_IN_A_CHUNK = 64,
    SEEDS = 8,
    SLOW_STRIDE = 8,
};

/* In periods. */
#define USUAL_DELAY 2.0
#define LONGEST_DELAY 16.0
#define WAVER 0.1 /* updates that waver smooth so much with no lag */
#define FINEST_STEP (1.0 / 256)

/* A rise of the misfit that rules out a response, were the noise as it is modelled. */
#define RULED_OUT (JT_FIT_STANDARD_ERRORS * JT_FIT_STANDARD_ERRORS)
/* Below this rise a sensor is taken to be prompt, though the bound allows for more. */
#define UNREMARKABLE 6.0
#define CONVINCING_GAIN 7.0
#define EVEN_SCATTER                                                             \
    0.07 /* of the mean power: a counter's noise, and calls that differ a little \
          */

struct trial {
    struct jt_response response;
    double misfit;
};

struct response_search {
    const struct jt_equations *equations;
    struct jt_arena *arena;
    double *shares;
    struct jt_powers *scratch;
    struct trial best;
    struct jt_rival **last;
};

/* Smoothing delays, so a sensor that hardly lags cannot smooth much. */
static struct trial try(const struct response_search *search, struct jt_response response)
{
    const struct jt_equations *equations = search->equations;

    response.smoothing = jt_clamp(response.smoothing, 0, equations->widest);
    response.lag = jt_clamp(
        response.lag,
        JT_MAX(response.smoothing - WAVER * equations->period, 0) + equations->earliest_lag,
        response.smoothing + LONGEST_DELAY * equations->period - equations->earliest_lag);
    jt_fit_powers(equations, response, JT_MISFIT_ONLY, search->shares, search->scratch);
    return (struct trial){response, search->scratch->misfit};
}

static struct jt_response moved(struct jt_response response, size_t direction, double step)
{
    static const signed char ways[][2] = {{1, 0}, {-1, 0}, {0, 2}, {0, -2}, {1, 1}, {-1, -1}};

    response.lag += ways[direction][0] * step;
    response.smoothing += ways[direction][1] * step;
    return response;
}

enum {
    DIRECTIONS = 6
};

static double scan_step(const struct response_search *search, double smoothing)
{
    return jt_clamp(smoothing / 2, search->equations->period / 16, search->equations->period / 3);
}

/* Walks downhill, with steps from `step` down to `finest`. */
static struct trial descend(const struct response_search *search, struct trial at, double step,
                            double finest)
{
    size_t direction = 0, failures = 0;

    for (int tries = 0; step >= finest && tries < 100; tries++) {
        struct trial next = try(search, moved(at.response, direction, step));

        if (next.misfit < at.misfit - 0.2) {
            at = next;
            failures = 0;
        } else if (++failures < DIRECTIONS) {
            direction = (direction + 1) % DIRECTIONS;
        } else {
            step /= 2;
            failures = 0;
        }
    }
    return at;
}

/* ---- The scan ------------------------------------------------------------------------------- */

static bool are_near(const struct response_search *search, struct jt_response a,
                     struct jt_response b)
{
    double step = scan_step(search, JT_MIN(a.smoothing, b.smoothing));

    return a.fades == b.fades && fabs(a.lag - b.lag) <= 1.5 * step &&
           fabs(a.smoothing - b.smoothing) <= 1.5 * step + search->equations->period / 8;
}

static struct trial *worst_of(struct trial *seeds)
{
    struct trial *worst = seeds;

    for (struct trial *seed = seeds; seed < seeds + SEEDS; seed++)
        worst = seed->misfit > worst->misfit ? seed : worst;
    return worst;
}

/* Keeps the best of each neighbourhood, of the best neighbourhoods. */
static void offer(const struct response_search *search, struct trial *seeds, struct trial trial)
{
    struct trial *rival = worst_of(seeds);

    for (struct trial *seed = seeds; seed < seeds + SEEDS; seed++)
        if (isfinite(seed->misfit) && are_near(search, seed->response, trial.response))
            rival = seed;
    if (trial.misfit < rival->misfit)
        *rival = trial;
}

static void scan_lags(const struct response_search *search, struct trial *seeds,
                      struct jt_response first, double last, double step)
{
    step = JT_MAX(step, (last - first.lag) / 128);
    for (int i = 0; first.lag + i * step <= last; i++)
        offer(search, seeds, try(search, moved(first, 0, i * step)));
}

static void scan(const struct response_search *search, struct trial *seeds)
{
    const struct jt_equations *equations = search->equations;
    double period = equations->period, earliest = equations->earliest_lag;
    double usual = USUAL_DELAY * period - earliest;

    for (size_t i = 0; i < SEEDS; i++)
        seeds[i] = (struct trial){.misfit = INFINITY};
    scan_lags(search, seeds, (struct jt_response){.lag = earliest}, usual, scan_step(search, 0));
    /* A window hides a periodic load, or turns it over, again and again as it widens. */
    for (int i = 1; i * period / 8 <= equations->widest && i <= 128; i++) {
        struct jt_response window = {i * period / 8, .smoothing = i * period / 8};
        struct jt_response fading = {window.lag, window.smoothing, .fades = true};

        scan_lags(search, seeds, window, window.lag + (i % 4 && i > 2 ? 0 : usual),
                  scan_step(search, window.smoothing));
        if (i > 1 && !(i & (i - 1)))
            scan_lags(search, seeds, fading, window.lag + usual,
                      scan_step(search, window.smoothing));
    }
    scan_lags(search, seeds, (struct jt_response){.lag = usual}, LONGEST_DELAY * period - earliest,
              period / 6);
}

/* Of the edges between chunks, only their sum matters. */
static size_t copy_edges(const struct jt_equations *all, struct jt_equations *some, size_t next,
                         double from, double to)
{
    double steps[JT_FIT_TERMS] = {0};

    for (; next < all->edge_count && all->edges[next].at < from; next++)
        steps[all->edges[next].term] += all->edges[next].step;
    for (uint32_t j = 0; j < all->terms; j++)
        if (steps[j] != 0)
            some->edges[some->edge_count++] = (struct jt_fit_edge){from, (float)steps[j], j};
    for (; next < all->edge_count && all->edges[next].at < to; next++)
        some->edges[some->edge_count++] = all->edges[next];
    return next;
}

/* Some runs of the rows, evenly spread; or all, if they are few. */
static struct jt_equations sample_of(const struct jt_equations *all, struct jt_arena *arena)
{
    struct jt_equations some = *all;
    size_t next_edge = 0, count = (size_t)CHUNKS * ROWS_IN_A_CHUNK;

    if (all->row_count <= count)
        return some;
    some.rows = jt_arena_alloc(arena, count * sizeof *some.rows);
    some.edges =
        jt_arena_alloc(arena, (all->edge_count + CHUNKS * all->terms) * sizeof *some.edges);
    some.row_count = some.edge_count = 0;
    for (size_t i = 0; i < CHUNKS && !arena->exhausted; i++) {
        const struct jt_fit_row *first =
            all->rows + (all->row_count - ROWS_IN_A_CHUNK) * i / (CHUNKS - 1);

        memcpy(some.rows + some.row_count, first, ROWS_IN_A_CHUNK * sizeof *first);
        some.rows[some.row_count].follows = false;
        some.row_count += ROWS_IN_A_CHUNK;
        next_edge = copy_edges(all, &some, next_edge, first->at - JT_FIT_REACH * all->period,
                               first[ROWS_IN_A_CHUNK - 1].at + 2 * all->period - all->earliest_lag);
    }
    jt_equations_weigh(&some);
    return some;
}

/*
 * The noise never is as modelled, and responses that fit alike then differ by chance, the more so
 * in many rows. So one that is not just beside the best takes this much more to rule out.
 */
static double caution(const struct response_search *search)
{
    return 2 + sqrt((double)search->equations->row_count) / 40;
}

/* Takes the seeds down to the floors of their valleys, while they stay in the running. */
static void refine(struct response_search *search, struct trial *seeds, double from, double to)
{
    search->best.misfit = INFINITY;
    for (struct trial *seed = seeds; seed < seeds + SEEDS; seed++) {
        double step = scan_step(search, seed->response.smoothing);

        if (isfinite(seed->misfit))
            *seed = descend(search, try(search, seed->response), step * from, step * to);
        if (seed->misfit < search->best.misfit)
            search->best = *seed;
    }
    for (struct trial *seed = seeds; seed < seeds + SEEDS; seed++) {
        for (const struct trial *other = seeds; other < seeds + SEEDS; other++)
            if (other->misfit < seed->misfit && are_near(search, seed->response, other->response))
                seed->misfit = INFINITY;
        if (seed->misfit > search->best.misfit + 2 * caution(search) * RULED_OUT)
            seed->misfit = INFINITY;
    }
}

/* ---- Rivals --------------------------------------------------------------------------------- */

static void add_rival(struct response_search *search, struct jt_response response,
                      enum jt_fit_depth depth, double rise)
{
    struct jt_rival *rival = jt_arena_alloc(search->arena, sizeof *rival);

    if (!rival)
        return;
    jt_fit_powers(search->equations, response, rise < RULED_OUT ? depth : JT_WATTS_ONLY,
                  search->shares, &rival->powers);
    rival->reach = rise > RULED_OUT ? sqrt(RULED_OUT / rise) : 1;
    rival->errors = sqrt(JT_MAX(RULED_OUT - JT_MAX(rise, 0), 0));
    *search->last = rival;
    search->last = &rival->next;
}

/* Goes out from a valley's floor in each direction, until the response is ruled out. */
static void surround(struct response_search *search, struct trial floor, double rise)
{
    add_rival(search, floor.response, JT_WITH_ERRORS, rise);
    for (size_t direction = 0; direction < DIRECTIONS; direction++) {
        struct trial inside = floor, next = floor;

        for (int doublings = 0; doublings < 12; doublings++) {
            double step = ldexp(4 * FINEST_STEP * search->equations->period, doublings);

            next = try(search, moved(floor.response, direction, step));
            if (next.misfit == inside.misfit || rise + next.misfit - floor.misfit > RULED_OUT)
                break;
            /* Far out, the answer need not change one way only. */
            if (step > search->equations->period / 8 && inside.misfit != floor.misfit)
                add_rival(search, inside.response, JT_WITH_ERRORS,
                          rise + inside.misfit - floor.misfit);
            inside = next;
        }
        if (inside.misfit != floor.misfit)
            add_rival(search, inside.response, JT_WITH_ERRORS, rise + inside.misfit - floor.misfit);
        if (next.misfit != inside.misfit)
            add_rival(search, next.response, JT_WITH_ERRORS, rise + next.misfit - floor.misfit);
    }
}

/* Aliases of one response can crowd smoothing out of the seeds, and it changes powers most. */
static void add_smoothing_rivals(struct response_search *search)
{
    double least = search->equations->period / 16;

    for (int i = 0; i < 64 && least * exp2(i / 2.0) <= search->equations->widest; i++) {
        for (int fades = 0; fades <= 1; fades++) {
            double smoothing = least * exp2(i / 2.0);
            struct trial trial =
                try(search, (struct jt_response){smoothing, smoothing, .fades = fades});
            double rise = trial.misfit - search->best.misfit;

            if (rise < RULED_OUT)
                add_rival(search, trial.response, JT_WITH_ERRORS, rise);
        }
    }
}

/* Returns the response of the first. */
static struct jt_response add_rivals(struct response_search *search, struct trial *floors)
{
    refine(search, floors, 0.25, 16 * FINEST_STEP);

    struct trial prompt = try(search, (struct jt_response){0});
    struct trial chosen =
        prompt.misfit - search->best.misfit < UNREMARKABLE ? prompt : search->best;
    struct jt_response exact = chosen.response, smoother = chosen.response;
    double rise = chosen.misfit - search->best.misfit;

    exact.exact_dates = true;
    smoother.smoothing *= 1.2; /* a real sensor's memory has neither of the two shapes */
    add_rival(search, chosen.response, JT_WITH_ERRORS, rise);
    add_rival(search, chosen.response, JT_DOUBTING_ACTIVITY, rise);
    add_rival(search, exact, JT_WITH_ERRORS, rise);
    add_rival(search, smoother, JT_WITH_ERRORS, rise);
    for (const struct trial *floor = floors; floor < floors + SEEDS; floor++) {
        rise = (floor->misfit - search->best.misfit) / caution(search);
        if (rise < RULED_OUT)
            surround(search, *floor, rise);
    }
    add_smoothing_rivals(search);
    return chosen.response;
}

/* Over several updates the powers show in the lengths of calls, not in where updates cut them. */
static struct jt_powers *fit_slowly(const struct response_search *search)
{
    struct jt_equations slow = *search->equations;
    struct jt_powers *powers = jt_arena_alloc(search->arena, sizeof *powers);

    slow.rows = jt_arena_alloc(search->arena, slow.row_count * sizeof *slow.rows);
    if (search->arena->exhausted || slow.power)
        return NULL;
    slow.row_count = 0;
    for (size_t i = 0, count = search->equations->row_count; i < count; i++) {
        const struct jt_fit_row *row = &search->equations->rows[i];

        if (i % SLOW_STRIDE == 0 || !row->follows || i + 1 == count || !row[1].follows)
            slow.rows[slow.row_count++] = *row;
    }
    if (slow.row_count < FEWEST_ROWS + slow.terms)
        return NULL;
    jt_equations_weigh(&slow);
    jt_fit_powers(&slow, search->best.response, JT_WITH_ERRORS, search->shares, powers);
    return powers;
}

/* Whether even a sensor that neither lags nor smooths would see the mix vary. */
static bool mix_varies(const struct response_search *search)
{
    const struct jt_powers *powers = search->scratch;

    jt_fit_powers(search->equations, (struct jt_response){0}, JT_DOUBTING_ACTIVITY, search->shares,
                  search->scratch);
    return 2 * JT_FIT_STANDARD_ERRORS * sqrt(powers->covariance[0][0][0]) < powers->by_time[0] / 4;
}

/* Power that changes within calls looks like a lag, but leaves more unexplained. */
static bool is_uneven(const struct jt_powers *powers)
{
    return powers->scatter > EVEN_SCATTER * powers->mean_watts;
}

/*
 * If stays have no energy of their own, as far as can be seen, the answer without it is closer.
 * The bound still allows for it, under the response so found and under a prompt one.
 */
static void try_plainly(struct response_search *search, struct trial *floors,
                        struct jt_solution *solution)
{
    const struct jt_equations *full = search->equations;
    const struct jt_equations plain = jt_equations_without_stays(full, search->arena);
    const struct trial best = search->best;
    const struct trial prompt = try(search, (struct jt_response){0});
    struct jt_rival *rivals = NULL;

    search->equations = &plain;
    search->last = &rivals;

    struct jt_response chosen = add_rivals(search, floors);

    /* Where the lengths of stays explain much, a false lag may explain a little more. */
    double by_stays = try(search, prompt.response).misfit - prompt.misfit;

    search->equations = full;
    search->last = &solution->wary;
    if (chosen.lag != 0 && (is_uneven(&solution->rivals->powers) ||
                            prompt.misfit - best.misfit < JT_MAX(RULED_OUT, by_stays / 3)))
        add_rival(search, prompt.response, JT_WITH_ERRORS, 0);
    if (!rivals ||
        search->best.misfit - best.misfit >
            2.5 * sqrt(2 * (solution->rivals->powers.freedom - rivals->powers.freedom) + 4))
        return;
    solution->rivals = rivals;
    add_rival(search, chosen, JT_WITH_ERRORS, 0);
}

/* The best shape may replace the answer for flat calls. Those not ruled out widen the bound. */
static void try_shapes(struct response_search *search, struct trial flat, struct trial *floors,
                       struct jt_solution *solution)
{
    const struct jt_shape_question question = {flat.response, solution->rivals->powers.watts,
                                               flat.misfit, caution(search) * RULED_OUT,
                                               search->shares};
    const struct jt_shapes shapes = jt_fit_try_shapes(search->equations, &question, search->arena);
    struct jt_rival **last = &solution->wary;

    if (shapes.found) {
        struct response_search shaped = *search;

        *solution = (struct jt_solution){.hindrance = JT_UNSTEADY_POWER};
        shaped.equations = &shapes.equations;
        shaped.last = &solution->rivals;
        *worst_of(floors) = try(&shaped, (struct jt_response){0});
        add_rivals(&shaped, floors);
        solution->slow = fit_slowly(&shaped);
    }
    while (*last)
        last = &(*last)->next;
    *last = shapes.rivals;
}

/* Either the powers are alike, or the sensor smooths their difference away. */
static void take_as_equal(struct response_search *search, const struct jt_solution *solution)
{
    double widest = search->equations->widest;
    const struct jt_response responses[] = {{.lag = 0},
                                            {.lag = 0},
                                            search->best.response,
                                            {widest, .smoothing = widest},
                                            {widest, widest, .fades = true},
                                            {widest / 2, widest / 2, .fades = true}};

    for (size_t i = 0; i < JT_COUNT(responses); i++)
        add_rival(search, responses[i], JT_DOUBTING_ACTIVITY, 0);
    if (solution->rivals)
        memcpy(solution->rivals->powers.watts, solution->rivals->powers.by_time,
               sizeof solution->rivals->powers.watts);
}

struct jt_solution jt_fit_search(const struct jt_equations *equations, struct jt_arena *arena)
{
    struct jt_solution solution = {.hindrance = JT_TOO_FEW_UPDATES};
    struct jt_equations sample = sample_of(equations, arena);
    struct response_search search = {
        &sample, arena, jt_arena_alloc(arena, equations->row_count * JT_FIT_TERMS * sizeof(double)),
        jt_arena_alloc(arena, sizeof *search.scratch), .last = &solution.rivals};
    struct trial seeds[SEEDS];

    if (arena->exhausted || equations->row_count < FEWEST_ROWS + equations->terms)
        return solution;
    scan(&search, seeds);
    *worst_of(seeds) = try(&search, (struct jt_response){0}); /* as most sensors are */
    refine(&search, seeds, 0.5, 0.2);
    search.equations = equations;
    try(&search, search.best.response);
    if (!(search.scratch->gained > CONVINCING_GAIN)) {
        solution.hindrance = mix_varies(&search) ? JT_SAME_POWER : JT_SAME_MIX;
        if (!equations->may_alias)
            take_as_equal(&search, &solution);
        return solution;
    }
    solution.hindrance = JT_SAME_MIX;

    struct trial flat = {.response = add_rivals(&search, seeds)};

    flat.misfit = search.best.misfit;
    solution.slow = fit_slowly(&search);
    if (!arena->exhausted)
        try_plainly(&search, seeds, &solution);
    if (!arena->exhausted)
        try_shapes(&search, flat, seeds, &solution);
    return solution;
}
