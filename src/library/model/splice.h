/* Carries a tally on from another history: of another channel, meter or run of the service. */
#ifndef JT_MODEL_SPLICE_H
#define JT_MODEL_SPLICE_H

#include "library/model/accumulator.h"

/* What is added to the other history's tallies. Zeroed, they are taken as they are. */
struct jt_splice {
    uint64_t counts;
    int64_t lost_ns;
    double doubt_joules;
    uint32_t gaps, resets, implausibles, absurd_samples, contradictions;
    /* A counter's first reading shows no power, so until its second the earlier power stands. */
    int64_t first_ns;
    float watts;
};

/* Goes on at `next`, which must not end before `so_far` does. The time between them is a gap. */
static inline struct jt_splice jt_splice_at(const struct jt_tally *so_far,
                                            const struct jt_tally *next)
{
    return (struct jt_splice){
        .counts = so_far->counts - next->counts,
        .lost_ns = so_far->lost_ns + (next->until_ns - so_far->until_ns) - next->lost_ns,
        .doubt_joules = so_far->doubt_joules - next->doubt_joules,
        .gaps = so_far->gaps + 1 - next->gaps,
        .resets = so_far->resets - next->resets,
        .implausibles = so_far->implausibles - next->implausibles,
        .absurd_samples = so_far->absurd_samples - next->absurd_samples,
        .contradictions = so_far->contradictions - next->contradictions,
        .first_ns = next->until_ns,
        .watts = so_far->latest_watts,
    };
}

static inline struct jt_tally jt_spliced(const struct jt_splice *splice, struct jt_tally tally)
{
    if (tally.until_ns == splice->first_ns && !tally.counts && tally.latest_watts == 0)
        tally.latest_watts = splice->watts;
    tally.counts += splice->counts;
    tally.lost_ns += splice->lost_ns;
    tally.doubt_joules += splice->doubt_joules;
    tally.gaps += splice->gaps;
    tally.resets += splice->resets;
    tally.implausibles += splice->implausibles;
    tally.absurd_samples += splice->absurd_samples;
    tally.contradictions += splice->contradictions;
    return tally;
}

#endif
