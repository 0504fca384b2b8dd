#include "analysis/power.h"

#include "analysis/steady.h"

#include <math.h>

enum {
    MOST_STEPS = 1 << 14,
    MOST_POINTS = 1 << 19, /* of all tracks, while their steps wait */
    SPARE_STEPS = 4,
};

bool jt_power_init(struct jt_power *power, const struct jt_tree *tree, int64_t from_ns,
                   struct jt_arena *arena)
{
    size_t capacity = MOST_STEPS;

    while (capacity * tree->track_count > MOST_POINTS && capacity > JT_STEADY_POINTS)
        capacity /= 2;
    *power = (struct jt_power){
        .tree = tree,
        .arena = arena,
        .tracks = jt_arena_alloc(arena, tree->track_count * sizeof *power->tracks),
        .joules = jt_arena_alloc(arena, tree->track_count * sizeof *power->joules),
        .ends = jt_arena_alloc(arena, capacity * sizeof *power->ends),
        .capacity = capacity,
        .from_ns = from_ns,
        .to_ns = from_ns,
        .ready_until_ns = INT64_MIN,
    };
    return !arena->exhausted;
}

static void date(const struct jt_power *power, struct jt_power_track *track, bool all)
{
    struct jt_energy_series *series = &track->series;

    if (!track->undated)
        return;
    track->undated = jt_steady_dates(series, track->undated, all, power->resolution_ns);
    series->final_ns = series->points[series->count - 1 - track->undated].likely_ns;
}

static void find_ready(struct jt_power *power)
{
    power->ready_until_ns = INT64_MAX;
    for (size_t i = 0; i < power->tree->track_count; i++)
        if (power->tree->tracks[i].needed)
            power->ready_until_ns = JT_MIN(power->ready_until_ns, power->tracks[i].series.final_ns);
}

static inline void add_tally(struct jt_power *power, size_t index, const struct jt_input *input,
                             const struct jt_tally *tally)
{
    struct jt_power_track *track = &power->tracks[index];

    /* The time until a sensor first answers is a gap like any other. */
    if (JT_UNLIKELY(!track->series.count) && tally->until_ns) {
        struct jt_tally first = *tally;

        first.health = JT_LIVE;
        track->undated += jt_series_add(&track->series, input->sensor, &first);
    }
    if (!jt_series_add(&track->series, input->sensor, tally))
        return;

    const struct jt_point *point = &track->series.points[track->series.count - 1];

    /* As observed, since a sensor may rest, average, or be slower than it declares. */
    if (track->series.count > 1 && !point->flags)
        track->lag_ns = JT_MAX(track->lag_ns, power->to_ns - point[-1].earliest_ns);
    if (JT_UNLIKELY(++track->undated >= JT_STEADY_POINTS)) {
        date(power, track, false);
        find_ready(power);
    }
}

void jt_power_read(struct jt_power *power, const struct jt_relay *relays)
{
    for (size_t i = 0; i < power->tree->track_count; i++) {
        if (!power->tree->tracks[i].needed)
            continue;

        const struct jt_input *input = jt_relay_input(&relays[i]);

        add_tally(power, i, input, &input->accumulator->tally);
    }
}

void jt_power_read_edge(struct jt_power *power, const struct jt_relay *relays,
                        const struct jt_edge *edge)
{
    for (size_t i = 0; i < power->tree->track_count; i++) {
        const struct jt_tally *tally;
        const struct jt_input *input = jt_edge_input(edge, relays, i, &tally);

        if (power->tree->tracks[i].needed)
            add_tally(power, i, input, tally);
    }
}

static int64_t *end_of(const struct jt_power *power, uint64_t step)
{
    return &power->ends[step & (power->capacity - 1)];
}

static void stop_waiting(struct jt_power *power, int64_t until_ns)
{
    for (size_t i = 0; i < power->tree->track_count; i++)
        if (power->tracks[i].series.final_ns < until_ns)
            date(power, &power->tracks[i], true);
    find_ready(power);
    power->ready_until_ns = JT_MAX(power->ready_until_ns, until_ns);
}

void jt_power_add_step(struct jt_power *power, int64_t at_ns)
{
    *end_of(power, power->next++) = power->to_ns = at_ns;
    if (JT_UNLIKELY(power->next - power->first > power->capacity - SPARE_STEPS))
        stop_waiting(power, *end_of(power, power->first + SPARE_STEPS));
}

void jt_power_finish(struct jt_power *power)
{
    stop_waiting(power, INT64_MAX);
    for (size_t i = 0; i < power->tree->track_count; i++)
        power->arena->exhausted |= power->tracks[i].series.starved;
}

/* A gap counts at the mean power, unless it is most of the step. */
static double take_joules(struct jt_power_track *track, struct jt_step *step)
{
    struct jt_energy_series *series = &track->series;
    struct jt_cut *cut = &track->taken;

    if (JT_UNLIKELY(!series->count)) {
        step->incomplete = true;
        return NAN;
    }
    if (JT_UNLIKELY(cut->at_ns != step->from_ns)) {
        cut->at_ns = step->from_ns;
        jt_series_estimate(series, cut);
    }

    double joules = cut->joules;
    int64_t lost_ns = cut->lost_ns;

    cut->at_ns = step->to_ns;
    jt_series_estimate(series, cut);
    if (JT_UNLIKELY(step->to_ns > series->final_ns))
        cut->at_ns = 0;
    lost_ns = cut->lost_ns - lost_ns;
    if (JT_UNLIKELY(lost_ns > 0)) {
        step->incomplete = true;
        if (2 * lost_ns > step->to_ns - step->from_ns)
            return NAN;
    }
    return cut->joules - joules;
}

bool jt_power_take(struct jt_power *power, struct jt_step *step)
{
    if (power->first == power->next || *end_of(power, power->first) > power->ready_until_ns)
        return false;
    *step = (struct jt_step){power->from_ns, *end_of(power, power->first++), power->joules, false};
    power->from_ns = step->to_ns;
    for (size_t i = 0, count = power->tree->track_count; i < count; i++)
        if (power->tree->tracks[i].needed)
            power->joules[i] = take_joules(&power->tracks[i], step);
    return true;
}

int64_t jt_power_blur_ns(const struct jt_tree *tree, int64_t interval_ns)
{
    double period = 0;

    for (size_t i = 0; i < tree->total.term_count; i++)
        period = fmax(period, tree->tracks[tree->total.terms[i]].channels[0]->period_seconds);
    return interval_ns + (int64_t)(fmin(period, 3600) * 1e9);
}

int64_t jt_power_lag_ns(const struct jt_power *power, const struct jt_domain *domain)
{
    int64_t lag_ns = 0;

    for (size_t i = 0; i < domain->term_count; i++)
        lag_ns = JT_MAX(lag_ns, power->tracks[domain->terms[i]].lag_ns);
    return lag_ns;
}

void jt_power_forget_lags(struct jt_power *power)
{
    for (size_t i = 0; i < power->tree->track_count; i++)
        power->tracks[i].lag_ns = 0;
}

void jt_power_free(struct jt_power *power)
{
    for (size_t i = 0; power->tracks && i < power->tree->track_count; i++)
        jt_series_free(&power->tracks[i].series);
}
