#include "library/model/series.h"

#include "library/base/grow.h"

#include <math.h>

/* Over several update periods, power is taken to stay below this multiple of the highest seen. */
#define PEAK_MARGIN 2.0
#define SEVERAL_PERIODS 4

enum {
    MOST_POINTS = 1 << 15
};

static double gap_watts(const struct jt_energy_series *series)
{
    if (series->knows_gap_watts)
        return series->gap_watts;
    return series->measured_seconds > 0 ? series->measured_joules / series->measured_seconds : 0;
}

/* Whether they are one update apart. */
static bool are_adjacent(const struct jt_energy_series *series, const struct jt_point *a,
                         const struct jt_point *b)
{
    return b->likely_ns - a->likely_ns < series->sensor->period_ns * 3 / 2;
}

/* A counter rises only at its updates. Samples of power are integrated up to each reading. */
static inline double seconds_between(const struct jt_energy_series *series,
                                     const struct jt_point *a, const struct jt_point *b)
{
    bool one_update = !series->sensor->power && are_adjacent(series, a, b);

    return jt_seconds((one_update ? series->sensor->period_ns : b->likely_ns - a->likely_ns) + 1);
}

static double watts_between(const struct jt_energy_series *series, const struct jt_point *a,
                            const struct jt_point *b)
{
    return JT_MIN((b->joules - a->joules) / seconds_between(series, a, b),
                  series->sensor->max_watts);
}

/* ---- Points --------------------------------------------------------------------------------- */

static int64_t middle(const struct jt_point *point)
{
    return point->earliest_ns + (point->latest_ns - point->earliest_ns) / 2;
}

static void bridge(const struct jt_energy_series *series, struct jt_point *point, int64_t lost_ns)
{
    double watts = gap_watts(series);

    point->joules += watts * jt_seconds(lost_ns);
    point->doubt += JT_MAX(watts, series->sensor->max_watts - watts) * jt_seconds(lost_ns);
    point->lost_ns += lost_ns;
    point->flags |= JTAP_FLAG_GAP;
}

static void measure(struct jt_energy_series *series, struct jt_point *point,
                    const struct jt_tally *tally)
{
    const struct jt_tally *before = &series->tally;
    double joules = JT_MAX(jt_tally_joules(series->sensor, before, tally), 0);
    int64_t lost_ns = tally->lost_ns - before->lost_ns;

    series->measured_joules += joules;
    series->measured_seconds += jt_seconds(tally->until_ns - before->until_ns - lost_ns);
    point->joules += joules;
    point->doubt +=
        fabs(tally->doubt_joules - before->doubt_joules) + series->sensor->model_error * joules;
    if (lost_ns > 0)
        bridge(series, point, lost_ns);
    if (tally->resets != before->resets)
        point->flags |= JTAP_FLAG_RESET;
}

/* A counter that has moved did so after it was last read, and one period after it last moved. */
static void date(const struct jt_energy_series *series, struct jt_point *last,
                 struct jt_point *point)
{
    int64_t period_ns = series->sensor->period_ns;
    int64_t unmoved_ns =
        series->tally.until_ns - (point->latest_ns - point->earliest_ns) + period_ns;

    /* A gain as small as the jitter of readings is not worth a mispredicted branch. */
    if (unmoved_ns <= point->earliest_ns + period_ns / 8 || unmoved_ns >= point->latest_ns)
        return;
    point->earliest_ns = unmoved_ns;

    int64_t last_width_ns = last->latest_ns - last->earliest_ns;

    /* If the last reading was held up, any number of updates may lie between the two. */
    if (point->latest_ns - point->earliest_ns < last_width_ns && last_width_ns < 2 * period_ns &&
        last->likely_ns > series->final_ns)
        last->likely_ns = JT_MAX(JT_MAX(last->earliest_ns, series->final_ns + 1),
                                 JT_MIN(middle(point) - period_ns, last->latest_ns));
}

static void thin_out(struct jt_energy_series *series)
{
    struct jt_point *points = series->points;
    size_t kept = series->cursor + 1;

    for (size_t i = kept; i < series->count; i++) {
        if (i + 1 < series->count) {
            points[i + 1].flags |= points[i].flags;
            i++;
        }
        points[kept++] = points[i];
    }
    series->count = kept;
}

/* False if memory has run out. */
__attribute__((noinline)) static bool make_room(struct jt_energy_series *series)
{
    /* One point before the cursor's still confines the next cut. */
    size_t done = series->cursor - (series->cursor > 0);

    if (done > 0) {
        series->count -= done;
        series->cursor -= done;
        memmove(series->points, series->points + done, series->count * sizeof *series->points);
    }

    size_t wanted = JT_MAX(2 * series->count, 16);

    if (series->capacity < MOST_POINTS)
        series->starved |=
            !jt_grow(&series->points, &series->capacity, wanted, sizeof *series->points);
    if (wanted > series->capacity && series->count)
        thin_out(series);
    return series->count < series->capacity;
}

/* Completes the point after the last. False if it only shows that the last still holds. */
static bool follow(struct jt_energy_series *series, const struct jt_sensor *sensor,
                   const struct jt_tally *tally, struct jt_point *point)
{
    struct jt_point *last = point - 1;

    point->joules = last->joules;
    point->doubt = last->doubt;
    point->lost_ns = last->lost_ns;
    if (JT_UNLIKELY(sensor != series->sensor))
        bridge(series, point, tally->until_ns - series->tally.until_ns);
    else
        measure(series, point, tally);
    /* An update may be late. Only after another period does a still counter mean no power. */
    if (point->joules == last->joules && !point->flags &&
        point->earliest_ns <= last->latest_ns + (sensor->power ? 0 : sensor->period_ns)) {
        last->earliest_ns = JT_MAX(last->earliest_ns, JT_MIN(point->earliest_ns, last->latest_ns));
        last->likely_ns = JT_MAX(last->likely_ns, middle(last));
        return false;
    }
    if (!sensor->power && !point->flags && point->joules > last->joules)
        date(series, last, point);
    point->likely_ns = JT_MAX(middle(point), last->likely_ns + 1);
    /* Compared so that only a new peak costs a division. */
    if (point->joules - last->joules > series->highest_watts * seconds_between(series, last, point))
        series->highest_watts = watts_between(series, last, point);
    return true;
}

/* Field by field: copying all of a tally that was just written stalls the processor. */
static void believe(struct jt_tally *kept, const struct jt_tally *tally)
{
    kept->counts = tally->counts;
    kept->until_ns = tally->until_ns;
    kept->doubt_joules = tally->doubt_joules;
    kept->counts_high = tally->counts_high;
    kept->lost_ns = tally->lost_ns;
    kept->resets = tally->resets;
    kept->period_us = tally->period_us;
}

bool jt_series_add(struct jt_energy_series *series, const struct jt_sensor *sensor,
                   const struct jt_tally *tally)
{
    if (JT_UNLIKELY(!series->sensor))
        series->sensor = sensor;
    series->failing = tally->health != JT_LIVE;
    if (series->failing || (series->count && tally->until_ns <= series->tally.until_ns))
        return false;
    if (JT_UNLIKELY(series->count == series->capacity) && !make_room(series)) {
        series->failing = true;
        return false;
    }

    struct jt_point *point = &series->points[series->count];

    *point = (struct jt_point){.earliest_ns = tally->until_ns - tally->blur_ns,
                               .latest_ns = tally->until_ns,
                               .likely_ns = tally->until_ns - tally->blur_ns / 2};

    bool added = !series->count || follow(series, sensor, tally, point);

    series->count += added;
    series->sensor = sensor;
    believe(&series->tally, tally);
    return added;
}

/* ---- Cuts ----------------------------------------------------------------------------------- */

bool jt_series_is_ready(const struct jt_energy_series *series, int64_t at_ns, int64_t now_ns)
{
    /* The first point to be seen after that moment gets its date from the second. */
    return !series->sensor ||
           (series->count >= 2 && series->points[series->count - 2].latest_ns >= at_ns) ||
           now_ns - at_ns > series->sensor->patience_ns;
}

int64_t jt_series_next_update(const struct jt_energy_series *series, int64_t at_ns)
{
    for (size_t i = series->cursor; i < series->count; i++)
        if (series->points[i].likely_ns >= at_ns)
            return series->points[i].likely_ns;
    return at_ns;
}

static double onward(const struct jt_point *point, double watts, int64_t at_ns)
{
    return point->joules + watts * jt_seconds(at_ns - point->likely_ns);
}

/* The power is not the same on both sides of an edge, so the side that is known better decides. */
static double across_edge(const struct jt_energy_series *series, size_t index, int64_t at_ns,
                          double blind)
{
    const struct jt_point *before = &series->points[index], *after = before + 1;
    int64_t ahead_ns = at_ns - before->likely_ns, back_ns = after->likely_ns - at_ns;
    int64_t steady_ns = before->likely_ns - series->last_edge.at_ns;
    bool adjacent = are_adjacent(series, before, after);

    if ((adjacent || ahead_ns < back_ns) && series->was_cut && steady_ns > 2 * ahead_ns)
        return onward(before, (before->joules - series->last_edge.joules) / jt_seconds(steady_ns),
                      at_ns);
    if (!adjacent && index + 2 < series->count &&
        (back_ns < ahead_ns || are_adjacent(series, after, after + 1)))
        return onward(after, watts_between(series, after, after + 1), at_ns);
    return blind;
}

void jt_series_extrapolate(const struct jt_energy_series *series, struct jt_cut *cut)
{
    const struct jt_point *nearest = &series->points[series->cursor];
    bool early = cut->at_ns < nearest->likely_ns;
    bool lost = !early &&
                (series->failing || cut->at_ns - nearest->latest_ns > series->sensor->patience_ns);
    const struct jt_point *pair =
        series->cursor + 1 < series->count ? nearest : nearest - (series->count > 1);
    double watts =
        lost || series->count == 1 ? gap_watts(series) : watts_between(series, pair, pair + 1);

    cut->joules = onward(nearest, watts, cut->at_ns);
    cut->doubt = nearest->doubt;
    cut->lost_ns = nearest->lost_ns + (lost ? cut->at_ns - nearest->likely_ns : 0);
    cut->flags = nearest->flags | (lost ? JTAP_FLAG_GAP : 0);
}

/* The points on both sides of the cursor's stretch, and one more each way. */
static const struct jt_point *nearby(const struct jt_energy_series *series,
                                     const struct jt_point **end)
{
    *end = series->points + JT_MIN(series->cursor + 3, series->count);
    return series->points + series->cursor - (series->cursor > 0);
}

/* Whether the readings on both sides are one update apart, so that no burst hides between them. */
static bool is_seen_closely(const struct jt_energy_series *series, int64_t at_ns)
{
    for (const struct jt_point *end, *point = nearby(series, &end) + 1; point < end; point++)
        if (point[-1].earliest_ns <= at_ns && at_ns <= point->latest_ns &&
            are_adjacent(series, point - 1, point))
            return true;
    return false;
}

/* There the doubt allows for any power, so only the date of the gap's beginning is in error. */
static bool is_in_gap(const struct jt_energy_series *series, int64_t at_ns)
{
    const struct jt_point *before = &series->points[series->cursor], *after = before + 1;

    return series->cursor + 1 < series->count && before->likely_ns <= at_ns &&
           after->lost_ns - before->lost_ns >= after->latest_ns - before->latest_ns;
}

/* Each point confines the truth, since energy never falls, nor rises faster than power allows. */
static double error_of(const struct jt_energy_series *series, const struct jt_cut *cut)
{
    const struct jt_sensor *sensor = series->sensor;
    bool settled = cut->at_ns - series->last_cut.at_ns >= SEVERAL_PERIODS * sensor->period_ns &&
                   series->highest_watts > 0 && !cut->flags && is_seen_closely(series, cut->at_ns);
    double watts = settled ? JT_MIN(PEAK_MARGIN * series->highest_watts, sensor->max_watts)
                           : sensor->max_watts;
    double low = -INFINITY, high = INFINITY;

    if (cut->flags && is_in_gap(series, cut->at_ns))
        return watts * jt_seconds(series->points[series->cursor].latest_ns -
                                  series->points[series->cursor].earliest_ns);
    for (const struct jt_point *end, *point = nearby(series, &end); point < end; point++) {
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

struct jt_cut jt_series_cut(struct jt_energy_series *series, int64_t at_ns, bool at_edge)
{
    const struct jt_cut *last = &series->last_cut;
    struct jt_cut cut = {.at_ns = at_ns,
                         .max_watts = series->sensor ? series->sensor->max_watts : 0};

    if (series->sensor && series->count) {
        const struct jt_point *before = jt_series_estimate(series, &cut);

        if (at_edge && before && !before[1].flags)
            cut.joules = jt_clamp(across_edge(series, series->cursor, at_ns, cut.joules),
                                  before->joules, before[1].joules);
        if (series->was_cut) {
            cut.joules = JT_MAX(cut.joules, last->joules);
            cut.doubt = JT_MAX(cut.doubt, last->doubt);
            cut.lost_ns = JT_MAX(cut.lost_ns, last->lost_ns);
        }
        cut.error = error_of(series, &cut);
    } else if (series->sensor) {
        /* It has never answered. Its first point will be at zero, some time from now. */
        cut.flags = JTAP_FLAG_GAP;
        cut.lost_ns = last->lost_ns + (series->was_cut ? at_ns - last->at_ns : 0);
        cut.doubt = cut.max_watts * jt_seconds(cut.lost_ns);
    }
    if (at_edge || !series->was_cut)
        series->last_edge = cut;
    series->last_cut = cut;
    series->was_cut = true;
    return cut;
}

void jt_series_free(struct jt_energy_series *series)
{
    free(series->points);
    *series = (struct jt_energy_series){0};
}
