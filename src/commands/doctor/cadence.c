#include "commands/doctor/cadence.h"

#include "library/base/clock.h"
#include "library/base/order.h"
#include "library/base/util.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static void note_interval(struct jt_cadence *cadence, const struct jt_look *look)
{
    int64_t interval_ns = look->after_ns - cadence->change.after_ns;
    int64_t longest_ns = look->after_ns - cadence->change.before_ns;

    if (cadence->ceiling_ns == 0 || longest_ns < cadence->ceiling_ns)
        cadence->ceiling_ns = longest_ns;
    if (2 * cadence->blind_ns <= interval_ns && cadence->interval_count < JT_ENOUGH_INTERVALS)
        cadence->intervals[cadence->interval_count++] = interval_ns;
}

void jt_cadence_add(struct jt_cadence *cadence, const struct jt_look *look)
{
    const struct jt_look previous = cadence->latest;
    int64_t blind_ns = look->after_ns - previous.before_ns;

    cadence->latest = *look;
    if (cadence->looks++ == 0)
        return;
    cadence->blind_ns = JT_MAX(cadence->blind_ns, blind_ns);
    if (look->value == previous.value)
        return;
    if (cadence->changes++ > 0)
        note_interval(cadence, look);
    cadence->change = (struct jt_look){look->value, previous.before_ns, look->after_ns};
    cadence->blind_ns = blind_ns;
}

struct jt_period jt_cadence_period(const struct jt_cadence *cadence)
{
    int64_t sorted[JT_ENOUGH_INTERVALS], sum = 0;
    size_t count = cadence->interval_count, used = 0;

    /* Two changes may be nothing but the beginning and the end of something. */
    if (cadence->changes < 3)
        return (struct jt_period){.seconds = NAN};
    if (count < 2)
        return (struct jt_period){.seconds = jt_seconds(cadence->ceiling_ns), .at_most = true};
    memcpy(sorted, cadence->intervals, sizeof sorted);
    jt_sort_times(sorted, count);

    /*
     * A mean is finer than the pace of our readings. It leaves out what is far from the median:
     * a value may repeat.
     */
    int64_t median = sorted[(count - 1) / 2];

    for (size_t i = 0; i < count; i++) {
        if (llabs(sorted[i] - median) <= median * 2 / 3) {
            sum += sorted[i];
            used++;
        }
    }
    return (struct jt_period){.seconds = jt_seconds(sum) / (double)used};
}

void jt_plateau_add(struct jt_plateau *plateau, const struct jt_look *look)
{
    if (plateau->looks++ > 0 && look->value != plateau->latest.value) {
        int64_t earliest_ns =
            JT_MAX(plateau->latest.before_ns, look->before_ns - 2 * plateau->period_ns);

        plateau->last = (struct jt_look){look->value, earliest_ns, look->after_ns};
        if (plateau->changes++ == 0)
            plateau->first = plateau->last;
    }
    plateau->sum += look->value;
    plateau->latest = *look;
}

/*
 * From update to update, a counter is not stale. That gives the power of a sensor with a period of
 * a second from two seconds of readings, which a span's bound would not.
 */
static struct jt_mean_power slope(const struct jt_look *first, const struct jt_look *last)
{
    double joules = last->value - first->value;
    double shortest = jt_seconds(last->before_ns - first->after_ns);
    double longest = jt_seconds(last->after_ns - first->before_ns);
    double watts = joules / ((shortest + longest) / 2);

    if (shortest <= 0)
        return (struct jt_mean_power){NAN, NAN};
    return (struct jt_mean_power){watts, joules / shortest - watts};
}

struct jt_mean_power jt_plateau_level(const struct jt_plateau *plateau)
{
    if (plateau->counter && plateau->changes >= 2)
        return slope(&plateau->first, &plateau->last);
    if (!plateau->counter && plateau->looks > 0)
        return (struct jt_mean_power){plateau->sum / (double)plateau->looks, 0};
    return (struct jt_mean_power){NAN, NAN};
}
