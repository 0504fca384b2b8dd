#include "library/model/lifetime.h"

#include "library/base/clock.h"
#include "library/base/util.h"

#include <math.h>

/* Starting and ending a process may take this long, and that is the command's time. */
#define SLIGHT_NS (10 * JT_MILLISECOND)
/* A shorter excess is a busy machine's delay, in which power is at most MEAN_MARGIN of its mean. */
#define HOLD_UP_NS (250 * JT_MILLISECOND)
#define MEAN_MARGIN 4.0

void jt_lifetime_join(struct jt_lifetime *all, const struct jt_lifetime *one)
{
    all->began.earliest_ns = JT_MIN(all->began.earliest_ns, one->began.earliest_ns);
    all->began.latest_ns = JT_MIN(all->began.latest_ns, one->began.latest_ns);
    all->ended.earliest_ns = JT_MAX(all->ended.earliest_ns, one->ended.earliest_ns);
    all->ended.latest_ns = JT_MAX(all->ended.latest_ns, one->ended.latest_ns);
}

/* Of the stretch, the time that lies outside these two. */
static int64_t outside(const struct jt_stretch *stretch, int64_t from_ns, int64_t to_ns)
{
    int64_t begin_ns = stretch->begin.at_ns, end_ns = stretch->end.at_ns;
    int64_t inside_ns = (to_ns ? JT_MIN(to_ns, end_ns) : end_ns) - JT_MAX(from_ns, begin_ns);

    return end_ns - begin_ns - JT_MAX(inside_ns, 0);
}

struct jt_excess jt_excess_of(const struct jt_lifetime *lifetime, const struct jt_stretch *stretch)
{
    struct jt_excess excess = {
        outside(stretch, lifetime->began.earliest_ns, lifetime->ended.latest_ns),
        outside(stretch, lifetime->began.latest_ns, lifetime->ended.earliest_ns)};

    excess.least_ns = JT_MIN(excess.least_ns, excess.most_ns); /* or no reader would take it */
    return excess.most_ns < SLIGHT_NS ? (struct jt_excess){0} : excess;
}

int64_t jt_excess_taken_off(struct jt_excess excess)
{
    return excess.most_ns < HOLD_UP_NS ? 0 : (excess.least_ns + excess.most_ns) / 2;
}

/* Nobody read the sensor in that time, so any of its energy may have fallen on either side. */
static void allow_for(struct jtap_energy *energy, double max_watts, struct jt_excess excess,
                      int64_t missed_ns)
{
    double all = energy->joules, seconds = energy->seconds;
    double off = JT_MIN(jt_seconds(jt_excess_taken_off(excess)), seconds);
    double part = seconds > 0 ? 1 - off / seconds : 1;

    energy->seconds -= off;
    if (isnan(all))
        return;

    double watts = off > 0 ? max_watts : JT_MIN(MEAN_MARGIN * energy->watts, max_watts);
    double least = JT_MAX(all - watts * jt_seconds(excess.most_ns), 0);
    double most = JT_MIN(all, max_watts * (seconds - jt_seconds(excess.least_ns)));

    energy->joules *= part;
    energy->estimated_joules *= part;
    energy->plus_minus +=
        JT_MAX(energy->joules - least, most - energy->joules) + max_watts * jt_seconds(missed_ns);
    if (energy->skew > 0)
        energy->skew = JT_MAX(energy->skew * part, energy->plus_minus - energy->joules);
    energy->flags |= off > 0 || missed_ns >= SLIGHT_NS ? JTAP_FLAG_GAP : 0;
}

static double ceiling_watts(const struct jt_stretch *stretch, size_t track)
{
    return jt_ceiling_watts(stretch->relays[track].best.sensor, &stretch->end.tracks[track].best,
                            stretch->tracks[track].watts);
}

void jt_stretch_allow_for(struct jt_stretch *stretch, const struct jt_tree *tree,
                          struct jt_excess excess, int64_t missed_ns)
{
    if (excess.most_ns == 0 && missed_ns == 0)
        return;
    for (size_t i = 0; i < tree->track_count; i++)
        if (tree->tracks[i].needed)
            allow_for(&stretch->tracks[i], ceiling_watts(stretch, i), excess, missed_ns);
    for (size_t i = 0; i <= tree->domain_count; i++) {
        const struct jt_domain *domain = jt_domain_at(tree, i);
        double max_watts = 0;

        for (size_t j = 0; j < (domain->remainder ? 1 : domain->term_count); j++)
            max_watts += ceiling_watts(stretch, domain->terms[j]);
        allow_for(&stretch->domains[i], max_watts, excess, missed_ns);
    }
}
