/* The results of a walk. */
#include "analysis/profile.h"
#include "analysis/replay/walk_state.h"

#include "library/base/clock.h"
#include "library/base/error.h"
#include "library/model/divide.h"
#include "library/result/separation.h"

static int sum_up_channels(struct jt_walk *walk, bool whole, unsigned flags)
{
    const struct jt_description *description = &walk->reader.description;
    struct jt_summary *summary = &walk->summary;

    summary->channels =
        jt_arena_alloc(&walk->arena, description->series_count * sizeof *summary->channels);
    if (!summary->channels)
        return jt_fail_memory();
    for (size_t i = 0; i < description->series_count; i++) {
        if (description->series[i].activity)
            continue;

        struct jt_channel_result *result = &summary->channels[summary->channel_count];

        *result = whole ? walk->reader.closing.channels[summary->channel_count]
                        : jt_levels_result(&walk->series[i]);
        result->info = description->series[i].info;
        result->info.flags |= flags;
        result->energy.channel = result->info.name;
        result->energy.flags |= flags;
        summary->channel_count++;
    }
    return 0;
}

/*
 * The tallies were read after the window's edges, and carried back. The series knows those moments
 * better, but not which channel to believe. Either figure confines the truth.
 */
static void cut_to_window(struct jt_walk *walk)
{
    const struct jt_tree *tree = tree_of(walk);

    for (size_t i = 0; i < tree->track_count; i++) {
        const struct jt_sensor *sensor = walk->power.tracks[i].series.sensor;
        struct jtap_energy *read = &walk->stretch.tracks[i];

        if (!sensor ||
            read->flags & (JTAP_FLAG_STUCK | JTAP_FLAG_IMPLAUSIBLE | JTAP_FLAG_CONTRADICTED))
            continue;

        struct jtap_energy cut =
            jt_divide_energy(sensor, &walk->cuts[i], &walk->cuts[tree->track_count + i]);

        if (cut.coverage == 1 && !isnan(read->joules) && !(cut.flags & JTAP_FLAG_ESTIMATED))
            cut.plus_minus =
                JT_MIN(cut.plus_minus, read->plus_minus + fabs(cut.joules - read->joules));
        cut.method = read->method;
        cut.channel = read->channel;
        cut.flags |= read->flags & (cut.coverage < 1 ? ~0U : JTAP_FLAG_COARSE);
        *read = cut;
    }
    jt_stretch_add_up(&walk->stretch, tree);
}

/* A peak is of the whole sensor, and so no figure for one who has a part of it. */
static void take_portions(struct jt_walk *walk)
{
    const struct jt_tree *tree = tree_of(walk);
    struct jt_stretch *stretch = &walk->stretch;

    for (size_t i = 0; i < tree->track_count; i++)
        if (walk->options.fractions[i])
            jt_portion_apply(&walk->portions[i], &stretch->tracks[i]);
    for (size_t i = 0; i <= tree->domain_count; i++) {
        struct jtap_energy *energy = &stretch->domains[i];
        struct jtap_energy own =
            jt_domain_energy(jt_domain_at(tree, i), stretch->tracks, energy->seconds);

        if (own.joules != energy->joules) {
            own.flags |= energy->flags;
            own.coverage = energy->coverage;
            *energy = own;
        }
    }
}

int jt_walk_sum_up(struct jt_walk *walk)
{
    const struct jt_reader *reader = &walk->reader;
    const struct jt_description *description = &reader->description;
    const struct jt_tree *tree = tree_of(walk);
    bool windowed = !walk->from_start || walk->cut_short, whole = reader->closed && !windowed;
    unsigned flags = reader->closed || walk->cut_short ? 0 : JTAP_FLAG_TRUNCATED;

    walk->summary = (struct jt_summary){
        .command = description->command,
        .host = description->host,
        .began_unix_ns = description->begin_unix_ns
                             ? description->begin_unix_ns + (walk->from_ns - description->begin_ns)
                             : 0,
        .exit_status = reader->closing.exit_status,
        .signal = reader->closing.signal,
        .ranks = reader->closed ? reader->closing.ranks : description->job.local_ranks,
        .missed_gpus = reader->closing.missed_gpus,
        .model = description->model,
        .limits = reader->limits,
        .sources = (struct jtap_source_info *)description->sources,
        .source_count = description->source_count,
        .activity = jt_activity_unknown(description->cpus),
        .excerpt = {!reader->closed, windowed, jt_seconds(walk->from_ns - walk->origin_ns),
                    reader->lost_stretches},
    };
    if (whole) {
        walk->summary.activity = reader->closing.activity;
        walk->summary.attribution = reader->closing.attribution;
        walk->summary.excess = reader->closing.excess;
    }
    jt_stretch_evaluate(&walk->stretch, tree, reader->relays);
    if (walk->between_readings)
        cut_to_window(walk);
    if (walk->options.fractions)
        take_portions(walk);
    jt_stretch_allow_for(&walk->stretch, tree, walk->summary.excess,
                         walk->from_start ? walk->options.missed_ns : 0);
    for (size_t i = 0; i <= tree->domain_count; i++)
        walk->stretch.domains[i].flags |= flags;

    int status = jt_summary_set_figures(&walk->summary, tree, &walk->stretch, &walk->arena);

    if (status == 0)
        status = jt_gpu_ledger_close(walk->gpu_ledger, &walk->stretch,
                                     flags || reader->lost_stretches     ? JT_SOME_MISSING
                                     : whole && !walk->options.fractions ? JT_OF_THE_RUN
                                                                         : JT_OF_A_PART,
                                     &walk->summary, &walk->arena);
    jt_summary_add_job(&walk->summary, &walk->arena, walk->summary.ranks,
                       reader->closing.lost_ranks,
                       description->instead ? description->instead : reader->closing.instead);
    for (size_t i = 0; i < reader->closing.note_count; i++)
        jt_summary_caution(&walk->summary, &walk->arena, "log", "%s", reader->closing.notes[i]);
    if (flags || reader->lost_stretches)
        jt_ledger_note_loss(walk->ledger);
    if (status == 0 && (!whole || reader->lost_stretches))
        status = jt_walk_fit_anew(walk);
    if (status == 0)
        status = jt_ledger_close(walk->ledger, &walk->stretch, &walk->summary.regions);
    jt_explain_separation(&walk->summary.regions, &walk->summary, &walk->arena);
    if (whole)
        jt_summary_add_profile(&walk->summary, reader->profile, &walk->arena);
    if (status == 0 && description->queues_gpu_work)
        jt_summary_flag_unsynchronised(&walk->summary, &walk->arena, reader->closing.synchronised);
    return status < 0 ? status : sum_up_channels(walk, whole, flags);
}
