#include "analysis/replay/fraction.h"

#include "library/base/util.h"

#include <math.h>

static const struct jt_turn *turn_at(const struct jt_fraction *fraction, int64_t at_ns)
{
    size_t low = 0;

    for (size_t high = fraction->count; high - low > 1;) {
        size_t middle = (low + high) / 2;

        if (fraction->turns[middle].from_ns <= at_ns)
            low = middle;
        else
            high = middle;
    }
    return &fraction->turns[low];
}

static double earned_by(const struct jt_turn *turn, int64_t at_ns)
{
    return turn->earned_ns + turn->part * (double)(at_ns - turn->from_ns);
}

double jt_fraction_mean(const struct jt_fraction *fraction, int64_t from_ns, int64_t to_ns,
                        double *swing)
{
    const struct jt_turn *first = turn_at(fraction, from_ns);
    const struct jt_turn *last = turn_at(fraction, JT_MAX(to_ns - 1, from_ns));
    double part = first->part;

    if (first != last)
        part = (earned_by(last, to_ns) - earned_by(first, from_ns)) / (double)(to_ns - from_ns);
    if (swing)
        *swing = JT_MAX(fabs(first->part - part), fabs(last->part - part));
    return part;
}

double jt_portion_add(struct jt_given_energy *portion, const struct jt_fraction *fraction,
                      int64_t from_ns, int64_t to_ns, double joules)
{
    double swing, part = jt_fraction_mean(fraction, from_ns, to_ns, &swing);

    portion->largest_part = JT_MAX(portion->largest_part, JT_MIN(part + swing, 1));
    if (isfinite(joules)) {
        portion->whole_joules += joules;
        portion->joules += part * joules;
        portion->doubt_joules += swing * fabs(joules);
    }
    return part * joules;
}

void jt_portion_apply(const struct jt_given_energy *portion, struct jtap_energy *energy)
{
    double part =
        portion->whole_joules > 0 ? portion->joules / portion->whole_joules : portion->largest_part;

    if (part == 1)
        return;
    energy->joules *= part;
    energy->watts *= part;
    energy->estimated_joules *= part;
    energy->skew *= part;
    energy->plus_minus = energy->plus_minus * portion->largest_part + portion->doubt_joules;
    energy->flags |= JTAP_FLAG_SHARED;
}
