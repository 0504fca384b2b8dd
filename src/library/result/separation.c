#include "library/result/separation.h"

const char *jt_division_method(unsigned flags)
{
    if (flags & (JTAP_FLAG_UNSEPARATED | JTAP_FLAG_COARSE))
        return "time";
    return flags & JTAP_FLAG_FITTED ? "fitted" : "readings";
}

static const char *advice_for(enum jt_separation hindrance)
{
    switch (hindrance) {
    case JT_SAME_POWER:
        return "the readings do not follow the regions: they draw alike, as under a power cap, or "
               "the sensor smooths them; longer calls would tell";
    case JT_TOO_FEW_UPDATES:
        return "there are too few calls or sensor updates to fit the regions' power; run longer";
    case JT_UNSTEADY_POWER:
        return "no one power fits each region; mark their different kinds of call apart";
    default:
        return "the mix of regions varies too little between sensor updates; run longer, vary "
               "their lengths or order, or run each alone for a while";
    }
}

void jt_explain_separation(const struct jt_regions *regions, struct jt_summary *summary,
                           struct jt_arena *arena)
{
    unsigned flags = 0;

    for (const struct jt_region_result *region = regions->list;
         region && region < regions->list + regions->count; region++)
        flags |= region->total.energy.flags;
    for (size_t i = 0; i < summary->caveat_count; i++)
        if (jt_equal(summary->caveats[i].text, advice_for(regions->hindrance)))
            return;
    if (flags & JTAP_FLAG_UNSEPARATED)
        jt_summary_caution(summary, arena, "unseparated", "%s", advice_for(regions->hindrance));
}
