#include "commands/doctor/verdict.h"

#include "library/model/parts.h"

#include <math.h>

/* A smaller rise may be the machine's own noise. */
#define LEAST_RISE 0.05
/* Of the larger figure: wider bounds than this, added, are no test. */
#define WIDEST_BOUNDS 0.5

/* Not a GPU's, the memory's or the uncore's, nor a rail's or an outlet's that may feed anything. */
static bool measures_cores(const struct jtap_channel_info *channel)
{
    char part[JT_PART_MAX];

    if (jt_parts_overlap(channel->domain, "node,platform,battery"))
        return true;
    for (const char *rest = channel->covers; rest && (rest = jt_parts_next(rest, part));)
        if (jt_parts_contain("cpu", part) &&
            (jt_parts_are_summable(part) || strstr(part, "/cores")))
            return true;
    return false;
}

enum jt_response jt_judge_response(const struct jt_domain_check *domain,
                                   const struct jt_plateau *idle, const struct jt_plateau *loaded)
{
    const struct jtap_channel_info *channel = domain->channel;
    bool in_time = 2 * channel->period_seconds < jt_seconds(JT_CHECK_PHASE_NS);

    if (domain->energy.flags & JTAP_FLAG_STUCK)
        return JT_STANDS_STILL;
    if (domain->energy.flags & JTAP_FLAG_IMPLAUSIBLE)
        return JT_NOT_PLAUSIBLE;
    if (idle->looks == 0 || loaded->looks == 0)
        return JT_UNREADABLE;

    double rise = domain->loaded.watts - domain->idle.watts;
    double doubt = domain->loaded.plus_minus + domain->idle.plus_minus;

    if (rise > doubt + LEAST_RISE * domain->idle.watts)
        return JT_FOLLOWS;
    if (!measures_cores(channel))
        return JT_NOT_LOADED;
    if (in_time && loaded->counter && loaded->changes == 0)
        return JT_STANDS_STILL;
    return in_time && !isnan(rise) ? JT_FLAT : JT_TOO_SLOW;
}

enum jt_agreement jt_judge_agreement(const struct jt_domain_check *domain,
                                     const struct jt_second_opinion *other)
{
    const struct jtap_energy *a = &domain->energy, *b = &other->energy;
    enum jtap_point point = domain->channel->point, other_point = other->channel->point;
    double bounds = a->plus_minus + b->plus_minus;

    if (isnan(a->joules) || isnan(b->joules))
        return JT_NO_FIGURE;
    if (point != other_point && point != JTAP_POINT_UNKNOWN && other_point != JTAP_POINT_UNKNOWN)
        return JT_OTHER_POINT;
    if (fabs(a->joules - b->joules) > bounds)
        return JT_DIFFERS;
    return bounds > WIDEST_BOUNDS * JT_MAX(a->joules, b->joules) ? JT_TOO_COARSE : JT_AGREES;
}
