#include "output/export/tracks.h"

#include "analysis/words.h"
#include "library/base/clock.h"
#include "library/base/error.h"
#include "library/base/text.h"
#include "output/number.h"

#include <math.h>

enum {
    LABELLED_FLAGS = JTAP_FLAG_ESTIMATED | JTAP_FLAG_PARTIAL,
    MOST_DIGITS = 6,
};

/* ---- The counters --------------------------------------------------------------------------- */

static const char *flagged(struct jt_arena *arena, const char *text, unsigned flags)
{
    return flags ? jt_text(arena, "%s (%s)", text, jt_flag_names(arena, flags)) : text;
}

static const char *energy_words(struct jt_arena *arena, struct jt_amount joules, unsigned flags)
{
    if (isnan(joules.value))
        return flagged(arena, "unknown energy", flags);

    const char *number = isnan(joules.plus_minus)
                             ? jt_number_plain(arena, joules.value)
                             : jt_number_amount(arena, joules, MOST_DIGITS, "+-");

    return flagged(arena, jt_text(arena, "%s J", number), flags);
}

const char *jt_result_words(const struct jt_export *export)
{
    struct jt_arena *arena = export->arena;
    const struct jt_domain_result *total = &export->summary->total;
    const struct jtap_energy *energy = &total->energy;

    return jt_text(arena, "%s, basis: %s", energy_words(arena, jt_amount_of(energy), energy->flags),
                   jt_export_text(export, jt_basis_words(arena, &total->info)));
}

static void add_domains(struct jt_tracks *tracks)
{
    const struct jt_export *export = tracks->export;

    for (size_t i = 0; i < export->domain_count; i++) {
        const struct jt_export_domain *domain = &export->domains[i];
        const struct jtap_energy *energy = &domain->result->energy;
        unsigned shown = LABELLED_FLAGS | (domain->role == JT_ROLE_TOTAL ? export->flags : 0);

        tracks->counters[tracks->count++] = (struct jt_counter_track){
            .name = flagged(export->arena, domain->name, domain->flags & shown),
            .unit = "W",
            .about =
                energy_words(export->arena, jt_amount_of(energy), energy->flags | export->flags),
            .group = (enum jt_counter_group)domain->role,
        };
    }
}

static void add_regions(struct jt_tracks *tracks)
{
    const struct jt_export *export = tracks->export;
    unsigned flags = export->domains[0].flags;

    for (size_t i = 0; i < export->summary->regions.count; i++) {
        const struct jt_region_result *region = &export->summary->regions.list[i];
        const struct jt_region_energy *share = &region->total;

        tracks->region_counters[region->number] = tracks->count;
        tracks->counters[tracks->count++] = (struct jt_counter_track){
            .name = flagged(export->arena, export->regions[region->number].path,
                            flags & LABELLED_FLAGS),
            .unit = "W",
            .about = energy_words(export->arena, jt_own_amount(share), share->energy.flags | flags),
            .group = JT_GROUP_REGIONS,
        };
    }
}

static void add_channels(struct jt_tracks *tracks)
{
    const struct jt_export *export = tracks->export;

    for (size_t i = 0; i < export->description->series_count; i++) {
        const struct jt_export_series *series = &export->series[i];

        tracks->counters[tracks->count++] = (struct jt_counter_track){
            .name = flagged(export->arena, series->name, series->flags & LABELLED_FLAGS),
            .unit = series->unit,
            .about = jt_or_empty(jt_export_text(export, export->description->series[i].info.label)),
            .group = JT_GROUP_CHANNELS,
            .is_gauge = series->is_gauge,
        };
    }
}

int jt_tracks_init(struct jt_tracks *tracks, const struct jt_export *export)
{
    struct jt_arena *arena = export->arena;
    size_t count =
        export->domain_count + export->summary->regions.count + export->description->series_count;

    *tracks = (struct jt_tracks){
        .export = export,
        .group_names = {"Total power", "Parts of the total", "Details (overlapping)",
                        "Regions' own power", "Activity and channels"},
        .counters = jt_arena_alloc(arena, count * sizeof *tracks->counters),
        .region_counters = jt_arena_alloc(arena, export->region_limit * sizeof(size_t)),
    };
    if (!tracks->counters || !tracks->region_counters)
        return jt_fail_memory();
    add_domains(tracks);
    add_regions(tracks);
    add_channels(tracks);
    return arena->exhausted ? jt_fail_memory() : 0;
}

/* ---- Their values --------------------------------------------------------------------------- */

struct track_state {
    double value; /* the latest */
    bool has_value;
    /* Regions only. */
    bool in_batch;
    double batch_joules;
};

struct counter_set {
    size_t *counters;
    size_t count;
};

/*
 * Shares come in batches with the same times. A region's power falls to 0 where it has no share,
 * which is known only when the next batch is whole.
 */
struct flow {
    const struct jt_tracks *tracks;
    const struct jt_track_sink *sink;
    struct track_state *states;
    struct counter_set batch, previous;
    int64_t batch_from_ns, batch_to_ns, previous_to_ns;
    int status;
};

static void emit(struct flow *flow, size_t counter, int64_t from_ns, int64_t to_ns, double value)
{
    const struct jt_export *export = flow->tracks->export;
    struct jt_value item = {counter, JT_MAX(from_ns, export->from_ns), JT_MIN(to_ns, export->to_ns),
                            isfinite(value) ? value : (double)NAN};

    flow->states[counter].value = item.value;
    flow->states[counter].has_value = true;
    if (flow->status == 0)
        flow->status = flow->sink->value(flow->sink->context, &item);
}

static void end_batch(struct flow *flow)
{
    int64_t from_ns = flow->batch_from_ns, to_ns = flow->batch_to_ns;
    struct counter_set spent = flow->previous;

    for (size_t i = 0; i < spent.count; i++)
        if (!flow->states[spent.counters[i]].in_batch || flow->previous_to_ns < from_ns)
            emit(flow, spent.counters[i], flow->previous_to_ns, flow->previous_to_ns, 0);
    for (size_t i = 0; i < flow->batch.count; i++) {
        struct track_state *state = &flow->states[flow->batch.counters[i]];

        emit(flow, flow->batch.counters[i], from_ns, to_ns,
             state->batch_joules / jt_seconds(to_ns - from_ns));
        state->in_batch = false;
        state->batch_joules = 0;
    }
    flow->previous = flow->batch;
    flow->previous_to_ns = to_ns;
    flow->batch = (struct counter_set){spent.counters, 0};
}

static void take_share(struct flow *flow, const struct jt_share *share)
{
    size_t counter = flow->tracks->region_counters[share->region];
    struct track_state *state = &flow->states[counter];

    /* Shares that overlap the batch join it, so that no joule is lost and time runs forwards. */
    if (share->from_ns >= flow->batch_to_ns && flow->batch_to_ns > flow->batch_from_ns)
        end_batch(flow);
    if (flow->batch.count == 0)
        flow->batch_from_ns = JT_MAX(share->from_ns, flow->previous_to_ns);
    flow->batch_to_ns = JT_MAX(flow->batch_to_ns, share->to_ns);
    if (!state->in_batch)
        flow->batch.counters[flow->batch.count++] = counter;
    state->in_batch = true;
    state->batch_joules +=
        jt_export_share(flow->tracks->export, flow->tracks->export->domains, share);
}

static void take(struct flow *flow, const struct jt_item *item)
{
    const struct jt_export *export = flow->tracks->export;

    if (item->kind == JT_SHARE) {
        take_share(flow, &item->share);
    } else if (item->kind == JT_LEVEL) {
        const struct jt_level *level = &item->level;
        size_t first = flow->tracks->count - export->description->series_count;

        emit(flow, first + level->series, level->from_ns, level->to_ns, level->value);
    } else {
        const struct jt_step *step = &item->step;
        double seconds = jt_seconds(step->to_ns - step->from_ns);

        for (size_t i = 0; i < export->domain_count; i++)
            emit(flow, i, step->from_ns, step->to_ns,
                 jt_export_joules(&export->domains[i], step->joules) / seconds);
    }
}

static void begin_counters(struct flow *flow)
{
    const struct jt_export *export = flow->tracks->export;

    for (size_t i = 0; i < flow->tracks->count; i++)
        if (flow->tracks->counters[i].group == JT_GROUP_REGIONS)
            flow->previous.counters[flow->previous.count++] = i;
    flow->batch_from_ns = flow->batch_to_ns = flow->previous_to_ns = export->from_ns;
}

static void end_counters(struct flow *flow)
{
    int64_t to_ns = flow->tracks->export->to_ns;

    if (flow->batch_to_ns > flow->batch_from_ns)
        end_batch(flow);
    for (size_t i = 0; flow->previous_to_ns < to_ns && i < flow->previous.count; i++)
        emit(flow, flow->previous.counters[i], flow->previous_to_ns, to_ns, 0);
    for (size_t i = 0; i < flow->tracks->count; i++)
        if (flow->states[i].has_value)
            emit(flow, i, to_ns, to_ns, flow->states[i].value);
}

/* Returns 1 while the calls have not ended. */
static int catch_up(struct jt_calls *calls, int64_t at_ns)
{
    int status = 1;

    while (status > 0 && calls->at_ns < at_ns)
        status = jt_calls_advance(calls);
    return status;
}

static int pour(struct flow *flow, struct jt_pass *pass, struct jt_calls *calls)
{
    struct jt_item item;
    int status = 0, calling = calls != NULL;

    begin_counters(flow);
    while (flow->status == 0 && calling >= 0 && (status = jt_pass_next(pass, &item)) > 0) {
        take(flow, &item);
        if (calling && item.kind == JT_STEP)
            calling = catch_up(calls, item.step.to_ns);
    }
    if (status == 0 && flow->status == 0 && calling > 0)
        calling = catch_up(calls, INT64_MAX);
    if (status < 0 || calling < 0)
        return JT_MIN(status, calling);
    end_counters(flow);
    return flow->status;
}

int jt_tracks_write(const struct jt_tracks *tracks, const struct jt_track_sink *sink)
{
    const struct jt_export *export = tracks->export;
    struct flow flow = {
        .tracks = tracks,
        .sink = sink,
        .states = jt_arena_alloc(export->arena, tracks->count * sizeof *flow.states),
        .batch.counters = jt_arena_alloc(export->arena, tracks->count * sizeof(size_t)),
        .previous.counters = jt_arena_alloc(export->arena, tracks->count * sizeof(size_t)),
    };
    bool with_calls = sink->edge && export->thread_count;
    struct jt_calls calls = {0};
    struct jt_pass pass;

    if (export->arena->exhausted)
        return jt_fail_memory();

    int status = jt_pass_open(&pass, export, "writing", JT_STEP | JT_LEVEL | JT_SHARE);

    if (status == 0 && with_calls)
        status =
            jt_calls_open(&calls, export, NULL, (struct jt_call_sink){sink->context, sink->edge});
    if (status == 0)
        status = pour(&flow, &pass, with_calls ? &calls : NULL);
    jt_calls_close(&calls);
    jt_pass_close(&pass);
    return status;
}
