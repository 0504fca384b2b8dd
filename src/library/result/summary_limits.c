#include "library/result/summary.h"

#include "library/base/text.h"

/* Controllers hold the mean over a window, after a moment in which they catch up. */
#define TOLERANCE 1.05
#define CATCHING_UP_SECONDS 0.25

/* The least that the capped device used, or NaN. A wall meter also sees the supplies' losses. */
static double least_joules(const struct jt_summary *summary, const char *name)
{
    for (size_t i = 0; i < summary->domain_count; i++) {
        const struct jt_domain_result *domain = &summary->domains[i];
        const struct jtap_energy *energy = &domain->energy;

        if (jt_equal(domain->info.name, name) && domain->info.point != JTAP_POINT_AC &&
            !(energy->flags & (JTAP_FLAG_ESTIMATED | JTAP_FLAG_CONTRADICTED)))
            return energy->joules - energy->plus_minus;
    }
    return NAN;
}

/* How a cap of ours was broken, or NULL. */
static const char *breach(const struct jt_summary *summary, struct jt_arena *arena,
                          const struct jt_limit_in_force *entry)
{
    struct jt_limit limit = entry->limit;

    if (jt_limit_is_clock(limit.kind))
        return entry->clock > TOLERANCE * limit.value
                   ? jt_text(arena, "it ran at %s",
                             jt_limit_amount(arena, limit.kind, floor(entry->clock / 1e6) * 1e6))
                   : NULL;

    double joules = least_joules(summary, jt_limit_domain(arena, limit));

    return joules > limit.value * (TOLERANCE * summary->seconds + CATCHING_UP_SECONDS)
               ? jt_text(arena, "it drew at least %.0f W", floor(joules / summary->seconds))
               : NULL;
}

void jt_summary_judge_limits(struct jt_summary *summary, struct jt_arena *arena)
{
    const char *disobeyed = "", *changed = "";
    const char *host = summary->host ? summary->host : "this node";

    for (size_t i = 0; i < summary->limits.count; i++) {
        const struct jt_limit_in_force *entry = &summary->limits.list[i];
        const char *text = jt_limit_text(arena, entry->limit);
        /* Another's cap may leave a burst limit above it, for a window that is not known. */
        const char *how = entry->leased && !entry->partial ? breach(summary, arena, entry) : NULL;

        if (entry->changed)
            changed = jt_text_join(arena, changed, ", ", text);
        else if (how)
            disobeyed = jt_text_join(arena, disobeyed, ", ", jt_text(arena, "%s (%s)", text, how));
    }
    if (*disobeyed)
        jt_summary_caution(summary, arena, "disobeyed",
                           "a cap on %s was not obeyed: %s. The device may not go so low, or its "
                           "firmware may ignore the cap",
                           host, disobeyed);
    if (*changed)
        jt_summary_caution(summary, arena, "limits", "%s on %s did not last until the end", changed,
                           host);
}
