#include "library/result/summary.h"

#include "library/base/clock.h"
#include "library/base/error.h"
#include "library/model/kernels.h"
#include "library/model/parts.h"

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

/* Says which channels were not believed, and why. */
static void add_verdicts(struct jt_summary *summary, const struct jt_tree *tree,
                         const struct jt_stretch *stretch, struct jt_arena *arena)
{
    for (size_t i = 0; i < tree->track_count; i++)
        if (stretch->verdicts[i].by != JT_UNCONTRADICTED)
            add_verdict(summary, arena, tree->tracks[i].channels[0]->name, &stretch->verdicts[i],
                        stretch->tracks[i].channel);
}

int jt_summary_set_figures(struct jt_summary *summary, const struct jt_tree *tree,
                           const struct jt_stretch *stretch, struct jt_arena *arena)
{
    summary->domains = jt_arena_alloc(arena, tree->domain_count * sizeof *summary->domains);
    if (!summary->domains)
        return jt_fail_memory();
    summary->domain_count = tree->domain_count;
    for (size_t i = 0; i < tree->domain_count; i++)
        summary->domains[i] = (struct jt_domain_result){tree->domains[i].info, stretch->domains[i]};
    summary->total =
        (struct jt_domain_result){tree->total.info, stretch->domains[tree->domain_count]};
    summary->seconds = summary->total.energy.seconds;
    summary->begin_ns = stretch->begin.at_ns;
    add_verdicts(summary, tree, stretch, arena);
    return 0;
}

void jt_summary_caution(struct jt_summary *summary, struct jt_arena *arena, const char *subject,
                        const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);

    const char *text = jt_arena_vprint(arena, format, arguments);

    va_end(arguments);
    if (text)
        JT_APPEND(arena, summary->caveats, summary->caveat_count, {subject, text});
}

static void tell_of_excess(struct jt_summary *summary, struct jt_arena *arena)
{
    long long least_ms = summary->excess.least_ns / JT_MILLISECOND;
    long long most_ms = (summary->excess.most_ns + JT_MILLISECOND - 1) / JT_MILLISECOND;

    if (jt_excess_taken_off(summary->excess))
        jt_summary_caution(summary, arena, "stopped",
                           "jouletap was stopped or held up on %s, and measured for %lld.%03lld to "
                           "%lld.%03lld s longer than the command ran. The middle of that is taken "
                           "off, and the bound covers the rest",
                           summary->host, least_ms / 1000, least_ms % 1000, most_ms / 1000,
                           most_ms % 1000);
}

static void tell_of_missed_gpus(struct jt_summary *summary, struct jt_arena *arena)
{
    if (!summary->missed_gpus)
        return;
    summary->total.energy.flags |= JTAP_FLAG_PARTIAL;
    for (size_t i = 0; i < summary->domain_count; i++)
        if (jt_equal(summary->domains[i].info.name, "gpu"))
            summary->domains[i].energy.flags |= JTAP_FLAG_PARTIAL;
    jt_summary_caution(summary, arena, "gpus", "%s", summary->missed_gpus);
}

void jt_summary_add_job(struct jt_summary *summary, struct jt_arena *arena, int ranks,
                        int lost_ranks, const char *instead)
{
    summary->ranks = ranks;
    summary->instead = instead;
    tell_of_excess(summary, arena);
    tell_of_missed_gpus(summary, arena);
    jt_summary_judge_limits(summary, arena);
    if (lost_ranks)
        jt_summary_caution(summary, arena, "ranks",
                           "%d of %d on %s vanished without an exit status", lost_ranks, ranks,
                           summary->host);
    if (!instead)
        return;
    summary->total.energy.flags |= JTAP_FLAG_PARTIAL;
    jt_summary_caution(summary, arena, "launcher",
                       "only %s was measured, and the job may have run elsewhere. To measure all "
                       "its nodes: %s",
                       summary->host, instead);
}

static bool covers_gpu(const struct jt_domain_result *domain)
{
    return domain->info.covers && jt_parts_overlap(domain->info.covers, "gpu");
}

static bool has_waited(const struct jt_region_result *region, struct jt_synchronised synchronised)
{
    for (size_t i = 0; i < synchronised.count; i++)
        if (jt_equal(region->name, synchronised.names[i]))
            return true;
    return false;
}

void jt_summary_flag_unsynchronised(struct jt_summary *summary, struct jt_arena *arena,
                                    struct jt_synchronised synchronised)
{
    bool in_total = covers_gpu(&summary->total) || jt_equal(summary->total.info.name, "node");
    bool any = false;
    /* Kernels then went to the regions that launched them, but only on a GPU's own sensor. */
    bool traced = summary->gpu_work && !(summary->gpu_work->flags & JTAP_FLAG_PARTIAL);

    for (size_t i = 0; i < summary->regions.count; i++) {
        struct jt_region_result *region = &summary->regions.list[i];

        if (has_waited(region, synchronised))
            continue;
        for (size_t j = 0; j < summary->domain_count; j++) {
            const char *name = summary->domains[j].info.name;

            if (!(covers_gpu(&summary->domains[j]) || (traced && jt_equal(name, "node"))) ||
                (traced && jt_after(name, "gpu")))
                continue;
            region->domains[j].energy.flags |= JTAP_FLAG_UNSYNCHRONISED;
            region->total.energy.flags |= in_total ? JTAP_FLAG_UNSYNCHRONISED : 0;
            any = true;
        }
    }
    if (any)
        jt_summary_caution(
            summary, arena, "unsynchronised",
            "GPU work is queued, so the GPU joules of regions with this flag may be "
            "those of earlier regions' work. region(NAME, sync=True) waits for torch "
            "or CuPy at both edges");
}
