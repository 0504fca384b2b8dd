#include "analysis/replay/recorded_weights.h"

#include "library/base/error.h"
#include "library/model/series.h"

#define SEVERAL_PERIODS 4
#define CLEARLY_MORE 1.25

/* Recordings of 1.0 have only charges. Those of one stretch follow each other, parents first. */
struct charged_stretch {
    struct jt_weights weights;
    double *inside_ns; /* by region, with the root first: with its descendants */
    size_t track;      /* the first that was read */
    struct jt_energy_series series;
    double joules; /* that were charged of that track */
    double parts;  /* into which the latest stretch that was long enough to tell was split */
};

/* How many processes there were is not stored, but shows in how little the regions were charged. */
static void count_parts(struct charged_stretch *stretch, int64_t origin_ns)
{
    struct jt_energy_series *series = &stretch->series;
    int64_t from_ns = stretch->weights.from_ns + origin_ns,
            to_ns = stretch->weights.to_ns + origin_ns;

    if (!series->sensor || from_ns < series->last_cut.at_ns || !(stretch->joules > 0) ||
        to_ns - from_ns <= SEVERAL_PERIODS * series->sensor->period_ns)
        return;

    double joules = -jt_series_cut(series, from_ns, false).joules;

    joules += jt_series_cut(series, to_ns, false).joules;
    stretch->parts = stretch->inside_ns[0] / (double)(to_ns - from_ns) * joules / stretch->joules;
}

/* Each process had an equal part, which its threads split by their time in regions. */
static void weigh_by_time(struct charged_stretch *stretch, const struct jt_reader *reader,
                          int ranks)
{
    struct jt_weights *weights = &stretch->weights;
    double length_ns = (double)JT_MAX(weights->to_ns - weights->from_ns, 1);

    for (size_t i = 0; i < weights->region_count; i++) {
        for (uint32_t at = weights->regions[i].region; at; at = reader->regions[at - 1].parent + 1)
            stretch->inside_ns[at] += (double)weights->regions[i].use.self_ns;
        stretch->inside_ns[0] += (double)weights->regions[i].use.self_ns;
    }
    count_parts(stretch, reader->description.begin_ns);

    double all_ns = JT_MAX(length_ns * JT_MAX(ranks, 1), stretch->inside_ns[0]);

    if (stretch->parts * length_ns > CLEARLY_MORE * all_ns)
        all_ns = stretch->parts * length_ns;
    for (size_t i = 0; i < weights->region_count; i++) {
        const struct jt_active_region *active = &weights->regions[i];

        weights->weights[i] =
            (struct jt_region_weight){(float)((double)active->use.self_ns / all_ns),
                                      (float)(stretch->inside_ns[active->region] / all_ns)};
    }
}

int jt_visit_weights(struct jt_reader *reader, int ranks, uint32_t region_limit,
                     void (*visit)(void *context, struct jt_weights *weights), void *context)
{
    size_t most = (size_t)region_limit + 1;
    int64_t origin_ns = reader->description.begin_ns;
    const struct jt_tree *tree = &reader->description.tree;
    struct jt_arena *arena = &reader->arena;
    struct charged_stretch old = {
        .weights.regions = jt_arena_alloc(arena, most * sizeof *old.weights.regions),
        .weights.weights = jt_arena_alloc(arena, most * sizeof *old.weights.weights),
        .inside_ns = jt_arena_alloc(arena, most * sizeof *old.inside_ns)};
    bool has_weights = false;
    int kind = arena->exhausted ? jt_fail_memory() : 1;

    while (old.track + 1 < tree->track_count && !tree->tracks[old.track].needed)
        old.track++;

    bool has_track = tree->track_count && tree->tracks[old.track].needed;

    reader->wants_weights = true;
    while (kind > 0) {
        union jt_record record;
        const struct jt_charge *charge = &record.charge;

        kind = jt_reader_next(reader, &record);
        if (kind == JT_RECORD_TICK && has_track && !has_weights)
            jt_series_add_relay(&old.series, &reader->relays[old.track]);
        if (kind == JT_RECORD_WEIGHTS) {
            has_weights = true;
            record.weights.from_ns -= origin_ns;
            record.weights.to_ns -= origin_ns;
            visit(context, &record.weights);
        }

        bool charged = kind == JT_RECORD_CHARGE && !has_weights && charge->region + 1 < most;

        if (old.weights.region_count &&
            (kind == 0 || (charged && (charge->to_ns - origin_ns != old.weights.to_ns ||
                                       charge->from_ns - origin_ns != old.weights.from_ns ||
                                       old.weights.region_count == most)))) {
            weigh_by_time(&old, reader, ranks);
            visit(context, &old.weights);
            old.weights.region_count = 0;
            old.joules = 0;
            memset(old.inside_ns, 0, most * sizeof *old.inside_ns);
        }
        if (!charged)
            continue;
        old.joules += has_track ? charge->joules[old.track] : 0;
        old.weights.from_ns = charge->from_ns - origin_ns;
        old.weights.to_ns = charge->to_ns - origin_ns;
        old.weights.regions[old.weights.region_count++] =
            (struct jt_active_region){charge->region + 1,
                                      {charge->self_ns, charge->calls, charge->work, true},
                                      charge->open_ns};
    }
    jt_series_free(&old.series);
    return kind;
}
