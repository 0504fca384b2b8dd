#include "analysis/overlay/layer.h"

#include "analysis/replay/recorded_weights.h"
#include "library/base/error.h"
#include "library/model/apportion.h"
#include "library/result/ledger.h"
#include "library/result/separation.h"

struct log_division {
    struct jt_layer *layer;
    struct jt_apportioner *apportioner;
    struct jt_fits *fits;
    struct jt_cut *begins, *ends; /* by track, of the latest stretch */
    bool *measured; /* by region, with the root first: the log covers some of its time */
};

static void fill_in(const struct jt_layer *layer, struct jt_region_result *region,
                    const struct jt_region_result *logged)
{
    for (size_t i = 0; logged && i < layer->shown_count; i++)
        region->domains[layer->laid->domain + i] =
            i == 0 ? logged->total : logged->domains[layer->shown[i]];
}

static int join_regions(const struct log_division *division, const struct jt_regions *logged)
{
    const struct jt_layer *layer = division->layer;
    struct jt_regions *regions = &layer->overlay->summary.regions;
    const struct jt_region_result **by_number = jt_arena_alloc(
        layer->arena, (jt_walk_region_limit(layer->overlay->walk) + 1) * sizeof(void *));

    if (!by_number)
        return jt_fail_memory();
    for (size_t i = 0; i < logged->count; i++)
        if (division->measured[logged->list[i].number + 1])
            by_number[logged->list[i].number] = &logged->list[i];
    for (size_t i = 0; i < regions->count; i++)
        fill_in(layer, &regions->list[i], by_number[regions->list[i].number]);
    fill_in(layer, &regions->outside, logged->count ? &logged->outside : NULL);
    jt_explain_separation(logged, &layer->overlay->summary, layer->arena);
    return 0;
}

static void take_charge(void *ledger, const struct jt_charge *charge)
{
    jt_ledger_charge(ledger, charge);
}

/* The log's track for the same domain as one of the run's, or else its count of tracks. */
static uint32_t log_track_for(const struct jt_layer *layer, uint32_t run_track)
{
    const struct jt_tree *run = &jt_walk_description(layer->overlay->walk)->tree;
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
    struct log_division *division = context;
    struct jt_layer *layer = division->layer;
    bool follows = weights->from_ns == division->ends->at_ns, covered = false;

    if (weights->from_ns > layer->window.to_ns || weights->from_ns < division->ends->at_ns)
        return;
    for (size_t i = 0; i < weights->further_views; i++)
        weights->view_tracks[i] = log_track_for(layer, weights->view_tracks[i]);
    jt_fits_add_weights(division->fits,
                        weights); /* a meter that lags still shows what came before */
    if (weights->to_ns < layer->window.from_ns)
        return;
    if (!follows)
        jt_apportion_close(division->apportioner, division->ends);
    for (size_t i = 0; i < layer->tree->track_count; i++) {
        struct jt_cut *begin = &division->begins[i], *end = &division->ends[i];

        *begin = follows ? *end : jt_log_cut(&layer->logs[i], weights->from_ns);
        *end = jt_log_cut(&layer->logs[i], weights->to_ns);
        covered |= end->lost_ns - begin->lost_ns < end->at_ns - begin->at_ns - 1;
    }
    jt_apportion(division->apportioner, weights, division->begins, division->ends);
    for (size_t i = 0; covered && i < weights->region_count; i++)
        if (weights->regions[i].region <= jt_walk_region_limit(layer->overlay->walk))
            division->measured[weights->regions[i].region] |=
                weights->weights[i].whole > 0.01 ||
                weights->regions[i].open_ns > (weights->to_ns - weights->from_ns) / 100;
}

static int charge_regions(struct log_division *division, struct jt_ledger *ledger)
{
    const struct jt_layer *layer = division->layer;
    uint32_t limit = jt_walk_region_limit(layer->overlay->walk);
    struct jt_reader run;
    int status = jt_reader_open(&run, layer->overlay->run);

    for (uint32_t region = 0; region < limit; region++)
        if (jt_walk_region(layer->overlay->walk, region))
            jt_ledger_name(ledger, region, jt_walk_region(layer->overlay->walk, region));
    jt_ledger_limit(ledger, layer->window.from_ns, layer->window.to_ns);
    division->ends->at_ns = INT64_MIN;
    if (status == 0)
        status =
            jt_visit_weights(&run, layer->overlay->summary.ranks, limit, take_weights, division);
    jt_apportion_close(division->apportioner, division->ends);
    if (!run.closed || run.lost_stretches)
        jt_ledger_note_loss(ledger);
    if (status == 0 && !run.lost_stretches)
        jt_ledger_fit(ledger, division->fits, &layer->stretch, NULL, NULL);
    if (status == 0 && run.ticks.latest.asleep_ns > run.whole.begin.asleep_ns)
        status = jt_fail(-ENOTSUP, "the machine slept during %.400s, so no log lines up with it",
                         layer->overlay->run);
    for (size_t i = 0; status == 0 && i < layer->tree->track_count; i++)
        status = JT_MIN(layer->logs[i].status, 0);
    jt_reader_close(&run);
    return status;
}

/* Leaves the logs at their beginning. */
static int begin_fits(struct jt_layer *layer, struct jt_fits *fits)
{
    int status = jt_layer_rewind(layer);

    if (status < 0 || layer->overlay->summary.regions.count == 0)
        return status;
    for (size_t i = 0; i < layer->tree->track_count; i++)
        jt_log_series_fit(&layer->logs[i], fits, i, layer->window.from_ns, layer->window.to_ns);
    return jt_layer_rewind(layer);
}

int jt_layer_divide(struct jt_layer *layer)
{
    size_t track_count = layer->tree->track_count;
    uint32_t region_limit = jt_walk_region_limit(layer->overlay->walk) + 1;
    struct jt_ledger *ledger = jt_ledger_new(layer->tree);
    struct jt_regions logged;
    struct log_division *division = &(struct log_division){layer, .fits = jt_fits_new(track_count)};

    division->apportioner = jt_apportioner_new(
        track_count, region_limit,
        JT_MIN(jt_walk_description(layer->overlay->walk)->tree.track_count, JT_AUDIENCES_MAX),
        &(struct jt_region_sink){.context = ledger, .charge = take_charge});
    division->begins = jt_arena_alloc(layer->arena, track_count * sizeof *division->begins);
    division->ends = jt_arena_alloc(layer->arena, track_count * sizeof *division->ends);
    division->measured = jt_arena_alloc(layer->arena, region_limit * sizeof *division->measured);

    int status = ledger && division->apportioner && division->fits && !layer->arena->exhausted
                     ? begin_fits(layer, division->fits)
                     : jt_fail_memory();

    if (status == 0)
        status = charge_regions(division, ledger);
    if (status == 0)
        status = jt_ledger_close(ledger, &layer->stretch, &logged);
    if (status == 0 && layer->overlay->summary.regions.count)
        status = join_regions(division, &logged);
    jt_apportioner_free(division->apportioner);
    jt_fits_free(division->fits);
    jt_ledger_free(ledger);
    return status;
}
