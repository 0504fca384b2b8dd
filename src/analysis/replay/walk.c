#include "analysis/replay/walk_state.h"

#include "library/base/clock.h"
#include "library/base/error.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

/* ---- The window ----------------------------------------------------------------------------- */

static void copy_edge(const struct jt_walk *walk, struct jt_edge *to, const struct jt_edge *from)
{
    to->at_ns = from->at_ns;
    to->asleep_ns = from->asleep_ns;
    memcpy(to->tracks, from->tracks, tree_of(walk)->track_count * sizeof *to->tracks);
}

/* The edge has the time that was asked for, and the tallies of the next reading. */
static void enter_window(struct jt_walk *walk, const struct jt_edge *edge)
{
    copy_edge(walk, &walk->stretch.begin, edge);
    walk->stretch.begin.at_ns = walk->from_ns;
    walk->between_readings = edge->at_ns != walk->from_ns;
    walk->phase = IN_WINDOW;
    if (!walk->has_steps)
        return;
    jt_power_add_step(&walk->power, walk->from_ns);
    jt_power_forget_lags(&walk->power);
}

static void leave_window(struct jt_walk *walk, const struct jt_edge *edge)
{
    walk->cut_short = walk->to_ns <= edge->at_ns;
    walk->to_ns = JT_MIN(walk->to_ns, edge->at_ns);
    copy_edge(walk, &walk->stretch.end, edge);
    walk->stretch.end.at_ns = walk->to_ns;
    walk->between_readings |= edge->at_ns != walk->to_ns;
    walk->phase = AFTER_WINDOW;
    walk->next_power = 0;
    if (walk->has_steps)
        jt_power_add_step(&walk->power, walk->to_ns);
}

static const struct jt_edge *latest_edge(struct jt_walk *walk)
{
    walk->edge.at_ns = walk->latest_ns;
    walk->edge.asleep_ns = walk->reader.ticks.latest.asleep_ns;
    for (size_t i = 0; i < tree_of(walk)->track_count; i++)
        jt_relay_copy(&walk->reader.relays[i], &walk->edge.tracks[i]);
    return &walk->edge;
}

static void note_peaks(struct jt_walk *walk)
{
    for (size_t i = 0; i <= tree_of(walk)->domain_count; i++) {
        int64_t from_ns = 0;
        double watts =
            jt_domain_recent_watts(jt_domain_at(tree_of(walk), i), walk->reader.relays, &from_ns);

        if (watts > walk->stretch.peaks[i] && from_ns >= walk->from_ns)
            walk->stretch.peaks[i] = watts;
    }
}

static void note_channels(struct jt_walk *walk, int64_t at_ns)
{
    for (size_t i = 0; walk->has_powers && i < walk->reader.description.series_count; i++)
        if (walk->series[i].input)
            jt_levels_add_tally(&walk->series[i], at_ns, walk->reader.ticks.latest.asleep_ns);
}

/* Steps that nobody wants only let the series forget their points. */
static void add_step_if_due(struct jt_walk *walk, int64_t at_ns)
{
    bool wanted = walk->phase == IN_WINDOW && (wants(walk, JT_STEP) || walk->options.fractions);

    if (at_ns - walk->power.to_ns >= (wanted ? JT_MAX(walk->options.step_ns, 1) : JT_SECOND / 4))
        jt_power_add_step(&walk->power, at_ns);
}

static void take_tick(struct jt_walk *walk)
{
    const struct jt_ticks *ticks = &walk->reader.ticks;
    int64_t at_ns = walk->latest_ns = JT_MAX(walk->latest_ns, ticks->latest.at_ns);

    walk->ticked = true;
    if (JT_UNLIKELY(walk->gpu_ledger))
        jt_gpu_ledger_read(walk->gpu_ledger, walk->reader.relays);
    if (walk->has_steps)
        jt_power_read(&walk->power, walk->reader.relays);
    if (walk->phase == BEFORE_WINDOW && at_ns >= walk->from_ns) {
        enter_window(walk, latest_edge(walk));
        note_channels(walk, walk->from_ns);
    }
    if (walk->phase == AFTER_WINDOW)
        return;
    if (walk->phase == IN_WINDOW) {
        if (ticks->amended && at_ns <= walk->to_ns)
            note_peaks(walk);
        note_channels(walk, JT_MIN(at_ns, walk->to_ns));
        if (walk->has_powers)
            walk->next_power = 0;
    }
    if (walk->phase == IN_WINDOW && at_ns >= walk->to_ns && at_ns > walk->from_ns)
        leave_window(walk, latest_edge(walk));
    else if (walk->has_steps)
        add_step_if_due(walk, at_ns);
}

static int refuse_window(const struct jt_walk *walk, int64_t end_ns)
{
    const struct jt_reader *reader = &walk->reader;
    long long from_ms = walk->options.from_ns / JT_MILLISECOND;
    long long last_ms = (end_ns - walk->origin_ns) / JT_MILLISECOND;

    return jt_fail(-ERANGE, "%.400s has no readings from %lld.%03lld s on: %s at %lld.%03lld s",
                   reader->scanner.name, from_ms / 1000, from_ms % 1000,
                   reader->closed ? "it ends" : "it is cut short", last_ms / 1000, last_ms % 1000);
}

static int take_end(struct jt_walk *walk)
{
    const struct jt_reader *reader = &walk->reader;
    bool closed = reader->closed &&
                  (walk->phase == BEFORE_WINDOW || reader->whole.end.at_ns >= walk->from_ns);
    const struct jt_edge *end = closed ? &reader->whole.end : latest_edge(walk);

    if (!walk->from_start && walk->from_ns >= end->at_ns)
        return refuse_window(walk, end->at_ns);
    if (!closed && !walk->ticked)
        return jt_fail(-ENODATA, "%.400s is cut short before its first reading",
                       reader->scanner.name);
    if (walk->phase == BEFORE_WINDOW)
        enter_window(walk, end);
    if (walk->phase == IN_WINDOW) {
        leave_window(walk, end);
        walk->cut_short = walk->to_ns < end->at_ns;
    }
    /* These include the very last readings, which are no tick. */
    if (closed && walk->from_start && !walk->cut_short)
        memcpy(walk->stretch.peaks, reader->whole.peaks,
               (tree_of(walk)->domain_count + 1) * sizeof(double));
    if (walk->has_steps) {
        jt_power_read_edge(&walk->power, reader->relays, end);
        jt_power_finish(&walk->power);
    }
    return 0;
}

/* ---- Items ---------------------------------------------------------------------------------- */

static const double *sum_domains(struct jt_walk *walk, const double *tracks)
{
    const struct jt_tree *tree = tree_of(walk);

    for (size_t i = 0; i <= tree->domain_count; i++)
        walk->domain_joules[i] = jt_domain_joules(jt_domain_at(tree, i), tracks);
    return walk->domain_joules;
}

static const double *own_joules(struct jt_walk *walk, const struct jt_step *step,
                                const double *tracks)
{
    for (size_t i = 0; i < tree_of(walk)->track_count; i++) {
        const struct jt_fraction *fraction = walk->options.fractions[i];

        walk->track_joules[i] = fraction ? jt_portion_add(&walk->portions[i], fraction,
                                                          step->from_ns, step->to_ns, tracks[i])
                                         : tracks[i];
    }
    return walk->track_joules;
}

static struct jt_charge own_charge(struct jt_walk *walk, struct jt_charge charge)
{
    size_t count = tree_of(walk)->track_count;
    float *joules = walk->charge_floats, *plus_minus = joules + count;

    if (!walk->options.fractions)
        return charge;
    for (size_t i = 0; i < count; i++) {
        const struct jt_fraction *fraction = walk->options.fractions[i];
        double swing = 0, part = 1;

        if (fraction)
            part = jt_fraction_mean(fraction, charge.from_ns - walk->origin_ns,
                                    charge.to_ns - walk->origin_ns, &swing);
        joules[i] = (float)(part * charge.joules[i]);
        plus_minus[i] = (float)((part + swing) * charge.plus_minus[i] + swing * charge.joules[i]);
    }
    charge.joules = joules;
    charge.plus_minus = plus_minus;
    return charge;
}

static void cut_tracks(struct jt_walk *walk, int64_t at_ns, struct jt_cut *cuts)
{
    for (size_t i = 0; i < tree_of(walk)->track_count; i++)
        cuts[i] = jt_series_cut(&walk->power.tracks[i].series, at_ns, false);
}

/* Takes a step of the tracks, and returns whether it makes an item. */
static bool give_step(struct jt_walk *walk, struct jt_item *item)
{
    struct jt_step *step = &item->step;
    const double *tracks = step->joules;

    if (step->to_ns == walk->from_ns)
        cut_tracks(walk, step->to_ns, walk->cuts);
    if (step->to_ns == walk->to_ns) {
        cut_tracks(walk, step->to_ns, walk->cuts + tree_of(walk)->track_count);
        walk->has_steps = false;
    }
    if (step->to_ns <= JT_MAX(step->from_ns, walk->from_ns))
        return false;
    item->kind = JT_STEP;
    step->from_ns -= walk->origin_ns;
    step->to_ns -= walk->origin_ns;
    tracks = jt_walk_believed_joules(walk, tracks);
    step->joules =
        sum_domains(walk, walk->options.fractions ? own_joules(walk, step, tracks) : tracks);
    return wants(walk, JT_STEP);
}

static bool give_level(const struct jt_walk *walk, size_t series, struct jt_item *item)
{
    item->kind = JT_LEVEL;
    item->level.series = series;
    item->level.from_ns -= walk->origin_ns;
    item->level.to_ns -= walk->origin_ns;
    return wants(walk, JT_LEVEL);
}

static bool give_power(struct jt_walk *walk, struct jt_item *item)
{
    for (; walk->next_power < walk->reader.description.series_count; walk->next_power++)
        while (jt_levels_take_power(&walk->series[walk->next_power], walk->phase == AFTER_WINDOW,
                                    &item->level))
            if (give_level(walk, walk->next_power, item))
                return true;
    return false;
}

static bool give_share(struct jt_walk *walk, const struct jt_charge *charge, struct jt_item *item)
{
    int64_t from_ns = JT_MAX(charge->from_ns, walk->from_ns);
    int64_t to_ns = JT_MIN(charge->to_ns, walk->to_ns);
    int64_t length_ns = charge->to_ns - charge->from_ns;

    if (!wants(walk, JT_SHARE) || charge->region == JT_NO_REGION ||
        (!charge->self_ns && !charge->calls) || to_ns < from_ns || (to_ns == from_ns && length_ns))
        return false;

    double part = length_ns ? (double)(to_ns - from_ns) / (double)length_ns : 1;

    for (size_t i = 0; i < tree_of(walk)->track_count; i++)
        walk->track_joules[i] = part * charge->joules[i];

    const double *tracks = jt_walk_believed_joules(walk, walk->track_joules);

    item->kind = JT_SHARE;
    item->share = (struct jt_share){.from_ns = from_ns - walk->origin_ns,
                                    .to_ns = to_ns - walk->origin_ns,
                                    .region = charge->region,
                                    .calls = (uint64_t)(part * (double)charge->calls + 0.5),
                                    .self_ns = (int64_t)(part * (double)charge->self_ns + 0.5),
                                    .joules = sum_domains(walk, tracks)};
    return true;
}

static bool take_charge(struct jt_walk *walk, struct jt_charge charge, struct jt_item *item)
{
    jt_ledger_limit(walk->ledger, walk->from_start ? INT64_MIN : walk->from_ns, walk->to_ns);
    jt_ledger_charge(walk->ledger, &charge);
    return give_share(walk, &charge, item);
}

/* Returns whether the record makes an item. */
static bool take(struct jt_walk *walk, enum jt_record_kind kind, const union jt_record *record,
                 struct jt_item *item)
{
    switch (kind) {
    case JT_RECORD_TICK:
        take_tick(walk);
        return false;
    case JT_RECORD_LEVEL:
        return jt_levels_add_value(&walk->series[record->level.series], record->level.at_ns,
                                   record->level.value, walk->from_ns, walk->to_ns, &item->level) &&
               give_level(walk, record->level.series, item);
    case JT_RECORD_NAME:
        jt_ledger_name(walk->ledger, record->region, &walk->reader.regions[record->region]);
        return false;
    case JT_RECORD_TROUBLE:
        jt_ledger_trouble(walk->ledger, record->trouble.kind, record->trouble.count,
                          record->trouble.example);
        return false;
    case JT_RECORD_FITTED:
        if (jt_walk_has_track_alone(walk, record->fitted.track))
            jt_ledger_take_fitted(walk->ledger, &record->fitted);
        return false;
    case JT_RECORD_CHARGE:
        return take_charge(walk, own_charge(walk, record->charge), item);
    case JT_RECORD_GPU:
        return walk->gpu_ledger && jt_walk_take_gpu_record(walk, &record->gpu, item);
    case JT_RECORD_EVENT:
        return jt_walk_give_event(walk, &record->event, item);
    default:
        return false;
    }
}

int jt_walk_next(struct jt_walk *walk, struct jt_item *item)
{
    for (;;) {
        union jt_record record;

        if (walk->status < 0)
            return walk->status;
        while (walk->has_steps && jt_power_take(&walk->power, &item->step))
            if (give_step(walk, item))
                return 1;
        if (give_power(walk, item))
            return 1;
        if (walk->status == 0)
            return walk->status = walk->arena.exhausted ? jt_fail_memory() : 0;

        int kind = jt_reader_next(&walk->reader, &record);

        if (kind <= 0)
            walk->status = kind < 0 ? kind : take_end(walk);
        else if (take(walk, (enum jt_record_kind)kind, &record, item))
            return 1;
    }
}

const struct jt_summary *jt_walk_summary(struct jt_walk *walk)
{
    struct jt_item item;

    walk->options.wanted = 0;
    if (jt_walk_next(walk, &item) == 0 && !walk->summed)
        walk->status = jt_walk_sum_up(walk);
    walk->summed = true;
    if (walk->status == 0)
        return &walk->summary;
    errno = -walk->status;
    return NULL;
}

/* ---- Opening -------------------------------------------------------------------------------- */

static bool begin_series(struct jt_walk *walk)
{
    const struct jt_description *description = &walk->reader.description;
    size_t input = jt_first_input(tree_of(walk), tree_of(walk)->track_count);

    for (size_t i = 0; i < description->series_count; i++) {
        walk->series[i].series = &description->series[i];
        walk->series[i].at_ns = description->begin_ns;
        if (jt_series_has_input(&description->series[i])) {
            walk->series[i].input = &description->inputs[input++];
            walk->has_powers = true;
            if (wants(walk, JT_LEVEL) &&
                !jt_levels_want_power(&walk->series[i], walk->options.step_ns, &walk->arena))
                return false;
        }
    }
    walk->next_power = SIZE_MAX;
    return true;
}

static int begin(struct jt_walk *walk)
{
    const struct jt_reader *reader = &walk->reader;
    const struct jt_walk_options *options = &walk->options;
    const struct jt_tree *tree = tree_of(walk);
    struct jt_arena *arena = &walk->arena;

    if (options->fractions && options->fraction_count != tree->track_count)
        return jt_fail(-ESTALE, "%.400s was replaced while it was being read",
                       reader->scanner.name);

    void *stretch_memory = jt_arena_alloc(arena, jt_stretch_size(tree));

    walk->series = jt_arena_alloc(arena, reader->description.series_count * sizeof *walk->series);
    walk->track_joules = jt_arena_alloc(arena, tree->track_count * sizeof(double));
    walk->domain_joules = jt_arena_alloc(arena, (tree->domain_count + 1) * sizeof(double));
    walk->wholes = jt_arena_alloc(arena, tree->track_count * sizeof *walk->wholes);
    walk->portions = jt_arena_alloc(arena, tree->track_count * sizeof *walk->portions);
    walk->charge_floats = jt_arena_alloc(arena, 2 * tree->track_count * sizeof(float));
    walk->cuts = jt_arena_alloc(arena, 2 * tree->track_count * sizeof *walk->cuts);
    walk->edge.tracks = jt_arena_alloc(arena, tree->track_count * sizeof *walk->edge.tracks);
    walk->ledger = jt_ledger_new(tree);
    walk->from_start = options->from_ns <= options->begin_ns;
    /* A portion is worked out step by step, and a window is cut from the series. */
    walk->has_steps =
        wants(walk, JT_STEP) || options->fractions || !walk->from_start || options->to_ns;
    if (arena->exhausted || !walk->ledger ||
        (walk->has_steps && !jt_power_init(&walk->power, tree, reader->whole.begin.at_ns, arena)))
        return jt_fail_memory();
    jt_stretch_init(&walk->stretch, tree, stretch_memory);
    walk->latest_ns = reader->description.begin_ns;
    walk->origin_ns = walk->latest_ns - options->begin_ns;
    walk->from_ns = walk->from_start ? reader->whole.begin.at_ns
                                     : walk->origin_ns + JT_MIN(options->from_ns, JT_TIME_LIMIT);
    walk->to_ns =
        options->to_ns ? walk->origin_ns + JT_MIN(options->to_ns, JT_TIME_LIMIT) : INT64_MAX;
    if (!begin_series(walk))
        return jt_fail_memory();
    walk->to_ns = JT_MAX(walk->to_ns, walk->from_ns + 1);
    if (reader->description.traces_kernels &&
        !(walk->gpu_ledger = jt_gpu_ledger_new(tree, walk->from_ns, walk->to_ns)))
        return jt_fail_memory();
    if (walk->has_steps)
        jt_power_read_edge(&walk->power, reader->relays, &reader->whole.begin);
    if (walk->from_start)
        enter_window(walk, &reader->whole.begin);
    walk->status = 1;
    return 0;
}

struct jt_walk *jt_walk_open(const char *path, const struct jt_walk_options *options)
{
    struct jt_walk *walk = calloc(1, sizeof *walk);

    if (!walk) {
        jt_fail_memory();
        return NULL;
    }
    walk->options = *options;
    walk->path = jt_arena_copy(&walk->arena, path);

    int status = jt_reader_open(&walk->reader, path);

    if (status == 0)
        status = begin(walk);
    if (status == 0)
        return walk;
    jt_walk_close(walk);
    errno = -status;
    return NULL;
}

void jt_walk_close(struct jt_walk *walk)
{
    if (!walk)
        return;
    jt_ledger_free(walk->ledger);
    jt_gpu_ledger_free(walk->gpu_ledger);
    jt_power_free(&walk->power);
    for (size_t i = 0; walk->series && i < walk->reader.description.series_count; i++)
        jt_power_free(&walk->series[i].power);
    jt_reader_close(&walk->reader);
    jt_arena_free(&walk->arena);
    free(walk);
}

const struct jt_description *jt_walk_description(const struct jt_walk *walk)
{
    return &walk->reader.description;
}

void jt_walk_set_resolution(struct jt_walk *walk, int64_t bin_ns)
{
    walk->power.resolution_ns = bin_ns;
}

int64_t jt_walk_lag_ns(const struct jt_walk *walk, size_t domain)
{
    return jt_power_lag_ns(&walk->power, jt_domain_at(walk->power.tree, domain));
}

const struct jt_region_name *jt_walk_region(const struct jt_walk *walk, uint32_t region)
{
    const struct jt_reader *reader = &walk->reader;

    return region < reader->region_count && reader->regions[region].name ? &reader->regions[region]
                                                                         : NULL;
}

uint32_t jt_walk_region_limit(const struct jt_walk *walk)
{
    return walk->reader.region_count;
}

struct jt_extent jt_walk_window(const struct jt_walk *walk)
{
    return (struct jt_extent){walk->from_ns - walk->origin_ns, walk->to_ns - walk->origin_ns};
}

double jt_walk_progress(const struct jt_walk *walk)
{
    const struct jt_reader *reader = &walk->reader;

    /* A file that is still being written grows. */
    return reader->scanner.offset >= reader->file_size
               ? 1
               : (double)reader->scanner.offset / (double)reader->file_size;
}
