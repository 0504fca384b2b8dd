/*
 * Which new settings are worth a run. Each control is first searched alone. Where a limit bites, a
 * lower one takes no less time and draws no more power, which rules out most rungs untried. Then
 * the controls' curves predict which combinations are best.
 */
#include "commands/tune/search.h"

enum {
    MOST_PROBES = 8, /* of one ladder */
    MOST_COMBINATIONS = 6,
};

/* A limit bites if it lowers the power by this part, or lengthens the run by that. */
#define BITING_POWER 0.10
#define BITING_TIME 0.25
/* Until one does, the curve has no known shape, and any rung may save this much. */
#define SURPRISE 0.15

/* A rung, in multiples of the default. */
struct point {
    double time, power;
    bool tried, allowed;
};

struct response {
    struct point at[JT_MOST_RUNGS + 1];
    size_t last, probes;
};

static double cost_of(const struct jt_search *search, double time, double power)
{
    return power * time * (search->goal == JT_ENERGY_DELAY ? time : 1);
}

static bool bites(struct point point)
{
    return point.power < 1 - BITING_POWER || point.time > 1 + BITING_TIME;
}

static const struct jt_search_trial *find_trial(const struct jt_search *search,
                                                struct jt_rungs rungs)
{
    for (size_t i = 0; i < search->trial_count; i++)
        if (memcmp(&search->trials[i].rungs, &rungs, sizeof rungs) == 0)
            return &search->trials[i];
    return NULL;
}

static struct jt_rungs alone(size_t ladder, size_t rung)
{
    struct jt_rungs rungs = {0};

    rungs.of[ladder] = (uint8_t)rung;
    return rungs;
}

static bool is_allowed(const struct jt_search *search, const struct jt_search_trial *trial)
{
    return trial->standing == JT_CONFIRMED ||
           (trial->standing == JT_TRIED &&
            jt_trial_change(trial, JT_TIME) <= search->slowdown_in_reach);
}

/* Rungs between two that were tried lie on a straight line. Those below the last are unknown. */
static struct response curve_of(const struct jt_search *search, size_t ladder)
{
    struct response curve = {.at = {{1, 1, true, true}}};

    for (size_t rung = 1; rung <= search->ladders[ladder].rungs; rung++) {
        const struct jt_search_trial *trial = find_trial(search, alone(ladder, rung));

        if (!trial)
            continue;

        double time = 1 + jt_trial_change(trial, JT_TIME);
        struct point above = curve.at[curve.last];
        struct point point = {time, (1 + jt_trial_change(trial, JT_ENERGY)) / time, true,
                              is_allowed(search, trial)};

        for (size_t between = curve.last + 1; between < rung; between++) {
            double part = (double)(between - curve.last) / (double)(rung - curve.last);

            curve.at[between].time = above.time + part * (point.time - above.time);
            curve.at[between].power = above.power + part * (point.power - above.power);
        }
        curve.at[rung] = point;
        curve.last = rung;
        curve.probes++;
    }
    return curve;
}

static double lowest_cost(const struct jt_search *search, const struct response *curve, size_t last)
{
    double lowest = 1;

    for (const struct point *point = curve->at; point <= curve->at + last; point++)
        if (point->allowed)
            lowest = fmin(lowest, cost_of(search, point->time, point->power));
    return lowest;
}

/* The lowest cost that an untried rung may have, given the tried ones around it. */
static double hope_for(const struct jt_search *search, const struct response *curve, size_t above,
                       size_t rung, size_t below)
{
    struct point upper = curve->at[above];
    double upper_cost = cost_of(search, upper.time, upper.power);
    bool past_the_best = upper_cost > lowest_cost(search, curve, above) + 2 * JT_LEAST_SAVING;

    if (bites(upper) && (upper.time > 1 + search->max_slowdown || past_the_best))
        return INFINITY;
    if (rung > curve->last)
        return 0;
    if (!bites(curve->at[below]))
        return 1 - SURPRISE;
    return cost_of(search, upper.time, curve->at[rung].power);
}

/* The middle of the longest stretch of rungs that may be better than any tried, or 0. */
static size_t next_rung(const struct jt_search *search, size_t ladder)
{
    const struct response curve = curve_of(search, ladder);
    double to_beat = lowest_cost(search, &curve, curve.last) - JT_LEAST_SAVING;
    size_t rungs = search->ladders[ladder].rungs, chosen = 0, longest = 0;

    for (size_t above = 0, below; above < rungs && curve.probes < MOST_PROBES; above = below) {
        size_t first = 0, count = 0;

        for (below = above + 1; below <= rungs && !curve.at[below].tried;)
            below++;
        for (size_t rung = below - 1; rung > above; rung--)
            if (hope_for(search, &curve, above, rung, below) < to_beat) {
                first = rung;
                count++;
            }
        /* Where nothing has bitten yet, a lower limit tells most. */
        if (count > 0 && (count >= longest || !bites(curve.at[above]))) {
            chosen = first + count / 2;
            longest = count;
        }
    }
    return chosen;
}

/* ---- Combinations --------------------------------------------------------------------------- */

struct forecast {
    struct jt_rungs rungs;
    double time, power;
    unsigned parts;
    size_t controls;
};

/* Controls of different parts are taken to add up, in time and in power. */
static void find_combination(const struct jt_search *search, const struct response *curves,
                             size_t ladder, struct forecast so_far, struct jt_rungs *best,
                             double *to_beat)
{
    if (so_far.time > 1 + search->slowdown_in_reach)
        return;
    if (ladder == search->ladder_count) {
        double cost = cost_of(search, so_far.time, so_far.power);

        if (so_far.controls > 1 && cost < *to_beat && !find_trial(search, so_far.rungs)) {
            *best = so_far.rungs;
            *to_beat = cost;
        }
        return;
    }
    find_combination(search, curves, ladder + 1, so_far, best, to_beat);

    unsigned parts = search->ladders[ladder].parts;

    for (size_t rung = 1; rung <= curves[ladder].last && !(so_far.parts & parts); rung++) {
        struct point point = curves[ladder].at[rung];
        struct forecast next = so_far;

        next.rungs.of[ladder] = (uint8_t)rung;
        next.time += JT_MAX(point.time - 1, 0);
        next.power += point.power - 1;
        next.parts |= parts;
        next.controls++;
        if (cost_of(search, point.time, point.power) < 1 - JT_LEAST_SAVING)
            find_combination(search, curves, ladder + 1, next, best, to_beat);
    }
}

static bool next_combination(const struct jt_search *search, struct jt_rungs *rungs)
{
    struct response curves[JT_MOST_LADDERS];
    size_t combinations = search->trial_count;
    double lowest = 1;

    for (size_t i = 0; i < search->ladder_count; i++) {
        curves[i] = curve_of(search, i);
        combinations -= curves[i].probes;
    }
    for (size_t i = 0; i < search->trial_count; i++)
        if (is_allowed(search, &search->trials[i]))
            lowest = fmin(lowest, 1 + jt_trial_change(&search->trials[i], search->goal));

    double to_beat = lowest - JT_LEAST_SAVING;

    if (combinations < MOST_COMBINATIONS)
        find_combination(search, curves, 0, (struct forecast){.time = 1, .power = 1}, rungs,
                         &to_beat);
    return to_beat < lowest - JT_LEAST_SAVING;
}

void jt_search_explore(struct jt_search *search, struct jt_round *round, size_t spare)
{
    _Static_assert(JT_MOST_LADDERS * MOST_PROBES + MOST_COMBINATIONS <= JT_MOST_TRIALS, "");
    struct jt_rungs wanted[JT_MOST_LADDERS];
    /* The last round that there is time for goes to a combination. */
    size_t count = spare <= 2 && next_combination(search, wanted);
    size_t most = spare > 2 ? spare - 2 : 1;

    for (size_t ladder = 0; ladder < search->ladder_count && count < most; ladder++) {
        size_t rung = next_rung(search, ladder);

        if (rung)
            wanted[count++] = alone(ladder, rung);
    }
    if (count == 0)
        count = next_combination(search, wanted);
    for (size_t i = 0; i < count; i++) {
        struct jt_search_trial *trial = &search->trials[search->trial_count++];

        *trial = (struct jt_search_trial){.rungs = wanted[i]};
        round->trials[round->count++] = trial;
    }
}
