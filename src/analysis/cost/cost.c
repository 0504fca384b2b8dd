#include "analysis/cost/cost.h"

#include "library/model/divide.h"

#include <math.h>

#define JOULES_PER_KWH 3.6e6

/* A series here counts the part of the whole that has been used, which has no highest rate. */
static const struct jt_sensor of_whole = {
    .unit = 1e-15, .max_watts = 1e30, .patience_ns = INT64_MAX};

/* Over a tariff's periods, as parts of the whole. */
struct weighing {
    double covered;
    double rate, doubt; /* per kWh */
};

static void add_point(struct jt_energy_series *series, int64_t at_ns, double part)
{
    uint64_t counts = (uint64_t)(fmin(fmax(part, 0), 1) / of_whole.unit + 0.5);

    jt_series_add(series, &of_whole, &(struct jt_tally){.counts = counts, .until_ns = at_ns});
}

/* A bin's joules, or with `by_time` its seconds. A gap is bridged, as it is in the total. */
static double amount_in(const struct jt_consumption *usage, size_t bin, double usual_watts,
                        bool by_time)
{
    const struct jt_axis *axis = &usage->power->axis;
    double watts =
        jt_timeline_rate(usage->power, usage->power->strand_count - 1, bin, bin + 1).mean;
    struct jt_extent time = {usage->time.from_ns - axis->from_ns,
                             JT_MIN(usage->time.to_ns - axis->from_ns, axis->length_ns)};

    if (isnan(watts) && usage->pauses)
        return 0;
    return (by_time        ? 1
            : isnan(watts) ? usual_watts
                           : JT_MAX(watts, 0)) *
           jt_seconds(JT_MAX(jt_axis_overlap(axis, bin, time), 0));
}

/*
 * Without the power, it has only its two ends. Its times count from 1970. Returns how much of the
 * whole the power's blur can have moved across any moment.
 */
static double fill_series(struct jt_energy_series *series, const struct jt_consumption *usage,
                          struct jt_extent time, bool by_time)
{
    const struct jt_axis *axis = usage->power ? &usage->power->axis : &(struct jt_axis){0};
    size_t bins = jt_axis_bins(axis);
    struct jt_rate watts =
        bins ? jt_timeline_rate(usage->power, usage->power->strand_count - 1, 0, bins)
             : (struct jt_rate){0};
    double whole = 0, used = 0;

    for (size_t bin = 0; bin < bins; bin++)
        whole += amount_in(usage, bin, watts.mean, by_time);
    add_point(series, time.from_ns, 0);
    for (size_t bin = 0; whole > 0 && bin + 1 < bins; bin++) {
        int64_t at_ns =
            usage->zero_unix_ns + axis->from_ns + (int64_t)(bin + 1) * jt_axis_bin_ns(axis);

        used += amount_in(usage, bin, watts.mean, by_time);
        if (time.from_ns < at_ns && at_ns < time.to_ns)
            add_point(series, at_ns, used / whole);
    }
    add_point(series, time.to_ns, 1);
    return whole > 0 ? watts.peak * jt_seconds(usage->blur_ns) / whole : 0;
}

/* Each period is a part. A cut's error counts as far as the rate changes there. */
static struct weighing weigh(const struct jt_tariff *tariff, const struct jt_consumption *usage,
                             struct jt_extent time, bool by_time)
{
    struct jt_energy_series series = {0};
    double moved = fill_series(&series, usage, time, by_time);
    double least = INFINITY, most = -INFINITY, before = 0;
    struct jt_cut end = jt_series_cut(&series, time.from_ns, false);
    struct weighing sums = {0};

    for (const struct jt_tariff_period *period = tariff->periods; end.at_ns < time.to_ns;) {
        while (period < tariff->periods + tariff->count && period->to_ns <= end.at_ns)
            period++;

        bool any = period < tariff->periods + tariff->count,
             covers = any && period->from_ns <= end.at_ns;
        int64_t to_ns = covers ? period->to_ns : any ? period->from_ns : time.to_ns;
        double rate = covers ? period->per_kwh : 0; /* what has no rate is left out */
        const struct jt_cut begin = end;

        end = jt_series_cut(&series, JT_MIN(to_ns, time.to_ns), false);

        double part = jt_divide_alone(&begin, &end).joules;

        sums.covered += covers ? part : 0;
        sums.rate += rate * part;
        if (begin.at_ns > time.from_ns)
            sums.doubt += fabs(rate - before) * (begin.error + moved);
        before = rate;
        least = JT_MIN(least, rate);
        most = JT_MAX(most, rate);
    }
    sums.doubt = fmin(sums.doubt, fmax(fmax(most - sums.rate, sums.rate - least), 0));
    jt_series_free(&series);
    return sums;
}

static struct jt_bill_item apply(const struct jt_tariff *rate, const struct jt_bill *cost,
                                 const struct jt_consumption *usage)
{
    struct jt_bill_item item = {jt_amount_times(cost->kwh, rate->per_kwh), rate->per_kwh,
                                isnan(rate->per_kwh) ? NAN : 1};
    struct jt_extent time = {cost->from_unix_ns, JT_MAX(cost->to_unix_ns, cost->from_unix_ns + 1)};

    if (!rate->path)
        return item;
    /* All of it must come to exactly 1. */
    item.coverage = round(1e9 * weigh(rate, usage, time, true).covered) / 1e9;
    if (item.coverage == 0)
        return item;

    struct weighing sums = weigh(rate, usage, time, false);

    item.per_kwh = sums.rate / sums.covered;
    item.amount = jt_amount_times(cost->kwh, sums.rate);
    item.amount.plus_minus += jt_amount_high(cost->kwh) * sums.doubt;
    /* The doubt about the rate takes only from the least kWh, at the lower end. */
    if (cost->flags & JTAP_FLAG_ESTIMATED && sums.rate >= sums.doubt)
        item.amount.skew = item.amount.plus_minus - item.amount.value +
                           jt_amount_low(cost->kwh) * (sums.rate - sums.doubt);
    else
        item.amount.skew = 0;
    return item;
}

/* A recording may claim any time. */
static bool is_on_the_clock(struct jt_consumption usage)
{
    const int64_t latest_ns = INT64_MAX / 3;
    const struct jt_axis *axis = usage.power ? &usage.power->axis : &(struct jt_axis){0};

    return usage.zero_unix_ns >= 0 && usage.zero_unix_ns < latest_ns && usage.time.from_ns >= 0 &&
           usage.time.from_ns <= usage.time.to_ns && usage.time.to_ns < latest_ns &&
           axis->from_ns < latest_ns && axis->length_ns < latest_ns;
}

const struct jt_bill *jt_bill_for(struct jt_arena *arena, const struct jt_rates *rates,
                                  const struct jtap_energy *energy, struct jt_consumption usage)
{
    struct jt_bill *cost = rates ? jt_arena_alloc(arena, sizeof *cost) : NULL;

    if (!cost)
        return NULL;
    if (!is_on_the_clock(usage))
        usage = (struct jt_consumption){0};

    struct jt_amount kwh = jt_amount_times(jt_amount_of(energy),
                                           (isnan(rates->pue) ? 1 : rates->pue) / JOULES_PER_KWH);

    *cost = (struct jt_bill){.rates = rates,
                             .kwh = kwh,
                             .from_unix_ns = usage.zero_unix_ns + usage.time.from_ns,
                             .to_unix_ns = usage.zero_unix_ns + usage.time.to_ns,
                             .flags = energy->flags};
    cost->money = apply(&rates->price, cost, &usage);
    cost->grams = apply(&rates->intensity, cost, &usage);
    return cost;
}

struct jt_consumption jt_usage_until_now(double seconds)
{
    int64_t length_ns = (int64_t)(seconds * 1e9);

    return (struct jt_consumption){.zero_unix_ns = jt_clock_read(CLOCK_REALTIME) - length_ns,
                                   .time = {0, length_ns}};
}
