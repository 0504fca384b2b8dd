#include "analysis/steady.h"

#include <math.h>

/* A rise that took this many periods is of more than one update. */
#define SEVERAL_UPDATES 1.6

enum {
    /* An update that slips past a reading tilts the power by one part in so many, at most. */
    LOOK_AHEAD = 64
};

/* Times count from the first point. */
struct gate {
    double at; /* joules, or a number of updates */
    double earliest, latest, date;
    bool bends;
};

/* Finds how far a straight line from a gate reaches. `slope` comes as the one to prefer. */
static struct gate *reach(struct gate *from, struct gate *last, double *slope)
{
    double low = -INFINITY, high = INFINITY;
    struct gate *low_at = last, *high_at = last;

    for (struct gate *gate = from + 1; gate <= last; gate++) {
        double per = 1 / (gate->at - from->at);
        double least = (gate->earliest - from->date) * per,
               most = (gate->latest - from->date) * per;

        if (least > high || most < low) {
            *slope = least > high ? high : low;
            return least > high ? high_at : low_at;
        }
        low_at = least >= low ? gate : low_at;
        high_at = most <= high ? gate : high_at;
        low = JT_MAX(low, least);
        high = JT_MIN(high, most);
    }
    *slope = jt_clamp(*slope, low, high);
    return last;
}

/* The first gate keeps its date. */
static void pull(struct gate *from, struct gate *last)
{
    double slope = (last->date - from->date) / (last->at - from->at);

    for (struct gate *to; from < last; from = to) {
        to = reach(from, last, &slope);
        for (struct gate *gate = from + 1; gate <= to; gate++)
            gate->date = from->date + slope * (gate->at - from->at);
        to->bends = to < last;
    }
}

static void mirror(struct gate *first, struct gate *last)
{
    for (; first <= last; first++, last--) {
        const struct gate a = *first, b = *last;

        *first = (struct gate){-b.at, -b.latest, -b.earliest, -b.date, false};
        *last = (struct gate){-a.at, -a.latest, -a.earliest, -a.date, false};
    }
}

static void pull_taut(struct gate *first, struct gate *last, bool first_is_free)
{
    pull(first, last);
    for (int turn = 0; first_is_free && turn < 2; turn++) {
        mirror(first, last);
        pull(first, last);
    }
}

/*
 * Where the readings are as frequent as the updates, the string would flatten small changes that
 * are real. So there it only tells how many updates each rise is, and those are spaced evenly.
 */
static void count_updates(struct gate *first, struct gate *last, double period_ns)
{
    double count = first->at = 0;

    for (struct gate *gate = first + 1; gate <= last; gate++) {
        double took_ns = gate->date - gate[-1].date;

        /* A spike is stretched as far as the gates let it. */
        if (JT_UNLIKELY(took_ns >= SEVERAL_UPDATES * period_ns) && gate->bends && gate[-1].bends)
            took_ns = gate->latest - gate[-1].latest;
        gate->at = count += took_ns < SEVERAL_UPDATES * period_ns ? 1 : round(took_ns / period_ns);
    }
}

/* Its points rise, with no gap between them. */
static void date_stretch(const struct jt_energy_series *series, struct jt_point *points,
                         size_t count, bool first_is_free, bool goes_on)
{
    struct gate gates[JT_STEADY_POINTS + 1], *last = gates + count - 1;
    int64_t zero_ns = points->latest_ns;
    double period_ns = (double)jt_period_ns(series->sensor, &series->tally);

    /* The date to prefer is that of the reading, so that rows of power line up with readings. */
    for (size_t i = 0; i < count; i++) {
        double latest = (double)(points[i].latest_ns - zero_ns);

        gates[i] = (struct gate){points[i].joules - points->joules,
                                 (double)(points[i].earliest_ns - zero_ns), latest, latest, false};
    }
    /* The readings at a run's ends are out of step, but updates are still a period apart. */
    gates->date = first_is_free ? jt_clamp(gates[1].latest - period_ns, gates->earliest, 0)
                                : (double)(points->likely_ns - zero_ns);
    last->date = last->latest = JT_MAX(last->latest, last[-1].date + period_ns);

    const double first_date = gates->date;

    pull_taut(gates, last, first_is_free);
    if ((double)series->sensor->sampling_ns < 1.25 * period_ns) {
        count_updates(gates, last, period_ns);
        last -= goes_on; /* only the next tells two updates from more power */
        gates->date = first_date;
        last->date = last->latest;
        pull_taut(gates, last, first_is_free);
    }
    for (size_t i = !first_is_free; i < count; i++)
        points[i].likely_ns =
            zero_ns + (int64_t)jt_clamp(gates[i].date + 0.5, gates[i].earliest, gates[i].latest);
}

/* Dates them as they were read. False if one was held up, and may be off by more than a period. */
static bool date_plainly(struct jt_point *point, const struct jt_point *end, int64_t period_ns)
{
    for (; point < end; point++) {
        if (point->latest_ns - point->earliest_ns >
            period_ns + (point->latest_ns - point[-1].latest_ns) / 8)
            return false;
        point->likely_ns = JT_MAX(point->latest_ns, point[-1].likely_ns + 1);
    }
    return true;
}

size_t jt_steady_dates(struct jt_energy_series *series, size_t count, bool all,
                       int64_t resolution_ns)
{
    struct jt_point *end = series->points + series->count;
    struct jt_point *undated = end - JT_MIN(count, series->count);
    struct jt_point *from = undated - (undated > series->points);
    int64_t period_ns = jt_period_ns(series->sensor, &series->tally);
    bool can_beat = !series->sensor->power && period_ns > 0;
    bool evens_out = resolution_ns / 2 / LOOK_AHEAD > period_ns;

    if (!all && evens_out && from < undated && date_plainly(undated, end, period_ns))
        return 0;
    for (struct jt_point *to; from < end; from = to) {
        for (to = from + 1; can_beat && to < end && !to->flags && to->joules > to[-1].joules;)
            to++;
        if (to - from > 1)
            date_stretch(series, from, (size_t)(to - from), from >= undated, to == end && !all);
        else if (from >= undated)
            from->likely_ns = from->latest_ns;
    }
    for (struct jt_point *point = JT_MAX(undated, series->points + 1); point < end; point++)
        if (JT_UNLIKELY(point->likely_ns <= point[-1].likely_ns))
            point->likely_ns = point[-1].likely_ns + 1;
    return all || !can_beat ? 0 : JT_MIN((size_t)(end - undated) / 2, LOOK_AHEAD);
}
