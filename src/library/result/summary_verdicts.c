/* Says which channels were not believed, and why. */
#include "library/result/summary.h"

#include <math.h>

/* In whole numbers, which no locale changes. */
static const char *watts_words(struct jt_arena *arena, double watts)
{
    if (!(watts >= 0 && watts < 1e12))
        return "no reading";

    long long milliwatts = llround(watts * 1000), tenths = (milliwatts + 50) / 100;

    if (milliwatts > 0 && milliwatts < 1000)
        return jt_arena_print(arena, "%lld mW", milliwatts);
    return tenths % 10 ? jt_arena_print(arena, "%lld.%lld W", tenths / 10, tenths % 10)
                       : jt_arena_print(arena, "%lld W", tenths / 10);
}

static void add_verdict(struct jt_summary *summary, struct jt_arena *arena, const char *channel,
                        const struct jt_verdict *verdict, const char *used)
{
    const char *gave = watts_words(arena, verdict->watts);
    const char *witness = watts_words(arena, verdict->witness_watts);

    if (!gave || !witness)
        return;
    if (verdict->by == JT_BY_RATING)
        jt_summary_caution(
            summary, arena, "sensor",
            "%s showed more than %s, which its part cannot draw, so that is not used", channel,
            witness);
    else if (verdict->by == JT_BY_PARTS)
        jt_summary_caution(summary, arena, "sensor",
                           "%s gave %s, but the parts within it %s, so they are used instead",
                           channel, gave, witness);
    else if (used && !jt_equal(used, channel))
        jt_summary_caution(summary, arena, "sensor",
                           "%s gave %s, but its device's power reading %s, so %s is used instead",
                           channel, gave, witness, used);
    else
        jt_summary_caution(summary, arena, "sensor",
                           "the counter of %s disagreed with its device's power reading", channel);
}

void jt_summary_add_verdicts(struct jt_summary *summary, const struct jt_tree *tree,
                             const struct jt_stretch *stretch, struct jt_arena *arena)
{
    for (size_t i = 0; i < tree->track_count; i++)
        if (stretch->verdicts[i].by != JT_UNCONTRADICTED)
            add_verdict(summary, arena, tree->tracks[i].channels[0]->name, &stretch->verdicts[i],
                        stretch->tracks[i].channel);
}
