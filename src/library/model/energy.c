#include "library/model/energy.h"

#include "library/base/clock.h"
#include "library/base/util.h"
#include "library/model/witness.h"

#include <math.h>

/*
 * Power that was not seen is taken to be at most the larger of these multiples: of the span's
 * mean, and of what was seen just before its edges. tests/unit/bounds.c checks how well that holds.
 */
#define MEAN_MARGIN 2.0
#define QUICK_MEAN_MARGIN 4.0 /* where the unseen time is so short that caution is cheap */
#define EDGE_MARGIN 1.2
/* A load that has shown no burst in this long is unlikely to begin one just at the end. */
#define SETTLED_NS (10 * JT_SECOND)
#define SETTLED_UPDATES 100
#define LONGEST_BURST_NS (300 * JT_MILLISECOND)
/* How many more bursts there may have been than samples of power happened to meet. */
#define MISSED_BURSTS 4

#define NOT_BELIEVED (JTAP_FLAG_STUCK | JTAP_FLAG_IMPLAUSIBLE)

const char *jtap_flag_name(unsigned flag)
{
    static const char *const names[] = {"coarse",      "gap",          "reset",          "stuck",
                                        "implausible", "partial",      "estimated",      "shared",
                                        "truncated",   "contradicted", "unsynchronised", "fitted",
                                        "unseparated"};

    for (size_t bit = 0; bit < JT_COUNT(names); bit++)
        if (flag == 1U << bit)
            return names[bit];
    return NULL;
}

struct jtap_energy jt_energy_unknown(double seconds, enum jtap_method method)
{
    return (struct jtap_energy){.joules = NAN,
                                .plus_minus = NAN,
                                .watts = NAN,
                                .peak_watts = NAN,
                                .estimated_joules = NAN,
                                .seconds = seconds,
                                .method = method};
}

static void set_joules(struct jtap_energy *energy, double joules, double plus_minus)
{
    energy->joules = joules;
    energy->plus_minus = plus_minus;
    energy->watts = energy->seconds > 0 ? joules / energy->seconds : NAN;
}

double jt_skew_of(const struct jt_sensor *sensor, const struct jtap_energy *energy)
{
    if (sensor->model_error == 0 || isnan(energy->joules + energy->plus_minus))
        return 0;

    double beyond_zero = energy->plus_minus - energy->joules;

    if (sensor->model_below == 0)
        return JT_MAX(beyond_zero, 0);

    /* The model may be too high by its fraction of the least that it could have counted. */
    double measuring = energy->plus_minus - sensor->model_error * energy->joules;

    return beyond_zero + JT_MAX(energy->joules - measuring, 0) * JT_MAX(1 - sensor->model_below, 0);
}

/* How the time from the end of a tally to its mark is accounted for. */
struct tally_edge {
    double unmeasured_seconds; /* the sensor is failing */
    double lag_seconds;        /* it works, and was read a little before or after the mark */
};

static struct tally_edge edge_at(const struct jt_sensor *sensor, struct jt_mark mark)
{
    int64_t lag_ns = mark.at_ns - mark.tally->until_ns;

    if (lag_ns > 0 && (!jt_tally_works(mark.tally) || lag_ns > sensor->patience_ns))
        return (struct tally_edge){.unmeasured_seconds = jt_seconds(lag_ns)};
    return (struct tally_edge){.lag_seconds = jt_seconds(lag_ns)};
}

static unsigned flags_between(const struct jt_sensor *sensor, const struct jt_tally *from,
                              const struct jt_tally *to, int64_t length_ns)
{
    unsigned flags = sensor->model_error > 0 ? JTAP_FLAG_ESTIMATED : 0;

    if (length_ns < 10 * jt_period_ns(sensor, to))
        flags |= JTAP_FLAG_COARSE;
    if (to->gaps != from->gaps)
        flags |= JTAP_FLAG_GAP;
    if (to->resets != from->resets)
        flags |= JTAP_FLAG_RESET;
    if (to->health == JT_STUCK)
        flags |= JTAP_FLAG_STUCK;
    else if (to->health == JT_CONTRADICTED || to->contradictions != from->contradictions)
        flags |= JTAP_FLAG_CONTRADICTED;
    if (to->health == JT_IMPLAUSIBLE || to->implausibles != from->implausibles)
        flags |= JTAP_FLAG_IMPLAUSIBLE;
    return flags;
}

/* Unmeasured power is anywhere from nothing to the most that the part can draw. */
static double bridge_error_watts(double ceiling_watts, double watts)
{
    return JT_MAX(watts, ceiling_watts - watts);
}

static double highest_seen(const struct jt_tally *tally)
{
    return JT_MAX(tally->latest_watts, tally->recent_watts);
}

/* How far the load has risen above its mean within the span. */
static double burst_watts(struct jt_mark begin, struct jt_mark end, double mean_watts)
{
    bool within = end.tally->peak_second >= begin.at_ns / JT_SECOND;

    return within ? JT_MAX(end.tally->peak_watts - mean_watts, 0) : 0;
}

/* What a burst of a kind not yet seen could draw, where a short span may end in one unnoticed. */
static double surprise_watts(const struct jt_sensor *sensor, const struct jt_tally *end,
                             double seen_watts, int64_t length_ns, int64_t blind_ns)
{
    double settled = (double)length_ns / (double)JT_MIN(SETTLED_NS, SETTLED_UPDATES * blind_ns);

    if (settled >= 1 || (end->followed && !jt_unseen_ns(sensor)))
        return 0;

    double watts = JT_WIDEST_RISE * (1 - settled) * JT_MIN(seen_watts, end->peak_watts);

    return watts * (double)LONGEST_BURST_NS / (double)JT_MAX(blind_ns, LONGEST_BURST_NS);
}

/* The most power that is expected in time that a working sensor has not shown. */
static double unseen_watts(const struct jt_sensor *sensor, struct jt_mark begin, struct jt_mark end,
                           double mean_watts)
{
    double edge_watts = JT_MAX(highest_seen(begin.tally), highest_seen(end.tally));
    int64_t blind_ns =
        JT_MAX(jt_period_ns(sensor, end.tally) + sensor->window_ns, jt_unseen_ns(sensor));
    int64_t length_ns = end.at_ns - begin.at_ns;
    int64_t held_ns = end.tally->blur_ns - jt_period_ns(sensor, end.tally) - sensor->window_ns;
    bool quick = blind_ns < JT_SLOW_SENSOR_NS;

    /* A last read that was held up may have had its value early, which thins out the mean. */
    if (JT_UNLIKELY(4 * held_ns > length_ns))
        mean_watts *= (double)length_ns / (double)JT_MAX(length_ns - held_ns, blind_ns + 1);

    double watts =
        JT_MAX((quick ? QUICK_MEAN_MARGIN : MEAN_MARGIN) * mean_watts, EDGE_MARGIN * edge_watts);

    /*
     * A short span says little about its own power. With a quick sensor the part's limit costs
     * little; with a slow one it would swamp the figure, so the margin widens by degrees.
     */
    if (length_ns < 10 * blind_ns && quick)
        return sensor->max_watts;
    if (length_ns < 10 * blind_ns) {
        double margin = MEAN_MARGIN + 3 * (double)blind_ns / (double)JT_MAX(length_ns, 1);

        watts = JT_MIN(margin, JT_WIDEST_RISE) * JT_MAX(mean_watts, edge_watts);
    }
    if (!quick) {
        watts = JT_MAX(watts, MEAN_MARGIN * burst_watts(begin, end, mean_watts));
        watts = JT_MAX(watts, surprise_watts(sensor, end.tally, JT_MAX(mean_watts, edge_watts),
                                             length_ns, blind_ns));
    }

    double ceiling_watts = jt_ceiling_watts(sensor, end.tally, JT_MAX(mean_watts, edge_watts));

    return watts > 0 ? JT_MIN(watts, ceiling_watts) : ceiling_watts;
}

/* The time that the sensor had not yet shown, or that no sample saw. */
static double unseen_seconds(const struct jt_sensor *sensor, struct jt_mark begin,
                             struct jt_mark end)
{
    /* Staleness takes energy from one edge and gives it to the other, so the two do not add. */
    int64_t stale_ns = JT_MAX(begin.tally->blur_ns, end.tally->blur_ns);

    return jt_seconds(stale_ns + jt_unseen_ns(sensor)) + fabs(edge_at(sensor, begin).lag_seconds) +
           fabs(edge_at(sensor, end).lag_seconds);
}

struct jtap_energy jt_energy_between(const struct jt_sensor *sensor, struct jt_mark begin,
                                     struct jt_mark end)
{
    const struct jt_tally *from = begin.tally, *to = end.tally;
    double seconds = jt_seconds(end.at_ns - begin.at_ns);
    struct jtap_energy energy =
        jt_energy_unknown(seconds, sensor->model_error > 0 ? JTAP_METHOD_MODEL
                                   : sensor->power         ? JTAP_METHOD_INTEGRATED
                                                           : JTAP_METHOD_COUNTER);

    energy.flags = flags_between(sensor, from, to, end.at_ns - begin.at_ns);
    if (energy.flags & NOT_BELIEVED)
        return energy;

    struct tally_edge first = edge_at(sensor, begin), last = edge_at(sensor, end);
    double lost = jt_seconds(to->lost_ns - from->lost_ns);
    double measured = jt_seconds(to->until_ns - from->until_ns - (to->lost_ns - from->lost_ns));
    double joules = jt_tally_joules(sensor, from, to);
    double mean_watts = measured > 0 ? JT_MIN(joules / measured, sensor->max_watts) : 0;

    /*
     * An outage at the beginning started before the span. If its time was given up, that early
     * part cancels. If the counter made it up, that part's energy is here and must be guessed away.
     */
    double unmeasured = lost + last.unmeasured_seconds - first.unmeasured_seconds;
    double guessed = lost + last.unmeasured_seconds + first.unmeasured_seconds;

    if (first.unmeasured_seconds > 0 || last.unmeasured_seconds > 0)
        energy.flags |= JTAP_FLAG_GAP;
    /* A slow counter that has been read only once has shown no power to carry to the edges. */
    if (measured <= 0 && (guessed > 0 || (!sensor->power && !to->counts && to->latest_watts == 0 &&
                                          last.lag_seconds > 0)))
        return energy;
    energy.coverage = unmeasured > 0 ? JT_MAX(0, 1 - unmeasured / seconds) : 1;

    /* A counter that has been read only once has shown no power yet. */
    double first_watts = sensor->power || from->counts || from->until_ns == to->until_ns
                             ? from->latest_watts
                             : mean_watts;

    /* Just after a read that was held up, the latest power can be more than the bound allows. */
    joules += mean_watts * unmeasured +
              JT_MIN(to->latest_watts, sensor->max_watts) * last.lag_seconds -
              JT_MIN(first_watts, sensor->max_watts) * first.lag_seconds;
    joules = JT_MAX(joules, 0);

    double watts = unseen_watts(sensor, begin, end, mean_watts);
    double ceiling_watts = jt_ceiling_watts(sensor, to, JT_MAX(mean_watts, highest_seen(to)));
    double step_joules = sensor->power ? 0 : (double)sensor->step * sensor->unit;
    double bound =
        watts * unseen_seconds(sensor, begin, end) +
        MISSED_BURSTS * burst_watts(begin, end, mean_watts) * jt_seconds(jt_unseen_ns(sensor)) +
        bridge_error_watts(ceiling_watts, mean_watts) * guessed +
        fabs(to->doubt_joules - from->doubt_joules) + step_joules;
    /* Whatever else, the truth lies between nothing and the highest power all the time. */
    double most_joules = (guessed > 0 ? JT_MAX(ceiling_watts, watts) : watts) * seconds;
    double widest = JT_MAX(JT_MAX(joules, most_joules - joules), step_joules);

    set_joules(&energy, joules, JT_MIN(bound, widest) + sensor->model_error * joules);
    energy.estimated_joules = sensor->model_error > 0 ? joules : 0;
    energy.skew = jt_skew_of(sensor, &energy);
    return energy;
}

struct jtap_energy jt_energy_bridged(const struct jt_sensor *sensor, const struct jt_tally *tally,
                                     double seconds, double watts)
{
    struct jtap_energy energy = {.seconds = seconds, .flags = JTAP_FLAG_GAP};

    set_joules(&energy, watts * seconds,
               bridge_error_watts(jt_ceiling_watts(sensor, tally, watts), watts) * seconds);
    return energy;
}

struct jtap_energy jt_energy_joined(const struct jtap_energy *first,
                                    const struct jtap_energy *second)
{
    struct jtap_energy joined = *second;

    joined.seconds += first->seconds;
    set_joules(&joined, first->joules + second->joules, first->plus_minus + second->plus_minus);
    joined.estimated_joules += first->estimated_joules;
    joined.skew += first->skew;
    if (joined.seconds > 0)
        joined.coverage = (first->coverage * first->seconds + second->coverage * second->seconds) /
                          joined.seconds;
    joined.flags = ((first->flags | second->flags) & ~(unsigned)JTAP_FLAG_COARSE) |
                   (first->flags & second->flags & JTAP_FLAG_COARSE);
    return joined;
}

void jt_energy_add(struct jtap_energy *sum, const struct jtap_energy *term)
{
    sum->flags |= term->flags;
    if (isnan(term->joules)) {
        sum->flags |= JTAP_FLAG_PARTIAL;
        return;
    }
    if (isnan(sum->joules)) {
        sum->joules = sum->plus_minus = sum->estimated_joules = 0;
        sum->coverage = 1;
    }
    set_joules(sum, sum->joules + term->joules, sum->plus_minus + term->plus_minus);
    sum->estimated_joules += term->estimated_joules;
    sum->skew += term->skew;
    sum->coverage = JT_MIN(sum->coverage, term->coverage);
}

struct jtap_energy jt_energy_remainder(const struct jtap_energy *whole,
                                       const struct jtap_energy *parts)
{
    struct jtap_energy rest = jt_energy_unknown(whole->seconds, JTAP_METHOD_SUM);
    double joules = whole->joules - parts->joules, bound = whole->plus_minus + parts->plus_minus;

    rest.flags = whole->flags | parts->flags;
    if (isnan(joules) || rest.flags & JTAP_FLAG_PARTIAL) {
        rest.flags |= JTAP_FLAG_PARTIAL;
    } else if (joules < -bound) {
        rest.flags |= JTAP_FLAG_IMPLAUSIBLE; /* the sensors disagree */
    } else {
        set_joules(&rest, JT_MAX(joules, 0), bound);
        rest.estimated_joules = 0;
        rest.coverage = JT_MIN(whole->coverage, parts->coverage);
    }
    return rest;
}

void jt_energy_note_suspend(struct jtap_energy *energy, int64_t asleep_ns)
{
    if (asleep_ns <= 0)
        return;
    energy->flags |= JTAP_FLAG_GAP;
    energy->coverage *= energy->seconds / (energy->seconds + jt_seconds(asleep_ns));
}
