#include "analysis/cost/cost.h"

#include "library/base/clock.h"

#include <math.h>

#define JOULES_PER_KWH 3.6e6

/* Sums over the stretches of a run. A weight is energy, in any unit. */
struct weighing {
    double weight, covered_weight;
    double rate, doubt; /* by weight, and per kWh */
    int64_t length_ns, covered_ns;
};

static const struct jt_tariff_period *first_ending_after(const struct jt_tariff *series, int64_t ns)
{
    size_t low = 0, high = series->count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if (series->periods[middle].to_ns <= ns)
            low = middle + 1;
        else
            high = middle;
    }
    return series->periods + low;
}

/* The energy is taken to be even over the stretch. The doubt allows for any other way. */
static void weigh(struct weighing *sums, const struct jt_tariff *series, int64_t from_ns,
                  int64_t to_ns, double weight)
{
    double mean = 0, least = INFINITY, most = -INFINITY;
    int64_t covered_ns = 0;

    for (const struct jt_tariff_period *period = first_ending_after(series, from_ns);
         period < series->periods + series->count && period->from_ns < to_ns; period++) {
        int64_t overlap_ns = JT_MIN(period->to_ns, to_ns) - JT_MAX(period->from_ns, from_ns);

        covered_ns += overlap_ns;
        mean += period->per_kwh * (double)overlap_ns;
        least = JT_MIN(least, period->per_kwh);
        most = JT_MAX(most, period->per_kwh);
    }
    sums->weight += weight;
    sums->length_ns += to_ns - from_ns;
    sums->covered_ns += covered_ns;
    if (covered_ns == 0)
        return;
    mean /= (double)(to_ns - from_ns);
    /* What falls outside the series is left out. */
    if (covered_ns < to_ns - from_ns) {
        least = JT_MIN(least, 0);
        most = JT_MAX(most, 0);
    }
    sums->covered_weight += weight * (double)covered_ns / (double)(to_ns - from_ns);
    sums->rate += weight * mean;
    sums->doubt += weight * JT_MAX(most - mean, mean - least);
}

static struct weighing weigh_by_power(const struct jt_tariff *series, struct jt_consumption usage)
{
    const struct jt_axis *axis = &usage.power->axis;
    size_t bins = jt_axis_bins(axis), total = usage.power->strand_count - 1;
    double usual_watts = jt_timeline_rate(usage.power, total, 0, bins).mean;
    int64_t begin_ns = usage.zero_unix_ns + axis->from_ns;
    struct weighing sums = {0};

    for (size_t bin = 0; bin < bins; bin++) {
        int64_t from_ns = (int64_t)bin * jt_axis_bin_ns(axis);
        int64_t to_ns = JT_MIN(from_ns + jt_axis_bin_ns(axis), axis->length_ns);
        double watts = jt_timeline_rate(usage.power, total, bin, bin + 1).mean;

        weigh(&sums, series, begin_ns + from_ns, begin_ns + to_ns,
              (isnan(watts) ? usual_watts : JT_MAX(watts, 0)) * jt_seconds(to_ns - from_ns));
    }
    return sums;
}

static struct jt_bill_item apply(const struct jt_tariff *rate, const struct jt_bill *cost,
                                 struct jt_consumption usage)
{
    struct jt_bill_item item = {jt_amount_times(cost->kwh, rate->per_kwh), rate->per_kwh,
                                isnan(rate->per_kwh) ? NAN : 1};
    struct weighing sums = {0};

    if (!rate->path)
        return item;
    if (usage.power && jt_axis_bins(&usage.power->axis) > 0)
        sums = weigh_by_power(rate, usage);
    if (!(sums.weight > 0)) {
        sums = (struct weighing){0};
        weigh(&sums, rate, cost->from_unix_ns, JT_MAX(cost->to_unix_ns, cost->from_unix_ns + 1), 1);
    }
    item.coverage = (double)sums.covered_ns / (double)sums.length_ns;
    if (sums.covered_ns == 0)
        return item;
    item.per_kwh = sums.rate / sums.covered_weight;
    item.amount = jt_amount_times(cost->kwh, sums.rate / sums.weight);
    item.amount.plus_minus += jt_amount_high(cost->kwh) * sums.doubt / sums.weight;
    /* The doubt about the rate takes only from the least kWh, at the lower end. */
    if (cost->flags & JTAP_FLAG_ESTIMATED && sums.rate >= sums.doubt)
        item.amount.skew = item.amount.plus_minus - item.amount.value +
                           jt_amount_low(cost->kwh) * (sums.rate - sums.doubt) / sums.weight;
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
    cost->money = apply(&rates->price, cost, usage);
    cost->grams = apply(&rates->intensity, cost, usage);
    return cost;
}

struct jt_consumption jt_usage_until_now(double seconds)
{
    int64_t length_ns = (int64_t)(seconds * 1e9);

    return (struct jt_consumption){.zero_unix_ns = jt_clock_read(CLOCK_REALTIME) - length_ns,
                                   .time = {0, length_ns}};
}
