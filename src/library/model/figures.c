#include "library/model/figures.h"

#include "library/base/clock.h"
#include "library/model/energy.h"

#include <math.h>
#include <string.h>

static struct jtap_energy input_energy(const struct jt_input *input, struct jt_mark begin,
                                       struct jt_mark end)
{
    struct jtap_energy energy = jt_energy_between(input->sensor, begin, end);

    energy.channel = input->channel->name;
    return energy;
}

/* As the fallback saw it, with the best channel's help from before the handover. */
static struct jtap_energy fallback_energy(const struct jt_relay *relay,
                                          const struct jt_tallies *begin, int64_t begin_ns,
                                          struct jt_mark end)
{
    if (relay->handover_ns <= begin_ns)
        return input_energy(&relay->fallback, (struct jt_mark){&begin->fallback, begin_ns}, end);

    struct jtap_energy first =
        input_energy(&relay->best, (struct jt_mark){&begin->best, begin_ns},
                     (struct jt_mark){&relay->at_handover.best, relay->handover_ns});
    struct jtap_energy second = input_energy(
        &relay->fallback, (struct jt_mark){&relay->at_handover.fallback, relay->handover_ns}, end);

    if (isnan(first.joules))
        first = jt_energy_bridged(relay->fallback.sensor, end.tally, first.seconds, second.watts);
    return jt_energy_joined(&first, &second);
}

/* From whichever of the track's channels did better. */
static struct jtap_energy track_energy(const struct jt_relay *relay, size_t track,
                                       const struct jt_edge *begin, const struct jt_edge *end,
                                       struct jt_verdict *verdict)
{
    const struct jt_tallies *from = &begin->tracks[track], *to = &end->tracks[track];
    struct jtap_energy best =
        input_energy(&relay->best, (struct jt_mark){&from->best, begin->at_ns},
                     (struct jt_mark){&to->best, end->at_ns});
    unsigned troubles =
        JTAP_FLAG_GAP | JTAP_FLAG_STUCK | JTAP_FLAG_IMPLAUSIBLE | JTAP_FLAG_CONTRADICTED;

    *verdict = jt_witness_verdict(relay->best.sensor, &from->best, &to->best);
    if (!(best.flags & troubles) || !relay->handover_ns || relay->handover_ns > end->at_ns)
        return best;

    struct jtap_energy fallback =
        fallback_energy(relay, from, begin->at_ns, (struct jt_mark){&to->fallback, end->at_ns});

    if (verdict->by == JT_BY_POWER)
        return jt_witness_choose(&best, &fallback, verdict);
    return isnan(fallback.joules) || best.plus_minus <= fallback.plus_minus ? best : fallback;
}

struct jtap_energy jt_domain_energy(const struct jt_domain *domain,
                                    const struct jtap_energy *tracks, double seconds)
{
    struct jtap_energy energy = jt_energy_unknown(seconds, domain->info.method);

    if (domain->info.channel) {
        energy = tracks[domain->terms[0]];
    } else {
        for (size_t i = domain->remainder; i < domain->term_count; i++)
            jt_energy_add(&energy, &tracks[domain->terms[i]]);
        if (domain->remainder)
            energy = jt_energy_remainder(&tracks[domain->terms[0]], &energy);
    }
    energy.flags |= domain->flags;
    return energy;
}

double jt_domain_recent_watts(const struct jt_domain *domain, const struct jt_relay *relays,
                              int64_t *from_ns)
{
    double watts = 0;

    /* Sensors that average over different times do not subtract to a meaningful peak. */
    if (domain->remainder || domain->term_count == 0)
        return -1;
    *from_ns = INT64_MAX;
    for (size_t i = 0; i < domain->term_count; i++) {
        const struct jt_accumulator *accumulator =
            jt_relay_input(&relays[domain->terms[i]])->accumulator;

        if (accumulator->tally.health != JT_LIVE || accumulator->tally.recent_watts < 0)
            return -1;
        watts += accumulator->tally.recent_watts;
        *from_ns = JT_MIN(*from_ns, accumulator->recent_from_ns);
    }
    return watts;
}

size_t jt_stretch_size(const struct jt_tree *tree)
{
    return tree->track_count * (2 * sizeof(struct jt_tallies) + sizeof(struct jtap_energy) +
                                sizeof(struct jt_verdict)) +
           (tree->domain_count + 1) * (sizeof(double) + sizeof(struct jtap_energy));
}

void jt_stretch_init(struct jt_stretch *stretch, const struct jt_tree *tree, void *memory)
{
    size_t tracks = tree->track_count, domains = tree->domain_count + 1;

    stretch->begin.tracks = memory;
    stretch->end.tracks = stretch->begin.tracks + tracks;
    stretch->tracks = (void *)(stretch->end.tracks + tracks);
    stretch->domains = stretch->tracks + tracks;
    stretch->verdicts = (void *)(stretch->domains + domains);
    stretch->peaks = (void *)(stretch->verdicts + tracks);
    for (size_t i = 0; i < domains; i++)
        stretch->peaks[i] = -1;
}

void jt_stretch_move_on(struct jt_stretch *stretch, const struct jt_tree *tree,
                        const struct jt_edge *edge)
{
    struct jt_tallies *spare = stretch->begin.tracks;

    stretch->begin = stretch->end;
    stretch->end = *edge;
    stretch->end.tracks = memcpy(spare, edge->tracks, tree->track_count * sizeof *spare);
}

void jt_stretch_evaluate(struct jt_stretch *stretch, const struct jt_tree *tree,
                         const struct jt_relay *relays)
{
    double seconds = jt_seconds(stretch->end.at_ns - stretch->begin.at_ns);

    stretch->relays = relays;
    for (size_t i = 0; i < tree->track_count; i++)
        if (tree->tracks[i].needed)
            stretch->tracks[i] =
                track_energy(&relays[i], i, &stretch->begin, &stretch->end, &stretch->verdicts[i]);
    /* Backwards, so that a socket is judged before the node, and after its dies. */
    for (size_t i = tree->track_count; i-- > 0;) {
        if (!tree->tracks[i].parts.term_count)
            continue;

        struct jtap_energy parts =
            jt_domain_energy(&tree->tracks[i].parts, stretch->tracks, seconds);

        jt_witness_parts(&stretch->tracks[i], relays[i].best.sensor, &parts, &stretch->verdicts[i]);
    }
    jt_stretch_add_up(stretch, tree);
}

void jt_stretch_repay(struct jt_stretch *lap, const struct jt_tree *tree,
                      const struct jt_stretch *whole, double *told)
{
    for (size_t i = 0; i < tree->track_count; i++) {
        struct jtap_energy *energy = &lap->tracks[i];
        double owed = told[i] + energy->joules - whole->tracks[i].joules;

        told[i] = whole->tracks[i].joules;
        if (energy->flags != JTAP_FLAG_COARSE || !(owed > 0))
            continue;

        double repaid = JT_MIN(owed, energy->joules);

        told[i] += owed - repaid;
        energy->joules -= repaid;
        energy->plus_minus += repaid;
        energy->watts = energy->joules / energy->seconds;
    }
    jt_stretch_add_up(lap, tree);
}

void jt_stretch_add_up(struct jt_stretch *stretch, const struct jt_tree *tree)
{
    double seconds = jt_seconds(stretch->end.at_ns - stretch->begin.at_ns);

    for (size_t i = 0; i <= tree->domain_count; i++) {
        struct jtap_energy *energy = &stretch->domains[i];

        *energy = jt_domain_energy(jt_domain_at(tree, i), stretch->tracks, seconds);
        /* The peak may be that of the channel which is not believed. */
        if (stretch->peaks[i] >= 0 && !isnan(energy->watts) &&
            !(energy->flags & JTAP_FLAG_CONTRADICTED))
            energy->peak_watts = JT_MAX(stretch->peaks[i], energy->watts);
        jt_energy_note_suspend(energy, stretch->end.asleep_ns - stretch->begin.asleep_ns);
    }
}
