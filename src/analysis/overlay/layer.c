#include "analysis/overlay/layer.h"

#include "library/base/clock.h"
#include "library/base/error.h"
#include "library/model/divide.h"
#include "library/model/energy.h"

/* ---- Where the log lies --------------------------------------------------------------------- */

static int place_log(struct jt_layer *layer)
{
    const struct jt_overlay *overlay = layer->overlay;
    struct jt_laid_log *laid = layer->laid;
    int64_t unix_ns = layer->log.description.begin_unix_ns;
    int64_t zero_ns = overlay->job ? overlay->job->begin_unix_ns
                                   : jt_walk_description(overlay->walk)->begin_unix_ns;
    int64_t own_ns = unix_ns ? unix_ns - zero_ns : 0;

    laid->offset_plus_minus = laid->correlation = NAN;
    if (own_ns > JT_TIME_LIMIT || own_ns < -JT_TIME_LIMIT)
        return jt_fail(-ERANGE, "%.400s is decades away from the run", laid->path);
    if (!unix_ns && laid->origin == JT_OFFSET_NONE)
        return jt_fail(-EINVAL,
                       "%.300s has no date; give --offset auto, or --offset with the time from the "
                       "run's start to the log's, or import it with --start",
                       laid->path);
    layer->place.begin_ns = own_ns + laid->offset_ns;
    if (laid->origin != JT_OFFSET_FOUND)
        return 0;

    int status = jt_align(&layer->place, overlay->job, overlay->run, laid->path, layer->arena);

    laid->offset_ns = layer->place.begin_ns - own_ns;
    laid->offset_plus_minus = jt_seconds(layer->place.blur_ns);
    laid->correlation = layer->place.correlation;
    return status;
}

static void close_logs(struct jt_layer *layer)
{
    while (layer->open_count)
        jt_log_series_close(&layer->logs[--layer->open_count]);
}

/* A track's figure over the whole log. */
static const struct jtap_energy *own_energy(const struct jt_layer *layer, size_t track)
{
    for (size_t i = 0; i < layer->own->domain_count; i++)
        if (jt_equal(layer->own->domains[i].info.name,
                     layer->tree->tracks[track].channels[0]->domain))
            return &layer->own->domains[i].energy;
    return &layer->own->total.energy;
}

int jt_layer_rewind(struct jt_layer *layer)
{
    int status = 0;

    close_logs(layer);
    for (size_t i = 0; status == 0 && i < layer->tree->track_count; i++) {
        status = jt_log_series_open(&layer->logs[layer->open_count++], layer->laid->path, i,
                                    own_energy(layer, i)->channel, layer->place.begin_ns,
                                    layer->place.blur_ns);
        layer->logs[i].series.gap_watts = fmax(layer->stretch.tracks[i].watts, 0);
    }
    return status;
}

/* ---- The whole ------------------------------------------------------------------------------ */

static int refuse_apart(const struct jt_layer *layer)
{
    int64_t begin_ns = layer->place.begin_ns,
            end_ns = layer->logs->tally.until_ns - layer->logs->shift_ns;
    bool later = begin_ns >= layer->window.to_ns;
    int64_t apart_ns = later ? begin_ns - layer->window.from_ns : layer->window.from_ns - end_ns;

    if (apart_ns < 0)
        return jt_fail(-ENODATA, "%.400s has a gap for all of the run", layer->laid->path);
    return jt_fail(-ERANGE,
                   "%.200s %s %lld s %s the run begins; if the meter's clock or zone differs, give "
                   "--offset TIME or --offset auto",
                   layer->laid->path, later ? "begins" : "ends",
                   (long long)((apart_ns + JT_SECOND / 2) / JT_SECOND), later ? "after" : "before");
}

/* Its gaps count at the mean power of the rest, which is known only now. */
static struct jtap_energy measure_track(const struct jt_layer *layer, size_t track)
{
    struct jt_log_series *log = &layer->logs[track];
    const struct jtap_energy *own = own_energy(layer, track);
    const struct jt_cut begin = jt_log_cut(log, layer->times->from_ns);
    struct jt_cut end = jt_log_cut(log, layer->times->to_ns);

    /* A job's later steps follow on, without the time between them. */
    for (size_t i = 1; i < layer->time_count; i++) {
        const struct jt_cut from = jt_log_cut(log, layer->times[i].from_ns);
        const struct jt_cut to = jt_log_cut(log, layer->times[i].to_ns);

        end.at_ns += to.at_ns - from.at_ns;
        end.joules += to.joules - from.joules;
        end.doubt += to.doubt - from.doubt;
        end.lost_ns += to.lost_ns - from.lost_ns;
        end.error += to.error + from.error;
        end.flags |= to.flags | from.flags;
    }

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

static int measure_whole(struct jt_layer *layer)
{
    const struct jt_tree *tree = layer->tree;
    struct jt_stretch *stretch = &layer->stretch;
    int status = jt_layer_rewind(layer);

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
static struct jtap_domain_info info_for(const struct jt_layer *layer, size_t index)
{
    struct jt_arena *arena = layer->arena;
    struct jtap_domain_info info = jt_domain_at(layer->tree, index)->info;
    const char *name = jt_equal(info.name, "outlets") ? "outlet/total" : info.name;
    const char *outlet = jt_after(name, "outlet/");

    if (!layer->label)
        name = jt_arena_print(
            arena, "%s%s", outlet && !is_taken(&layer->overlay->summary, name) ? "" : "sensor/log/",
            name);
    else if (index == layer->tree->domain_count)
        name = jt_arena_print(arena, "%s/%s", outlet ? "outlet" : "sensor/log", layer->label);
    else
        name = jt_arena_print(arena, "%s/%s/%s", outlet ? "outlet" : "sensor/log", layer->label,
                              outlet ? outlet : name);
    info.name = info.covers = name;
    info.channel = jt_arena_copy(arena, info.channel);
    info.reason = NULL;
    return info;
}

/* A copy of `old` items, with room for more. */
static void *widened(struct jt_arena *arena, const void *items, size_t old, size_t more,
                     size_t size)
{
    void *wider = jt_arena_alloc(arena, (old + more) * size);

    return wider && old ? memcpy(wider, items, old * size) : wider;
}

static void widen_region(struct jt_region_result *region, struct jt_arena *arena, size_t old,
                         size_t more)
{
    struct jt_region_energy unknown = {.energy =
                                           jt_energy_unknown(region->seconds, JTAP_METHOD_NONE),
                                       .self_joules = NAN,
                                       .self_plus_minus = NAN};

    unknown.energy.flags = JTAP_FLAG_GAP;
    region->domains = widened(arena, region->domains, old, more, sizeof unknown);
    for (size_t i = 0; region->domains && i < more; i++)
        region->domains[old + i] = unknown;
}

int jt_overlay_add_domains(struct jt_summary *summary, struct jt_arena *arena,
                           const struct jt_domain_result *domains, size_t count)
{
    struct jt_regions *regions = &summary->regions;
    size_t old = summary->domain_count;

    summary->domains = widened(arena, summary->domains, old, count, sizeof *domains);
    if (regions->count)
        regions->list = widened(arena, regions->list, regions->count, 0, sizeof *regions->list);
    if (arena->exhausted)
        return jt_fail_memory();
    memcpy(summary->domains + old, domains, count * sizeof *domains);
    summary->domain_count += count;
    for (size_t i = 0; regions->count && i <= regions->count; i++)
        widen_region(i < regions->count ? &regions->list[i] : &regions->outside, arena, old, count);
    return arena->exhausted ? jt_fail_memory() : 0;
}

static int add_domains(struct jt_layer *layer)
{
    const struct jt_tree *tree = layer->tree;
    size_t most = tree->domain_count + 1;
    struct jt_domain_result *domains = jt_arena_alloc(layer->arena, most * sizeof *domains);

    layer->shown = jt_arena_alloc(layer->arena, most * sizeof *layer->shown);
    if (layer->arena->exhausted)
        return jt_fail_memory();
    layer->shown[layer->shown_count++] = tree->domain_count;
    for (size_t i = 0; i < tree->domain_count; i++)
        if (tree->domains[i].info.channel &&
            !jt_equal(tree->domains[i].info.name, tree->total.info.name))
            layer->shown[layer->shown_count++] = i;
    for (size_t i = 0; i < layer->shown_count; i++)
        domains[i] = (struct jt_domain_result){info_for(layer, layer->shown[i]),
                                               layer->stretch.domains[layer->shown[i]]};
    layer->laid->domain = layer->overlay->summary.domain_count;
    return jt_overlay_add_domains(&layer->overlay->summary, layer->arena, domains,
                                  layer->shown_count);
}

/* ---- The curve, and what to beware of ------------------------------------------------------- */

static int draw_curve(const struct jt_layer *layer)
{
    double bin_ns = (double)JT_MAX(layer->window.to_ns - layer->window.from_ns, 1) / JT_CURVE_BINS;
    double shift = (double)(layer->place.begin_ns - layer->window.from_ns) / bin_ns;
    double *covered = jt_arena_alloc(layer->arena, JT_CURVE_BINS * sizeof *covered);

    if (!covered)
        return jt_fail_memory();

    struct jt_walk *walk =
        jt_walk_open(layer->laid->path, &(struct jt_walk_options){.wanted = JT_STEP});
    struct jt_item item;
    int status = walk ? 0 : -errno;
    int64_t longest_step_ns = 0;

    while (status >= 0 && (status = jt_walk_next(walk, &item)) > 0) {
        const struct jt_step *step = &item.step;
        double watts =
            step->joules[layer->tree->domain_count] / jt_seconds(step->to_ns - step->from_ns);
        double from = JT_MAX((double)step->from_ns / bin_ns + shift, 0);
        double to = JT_MIN((double)step->to_ns / bin_ns + shift, JT_CURVE_BINS);

        if (from >= JT_CURVE_BINS)
            break;
        if (isfinite(watts) && to > 0)
            longest_step_ns = JT_MAX(longest_step_ns, step->to_ns - step->from_ns);
        for (int bin = (int)from; isfinite(watts) && bin < to; bin++) {
            double part = JT_MIN(to, bin + 1) - JT_MAX(from, bin);

            layer->watts[bin] += part * watts;
            covered[bin] += part;
        }
    }
    for (size_t bin = 0; bin < JT_CURVE_BINS; bin++)
        layer->watts[bin] = covered[bin] > 0 ? layer->watts[bin] / covered[bin] : NAN;
    if (status >= 0)
        layer->laid->curve_lag_ns = longest_step_ns + layer->place.blur_ns +
                                    jt_walk_lag_ns(walk, layer->tree->domain_count);
    jt_walk_close(walk);
    return JT_MIN(status, 0);
}

static void add_caveats(const struct jt_layer *layer)
{
    const struct jt_laid_log *laid = layer->laid;
    struct jt_summary *summary = &layer->overlay->summary;
    const struct jt_domain_result *total = &summary->domains[laid->domain];
    double offset = jt_seconds(laid->offset_ns);

    if (laid->origin == JT_OFFSET_FOUND)
        jt_summary_caution(summary, layer->arena, "log",
                           "%s is from %s, moved by %+.3f s (within %.3f s; correlation %.2f)",
                           total->info.name, laid->path, offset, laid->offset_plus_minus,
                           laid->correlation);
    else if (laid->origin == JT_OFFSET_GIVEN)
        jt_summary_caution(summary, layer->arena, "log",
                           "%s is from %s, moved by %+.3f s; its bounds take that as exact",
                           total->info.name, laid->path, offset);
    else if (!layer->label)
        jt_summary_caution(summary, layer->arena, "log",
                           "%s is from %s; its bounds take the meter's clock as right",
                           total->info.name, laid->path);
    for (size_t i = 0; i < layer->own->caveat_count; i++)
        jt_summary_caution(summary, layer->arena, "log", "in %s, %s", laid->path,
                           layer->own->caveats[i].text);
    if (total->energy.coverage < 1)
        jt_summary_caution(summary, layer->arena, "log",
                           "%s covers only %d %% of the run; the rest counts at its mean power",
                           layer->label ? laid->path : "it", (int)(100 * total->energy.coverage));
}

static int lay(struct jt_layer *layer)
{
    const struct jt_tree *tree = layer->tree;
    const struct jt_description *log = &layer->log.description;
    void *memory = jt_arena_alloc(layer->arena, jt_stretch_size(tree));

    if (!tree->track_count || !jt_sources_are_log(log->sources, log->source_count))
        return jt_fail(-EINVAL, "%.400s was not made by 'jouletap import'", layer->laid->path);
    layer->logs = jt_arena_alloc(layer->arena, tree->track_count * sizeof *layer->logs);
    if (layer->arena->exhausted)
        return jt_fail_memory();
    jt_stretch_init(&layer->stretch, tree, memory);

    int status = place_log(layer);

    if (status == 0)
        status = measure_whole(layer);
    if (status == 0)
        status = add_domains(layer);
    if (status == 0 && !layer->overlay->job)
        status = jt_layer_divide(layer);
    if (status == 0 && layer->watts)
        status = draw_curve(layer);
    if (status == 0)
        add_caveats(layer);
    return status;
}

static void note_facts(const struct jt_layer *layer, int64_t length_ns)
{
    const struct jt_description *log = &layer->log.description;
    struct jt_laid_log *laid = layer->laid;

    laid->time = (struct jt_extent){layer->place.begin_ns, layer->place.begin_ns + length_ns};
    laid->basis = jt_arena_copy(layer->arena, layer->own->total.info.name);
    laid->signature =
        jt_arena_print(layer->arena, "%lld %a %s", (long long)log->begin_unix_ns,
                       layer->own->total.energy.joules, log->command[0] ? log->command[0] : "");
}

int jt_layer_lay(struct jt_layer *layer)
{
    int status = jt_reader_open(&layer->log, layer->laid->path);
    struct jt_walk *own =
        status == 0 ? jt_walk_open(layer->laid->path, &(struct jt_walk_options){0}) : NULL;

    layer->tree = &layer->log.description.tree;
    if (status == 0)
        status = own && (layer->own = jt_walk_summary(own)) ? lay(layer) : -errno;
    if (status == 0 && layer->own)
        note_facts(layer, jt_walk_window(own).to_ns);
    jt_walk_close(own);
    close_logs(layer);
    jt_reader_close(&layer->log);
    return status == 0 && layer->arena->exhausted ? jt_fail_memory() : status;
}
