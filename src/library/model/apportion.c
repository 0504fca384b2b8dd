#include "library/model/apportion.h"

#include "library/model/divide.h"

#include <stdlib.h>
#include <string.h>

struct jt_apportioner {
    struct jt_region_sink sink;
    size_t track_count, view_count;
    uint32_t region_limit, used_limit;
    uint64_t stretches;
    int64_t to_ns;
    size_t *views;        /* by track */
    float *figures;       /* of a charge */
    uint64_t *last_seen;  /* by region: its latest stretch, or 0 once that is accounted for */
    float *wholes_before; /* by region, and then by view */
};

struct jt_apportioner *jt_apportioner_new(size_t track_count, uint32_t region_limit,
                                          size_t further_views, const struct jt_region_sink *sink)
{
    struct jt_apportioner *made = malloc(sizeof *made);

    if (!made)
        return NULL;
    *made = (struct jt_apportioner){.sink = *sink,
                                    .track_count = track_count,
                                    .view_count = 1 + further_views,
                                    .region_limit = region_limit,
                                    .views = calloc(track_count + 1, sizeof *made->views),
                                    .figures = calloc(2 * track_count + 1, sizeof *made->figures),
                                    .last_seen = calloc(region_limit, sizeof *made->last_seen),
                                    .wholes_before =
                                        calloc(region_limit * (1 + further_views), sizeof(float))};
    if (made->views && made->figures && made->last_seen && made->wholes_before)
        return made;
    jt_apportioner_free(made);
    return NULL;
}

struct jt_apportioner *jt_apportioner_copy(const struct jt_apportioner *apportioner,
                                           const struct jt_region_sink *sink)
{
    size_t used = apportioner->used_limit, views = apportioner->view_count;
    struct jt_apportioner *copy =
        jt_apportioner_new(apportioner->track_count, apportioner->region_limit, views - 1, sink);

    if (!copy)
        return NULL;
    copy->used_limit = apportioner->used_limit;
    copy->stretches = apportioner->stretches;
    copy->to_ns = apportioner->to_ns;
    memcpy(copy->views, apportioner->views, copy->track_count * sizeof *copy->views);
    memcpy(copy->last_seen, apportioner->last_seen, used * sizeof *copy->last_seen);
    memcpy(copy->wholes_before, apportioner->wholes_before, used * views * sizeof(float));
    return copy;
}

/* `first` is the region's weight in the first view, or NULL if it has none in any. */
static struct jt_region_weight weight_in(const struct jt_weights *weights,
                                         const struct jt_region_weight *first, size_t view)
{
    if (!first)
        return (struct jt_region_weight){0};
    return first[view <= weights->further_views ? view * weights->region_count : 0];
}

static void charge(struct jt_apportioner *apportioner, const struct jt_weights *weights,
                   const struct jt_active_region *active, const struct jt_region_weight *first,
                   const struct jt_cut *begins, const struct jt_cut *ends)
{
    float *joules = apportioner->figures, *plus_minus = joules + apportioner->track_count;
    float *before = &apportioner->wholes_before[active->region * apportioner->view_count];
    struct jt_charge made = {.from_ns = weights->from_ns,
                             .to_ns = weights->to_ns,
                             .region = active->region ? active->region - 1 : JT_NO_REGION,
                             .calls = active->use.calls,
                             .self_ns = active->use.self_ns,
                             .open_ns = active->open_ns,
                             .work = active->use.work,
                             .joules = joules,
                             .plus_minus = plus_minus};

    for (size_t i = 0; i < apportioner->track_count; i++) {
        size_t view = apportioner->views[i];
        struct jt_region_weight weight = weight_in(weights, first, view);
        struct jt_divided part = {0};

        jt_divide(&part, &begins[i], &ends[i],
                  (struct jt_weight){weight.own, weight.whole, before[view]});
        joules[i] = (float)part.joules;
        plus_minus[i] = (float)part.plus_minus;
        made.flags |= part.flags;
    }
    for (size_t view = 0; view < apportioner->view_count; view++)
        before[view] = weight_in(weights, first, view).whole;
    apportioner->last_seen[active->region] = first ? apportioner->stretches : 0;
    apportioner->sink.charge(apportioner->sink.context, &made);
}

void jt_apportion(struct jt_apportioner *apportioner, const struct jt_weights *weights,
                  const struct jt_cut *begins, const struct jt_cut *ends)
{
    apportioner->stretches++;
    apportioner->to_ns = weights->to_ns;
    for (size_t view = 1; view < apportioner->view_count && view <= weights->further_views; view++)
        apportioner->views[weights->view_tracks[view - 1]] = view;
    for (size_t i = 0; i < weights->region_count; i++) {
        const struct jt_active_region *active = &weights->regions[i];

        if (active->region >= apportioner->region_limit)
            continue;
        apportioner->used_limit = JT_MAX(apportioner->used_limit, active->region + 1);
        charge(apportioner, weights, active, &weights->weights[i], begins, ends);
    }
    /* Those that ended with the last stretch have yet to be charged the error of that cut. */
    for (uint32_t region = 0; region < apportioner->used_limit; region++)
        if (apportioner->last_seen[region] &&
            apportioner->last_seen[region] != apportioner->stretches)
            charge(apportioner, weights, &(struct jt_active_region){.region = region}, NULL, begins,
                   ends);
}

void jt_apportion_close(struct jt_apportioner *apportioner, const struct jt_cut *ends)
{
    const struct jt_weights none = {.from_ns = apportioner->to_ns, .to_ns = apportioner->to_ns};

    jt_apportion(apportioner, &none, ends, ends);
}

void jt_apportioner_free(struct jt_apportioner *apportioner)
{
    if (!apportioner)
        return;
    free(apportioner->views);
    free(apportioner->figures);
    free(apportioner->last_seen);
    free(apportioner->wholes_before);
    free(apportioner);
}
