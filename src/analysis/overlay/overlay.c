#include "analysis/overlay/overlay.h"

#include "analysis/overlay/alignment.h"
#include "analysis/overlay/log_series.h"
#include "analysis/replay/recorded_weights.h"
#include "library/base/clock.h"
#include "library/base/error.h"
#include "library/model/apportion.h"
#include "library/model/divide.h"
#include "library/model/energy.h"
#include "library/result/ledger.h"

enum {
    CURVE_BINS = 2048
};

struct layer {
    struct jt_overlay *overlay;
    struct jt_arena *arena;
    struct jt_walk *walk;
    struct jt_reader log;         /* for its description */
    const struct jt_summary *own; /* the log's */
    const struct jt_tree *tree;
    struct jt_alignment place;
    struct jt_extent window;
    struct jt_log_series *logs; /* by track */
    size_t open_count;
    struct jt_stretch stretch;
    size_t *shown; /* the log's domains that join the summary, as for jt_domain_at() */
    size_t shown_count;

    struct jt_apportioner *apportioner;
    struct jt_cut *begins, *ends; /* by track, of the latest stretch */
    bool *measured; /* by region, with the root first: the log covers some of its time */
};

/* ---- Where the log lies --------------------------------------------------------------------- */

static int place_log(struct layer *layer)
{
    struct jt_overlay *overlay = layer->overlay;
    int64_t unix_ns = layer->log.description.begin_unix_ns;
    int64_t own_ns = unix_ns ? unix_ns - jt_walk_description(layer->walk)->begin_unix_ns : 0;

    overlay->offset_plus_minus = overlay->correlation = NAN;
    if (own_ns > JT_TIME_LIMIT || own_ns < -JT_TIME_LIMIT)
        return jt_fail(-ERANGE, "%.400s is decades away from the run", overlay->log);
    if (!unix_ns && overlay->origin == JT_OFFSET_NONE)
        return jt_fail(-EINVAL,
                       "%.300s has no date; give --offset auto, or --offset with the time from the "
                       "run's start to the log's, or import it with --start",
                       overlay->log);
    layer->place.begin_ns = own_ns + overlay->offset_ns;
    if (overlay->origin != JT_OFFSET_FOUND)
        return 0;

    int status = jt_align(&layer->place, overlay->run, overlay->log, layer->arena);

    overlay->offset_ns = layer->place.begin_ns - own_ns;
    overlay->offset_plus_minus = jt_seconds(layer->place.blur_ns);
    overlay->correlation = layer->place.correlation;
    return status;
}

static void close_logs(struct layer *layer)
{
    while (layer->open_count)
        jt_log_series_close(&layer->logs[--layer->open_count]);
}

/* A track's figure over the whole log. */
static const struct jtap_energy *own_energy(const struct layer *layer, size_t track)
{
    for (size_t i = 0; i < layer->own->domain_count; i++)
        if (jt_equal(layer->own->domains[i].info.name,
                     layer->tree->tracks[track].channels[0]->domain))
            return &layer->own->domains[i].energy;
    return &layer->own->total.energy;
}

static int open_logs(struct layer *layer)
{
    int status = 0;

    close_logs(layer);
    for (size_t i = 0; status == 0 && i < layer->tree->track_count; i++) {
        status = jt_log_series_open(&layer->logs[layer->open_count++], layer->overlay->log, i,
                                    own_energy(layer, i)->channel, layer->place.begin_ns,
                                    layer->place.blur_ns);
        layer->logs[i].series.gap_watts = fmax(layer->stretch.tracks[i].watts, 0);
    }
    return status;
}

/* ---- The whole ------------------------------------------------------------------------------ */

static int refuse_apart(const struct layer *layer)
{
    int64_t begin_ns = layer->place.begin_ns,
            end_ns = layer->logs->tally.until_ns - layer->logs->shift_ns;
    bool later = begin_ns >= layer->window.to_ns;
    int64_t apart_ns = later ? begin_ns - layer->window.from_ns : layer->window.from_ns - end_ns;

    if (apart_ns < 0)
        return jt_fail(-ENODATA, "%.400s has a gap for all of the run", layer->overlay->log);
    return jt_fail(-ERANGE,
                   "%.200s %s %lld s %s the run begins; if the meter's clock or zone differs, give "
                   "--offset TIME or --offset auto",
                   layer->overlay->log, later ? "begins" : "ends",
                   (long long)((apart_ns + JT_SECOND / 2) / JT_SECOND), later ? "after" : "before");
}

/* Its gaps count at the mean power of the rest, which is known only now. */
static struct jtap_energy measure_track(const struct layer *layer, size_t track)
{
    struct jt_log_series *log = &layer->logs[track];
    const struct jtap_energy *own = own_energy(layer, track);
    const struct jt_cut begin = jt_log_cut(log, layer->window.from_ns);
    const struct jt_cut end = jt_log_cut(log, layer->window.to_ns);
    struct jtap_energy energy = jt_divide_energy(log->input->sensor, &begin, &end);

    energy.joules /= energy.coverage;
    energy.watts /= energy.coverage;
    energy.method = log->input->sensor->power ? JTAP_METHOD_INTEGRATED : JTAP_METHOD_COUNTER;
    energy.channel = jt_arena_copy(layer->arena, log->input->channel->name);
    energy.flags |= own->flags & JTAP_FLAG_CONTRADICTED;
    if (energy.seconds < 10 * log->input->channel->period_seconds)
        energy.flags |= JTAP_FLAG_COARSE;
    return energy;
}

static int measure_whole(struct layer *layer)
{
    const struct jt_tree *tree = layer->tree;
    struct jt_stretch *stretch = &layer->stretch;
    int status = open_logs(layer);

    stretch->begin.at_ns = layer->window.from_ns;
    stretch->end.at_ns = layer->window.to_ns;
    for (size_t i = 0; status == 0 && i < tree->track_count; i++) {
        stretch->tracks[i] = measure_track(layer, i);
        status = JT_MIN(layer->logs[i].status, 0);
    }
    if (status < 0)
        return status;
    for (size_t i = tree->track_count; i-- > 0;) {
        struct jtap_energy parts = jt_domain_energy(&tree->tracks[i].parts, stretch->tracks,
                                                    layer->overlay->summary.seconds);

        jt_witness_parts(&stretch->tracks[i], layer->logs[i].input->sensor, &parts,
                         &stretch->verdicts[i]);
    }
    for (size_t i = 0; i <= tree->domain_count; i++)
        stretch->domains[i] = jt_domain_energy(jt_domain_at(tree, i), stretch->tracks,
                                               layer->overlay->summary.seconds);
    return isnan(stretch->domains[tree->domain_count].joules) ? refuse_apart(layer) : 0;
}

static bool is_taken(const struct jt_summary *summary, const char *name)
{
    for (size_t i = 0; i < summary->domain_count; i++)
        if (jt_equal(summary->domains[i].info.name, name))
            return true;
    return false;
}

/* Only outlets and sensors are never summed, and so can stand beside the run's own domains. */
static struct jtap_domain_info info_for(const struct layer *layer, struct jtap_domain_info info)
{
    struct jt_arena *arena = layer->arena;
    const char *name = jt_equal(info.name, "outlets") ? "outlet/total" : info.name;
    bool fits = jt_after(name, "outlet/") && !is_taken(&layer->overlay->summary, name);

    info.name = info.covers = jt_arena_print(arena, "%s%s", fits ? "" : "sensor/log/", name);
    info.channel = jt_arena_copy(arena, info.channel);
    info.reason = NULL;
    return info;
}

static int add_domains(struct layer *layer)
{
    const struct jt_tree *tree = layer->tree;
    struct jt_summary *summary = &layer->overlay->summary;
    size_t most = tree->domain_count + 1;
    struct jt_domain_result *domains =
        jt_arena_alloc(layer->arena, (summary->domain_count + most) * sizeof *domains);

    layer->shown = jt_arena_alloc(layer->arena, most * sizeof *layer->shown);
    if (layer->arena->exhausted)
        return jt_fail_memory();
    layer->shown[layer->shown_count++] = tree->domain_count;
    for (size_t i = 0; i < tree->domain_count; i++)
        if (tree->domains[i].info.channel &&
            !jt_equal(tree->domains[i].info.name, tree->total.info.name))
            layer->shown[layer->shown_count++] = i;
    for (size_t i = 0; i < summary->domain_count; i++)
        domains[i] = summary->domains[i];
    summary->domains = domains;
    layer->overlay->domain = summary->domain_count;
    for (size_t i = 0; i < layer->shown_count; i++) {
        struct jtap_domain_info info = info_for(layer, jt_domain_at(tree, layer->shown[i])->info);

        if (!info.name)
            return jt_fail_memory();
        domains[summary->domain_count++] =
            (struct jt_domain_result){info, layer->stretch.domains[layer->shown[i]]};
    }
    return 0;
}

/* ---- Regions -------------------------------------------------------------------------------- */

/* `logged` is NULL if the log has nothing of the region's time. */
static void extend(const struct layer *layer, struct jt_region_result *region,
                   const struct jt_region_result *logged)
{
    size_t own = layer->overlay->domain;
    struct jt_region_energy *domains =
        jt_arena_alloc(layer->arena, (own + layer->shown_count) * sizeof *domains);
    struct jt_region_energy unknown = {jt_energy_unknown(region->seconds, JTAP_METHOD_NONE), NAN,
                                       NAN, 0};

    if (!domains)
        return;
    unknown.energy.flags = JTAP_FLAG_GAP;
    for (size_t i = 0; i < own; i++)
        domains[i] = region->domains[i];
    for (size_t i = 0; i < layer->shown_count; i++)
        domains[own + i] = !logged  ? unknown
                           : i == 0 ? logged->total
                                    : logged->domains[layer->shown[i]];
    region->domains = domains;
}

static int join_regions(const struct layer *layer, const struct jt_regions *logged)
{
    struct jt_regions *regions = &layer->overlay->summary.regions;
    struct jt_region_result *list = jt_arena_alloc(layer->arena, regions->count * sizeof *list);
    const struct jt_region_result **by_number =
        jt_arena_alloc(layer->arena, (jt_walk_region_limit(layer->walk) + 1) * sizeof(void *));

    if (layer->arena->exhausted)
        return jt_fail_memory();
    for (size_t i = 0; i < logged->count; i++)
        if (layer->measured[logged->list[i].number + 1])
            by_number[logged->list[i].number] = &logged->list[i];
    for (size_t i = 0; i < regions->count; i++) {
        list[i] = regions->list[i];
        extend(layer, &list[i], by_number[list[i].number]);
    }
    regions->list = list;
    extend(layer, &regions->outside, logged->count ? &logged->outside : NULL);
    return layer->arena->exhausted ? jt_fail_memory() : 0;
}

static void take_charge(void *ledger, const struct jt_charge *charge)
{
    jt_ledger_charge(ledger, charge);
}

/* The log's track for the same domain as one of the run's, or else its count of tracks. */
static uint32_t log_track_for(const struct layer *layer, uint32_t run_track)
{
    const struct jt_tree *run = &jt_walk_description(layer->walk)->tree;
    const char *domain =
        run_track < run->track_count ? run->tracks[run_track].channels[0]->domain : "";
    uint32_t track = 0;

    while (track < layer->tree->track_count &&
           !jt_equal(layer->tree->tracks[track].channels[0]->domain, domain))
        track++;
    return track;
}

static void take_weights(void *context, struct jt_weights *weights)
{
    struct layer *layer = context;
    bool follows = weights->from_ns == layer->ends->at_ns, covered = false;

    if (weights->to_ns < layer->window.from_ns || weights->from_ns > layer->window.to_ns ||
        weights->from_ns < layer->ends->at_ns)
        return;
    if (!follows)
        jt_apportion_close(layer->apportioner, layer->ends);
    for (size_t i = 0; i < layer->tree->track_count; i++) {
        struct jt_cut *begin = &layer->begins[i], *end = &layer->ends[i];

        *begin = follows ? *end : jt_log_cut(&layer->logs[i], weights->from_ns);
        *end = jt_log_cut(&layer->logs[i], weights->to_ns);
        covered |= end->lost_ns - begin->lost_ns < end->at_ns - begin->at_ns - 1;
    }
    for (size_t i = 0; i < weights->further_views; i++)
        weights->view_tracks[i] = log_track_for(layer, weights->view_tracks[i]);
    jt_apportion(layer->apportioner, weights, layer->begins, layer->ends);
    for (size_t i = 0; covered && i < weights->region_count; i++)
        if (weights->regions[i].region <= jt_walk_region_limit(layer->walk))
            layer->measured[weights->regions[i].region] |=
                weights->weights[i].whole > 0.01 ||
                weights->regions[i].open_ns > (weights->to_ns - weights->from_ns) / 100;
}

static int charge_regions(struct layer *layer, struct jt_ledger *ledger)
{
    uint32_t limit = jt_walk_region_limit(layer->walk);
    struct jt_reader run;
    int status = jt_reader_open(&run, layer->overlay->run);

    for (uint32_t region = 0; region < limit; region++)
        if (jt_walk_region(layer->walk, region))
            jt_ledger_name(ledger, region, jt_walk_region(layer->walk, region));
    jt_ledger_limit(ledger, layer->window.from_ns, layer->window.to_ns);
    layer->ends->at_ns = INT64_MIN;
    if (status == 0)
        status = jt_visit_weights(&run, layer->overlay->summary.ranks, limit, take_weights, layer);
    jt_apportion_close(layer->apportioner, layer->ends);
    if (!run.closed || run.lost_stretches)
        jt_ledger_note_loss(ledger);
    if (status == 0 && run.ticks.latest.asleep_ns > run.whole.begin.asleep_ns)
        status = jt_fail(-ENOTSUP, "the machine slept during %.400s, so no log lines up with it",
                         layer->overlay->run);
    for (size_t i = 0; status == 0 && i < layer->tree->track_count; i++)
        status = JT_MIN(layer->logs[i].status, 0);
    jt_reader_close(&run);
    return status;
}

static int add_regions(struct layer *layer)
{
    size_t track_count = layer->tree->track_count;
    uint32_t region_limit = jt_walk_region_limit(layer->walk) + 1;
    struct jt_ledger *ledger = jt_ledger_new(layer->tree);
    struct jt_regions logged;

    layer->apportioner = jt_apportioner_new(
        track_count, region_limit,
        JT_MIN(jt_walk_description(layer->walk)->tree.track_count, JT_AUDIENCES_MAX),
        &(struct jt_region_sink){.context = ledger, .charge = take_charge});
    layer->begins = jt_arena_alloc(layer->arena, track_count * sizeof *layer->begins);
    layer->ends = jt_arena_alloc(layer->arena, track_count * sizeof *layer->ends);
    layer->measured = jt_arena_alloc(layer->arena, region_limit * sizeof *layer->measured);

    int status = ledger && layer->apportioner && !layer->arena->exhausted ? open_logs(layer)
                                                                          : jt_fail_memory();

    if (status == 0)
        status = charge_regions(layer, ledger);
    if (status == 0)
        status = jt_ledger_close(ledger, &layer->stretch, &logged);
    if (status == 0 && layer->overlay->summary.regions.count)
        status = join_regions(layer, &logged);
    jt_apportioner_free(layer->apportioner);
    jt_ledger_free(ledger);
    return status;
}

/* ---- The curve, and what to beware of ------------------------------------------------------- */

static int draw_curve(const struct layer *layer)
{
    static const struct jt_strand strand = {0};
    struct jt_timeline *curve = &layer->overlay->curve;
    struct jt_extent window = layer->window;
    struct jt_walk *walk =
        jt_walk_open(layer->overlay->log, &(struct jt_walk_options){.wanted = JT_STEP});
    struct jt_item item;
    int status = walk ? 0 : -errno;

    if (!jt_timeline_init(curve, layer->arena, &strand, 1, CURVE_BINS))
        status = jt_fail_memory();
    while (status >= 0 && (status = jt_walk_next(walk, &item)) > 0) {
        const struct jt_step *step = &item.step;
        int64_t from_ns = JT_MAX(step->from_ns + layer->place.begin_ns, window.from_ns);
        int64_t to_ns = JT_MIN(step->to_ns + layer->place.begin_ns, window.to_ns);
        double joules = step->joules[jt_walk_description(walk)->tree.domain_count] *
                        (double)(to_ns - from_ns) / (double)(step->to_ns - step->from_ns);

        if (from_ns >= window.to_ns)
            break;
        if (to_ns > from_ns)
            jt_timeline_add(curve, from_ns, to_ns, &joules);
    }
    jt_walk_close(walk);
    return JT_MIN(status, 0);
}

static void add_caveats(const struct layer *layer)
{
    struct jt_overlay *overlay = layer->overlay;
    struct jt_summary *summary = &overlay->summary;
    const struct jt_domain_result *total = &summary->domains[overlay->domain];
    const struct jt_caveat *own = summary->caveats;
    size_t own_count = summary->caveat_count;
    double offset = jt_seconds(overlay->offset_ns);

    /* The list is another arena's. */
    summary->caveats = NULL;
    summary->caveat_count = 0;
    for (size_t i = 0; i < own_count; i++)
        jt_summary_caution(summary, layer->arena, own[i].subject, "%s", own[i].text);
    if (overlay->origin == JT_OFFSET_FOUND)
        jt_summary_caution(summary, layer->arena, "log",
                           "%s is from %s, moved by %+.3f s (within %.3f s; correlation %.2f)",
                           total->info.name, overlay->log, offset, overlay->offset_plus_minus,
                           overlay->correlation);
    else if (overlay->origin == JT_OFFSET_GIVEN)
        jt_summary_caution(summary, layer->arena, "log",
                           "%s is from %s, moved by %+.3f s; its bounds take that as exact",
                           total->info.name, overlay->log, offset);
    else
        jt_summary_caution(summary, layer->arena, "log",
                           "%s is from %s; its bounds take the meter's clock as right",
                           total->info.name, overlay->log);
    for (size_t i = 0; i < layer->own->caveat_count; i++)
        jt_summary_caution(summary, layer->arena, "log", "in %s, %s", overlay->log,
                           layer->own->caveats[i].text);
    if (total->energy.coverage < 1)
        jt_summary_caution(summary, layer->arena, "log",
                           "it covers only %d %% of the run; the rest counts at its mean power",
                           (int)(100 * total->energy.coverage));
}

static int lay(struct layer *layer)
{
    const struct jt_tree *tree = layer->tree;
    const struct jt_description *log = &layer->log.description;
    void *memory = jt_arena_alloc(layer->arena, jt_stretch_size(tree));

    if (!tree->track_count || log->source_count != 1 ||
        !jt_equal(log->sources->name, JT_IMPORT_SOURCE))
        return jt_fail(-EINVAL, "%.400s was not made by 'jouletap import'", layer->overlay->log);
    layer->logs = jt_arena_alloc(layer->arena, tree->track_count * sizeof *layer->logs);
    if (layer->arena->exhausted)
        return jt_fail_memory();
    jt_stretch_init(&layer->stretch, tree, memory);

    int status = place_log(layer);

    if (status == 0)
        status = measure_whole(layer);
    if (status == 0)
        status = add_domains(layer);
    if (status == 0)
        status = add_regions(layer);
    if (status == 0 && layer->overlay->with_curve)
        status = draw_curve(layer);
    if (status == 0)
        add_caveats(layer);
    return status == 0 && layer->arena->exhausted ? jt_fail_memory() : status;
}

int jt_overlay_lay(struct jt_overlay *overlay, struct jt_walk *walk, struct jt_arena *arena)
{
    struct layer layer = {
        .overlay = overlay, .arena = arena, .walk = walk, .window = jt_walk_window(walk)};
    int status = jt_reader_open(&layer.log, overlay->log);

    overlay->summary = *jt_walk_summary(walk);
    overlay->summary.overlay = overlay;
    layer.tree = &layer.log.description.tree;

    struct jt_walk *own =
        status == 0 ? jt_walk_open(overlay->log, &(struct jt_walk_options){0}) : NULL;

    if (status == 0)
        status = own && (layer.own = jt_walk_summary(own)) ? lay(&layer) : -errno;
    jt_walk_close(own);
    close_logs(&layer);
    jt_reader_close(&layer.log);
    return status;
}
