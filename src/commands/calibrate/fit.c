/* The curve that never falls and is nearest to the measured trials, and how far it misses others.
 */
#include "commands/calibrate/calibration.h"

#include "library/base/order.h"
#include "library/base/util.h"

#include <math.h>
#include <stdlib.h>

/* Loads that are closer than this tell nothing of the slope between them. */
#define LEAST_DISTANCE 0.03
#define LEAST_WATTS 0.001
/* So few loads cannot vouch for less. */
#define LEAST_BOUND 0.01

struct knot {
    double utilisation, watts, weight;
};

static int by_utilisation(const void *a, const void *b)
{
    const struct knot *first = a, *second = b;

    return JT_ORDER(first->utilisation, second->utilisation);
}

static struct knot pooled(struct knot a, struct knot b)
{
    double weight = a.weight + b.weight;

    return (struct knot){(a.utilisation * a.weight + b.utilisation * b.weight) / weight,
                         (a.watts * a.weight + b.watts * b.weight) / weight, weight};
}

/* Isotonic regression, by pooling neighbours that are out of order. Returns how many are left. */
static size_t pool(struct knot *knots, size_t count)
{
    size_t kept = 0;

    qsort(knots, count, sizeof *knots, by_utilisation);
    for (size_t i = 0; i < count; i++) {
        struct knot next = knots[i];

        while (kept > 0 && (knots[kept - 1].watts > next.watts ||
                            next.utilisation - knots[kept - 1].utilisation < LEAST_DISTANCE))
            next = pooled(knots[--kept], next);
        knots[kept++] = next;
    }
    return kept;
}

/* Beyond the ends, the outermost lines go on. */
static double interpolate(const struct knot *knots, size_t count, double utilisation)
{
    if (count == 1)
        return knots->watts;
    for (; count > 2 && utilisation > knots[1].utilisation; count--)
        knots++;

    double slope = (knots[1].watts - knots->watts) / (knots[1].utilisation - knots->utilisation);

    return knots->watts + slope * (utilisation - knots->utilisation);
}

/* A further load like the n held out exceeds the worst of them with a chance of 1 in n + 1. */
static void judge(struct jt_calibration *calibration)
{
    struct jt_load_curve *curve = &calibration->model.curve;
    double sum = 0, count = 0;

    curve->bound = LEAST_BOUND;
    calibration->worst_error = 0;
    for (size_t i = 0; i < JT_TRIALS; i++) {
        struct jt_trial *trial = &calibration->trials[i];

        trial->modelled_watts = jt_load_curve_watts(curve, trial->utilisation);
        if (!trial->held_out)
            continue;

        double error = fabs(jt_calibration_error(trial));

        sum += error;
        count++;
        calibration->worst_error = JT_MAX(calibration->worst_error, error);
        curve->bound = JT_MAX(curve->bound, error + trial->plus_minus / trial->modelled_watts);
    }
    calibration->mean_error = sum / count;
}

void jt_calibration_fit(struct jt_calibration *calibration)
{
    struct knot knots[JT_TRIALS] = {{0}};
    size_t count = 0;

    for (size_t i = 0; i < JT_TRIALS; i++) {
        const struct jt_trial *trial = &calibration->trials[i];

        if (!trial->held_out)
            knots[count++] = (struct knot){trial->utilisation, trial->watts, 1};
    }
    count = pool(knots, count);

    double highest = LEAST_WATTS;

    for (size_t i = 0; i < JT_CURVE_POINTS; i++) {
        double watts = interpolate(knots, count, (double)i / (JT_CURVE_POINTS - 1));

        calibration->model.curve.watts[i] = highest = JT_MAX(highest, watts);
    }
    judge(calibration);
}
