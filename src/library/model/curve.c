#include "library/model/curve.h"

#include "library/base/clock.h"
#include "library/base/util.h"

#include <jouletap/jouletap.h>

#include <math.h>

/* Over several update periods, power is taken to stay below this multiple of the highest seen. */
#define PEAK_MARGIN 2.0
#define SEVERAL_PERIODS 4

static double clamp(double value, double low, double high)
{
    return JT_MAX(low, JT_MIN(value, high));
}

static double mean_watts(const struct jt_curve *curve)
{
    return curve->measured_seconds > 0 ? curve->measured_joules / curve->measured_seconds : 0;
}

/* Whether they are one update apart. */
static bool are_adjacent(const struct jt_curve *curve, const struct jt_point *a,
                         const struct jt_point *b)
{
    return b->likely_ns - a->likely_ns < curve->sensor->period_ns * 3 / 2;
}

/* A counter rises only at its updates. Samples of power are integrated up to each reading. */
static double watts_between(const struct jt_curve *curve, const struct jt_point *a,
                            const struct jt_point *b)
{
    bool one_update = !curve->sensor->power && are_adjacent(curve, a, b);
    int64_t length_ns = one_update ? curve->sensor->period_ns : b->likely_ns - a->likely_ns;

    return JT_MIN((b->joules - a->joules) / jt_seconds(length_ns + 1), curve->sensor->max_watts);
}

/* ---- Points --------------------------------------------------------------------------------- */

static int64_t middle(const struct jt_point *point)
{
    return point->earliest_ns + (point->latest_ns - point->earliest_ns) / 2;
}

static void bridge(const struct jt_curve *curve, struct jt_point *point, int64_t lost_ns)
{
    double watts = mean_watts(curve);

    point->joules += watts * jt_seconds(lost_ns);
    point->doubt += JT_MAX(watts, curve->sensor->max_watts - watts) * jt_seconds(lost_ns);
    point->flags |= JTAP_FLAG_GAP;
}

static void measure(struct jt_curve *curve, struct jt_point *point, const struct jt_tally *tally)
{
    const struct jt_tally *before = &curve->tally;
    double joules = JT_MAX(jt_tally_joules(curve->sensor, before, tally), 0);
    int64_t lost_ns = tally->lost_ns - before->lost_ns;

    curve->measured_joules += joules;
    curve->measured_seconds += jt_seconds(tally->until_ns - before->until_ns - lost_ns);
    point->joules += joules;
    point->doubt +=
        fabs(tally->doubt_joules - before->doubt_joules) + curve->sensor->model_error * joules;
    if (lost_ns > 0)
        bridge(curve, point, lost_ns);
    if (tally->resets != before->resets)
        point->flags |= JTAP_FLAG_RESET;
}

/* A counter that has moved did so after it was last read, and one period after it last moved. */
static void date(const struct jt_curve *curve, struct jt_point *last, struct jt_point *point)
{
    int64_t period_ns = curve->sensor->period_ns;
    int64_t unmoved_ns =
        curve->tally.until_ns - (point->latest_ns - point->earliest_ns) + period_ns;

    if (unmoved_ns <= point->earliest_ns || unmoved_ns >= point->latest_ns)
        return;
    point->earliest_ns = unmoved_ns;

    int64_t last_width_ns = last->latest_ns - last->earliest_ns;

    /* If the last reading was held up, any number of updates may lie between the two. */
    if (point->latest_ns - point->earliest_ns < last_width_ns && last_width_ns < 2 * period_ns)
        last->likely_ns =
            JT_MAX(last->earliest_ns, JT_MIN(middle(point) - period_ns, last->latest_ns));
}

static void append(struct jt_curve *curve, struct jt_point point)
{
    if (curve->count == JT_COUNT(curve->points))
        memmove(curve->points, curve->points + 1, --curve->count * sizeof point);
    point.likely_ns = middle(&point);
    if (curve->count) {
        const struct jt_point *last = &curve->points[curve->count - 1];

        point.likely_ns = JT_MAX(point.likely_ns, last->likely_ns + 1);
        curve->highest_watts = JT_MAX(curve->highest_watts, watts_between(curve, last, &point));
    }
    curve->points[curve->count++] = point;
}

static void follow(struct jt_curve *curve, const struct jt_sensor *sensor,
                   const struct jt_tally *tally, struct jt_point point)
{
    struct jt_point *last = &curve->points[curve->count - 1];

    point.joules = last->joules;
    point.doubt = last->doubt;
    if (sensor != curve->sensor)
        bridge(curve, &point, tally->until_ns - curve->tally.until_ns);
    else
        measure(curve, &point, tally);
    if (point.joules == last->joules && !point.flags && point.earliest_ns <= last->latest_ns) {
        last->earliest_ns = JT_MAX(last->earliest_ns, point.earliest_ns);
        last->likely_ns = JT_MAX(last->likely_ns, middle(last));
        return;
    }
    if (!sensor->power && !point.flags && point.joules > last->joules)
        date(curve, last, &point);
    append(curve, point);
}

void jt_curve_add(struct jt_curve *curve, const struct jt_sensor *sensor,
                  const struct jt_tally *tally)
{
    struct jt_point point = {.earliest_ns = tally->until_ns - tally->blur_ns,
                             .latest_ns = tally->until_ns};

    if (!curve->sensor)
        curve->sensor = sensor;
    curve->failing = tally->health != JT_LIVE;
    if (curve->failing || (curve->count && tally->until_ns <= curve->tally.until_ns))
        return;
    if (curve->count)
        follow(curve, sensor, tally, point);
    else
        append(curve, point);
    curve->sensor = sensor;
    curve->tally = *tally;
}

/* ---- Cuts ----------------------------------------------------------------------------------- */

bool jt_curve_is_ready(const struct jt_curve *curve, int64_t at_ns, int64_t now_ns)
{
    /* The first point to be seen after that moment gets its date from the second. */
    return !curve->sensor ||
           (curve->count >= 2 && curve->points[curve->count - 2].latest_ns >= at_ns) ||
           now_ns - at_ns > curve->sensor->patience_ns;
}

static double onward(const struct jt_point *point, double watts, int64_t at_ns)
{
    return point->joules + watts * jt_seconds(at_ns - point->likely_ns);
}

/* The power is not the same on both sides of an edge, so the side that is known better decides. */
static double across_edge(const struct jt_curve *curve, size_t index, int64_t at_ns, double blind)
{
    const struct jt_point *before = &curve->points[index], *after = before + 1;
    int64_t ahead_ns = at_ns - before->likely_ns, back_ns = after->likely_ns - at_ns;
    int64_t steady_ns = before->likely_ns - curve->last_edge.at_ns;
    bool adjacent = are_adjacent(curve, before, after);

    if ((adjacent || ahead_ns < back_ns) && curve->last_edge.at_ns && steady_ns > 2 * ahead_ns)
        return onward(before, (before->joules - curve->last_edge.joules) / jt_seconds(steady_ns),
                      at_ns);
    if (!adjacent && index + 2 < curve->count &&
        (back_ns < ahead_ns || are_adjacent(curve, after, after + 1)))
        return onward(after, watts_between(curve, after, after + 1), at_ns);
    return blind;
}

static void interpolate(const struct jt_curve *curve, size_t index, bool at_edge,
                        struct jt_cut *cut)
{
    const struct jt_point *before = &curve->points[index], *after = before + 1;
    double part =
        (double)(cut->at_ns - before->likely_ns) / (double)(after->likely_ns - before->likely_ns);

    cut->joules = before->joules + part * (after->joules - before->joules);
    cut->doubt = before->doubt + part * (after->doubt - before->doubt);
    cut->flags = before->flags | after->flags;
    if (at_edge && !after->flags)
        cut->joules = clamp(across_edge(curve, index, cut->at_ns, cut->joules), before->joules,
                            after->joules);
}

static void estimate(const struct jt_curve *curve, bool at_edge, struct jt_cut *cut)
{
    const struct jt_point *first = curve->points, *last = first + curve->count - 1;

    for (size_t i = 0; i + 1 < curve->count; i++) {
        if (first[i].likely_ns <= cut->at_ns && cut->at_ns < first[i + 1].likely_ns) {
            interpolate(curve, i, at_edge, cut);
            return;
        }
    }

    bool early = cut->at_ns < first->likely_ns;
    const struct jt_point *nearest = early ? first : last, *pair = early ? first : last - 1;
    bool lost =
        !early && (curve->failing || cut->at_ns - last->latest_ns > curve->sensor->patience_ns);
    double watts =
        lost || curve->count == 1 ? mean_watts(curve) : watts_between(curve, pair, pair + 1);

    cut->joules = onward(nearest, watts, cut->at_ns);
    cut->doubt = nearest->doubt;
    cut->flags = nearest->flags | (lost ? JTAP_FLAG_GAP : 0);
}

/* Whether the readings on both sides are one update apart, so that no burst hides between them. */
static bool is_seen_closely(const struct jt_curve *curve, int64_t at_ns)
{
    for (const struct jt_point *point = curve->points + 1; point < curve->points + curve->count;
         point++)
        if (point[-1].earliest_ns <= at_ns && at_ns <= point->latest_ns &&
            are_adjacent(curve, point - 1, point))
            return true;
    return false;
}

/* Each point confines the truth, since energy never falls, nor rises faster than power allows. */
static double error_of(const struct jt_curve *curve, const struct jt_cut *cut)
{
    const struct jt_sensor *sensor = curve->sensor;
    bool settled = cut->at_ns - curve->last_cut.at_ns >= SEVERAL_PERIODS * sensor->period_ns &&
                   curve->highest_watts > 0 && !cut->flags && is_seen_closely(curve, cut->at_ns);
    double watts =
        settled ? JT_MIN(PEAK_MARGIN * curve->highest_watts, sensor->max_watts) : sensor->max_watts;
    double low = -INFINITY, high = INFINITY;

    for (const struct jt_point *point = curve->points; point < curve->points + curve->count;
         point++) {
        double doubt = fabs(point->doubt - cut->doubt);
        double since = jt_seconds(JT_MAX(cut->at_ns - point->earliest_ns, 0));
        double until = jt_seconds(JT_MAX(point->latest_ns - cut->at_ns, 0));

        low = JT_MAX(low, point->joules - watts * until - doubt);
        high = JT_MIN(high, point->joules + watts * since + doubt);
    }

    /* Samples miss what happens between them, and a counter what is below its step. */
    double unseen = sensor->power ? watts * jt_seconds(sensor->sampling_ns)
                                  : (double)sensor->step * sensor->unit;

    return JT_MAX(fabs(cut->joules - low), fabs(high - cut->joules)) + unseen;
}

struct jt_cut jt_curve_cut(struct jt_curve *curve, int64_t at_ns, bool at_edge)
{
    const struct jt_cut *last = &curve->last_cut;
    struct jt_cut cut = {.at_ns = at_ns};

    if (curve->count) {
        estimate(curve, at_edge, &cut);
        if (last->at_ns) {
            cut.joules = JT_MAX(cut.joules, last->joules);
            cut.doubt = JT_MAX(cut.doubt, last->doubt);
        }
        cut.error = error_of(curve, &cut);
    } else if (curve->sensor) {
        /* It has never answered. Its first point will be at zero, some time from now. */
        cut.flags = JTAP_FLAG_GAP;
        cut.doubt = last->doubt +
                    (last->at_ns ? curve->sensor->max_watts * jt_seconds(at_ns - last->at_ns) : 0);
    }
    if (at_edge || !last->at_ns)
        curve->last_edge = cut;
    curve->last_cut = cut;
    return cut;
}
