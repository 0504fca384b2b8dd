/* The best of several noisy figures flatters its setting, so the verdict rests on fresh rounds. */
#include "commands/tune/search.h"

#define TIGHT 0.02  /* a saving's scatter, beyond which more rounds are worth their time */
#define MARGIN 0.15 /* of its interval, by which an undecided slowdown must be allowed */

static struct jt_samples since(struct jt_samples samples, size_t first)
{
    return (struct jt_samples){samples.values + first, samples.bounds + first,
                               samples.count - first};
}

static enum jt_standing standing_of(const struct jt_search *search, struct jt_interval cost,
                                    struct jt_interval time, bool last)
{
    double room = search->max_slowdown - time.value, width = jt_plus_minus(time);
    bool saves = cost.value < 0 && jt_excludes_zero(cost);

    if (cost.value - cost.scatter > -JT_MAX(JT_LEAST_SAVING, cost.bound))
        return cost.bound > JT_HIDDEN_SAVING ? JT_UNDECIDED : JT_NO_SAVING;
    if (saves && width <= room && (last || cost.scatter <= JT_MAX(TIGHT, -cost.value / 4)))
        return JT_CONFIRMED;
    if (!last)
        return JT_NOMINATED;
    /* No number of rounds could settle a slowdown that is right at the limit. */
    if (saves && MARGIN * width <= room && width <= room + JT_SLOWDOWN_SLACK)
        return JT_CONFIRMED;
    return room < 0 ? JT_TOO_SLOW : JT_UNDECIDED;
}

void jt_search_confirm(const struct jt_search *search, struct jt_search_trial *nominee, bool last)
{
    size_t first = nominee->nominated_at, rounds = nominee->own[JT_TIME].count - first;
    /* The last look was planned, so it need not pay for the others. Each new nominee pays more. */
    double risk = (last ? JT_RISK / 2 : jt_risk_at_look(rounds)) / (double)search->nominations;

    if (rounds < JT_FEWEST_CONFIRMATIONS) {
        nominee->standing = last ? JT_UNDECIDED : JT_NOMINATED;
        return;
    }
    for (size_t i = 0; i < JT_QUANTITIES; i++)
        nominee->changes[i] =
            jt_paired_change(since(nominee->own[i], first), since(nominee->beside[i], first), risk);

    double model_bound =
        jt_model_bound(search, nominee->changes[JT_ENERGY].value, nominee->changes[JT_TIME].value);

    nominee->changes[JT_ENERGY].bound += model_bound;
    nominee->changes[JT_ENERGY_DELAY].bound += model_bound;
    nominee->standing =
        standing_of(search, nominee->changes[search->goal], nominee->changes[JT_TIME], last);
}
