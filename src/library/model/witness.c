#include "library/model/witness.h"

#include "library/base/clock.h"
#include "library/base/util.h"
#include "library/model/cover.h"
#include "library/model/parts.h"

#include <math.h>

/* ---- The rating ----------------------------------------------------------------------------- */

/* Turbo takes small processors to four times their TDP, and large ones to less than twice. */
static double boosted_watts(double rated_watts)
{
    return 1.5 * rated_watts + 30;
}

void jt_sensor_set_rating(struct jt_sensor *sensor, double rated_watts)
{
    sensor->rated_watts = rated_watts;
    if (rated_watts > 0)
        sensor->max_watts = JT_MIN(sensor->max_watts, 2 * boosted_watts(rated_watts));
}

double jt_ceiling_watts(const struct jt_sensor *sensor, const struct jt_tally *tally,
                        double seen_watts)
{
    /* Small parts idle at a hundredth of their power. */
    const double least_unrated_watts = 500;
    double watts = sensor->max_watts;

    seen_watts = JT_MAX(seen_watts, tally->peak_watts);
    if (sensor->rated_watts > 0)
        watts = JT_MAX(boosted_watts(sensor->rated_watts), 1.2 * seen_watts);
    else if (tally->peak_watts > 0)
        watts = JT_MAX(JT_WIDEST_RISE * seen_watts, least_unrated_watts);
    return JT_MIN(watts, sensor->max_watts);
}

/* ---- Its own updates ------------------------------------------------------------------------ */

/* A counter that stands still for longer is frozen, and a power reading has a steady load. */
#define SLOWEST_COUNTER_NS JT_SECOND
#define SLOWEST_SAMPLE_NS (10 * JT_SECOND)

enum {
    RISES_AFTER_A_STALL = 100
};

/* Or one stall would make every later span coarse, for as long as a service runs. */
static void forget_stall(struct jt_accumulator *accumulator, const struct jt_sensor *sensor,
                         int64_t took_ns)
{
    struct jt_tally *tally = &accumulator->tally;
    bool quicker = 4 * took_ns < 3 * jt_period_ns(sensor, tally);

    accumulator->quicker_rises = quicker ? accumulator->quicker_rises + 1 : 0;
    if (accumulator->quicker_rises < RISES_AFTER_A_STALL)
        return;
    accumulator->quicker_rises = 0;
    tally->period_us = accumulator->settled_period_us;
    if (jt_period_ns(sensor, tally) < JT_SLOW_SENSOR_NS)
        tally->peak_watts = 0;
}

void jt_witness_period(struct jt_accumulator *accumulator, const struct jt_sensor *sensor,
                       double joules, int64_t took_ns)
{
    struct jt_tally *tally = &accumulator->tally;
    int64_t still_ns = accumulator->still_ns;

    if (accumulator->evidence < JT_ENOUGH_EVIDENCE) {
        accumulator->evidence += took_ns <= 5 * sensor->period_ns ? JT_ENOUGH_EVIDENCE / 2 : 1;
        accumulator->settled_period_us = tally->period_us;
    } else if (tally->period_us > accumulator->settled_period_us) {
        forget_stall(accumulator, sensor, took_ns);
    }
    /* A part that can power off, or too little power to make a count, explains stillness too. */
    if (still_ns <= 2 * sensor->period_ns || took_ns > SLOWEST_COUNTER_NS ||
        sensor->min_watts == 0 ||
        joules * (double)still_ns < 10 * (double)sensor->step * sensor->unit * (double)took_ns)
        return;

    uint32_t period_us = (uint32_t)(JT_MIN(took_ns, 2 * still_ns) / JT_MICROSECOND);

    /* The peak so far took an update for the energy of a much shorter time. */
    if (period_us > 1.5 * tally->period_us)
        tally->peak_watts = 0;
    tally->period_us = JT_MAX(tally->period_us, period_us);
}

/* A rise that is too much for the part may be no energy at all, unless the power stays up. */
void jt_witness_leap(struct jt_accumulator *accumulator, const struct jt_sensor *sensor,
                     double joules, int64_t took_ns)
{
    struct jt_tally *tally = &accumulator->tally;
    double most_watts =
        sensor->rated_watts > 0 ? boosted_watts(sensor->rated_watts) : sensor->max_watts / 2;

    if (accumulator->leap_joules > 0) {
        if (joules >= tally->latest_watts / 2 * jt_seconds(took_ns))
            tally->doubt_joules -= accumulator->leap_joules;
        accumulator->leap_joules = 0;
    }
    if (!JT_UNLIKELY(joules > most_watts * jt_seconds(took_ns + tally->blur_ns)))
        return;

    double usual_joules = tally->latest_watts * jt_seconds(took_ns);

    if (joules > 3 * usual_joules + (double)sensor->step * sensor->unit) {
        accumulator->leap_joules = joules - usual_joules;
        tally->doubt_joules += accumulator->leap_joules;
    }
}

/*
 * The period is the shortest time for which a value has stood. A steady load hides it, and then it
 * does not matter: so it counts only once the power has really changed.
 */
void jt_witness_sample(struct jt_accumulator *accumulator, const struct jt_sensor *sensor,
                       double watts, int64_t now_ns)
{
    struct jt_tally *tally = &accumulator->tally;
    double change = fabs(watts - tally->latest_watts);
    int64_t since_ns = JT_MAX(accumulator->moved_ns, accumulator->started_ns);
    int64_t period_ns = JT_MIN(JT_MAX(now_ns - since_ns, 1), SLOWEST_SAMPLE_NS);

    if (accumulator->quickest_ns)
        period_ns = JT_MIN(period_ns, accumulator->quickest_ns);
    /* The first value had been standing for an unknown time. */
    if (accumulator->moved_ns)
        accumulator->quickest_ns = period_ns;
    accumulator->moved_ns = now_ns;
    if (period_ns <= 2 * sensor->sampling_ns) {
        tally->period_us = 0;
    } else if (tally->period_us || change > 0.05 * watts) {
        tally->period_us = (uint32_t)(period_ns / JT_MICROSECOND);
        /* The new value may be the mean of all that time. */
        tally->doubt_joules += change * jt_seconds(period_ns);
    }
}

int64_t jt_witness_next_look_ns(const struct jt_accumulator *accumulator,
                                const struct jt_sensor *sensor)
{
    int64_t step_ns = JT_MAX(3 * sensor->period_ns, accumulator->still_ns / 4);

    if (accumulator->evidence >= JT_ENOUGH_EVIDENCE || sensor->power || sensor->min_watts == 0 ||
        sensor->period_ns == 0 || sensor->model_error > 0 || 2 * step_ns > sensor->sampling_ns ||
        accumulator->tally.health == JT_SILENT ||
        accumulator->read_ns - accumulator->started_ns > SLOWEST_COUNTER_NS)
        return INT64_MAX;
    return accumulator->read_ns + step_ns;
}

/* ---- The device's power reading ------------------------------------------------------------- */

/* On an H200, a load in step with the power reading's window made that 19 % high. */
#define POWER_TOLERANCE 0.25
#define POWER_TOLERANCE_WATTS 3.0
#define LONGEST_CHECK_NS (10 * JT_SECOND)
/* Bursts to the part's full power, or lulls, that the counter had and the samples missed. */
#define MISSED_SWINGS 5

static bool is_unbroken(const struct jt_tally *from, const struct jt_tally *to)
{
    return jt_tally_works(from) && jt_tally_works(to) && from->lost_ns == to->lost_ns;
}

static double mean_watts(const struct jt_sensor *sensor, const struct jt_tally *from,
                         const struct jt_tally *to)
{
    double seconds = jt_seconds(to->until_ns - from->until_ns);

    return seconds > 0 ? jt_tally_joules(sensor, from, to) / seconds : to->latest_watts;
}

static bool disagree(double watts, double other_watts)
{
    return fabs(watts - other_watts) >
           POWER_TOLERANCE * JT_MAX(watts, other_watts) + POWER_TOLERANCE_WATTS;
}

void jt_witness_power(struct jt_cross_check *check, struct jt_accumulator *counter,
                      const struct jt_sensor *counter_sensor, const struct jt_tally *power,
                      const struct jt_sensor *power_sensor)
{
    struct jt_tally *tally = &counter->tally;
    int64_t length_ns = tally->until_ns - check->counter.until_ns;

    if (check->counter.until_ns && is_unbroken(&check->power, power) &&
        tally->health != JT_SILENT && tally->lost_ns == check->counter.lost_ns) {
        if (length_ns <= 0)
            return;
        check->highest_watts =
            JT_MAX(check->highest_watts, JT_MAX(tally->latest_watts, power->latest_watts));

        double seconds = jt_seconds(length_ns);
        double counted = mean_watts(counter_sensor, &check->counter, tally);
        double sampled = mean_watts(power_sensor, &check->power, power);
        double unseen = jt_seconds(jt_unseen_ns(power_sensor));
        int64_t blur_ns = counter_sensor->period_ns + check->counter.blur_ns +
                          JT_MAX(check->power.blur_ns, power->blur_ns) + power_sensor->sampling_ns;
        /* The joules that timing and sampling explain. */
        double slack = check->highest_watts * jt_seconds(blur_ns) +
                       (power->doubt_joules - check->power.doubt_joules) +
                       2 * (double)counter_sensor->step * counter_sensor->unit;

        if (counted > sampled)
            slack += MISSED_SWINGS * unseen * jt_ceiling_watts(power_sensor, power, counted);
        else if (counted > 0)
            slack += MISSED_SWINGS * unseen * check->highest_watts;

        double higher = JT_MAX(counted, sampled) - slack / seconds;
        bool contradicted =
            higher > JT_MIN(counted, sampled) && disagree(higher, JT_MIN(counted, sampled));

        if (!contradicted && length_ns < JT_MAX(LONGEST_CHECK_NS, 20 * blur_ns))
            return;
        counter->contradicted = contradicted;
        if (contradicted) {
            tally->contradictions++;
            tally->doubt_joules += fabs(counted - sampled) * seconds;
        }
    }
    *check = (struct jt_cross_check){*tally, *power, JT_MAX(power->latest_watts, 0)};
}

void jt_witness_rest(struct jt_cross_check *check, struct jt_tally *counter,
                     const struct jt_tally *power)
{
    if (power->health != JT_LIVE)
        return;
    check->highest_watts = JT_MAX(check->highest_watts, power->latest_watts);
    counter->peak_watts = JT_MAX(counter->peak_watts, power->latest_watts);
    if (2 * power->latest_watts >= counter->peak_watts)
        counter->peak_second = (uint32_t)(power->until_ns / JT_SECOND);
}

/* ---- Over a span ---------------------------------------------------------------------------- */

struct jt_verdict jt_witness_verdict(const struct jt_sensor *sensor, const struct jt_tally *from,
                                     const struct jt_tally *to)
{
    if (to->contradictions != from->contradictions || to->health == JT_CONTRADICTED ||
        (to->health == JT_STUCK && to->contradictions))
        return (struct jt_verdict){JT_BY_POWER, NAN, NAN};
    if (to->absurd_samples != from->absurd_samples || to->implausibles != from->implausibles)
        return (struct jt_verdict){JT_BY_RATING, NAN, sensor->max_watts};
    return (struct jt_verdict){JT_UNCONTRADICTED, NAN, NAN};
}

struct jtap_energy jt_witness_choose(const struct jtap_energy *counter,
                                     const struct jtap_energy *power, struct jt_verdict *verdict)
{
    *verdict = (struct jt_verdict){JT_BY_POWER, counter->watts, power->watts};
    if (isnan(power->joules))
        return *counter;

    /* After a disagreement that has passed, the counter has the tighter bound. */
    bool passing = !isnan(counter->joules) && !disagree(counter->watts, power->watts);
    struct jtap_energy chosen = passing ? *counter : *power;

    /* Nothing says which of two that both move is right. */
    if (counter->joules > 0)
        chosen.plus_minus += fabs(counter->joules - power->joules);
    chosen.flags |= JTAP_FLAG_CONTRADICTED;
    return chosen;
}

static bool lies_within(const struct jt_track *part, const struct jt_track *whole)
{
    const char *small = jt_track_covers(part), *large = jt_track_covers(whole);

    if (!part->needed || !small || !large)
        return false;
    /* Of the rails within a part, only the cores' is as well trusted as the part's own sensor. */
    if (!jt_parts_are_summable(small) && !strstr(small, "/cores"))
        return false;
    if (jt_equal(large, "node"))
        return jt_parts_contain(JT_COMPONENTS, small);
    return jt_parts_contain(JT_COMPONENTS, large) && jt_parts_contain(large, small) &&
           !jt_parts_contain(small, large);
}

static void add_if_disjoint(struct jt_domain *sum, size_t term, const struct jt_tree *tree,
                            struct jt_arena *arena)
{
    for (size_t i = 0; i < sum->term_count; i++)
        if (jt_parts_overlap(jt_track_covers(&tree->tracks[sum->terms[i]]),
                             jt_track_covers(&tree->tracks[term])))
            return;
    JT_APPEND(arena, sum->terms, sum->term_count, term);
}

void jt_witness_find_parts(struct jt_tree *tree, struct jt_arena *arena)
{
    const struct jt_layout layout = {.tracks = tree->tracks, .track_count = tree->track_count};
    char name[JT_PART_MAX];

    for (size_t track = 0; track < tree->track_count; track++) {
        struct jt_track *whole = &tree->tracks[track];
        struct jt_domain *parts = &whole->parts;

        parts->info.method = JTAP_METHOD_SUM;
        /* Listing order puts a socket before its cores, and a module after its parts. */
        for (size_t i = 0; whole->needed && i < tree->track_count; i++)
            if (lies_within(&tree->tracks[i], whole))
                add_if_disjoint(parts, i, tree, arena);
        for (const char *set = jt_track_covers(whole);
             parts->term_count && (set = jt_parts_next(set, name));)
            if (!jt_cover_has(parts, &layout, name))
                parts->flags = JTAP_FLAG_PARTIAL;
    }
}

/* Whatever it declares, a slow sensor such as a BMC's may show the load of this long ago. */
#define SLOW_WHOLE_NS (200 * JT_MILLISECOND)
#define LONGEST_LAG_SECONDS 30.0

void jt_witness_parts(struct jtap_energy *whole, const struct jt_sensor *sensor,
                      const struct jtap_energy *parts, struct jt_verdict *verdict)
{
    double least = parts->joules - parts->plus_minus, most = whole->joules + whole->plus_minus;
    bool may_lag = sensor->period_ns > SLOW_WHOLE_NS;

    if (!(most < least) || parts->flags & JTAP_FLAG_CONTRADICTED)
        return;
    if (may_lag)
        least *= JT_MAX(1 - LONGEST_LAG_SECONDS / whole->seconds, 1 / JT_WIDEST_RISE);
    if (most < (1 - JT_PARTS_TOLERANCE) * least) {
        *verdict = (struct jt_verdict){JT_BY_PARTS, whole->watts, parts->watts};
        *whole = *parts;
        whole->flags |= JTAP_FLAG_CONTRADICTED;
    } else if (may_lag) {
        /* What it shows may be all that the rest drew. */
        whole->plus_minus += parts->joules + parts->plus_minus;
    }
}
