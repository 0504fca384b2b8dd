/* Keeps what a fit needs, in bounded memory. */
#include "library/base/grow.h"
#include "library/model/fit_state.h"

#include <math.h>

enum {
    MOST_UPDATES = 1 << 13,
    MOST_ACTIVITIES = 1 << 17,
    MOST_ACTORS = 1 << 24,
    MOST_HALVINGS = 16,
    PERIODS_IN_A_BLOCK = 128,
    GRAINS_IN_A_PERIOD = 32, /* what is finer makes no difference to an update */
    BLENDED_CALLS_IN_A_PERIOD = 16,
    DISTINCT_CALLS_IN_A_PERIOD = 4,
    FEWEST_BLENDED_CALLS = 8, /* of fewer, the mean may be that of a call cut short */
};

#define SHORTEST_BLOCK_NS (500 * JT_MILLISECOND)
#define LONGEST_PERIOD_NS (3600 * JT_SECOND)

struct jt_fit *jt_fit_new(const struct jt_sensor *sensor, const struct jt_fit_options *options)
{
    struct jt_fit *fit = malloc(sizeof *fit);

    if (!fit)
        return NULL;
    *fit = (struct jt_fit){.sensor = *sensor, .options = *options};
    /* A log's counter may have no period but that of its rows. */
    fit->sensor.period_ns = sensor->period_ns > 0 ? sensor->period_ns : sensor->sampling_ns;
    fit->sensor.period_ns = JT_MAX(JT_MIN(fit->sensor.period_ns, LONGEST_PERIOD_NS), 1000);
    fit->block_ns = JT_MAX(PERIODS_IN_A_BLOCK * fit->sensor.period_ns, SHORTEST_BLOCK_NS);
    return fit;
}

void jt_fit_free(struct jt_fit *fit)
{
    if (!fit)
        return;
    free(fit->updates);
    free(fit->activities);
    free(fit->actors);
    free(fit);
}

/* Steps of the golden ratio spread the kept blocks evenly, yet in step with no loop. */
static bool is_kept(const struct jt_fit *fit, int64_t block)
{
    return (uint64_t)block * UINT64_C(0x9e3779b97f4a7c15) <= UINT64_MAX >> fit->halvings;
}

static int64_t reach_ns(const struct jt_fit *fit)
{
    return JT_FIT_REACH * fit->sensor.period_ns;
}

/* Whether it can show in a kept update. */
static bool matters(const struct jt_fit *fit, int64_t from_ns, int64_t to_ns)
{
    int64_t last = jt_fit_block(fit, to_ns + reach_ns(fit));

    for (int64_t block = jt_fit_block(fit, from_ns - 2 * fit->sensor.period_ns); block <= last;
         block++)
        if (is_kept(fit, block))
            return true;
    return false;
}

static void halve(struct jt_fit *fit)
{
    size_t updates = 0, activities = 0;
    bool follows = true;

    fit->exhausted |= ++fit->halvings > MOST_HALVINGS;
    for (size_t i = 0; i < fit->update_count; i++) {
        struct jt_update update = fit->updates[i];

        update.follows &= follows;
        follows = is_kept(fit, jt_fit_block(fit, update.latest_ns));
        if (follows)
            fit->updates[updates++] = update;
    }
    for (size_t i = 0; i < fit->activity_count; i++) {
        fit->actors[fit->activities[i].actor].latest = 0;
        if (matters(fit, fit->activities[i].from_ns, fit->activities[i].to_ns))
            fit->activities[activities++] = fit->activities[i];
    }
    fit->broken |= !follows;
    fit->update_count = updates;
    fit->activity_count = activities;
}

/* ---- Readings ------------------------------------------------------------------------------- */

/* For how long before `until_ns` the read may have had its value. */
static int64_t read_took_ns(const struct jt_fit *fit, const struct jt_tally *tally)
{
    int64_t blur_ns = tally->blur_ns - fit->sensor.window_ns;

    return JT_MAX(blur_ns < fit->sensor.period_ns ? blur_ns : blur_ns - fit->sensor.period_ns, 0);
}

/* A new value came within its blur, and after the old one was last seen. */
static int64_t earliest_ns(const struct jt_fit *fit, const struct jt_tally *tally)
{
    int64_t unmoved_ns = fit->tally.until_ns - read_took_ns(fit, &fit->tally);

    if (!tally->blur_ns)
        return fit->repeated ? unmoved_ns : tally->until_ns;
    return JT_MAX(tally->until_ns - JT_MAX(tally->blur_ns - fit->sensor.window_ns, 0),
                  fit->started ? unmoved_ns : INT64_MIN);
}

static void add_update(struct jt_fit *fit, const struct jt_tally *tally)
{
    while (fit->update_count == MOST_UPDATES && !fit->exhausted)
        halve(fit);

    bool kept = is_kept(fit, jt_fit_block(fit, tally->until_ns));

    fit->exhausted |=
        !jt_grow(&fit->updates, &fit->update_capacity, fit->update_count + 1, sizeof *fit->updates);
    if (kept && !fit->exhausted)
        fit->updates[fit->update_count++] = (struct jt_update){
            earliest_ns(fit, tally), tally->until_ns,
            fit->sensor.power ? tally->latest_watts : fit->joules, fit->started && !fit->broken};
    fit->broken = !kept;
}

/* An unmoved reading shows that the update was less than a period ago. */
static void confirm_update(struct jt_fit *fit, const struct jt_tally *tally)
{
    struct jt_update *last = fit->update_count ? &fit->updates[fit->update_count - 1] : NULL;
    int64_t since_ns = tally->until_ns - read_took_ns(fit, tally) - fit->sensor.period_ns;

    if (last && !fit->broken && tally->blur_ns && since_ns < last->latest_ns)
        last->earliest_ns = JT_MAX(last->earliest_ns, since_ns);
}

void jt_fit_add_reading(struct jt_fit *fit, const struct jt_tally *tally)
{
    if (tally->health != JT_LIVE || tally->until_ns < fit->options.from_ns ||
        tally->until_ns > fit->options.to_ns || fit->exhausted ||
        (fit->started && tally->until_ns <= fit->tally.until_ns))
        return;

    double joules = fit->started ? jt_tally_joules(&fit->sensor, &fit->tally, tally) : 0;
    bool whole = fit->started && tally->lost_ns == fit->tally.lost_ns && joules >= 0 &&
                 (fit->sensor.power || tally->doubt_joules == fit->tally.doubt_joules);
    bool moved =
        !whole || (fit->sensor.power ? tally->latest_watts != fit->tally.latest_watts : joules > 0);

    fit->broken |= !whole;
    fit->joules += whole ? joules : 0;
    fit->measured_ns += whole ? tally->until_ns - fit->tally.until_ns : 0;
    if (moved)
        add_update(fit, tally);
    else
        confirm_update(fit, tally);
    fit->usual_read_ns += read_took_ns(fit, tally) > fit->usual_read_ns
                              ? fit->usual_read_ns / 16 + JT_MICROSECOND
                              : -fit->usual_read_ns / 16;
    fit->started = true;
    fit->repeated = !moved;
    fit->tally = *tally;
}

/* ---- Activity ------------------------------------------------------------------------------- */

static bool know_actor(struct jt_fit *fit, uint32_t actor)
{
    if (actor >= MOST_ACTORS ||
        !jt_grow(&fit->actors, &fit->actor_capacity, (size_t)actor + 1, sizeof *fit->actors))
        return false;
    while (fit->actor_count <= actor)
        fit->actors[fit->actor_count++] = (struct jt_actor){0};
    return true;
}

static bool join(const struct jt_fit *fit, struct jt_stint *last, struct jt_stint next)
{
    int64_t from_ns = JT_MIN(last->from_ns, next.from_ns), to_ns = JT_MAX(last->to_ns, next.to_ns);
    bool continues = next.from_ns == last->to_ns && next.weight == last->weight;

    if (!continues && to_ns - from_ns > fit->sensor.period_ns / GRAINS_IN_A_PERIOD)
        return false;
    last->weight = (float)((last->weight * (double)(last->to_ns - last->from_ns) +
                            next.weight * (double)(next.to_ns - next.from_ns)) /
                           (double)(to_ns - from_ns));
    last->from_ns = from_ns;
    last->to_ns = to_ns;
    return true;
}

void jt_fit_add_activity(struct jt_fit *fit, uint32_t actor, int64_t from_ns, int64_t to_ns,
                         double weight)
{
    const struct jt_stint next = {from_ns, to_ns, (float)weight, actor};
    int64_t inside_ns = JT_MIN(to_ns, fit->options.to_ns) - JT_MAX(from_ns, fit->options.from_ns);

    if (to_ns <= from_ns || weight == 0 || inside_ns < -reach_ns(fit) || fit->exhausted)
        return;
    if (!know_actor(fit, actor) || !isfinite(next.weight)) {
        fit->exhausted = true;
        return;
    }

    struct jt_actor *known = &fit->actors[actor];

    known->seconds += weight * jt_seconds(JT_MAX(inside_ns, 0));
    if (!matters(fit, from_ns, to_ns) ||
        (known->latest && join(fit, &fit->activities[known->latest - 1], next)))
        return;
    while (fit->activity_count == MOST_ACTIVITIES && !fit->exhausted)
        halve(fit);
    fit->exhausted |=
        !jt_grow(&fit->activities, &fit->activity_capacity, fit->activity_count + 1, sizeof next);
    if (fit->exhausted)
        return;
    fit->activities[fit->activity_count++] = next;
    known->latest = fit->activity_count;
}

void jt_fit_note_calls(struct jt_fit *fit, uint32_t actor, int64_t length_ns, double weight,
                       double calls, double call_ns)
{
    double period_ns = (double)fit->sensor.period_ns, seconds = weight * jt_seconds(length_ns);

    if (actor >= fit->actor_count)
        return;
    if (calls >= FEWEST_BLENDED_CALLS && BLENDED_CALLS_IN_A_PERIOD * call_ns < calls * period_ns)
        fit->actors[actor].blended += seconds * jt_clamp(2 * (1 - weight), 0, 1);
    else if (DISTINCT_CALLS_IN_A_PERIOD * call_ns > calls * period_ns)
        fit->actors[actor].distinct += seconds;
}

void jt_fit_note_grain(struct jt_fit *fit, double grain_ns)
{
    fit->grain_ns = JT_MAX(fit->grain_ns, grain_ns);
}
