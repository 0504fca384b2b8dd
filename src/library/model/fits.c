#include "library/model/fits.h"

#include <math.h>
#include <stdlib.h>

/* In periods: a call that is brief, and for how long calls are remembered. */
#define BRIEF_CALL 10
#define MEMORY 20.0
#define FEWEST_CALLS 3
/* Briefer calls outrun their threads' logs, so dates would be no use. */
#define BRIEFEST_CALL_NS 2e4

struct jt_fits {
    size_t track_count;
    bool has_regions;
    struct track {
        struct jt_fit *fit;
        const struct jt_sensor *sensor;
        double calls, call_ns; /* of late */
    } tracks[];
};

struct jt_fits *jt_fits_new(size_t track_count)
{
    struct jt_fits *fits = calloc(1, sizeof *fits + track_count * sizeof *fits->tracks);

    if (fits)
        fits->track_count = track_count;
    return fits;
}

void jt_fits_begin(struct jt_fits *fits, size_t track, const struct jt_sensor *sensor,
                   const struct jt_fit_options *options)
{
    if (sensor->model_error == 0)
        fits->tracks[track] = (struct track){jt_fit_new(sensor, options), .sensor = sensor};
}

void jt_fits_add_reading(struct jt_fits *fits, size_t track, const struct jt_sensor *sensor,
                         const struct jt_tally *tally)
{
    if (fits->tracks[track].fit && sensor == fits->tracks[track].sensor)
        jt_fit_add_reading(fits->tracks[track].fit, tally);
}

static uint32_t view_of(const struct jt_weights *weights, size_t track)
{
    for (uint32_t i = 0; i < weights->further_views; i++)
        if (weights->view_tracks[i] == track)
            return i + 1;
    return 0;
}

/* Finds the view's turns, or else the first view's. Returns the index of the first. */
static size_t find_turns(const struct jt_turns *turns, uint32_t view, size_t *end)
{
    size_t first = 0;

    while (first < turns->count && turns->list[first].view < view)
        first++;
    if (first == turns->count || turns->list[first].view != view)
        first = view = 0;
    for (*end = first; *end < turns->count && turns->list[*end].view == view;)
        ++*end;
    return first;
}

static void add_turns(struct jt_fit *fit, const struct jt_weights *weights, double weight,
                      const struct jt_region_turn *first, const struct jt_region_turn *end)
{
    double slice_ns = (double)(weights->to_ns - weights->from_ns) / weights->turns.slices, area = 0;

    jt_fit_note_grain(fit, slice_ns);
    for (const struct jt_region_turn *turn = first; turn < end; turn++)
        area += (double)turn->level * (turn->to - turn->from);
    for (const struct jt_region_turn *turn = first; turn < end; turn++)
        jt_fit_add_activity(fit, turn->region, weights->from_ns + (int64_t)(turn->from * slice_ns),
                            weights->from_ns + (int64_t)(turn->to * slice_ns),
                            weight * turn->level * weights->turns.slices / JT_MAX(area, 1));
}

static void add_view(struct jt_fit *fit, const struct jt_weights *weights, uint32_t view)
{
    const struct jt_region_turn *turns = weights->turns.list;
    size_t last, next = find_turns(&weights->turns, view, &last);

    for (size_t i = 0; i < weights->region_count; i++) {
        uint32_t region = weights->regions[i].region;
        double weight = weights->weights[view * weights->region_count + i].own;

        while (next < last && turns[next].region < region)
            next++;

        size_t first = next;

        while (next < last && turns[next].region == region)
            next++;
        if (region && first < next)
            add_turns(fit, weights, weight, turns + first, turns + next);
        else if (region)
            jt_fit_add_activity(fit, region, weights->from_ns, weights->to_ns, weight);
        jt_fit_note_calls(fit, region, weights->to_ns - weights->from_ns, weight,
                          (double)weights->regions[i].use.calls,
                          (double)weights->regions[i].use.self_ns);
    }
}

void jt_fits_add_weights(struct jt_fits *fits, const struct jt_weights *weights)
{
    fits->has_regions |= weights->region_count > 0;
    for (size_t i = 0; weights->region_count && i < fits->track_count; i++)
        if (fits->tracks[i].fit)
            add_view(fits->tracks[i].fit, weights, view_of(weights, i));
}

bool jt_fits_want_dates(struct jt_fits *fits, size_t track, const struct jt_weights *weights)
{
    struct track *followed = &fits->tracks[track];

    if (!followed->fit || (followed->calls == 0 && weights->region_count == 0))
        return false;

    double period_ns = (double)JT_MAX(followed->sensor->period_ns, 1);
    double kept = exp((double)(weights->from_ns - weights->to_ns) / (MEMORY * period_ns));

    followed->calls *= kept;
    followed->call_ns *= kept;
    for (size_t i = 0; i < weights->region_count; i++) {
        const struct jt_region_use *use = &weights->regions[i].use;

        followed->calls += (double)use->calls;
        followed->call_ns += use->calls ? (double)use->self_ns : 0;
    }
    return followed->calls >= FEWEST_CALLS &&
           followed->call_ns > BRIEFEST_CALL_NS * followed->calls &&
           followed->call_ns < BRIEF_CALL * period_ns * followed->calls;
}

const struct jt_fit *jt_fits_of(const struct jt_fits *fits, size_t track)
{
    return fits && fits->has_regions ? fits->tracks[track].fit : NULL;
}

void jt_fits_free(struct jt_fits *fits)
{
    for (size_t i = 0; fits && i < fits->track_count; i++)
        jt_fit_free(fits->tracks[i].fit);
    free(fits);
}
