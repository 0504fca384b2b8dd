#include "library/model/divide.h"

#include "library/model/energy.h"

#include <math.h>

/*
 * A cut's error takes from one stretch what it gives to the next, so it counts only as far as the
 * weight changes there. In a stretch that it shares, a part may have drawn anything from nothing to
 * the most that the hardware can, and so may the others.
 */
void jt_divide(struct jt_divided *part, const struct jt_cut *begin, const struct jt_cut *end,
               struct jt_weight weight)
{
    double joules = end->joules - begin->joules, doubt = end->doubt - begin->doubt;
    double limit = end->max_watts * jt_seconds(end->at_ns - begin->at_ns);
    double most = JT_MIN(joules + doubt + begin->error + end->error, JT_MAX(limit, joules));
    double headroom = JT_MAX(limit - joules, 0), others = 1 - weight.whole;
    double above = JT_MIN(others * most, weight.whole * headroom);
    double below = JT_MIN(weight.whole * most, others * headroom);

    part->joules += weight.own * joules;
    part->plus_minus += fabs(weight.whole - weight.before) * begin->error + weight.whole * doubt +
                        JT_MAX(above, below);
    if (weight.whole > 0)
        part->flags |= end->flags;
}

struct jt_divided jt_divide_alone(const struct jt_cut *begin, const struct jt_cut *end)
{
    struct jt_divided part = {0};
    double limit = end->max_watts * jt_seconds(end->at_ns - begin->at_ns);

    jt_divide(&part, begin, end, (struct jt_weight){1, 1, 0});
    jt_divide(&part, end, end, (struct jt_weight){.before = 1});
    part.plus_minus = JT_MIN(part.plus_minus, JT_MAX(part.joules, limit - part.joules));
    return part;
}

struct jtap_energy jt_divide_energy(const struct jt_sensor *sensor, const struct jt_cut *begin,
                                    const struct jt_cut *end)
{
    int64_t length_ns = end->at_ns - begin->at_ns, lost_ns = end->lost_ns - begin->lost_ns;
    struct jt_divided part = jt_divide_alone(begin, end);
    struct jtap_energy energy = jt_energy_unknown(jt_seconds(length_ns), JTAP_METHOD_NONE);

    energy.flags = 0;
    if (lost_ns > 0)
        energy.flags |= JTAP_FLAG_GAP;
    if (length_ns < 10 * sensor->period_ns)
        energy.flags |= JTAP_FLAG_COARSE;
    if (sensor->model_error > 0)
        energy.flags |= JTAP_FLAG_ESTIMATED;
    /* A cut's share of a gap is rounded. */
    if (lost_ns >= length_ns - 1)
        return energy;
    energy.joules = part.joules;
    energy.plus_minus = JT_MAX(part.plus_minus, sensor->model_error * part.joules);
    energy.watts = part.joules / energy.seconds;
    energy.coverage = 1 - (double)lost_ns / (double)length_ns;
    energy.estimated_joules = sensor->model_error > 0 ? part.joules : 0;
    energy.skew = jt_skew_of(sensor, &energy);
    return energy;
}
