#include "commands/compare/statistics.h"

#include "library/base/error.h"
#include "library/base/order.h"
#include "library/base/util.h"

#include <math.h>
#include <stdlib.h>

enum {
    STEPS = 1024,
    MOST_DEGREES = 200, /* from here on t falls by under 1 % */
    FEWEST_FOR_OUTLIERS = 6
};

/* In median absolute deviations: five standard ones, if the scatter is normal. */
#define OUTLIER_DISTANCE (5 * 1.4826)

/* With t = sqrt(degrees) 2w / (1 - w²), the density is a rational function of w, from 0 to 1. */
double jt_student_t(size_t degrees, double risk)
{
    double density[STEPS], tail = 0;
    size_t step = STEPS - 1;

    if (degrees == 0)
        return NAN;
    degrees = JT_MIN(degrees, MOST_DEGREES);
    for (size_t i = 0; i < STEPS; i++) {
        double w = ((double)i + 0.5) / STEPS;

        density[i] = pow((1 - w * w) / (1 + w * w), (double)degrees - 1) / (1 + w * w);
        tail += risk * density[i];
    }
    for (; step > 0 && tail > density[step]; step--)
        tail -= density[step];

    double w = ((double)step + 1 - tail / density[step]) / STEPS;

    return sqrt((double)degrees) * 2 * w / (1 - w * w);
}

static double average(const double *values, size_t count)
{
    double sum = 0;

    for (size_t i = 0; i < count; i++)
        sum += values[i];
    return count ? sum / (double)count : NAN;
}

/* The variance of the mean. */
static double mean_variance(struct jt_samples samples)
{
    double mean = average(samples.values, samples.count), sum = 0;

    for (size_t i = 0; i < samples.count; i++)
        sum += pow(samples.values[i] - mean, 2);
    return sum / (double)(samples.count - 1) / (double)samples.count;
}

static double scatter(double variance, size_t degrees, double risk)
{
    return jt_student_t(degrees, risk) * sqrt(variance);
}

struct jt_interval jt_mean(struct jt_samples samples)
{
    if (samples.count == 0)
        return JT_UNKNOWN_INTERVAL;
    return (struct jt_interval){average(samples.values, samples.count),
                                scatter(mean_variance(samples), samples.count - 1, JT_RISK),
                                average(samples.bounds, samples.count), 0};
}

/* Of the mean of `these` less `ratio` times that of `those`. */
typedef double difference_variance(struct jt_samples these, struct jt_samples those, double ratio);

static double paired_variance(struct jt_samples these, struct jt_samples those, double ratio)
{
    double mean = average(these.values, these.count) - ratio * average(those.values, those.count);
    double sum = 0;

    for (size_t i = 0; i < these.count; i++)
        sum += pow(these.values[i] - ratio * those.values[i] - mean, 2);
    return sum / (double)(these.count - 1) / (double)these.count;
}

/* Welch's. */
static double unpaired_variance(struct jt_samples these, struct jt_samples those, double ratio)
{
    double own = mean_variance(these), other = ratio * ratio * mean_variance(those);

    if (these.count == 1)
        return other * (double)(those.count + 1);
    return those.count == 1 ? own * (double)(these.count + 1) : own + other;
}

struct jt_interval jt_change(struct jt_samples these, struct jt_samples those, bool paired,
                             double limit, double risk)
{
    difference_variance *variance = paired ? paired_variance : unpaired_variance;
    size_t fewest = JT_MIN(these.count, those.count);

    if (paired)
        these.count = those.count = fewest;

    double base = average(those.values, those.count);
    double ratio = average(these.values, these.count) / base;
    double bound = average(these.bounds, these.count) + ratio * average(those.bounds, those.count);

    if (!(base > 0) || !isfinite(ratio))
        return JT_UNKNOWN_INTERVAL;

    /* The fewest degrees of freedom that it could have. */
    double t = jt_student_t((fewest > 1 ? fewest : JT_MAX(these.count, those.count)) - 1, risk);
    double as_found = t * sqrt(variance(these, those, ratio)) / base;
    double at_limit = t * sqrt(variance(these, those, 1 + limit)) / base;

    /* A ratio that is low by luck also scatters less. Only the plain test may rule out the limit.
     */
    if (fabs(ratio - 1 - limit) <= at_limit)
        as_found = JT_MAX(as_found, at_limit);
    return (struct jt_interval){ratio - 1, as_found, bound / base, 0};
}

struct jt_interval jt_paired_change(struct jt_samples these, struct jt_samples those, double risk)
{
    return jt_change(these, those, true, 0, risk);
}

struct jt_interval jt_trend(struct jt_samples samples, double risk)
{
    if (samples.count < 3)
        return JT_UNKNOWN_INTERVAL;

    double mean = average(samples.values, samples.count), length = (double)samples.count - 1;
    double spread = 0, slope = 0, residue = 0;

    for (size_t i = 0; i < samples.count; i++) {
        spread += pow((double)i - length / 2, 2);
        slope += ((double)i - length / 2) * (samples.values[i] - mean);
    }
    slope /= spread;
    for (size_t i = 0; i < samples.count; i++)
        residue += pow(samples.values[i] - mean - slope * ((double)i - length / 2), 2);
    return (struct jt_interval){slope * length / mean,
                                scatter(residue / (length - 1) / spread, samples.count - 2, risk) *
                                    length / mean,
                                average(samples.bounds, samples.count) / mean, 0};
}

static int by_size(const void *a, const void *b)
{
    double first = *(const double *)a, second = *(const double *)b;

    return JT_ORDER(first, second);
}

static double sorted_median(double *values, size_t count)
{
    qsort(values, count, sizeof *values, by_size);
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

size_t jt_count_outliers(struct jt_samples samples, double least, double *scratch)
{
    size_t outliers = 0;

    if (samples.count < FEWEST_FOR_OUTLIERS)
        return 0;
    memcpy(scratch, samples.values, samples.count * sizeof *scratch);

    double median = sorted_median(scratch, samples.count);

    for (size_t i = 0; i < samples.count; i++)
        scratch[i] = fabs(samples.values[i] - median);

    double usual = OUTLIER_DISTANCE * sorted_median(scratch, samples.count);

    for (size_t i = 0; i < samples.count; i++)
        outliers +=
            fabs(samples.values[i] - median) > JT_MAX(usual, least * median) + samples.bounds[i];
    return outliers;
}

int jt_samples_append(struct jt_samples *samples, struct jt_arena *arena, double value,
                      double bound)
{
    size_t bound_count = samples->count;

    if (!JT_APPEND(arena, samples->bounds, bound_count, bound) ||
        !JT_APPEND(arena, samples->values, samples->count, value))
        return jt_fail_memory();
    return 0;
}
