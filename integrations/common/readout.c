#include "common/readout.h"

#include "library/base/util.h"
#include "library/model/energy.h"
#include "library/model/parts.h"

#include <math.h>

/* One update of a sensor that is this slow is a steady enough measure of power. */
#define STEADY_PERIOD_NS (50 * JT_MILLISECOND)

static const struct jtap_channel_info *best_channel(const struct jt_tree *tree, size_t track)
{
    return tree->tracks[track].channels[0];
}

bool jt_readout_is_estimated(const struct jt_tree *tree, const struct jt_domain *domain)
{
    for (size_t i = 0; i < domain->term_count; i++)
        if (best_channel(tree, domain->terms[i])->flags & JTAP_FLAG_ESTIMATED)
            return true;
    return false;
}

int64_t jt_readout_period_ns(const struct jt_tree *tree, const struct jt_domain *domain)
{
    int64_t period_ns = 0;

    for (size_t i = 0; i < domain->term_count; i++) {
        struct jt_input input = jt_channel_input(best_channel(tree, domain->terms[i]));

        period_ns = JT_MAX(period_ns, input.sensor->period_ns);
    }
    return period_ns;
}

int64_t jt_readout_window_ns(const struct jt_tree *tree, const struct jt_domain *domain)
{
    int64_t period_ns = jt_readout_period_ns(tree, domain);

    return period_ns >= STEADY_PERIOD_NS ? period_ns : JT_MAX(10 * period_ns, STEADY_PERIOD_NS);
}

bool jt_readout_overlap(const struct jt_tree *tree, const struct jt_domain *a,
                        const struct jt_domain *b)
{
    for (size_t i = 0; i < a->term_count; i++) {
        for (size_t j = 0; j < b->term_count; j++) {
            const char *one = best_channel(tree, a->terms[i])->covers;
            const char *other = best_channel(tree, b->terms[j])->covers;

            /* What is no component, such as the node or an outlet, may hold anything. */
            if (jt_parts_overlap(one, other) || !jt_parts_contain(JT_COMPONENTS, one) ||
                !jt_parts_contain(JT_COMPONENTS, other))
                return true;
        }
    }
    return false;
}

/* The track's tally at the edge, or NULL if neither of its channels is answering. */
static const struct jt_tally *current_tally(const struct jt_tree *tree, size_t track,
                                            const struct jt_edge *edge)
{
    const struct jt_tallies *tallies = &edge->tracks[track];
    const struct jt_tally *tally =
        tallies->best.health == JT_LIVE ? &tallies->best : &tallies->fallback;
    int64_t patience_ns = jt_channel_input(best_channel(tree, track)).sensor->patience_ns;

    /* A hung sensor is live but late, and a fallback that is not in use is zeroed. */
    return tally->health == JT_LIVE && tally->until_ns &&
                   edge->at_ns - tally->until_ns <= patience_ns
               ? tally
               : NULL;
}

bool jt_readout_is_current(const struct jt_tree *tree, const struct jt_domain *domain,
                           const struct jt_stretch *stretch)
{
    for (size_t i = 0; i < domain->term_count; i++)
        if (!current_tally(tree, domain->terms[i], &stretch->end))
            return false;
    return domain->term_count > 0;
}

const struct jtap_energy *jt_readout_energy(const struct jt_tree *tree,
                                            const struct jt_domain *domain, struct jtap_span *span)
{
    const struct jt_stretch *stretch = jt_span_stretch(span);

    if (!jt_readout_is_current(tree, domain, stretch) || !jtap_span_total(span))
        return NULL;

    /* A sum would go on without a term that has been lost. */
    for (size_t i = 0; i < domain->term_count; i++) {
        const struct jtap_energy *term = &stretch->tracks[domain->terms[i]];

        if (isnan(term->joules) || !jt_is_covered(term->coverage, JT_SILENTLY))
            return NULL;
    }

    size_t index = domain == &tree->total ? tree->domain_count : (size_t)(domain - tree->domains);
    const struct jtap_energy *energy = &stretch->domains[index];

    if (energy->flags & JTAP_FLAG_PARTIAL && !jt_readout_is_partial(domain))
        return NULL;
    return isnan(energy->joules) ? NULL : energy;
}

static double track_watts(const struct jt_tree *tree, size_t track, const struct jt_edge *edge)
{
    const struct jt_tally *tally = current_tally(tree, track, edge);

    if (!tally)
        return NAN;

    bool steady = jt_channel_input(best_channel(tree, track)).sensor->period_ns >= STEADY_PERIOD_NS;

    if (tally->latest_watts > 0 && (steady || tally->recent_watts < 0))
        return tally->latest_watts;
    return tally->recent_watts >= 0 ? tally->recent_watts : NAN;
}

double jt_readout_watts(const struct jt_tree *tree, const struct jt_domain *domain,
                        const struct jtap_span *span)
{
    double watts = domain->term_count ? 0 : NAN;

    for (size_t i = 0; i < domain->term_count; i++) {
        double term = track_watts(tree, domain->terms[i], &jt_span_stretch(span)->end);

        watts += domain->remainder && i > 0 ? -term : term;
    }
    /* Sensors that average over different times can leave less than nothing. */
    return watts < 0 ? NAN : watts;
}
