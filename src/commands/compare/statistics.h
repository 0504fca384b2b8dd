/* Means and differences with their intervals. Pure. What too few samples cannot tell is NaN. */
#ifndef JT_COMPARE_STATISTICS_H
#define JT_COMPARE_STATISTICS_H

#include "library/base/arena.h"
#include "library/model/amount.h"

#include <math.h>
#include <stdbool.h>
#include <stddef.h>

/*
 * The chance that an interval misses. Measuring stops when the intervals are tight, which favours
 * samples that happen to scatter little; the rest of 5 % pays for that (tests/compare/trials.c).
 */
#define JT_RISK 0.03

/*
 * For a test that is made after each round, and ends measuring when it succeeds: the risk to take
 * after so many. All together are JT_RISK. A few rounds often agree by luck, and get none.
 */
static inline double jt_risk_at_look(size_t rounds)
{
    const double first = 5, count = (double)rounds;

    return count < first ? 0 : JT_RISK * (first - 1) / (count * (count - 1));
}

/* Values with a bound on the error of measuring each. */
struct jt_samples {
    double *values, *bounds;
    size_t count;
};

int jt_samples_append(struct jt_samples *samples, struct jt_arena *arena, double value,
                      double bound);

struct jt_interval {
    double value;
    double scatter; /* the half-width that more samples would narrow */
    double bound;   /* the one that they would not: every sample may err the same way */
    double skew;    /* as in struct jt_amount; only a model has any */
};

#define JT_UNKNOWN_INTERVAL ((struct jt_interval){NAN, NAN, NAN, 0})

static inline double jt_plus_minus(struct jt_interval interval)
{
    return interval.scatter + interval.bound;
}

static inline struct jt_amount jt_interval_amount(struct jt_interval interval)
{
    return (struct jt_amount){interval.value, jt_plus_minus(interval), interval.skew};
}

static inline bool jt_excludes_zero(struct jt_interval interval)
{
    return fabs(interval.value) > jt_plus_minus(interval);
}

/* The value that Student's t exceeds, either way, with the chance `risk`. */
double jt_student_t(size_t degrees, double risk);

struct jt_interval jt_mean(struct jt_samples samples);

/*
 * The mean of `these` over that of `those`, less 1. Samples at one index were taken together, so
 * what moved both cancels; any without a partner are left out.
 */
struct jt_interval jt_paired_change(struct jt_samples these, struct jt_samples those, double risk);

/*
 * The same, also for samples that were taken apart; a single one is then taken to scatter as the
 * others do. The interval leaves out the change `limit` only if a test of that rejects it.
 */
struct jt_interval jt_change(struct jt_samples these, struct jt_samples those, bool paired,
                             double limit, double risk);

/* How far a fitted line rises from the first sample to the last, as a part of their mean. */
struct jt_interval jt_trend(struct jt_samples samples, double risk);

/* How many lie very far from the rest, and more than the part `least` from the median. */
size_t jt_count_outliers(struct jt_samples samples, double least, double *scratch);

#endif
