/* From a tree and two edges to every domain's figure. Live spans and recordings both end here. */
#ifndef JT_MODEL_FIGURES_H
#define JT_MODEL_FIGURES_H

#include "library/model/accumulator.h"
#include "library/model/tree.h"
#include "library/model/witness.h"

#include <math.h>

/* An energy or power channel, and what it has measured so far. */
struct jt_input {
    const struct jtap_channel_info *channel;
    const struct jt_sensor *sensor;
    const struct jt_accumulator *accumulator;
};

struct jt_tallies {
    struct jt_tally best, fallback;
};

/* The channels that carry a track. An input that is not in use is zeroed. */
struct jt_relay {
    struct jt_input best; /* in use if the track is needed */
    struct jt_input fallback;
    int64_t handover_ns; /* when the fallback gave its first good reading, or 0 */
    struct jt_tallies at_handover;
};

/* All tallies at one moment. */
struct jt_edge {
    int64_t at_ns;
    int64_t asleep_ns;
    struct jt_tallies *tracks;
};

/* Arrays of domains have the total at their end. */
static inline const struct jt_domain *jt_domain_at(const struct jt_tree *tree, size_t index)
{
    return index < tree->domain_count ? &tree->domains[index] : &tree->total;
}

/* The input that measures the track just now. */
static inline const struct jt_input *jt_relay_input(const struct jt_relay *relay)
{
    bool failing = relay->best.accumulator->tally.health != JT_LIVE;

    return failing && relay->handover_ns ? &relay->fallback : &relay->best;
}

/* The input that measured a track at an edge, and its tally there. */
static inline const struct jt_input *jt_edge_input(const struct jt_edge *edge,
                                                   const struct jt_relay *relays, size_t track,
                                                   const struct jt_tally **tally)
{
    const struct jt_relay *relay = &relays[track];
    const struct jt_tallies *tallies = &edge->tracks[track];
    bool relieved =
        tallies->best.health != JT_LIVE && relay->handover_ns && relay->handover_ns <= edge->at_ns;

    *tally = relieved ? &tallies->fallback : &tallies->best;
    return relieved ? &relay->fallback : &relay->best;
}

static inline void jt_relay_copy(const struct jt_relay *relay, struct jt_tallies *tallies)
{
    if (relay->best.accumulator)
        tallies->best = relay->best.accumulator->tally;
    if (JT_UNLIKELY(relay->fallback.accumulator))
        tallies->fallback = relay->fallback.accumulator->tally;
}

/* A domain's energy and flags, from the energies of the tracks over the same `seconds`. */
struct jtap_energy jt_domain_energy(const struct jt_domain *domain,
                                    const struct jtap_energy *tracks, double seconds);

/* The same for plain joules, which are NaN where they are not known. */
static inline double jt_domain_joules(const struct jt_domain *domain, const double *tracks)
{
    double sum = domain->term_count ? tracks[domain->terms[0]] : NAN;

    /* A sum leaves out what is unknown, and a remainder needs all of its terms. */
    for (size_t i = 1; i < domain->term_count; i++) {
        double term = tracks[domain->terms[i]];

        if (domain->remainder)
            sum -= term;
        else if (!isnan(term))
            sum = isnan(sum) ? term : sum + term;
    }
    return sum;
}

/* A domain's recent power, or a negative number. `from_ns` is when measuring that began. */
double jt_domain_recent_watts(const struct jt_domain *domain, const struct jt_relay *relays,
                              int64_t *from_ns);

/* A stretch of time, with room for its figures. */
struct jt_stretch {
    struct jt_edge begin, end;
    double *peaks; /* by domain: the highest recent power within it, or negative */
    struct jtap_energy *tracks;
    struct jtap_energy *domains;
    struct jt_verdict *verdicts;   /* by track */
    const struct jt_relay *relays; /* by track: those that gave the figures, if any did */
};

size_t jt_stretch_size(const struct jt_tree *tree);

/* `memory` is zeroed, of that size, and aligned for a double. */
void jt_stretch_init(struct jt_stretch *stretch, const struct jt_tree *tree, void *memory);

/* Makes it the next stretch, which ends at `edge`. They share an edge, so no joule falls between.
 */
void jt_stretch_move_on(struct jt_stretch *stretch, const struct jt_tree *tree,
                        const struct jt_edge *edge);

/* Works out `tracks`, `domains` and `verdicts`. */
void jt_stretch_evaluate(struct jt_stretch *stretch, const struct jt_tree *tree,
                         const struct jt_relay *relays);

/*
 * For an evaluated lap that ends with `whole`. When a load drops, the power that was carried to
 * the last edge can be more than a short lap has to give back. The next laps repay that, so that
 * they add up. `told` is by track, zeroed at first: what the laps have come to.
 */
void jt_stretch_repay(struct jt_stretch *lap, const struct jt_tree *tree,
                      const struct jt_stretch *whole, double *told);

/* Works out `domains` again, after `tracks` have been changed. */
void jt_stretch_add_up(struct jt_stretch *stretch, const struct jt_tree *tree);

#endif
