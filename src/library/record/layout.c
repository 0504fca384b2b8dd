#include "library/record/layout.h"

#include "library/model/energy.h"
#include "library/record/plain.h"

#include <limits.h>

/* More than any node has. They keep a file from costing its reader much time or memory. */
enum {
    MOST_TRACKS = 4096,
    MOST_DOMAINS = 8192,
    MOST_CHANNELS = 32768,
    MOST_SOURCES = 4096,
};

/* ---- The description ------------------------------------------------------------------------ */

static void wire_sensor(struct jt_wire *wire, struct jt_sensor *sensor)
{
    int64_t *times[] = {&sensor->period_ns, &sensor->window_ns, &sensor->sampling_ns,
                        &sensor->patience_ns};
    double *numbers[] = {&sensor->unit, &sensor->min_watts, &sensor->max_watts,
                         &sensor->model_error};

    JT_WIRE_FIELD(wire, sensor->power, 1);
    jt_wire_u64(wire, &sensor->modulus);
    jt_wire_u64(wire, &sensor->step);
    for (size_t i = 0; i < JT_COUNT(times); i++)
        JT_WIRE_FIELD(wire, *times[i], JT_TIME_LIMIT / 16);
    for (size_t i = 0; i < JT_COUNT(numbers); i++) {
        jt_wire_double(wire, numbers[i]);
        jt_wire_require(wire, *numbers[i] >= 0 && *numbers[i] < 1e15);
    }
}

static void wire_input(struct jt_wire *wire, struct jt_input *input)
{
    if (jt_wire_reads(wire)) {
        input->channel = jt_arena_alloc(wire->arena, sizeof *input->channel);
        input->sensor = jt_arena_alloc(wire->arena, sizeof *input->sensor);
    }
    if (!input->channel || !input->sensor) {
        jt_wire_require(wire, false);
        return;
    }
    jt_wire_channel_info(wire, (struct jtap_channel_info *)input->channel);
    wire_sensor(wire, (struct jt_sensor *)input->sensor);
}

/* Its channels are the next inputs. */
static void wire_track(struct jt_wire *wire, struct jt_track *track, const struct jt_input *inputs,
                       size_t inputs_left)
{
    jt_wire_array(wire, (void *)&track->channels, &track->channel_count, sizeof(void *),
                  inputs_left);
    jt_wire_require(wire, track->channel_count > 0);
    JT_WIRE_FIELD(wire, track->flags, JT_ALL_FLAGS);
    JT_WIRE_FIELD(wire, track->hidden, 1);
    JT_WIRE_FIELD(wire, track->needed, 1);
    for (size_t i = 0; jt_wire_reads(wire) && i < track->channel_count; i++)
        track->channels[i] = inputs[i].channel;
}

static void wire_domain(struct jt_wire *wire, struct jt_domain *domain, const struct jt_tree *tree)
{
    jt_wire_domain_info(wire, &domain->info);
    JT_WIRE_FIELD(wire, domain->flags, JT_ALL_FLAGS);
    JT_WIRE_FIELD(wire, domain->remainder, 1);
    JT_WIRE_ARRAY(wire, domain->terms, domain->term_count, tree->track_count);
    jt_wire_require(wire, domain->term_count > 0 || !(domain->info.channel || domain->remainder));
    for (size_t i = 0; i < domain->term_count; i++) {
        JT_WIRE_FIELD(wire, domain->terms[i], tree->track_count - 1);
        jt_wire_require(wire, tree->tracks[domain->terms[i]].needed);
    }
}

/* Returns how many of the inputs belong to tracks. */
static size_t wire_tree(struct jt_wire *wire, struct jt_description *description)
{
    struct jt_tree *tree = &description->tree;
    size_t used = 0;

    JT_WIRE_ARRAY(wire, tree->tracks, tree->track_count, MOST_TRACKS);
    for (size_t i = 0; i < tree->track_count && !wire->failed; i++) {
        wire_track(wire, &tree->tracks[i], description->inputs + used,
                   description->input_count - used);
        used += tree->tracks[i].channel_count;
    }
    JT_WIRE_ARRAY(wire, tree->domains, tree->domain_count, MOST_DOMAINS);
    for (size_t i = 0; i < tree->domain_count; i++)
        wire_domain(wire, &tree->domains[i], tree);
    wire_domain(wire, &tree->total, tree);
    return used;
}

void jt_wire_description(struct jt_wire *wire, struct jt_description *description)
{
    jt_wire_text(wire, &description->writer);
    jt_wire_text(wire, &description->host);
    jt_wire_text(wire, &description->boot_id);
    jt_wire_command(wire, &description->command);
    jt_wire_time(wire, &description->begin_ns);
    JT_WIRE_FIELD(wire, description->begin_unix_ns, INT64_MAX);
    jt_wire_time(wire, &description->interval_ns);
    JT_WIRE_FIELD(wire, description->pid, INT_MAX);
    JT_WIRE_FIELD(wire, description->cpus, INT_MAX);
    jt_wire_optional_text(wire, &description->model);

    JT_WIRE_ARRAY(wire, description->sources, description->source_count, MOST_SOURCES);
    for (size_t i = 0; i < description->source_count; i++)
        jt_wire_source_info(wire, (struct jtap_source_info *)&description->sources[i]);
    JT_WIRE_ARRAY(wire, description->inputs, description->input_count, MOST_CHANNELS);
    for (size_t i = 0; i < description->input_count; i++)
        wire_input(wire, (struct jt_input *)&description->inputs[i]);

    size_t inputs_used = wire_tree(wire, description);

    JT_WIRE_ARRAY(wire, description->series, description->series_count, MOST_CHANNELS);
    for (size_t i = 0; i < description->series_count; i++) {
        struct jt_series *series = (struct jt_series *)&description->series[i];

        jt_wire_channel_info(wire, &series->info);
        JT_WIRE_FIELD(wire, series->activity, 1);
        inputs_used += jt_series_has_input(series);
    }
    jt_wire_require(wire, inputs_used == description->input_count);
}

/* For fields at the end of a chunk, which need not be there. */
static bool goes_on(const struct jt_wire *wire, bool has_more)
{
    return jt_wire_reads(wire) ? wire->at < wire->size : has_more;
}

static void wire_models(struct jt_wire *wire, const struct jt_description *description)
{
    for (size_t i = 0; i < description->input_count && !wire->failed; i++) {
        struct jt_sensor *sensor = (struct jt_sensor *)description->inputs[i].sensor;

        if (sensor->model_error == 0)
            continue;
        jt_wire_double(wire, &sensor->model_below);
        jt_wire_require(wire,
                        sensor->model_below >= 0 && sensor->model_below <= sensor->model_error);
    }
}

static void wire_ratings(struct jt_wire *wire, const struct jt_description *description)
{
    for (size_t i = 0; i < description->input_count && !wire->failed; i++) {
        struct jt_sensor *sensor = (struct jt_sensor *)description->inputs[i].sensor;

        jt_wire_double(wire, &sensor->rated_watts);
        jt_wire_require(wire, sensor->rated_watts >= 0 && sensor->rated_watts < 1e15);
    }
}

void jt_wire_job(struct jt_wire *wire, struct jt_description *description)
{
    struct jt_job *job = &description->job;

    if (goes_on(wire, true))
        jt_wire_optional_text(wire, &job->launcher);
    if (job->launcher) {
        jt_wire_text(wire, &job->id);
        jt_wire_text(wire, &job->step);
        jt_wire_text(wire, &job->node_list);
        JT_WIRE_FIELD(wire, job->ranks, INT_MAX);
        JT_WIRE_FIELD(wire, job->nodes, INT_MAX);
        JT_WIRE_FIELD(wire, job->local_ranks, INT_MAX);
    }
    if (goes_on(wire, true))
        jt_wire_optional_text(wire, &description->instead);
    if (goes_on(wire, true)) {
        wire_models(wire, description);
        wire_ratings(wire, description);
    }
    if (!goes_on(wire, job->origin))
        return;
    jt_wire_text(wire, &job->origin);
    JT_WIRE_FIELD(wire, job->takes_over, true);
    if (!job->launcher)
        jt_wire_text(wire, &job->id);
    if (goes_on(wire, job->machine))
        jt_wire_text(wire, &job->machine);
    if (goes_on(wire, job->machine && description->queues_gpu_work))
        JT_WIRE_FIELD(wire, description->queues_gpu_work, true);
    if (goes_on(wire, job->machine && description->traces_kernels))
        JT_WIRE_FIELD(wire, description->traces_kernels, true);
}

size_t jt_first_input(const struct jt_tree *tree, size_t track)
{
    size_t index = 0;

    for (size_t i = 0; i < track; i++)
        index += tree->tracks[i].channel_count;
    return index;
}

/* ---- Edges and the closing ------------------------------------------------------------------ */

static void wire_tallies(struct jt_wire *wire, struct jt_tallies *tallies, int64_t near_ns)
{
    jt_wire_tally(wire, &tallies->best, near_ns);
    jt_wire_tally(wire, &tallies->fallback, near_ns);
}

void jt_wire_edge(struct jt_wire *wire, struct jt_edge *edge, const struct jt_tree *tree)
{
    jt_wire_time(wire, &edge->at_ns);
    jt_wire_time(wire, &edge->asleep_ns);
    for (size_t i = 0; i < tree->track_count; i++)
        wire_tallies(wire, &edge->tracks[i], edge->at_ns);
}

void jt_wire_handover(struct jt_wire *wire, const struct jt_description *description, size_t track,
                      struct jt_relay *relay)
{
    const struct jt_track *own = &description->tree.tracks[track];
    size_t choice = 0;

    jt_wire_time(wire, &relay->handover_ns);
    if (!relay->handover_ns)
        return;
    while (choice < own->channel_count && own->channels[choice] != relay->fallback.channel)
        choice++;
    JT_WIRE_FIELD(wire, choice, own->channel_count - 1);
    wire_tallies(wire, &relay->at_handover, relay->handover_ns);
    if (jt_wire_reads(wire))
        relay->fallback = description->inputs[jt_first_input(&description->tree, track) + choice];
}

/* Skews are not stored, since the channels' sensors tell them. */
static void restore_skews(const struct jt_description *description, struct jt_closing *closing)
{
    const struct jt_input *input =
        description->inputs + jt_first_input(&description->tree, description->tree.track_count);
    struct jt_channel_result *result = closing->channels;

    for (size_t i = 0; i < description->series_count; i++) {
        const struct jt_series *series = &description->series[i];

        if (jt_series_has_input(series) && !series->activity)
            result->energy.skew = jt_skew_of(input->sensor, &result->energy);
        input += jt_series_has_input(series);
        result += !series->activity;
    }
}

void jt_wire_closing(struct jt_wire *wire, const struct jt_description *description,
                     struct jt_closing *closing, struct jt_stretch *stretch,
                     struct jt_relay *relays)
{
    const struct jt_tree *tree = &description->tree;
    size_t named = 0;

    JT_WIRE_FIELD(wire, closing->exit_status, UCHAR_MAX);
    JT_WIRE_FIELD(wire, closing->signal, JT_MOST_SIGNAL);
    jt_wire_activity(wire, &closing->activity);
    jt_wire_edge(wire, &stretch->end, tree);
    for (size_t i = 0; i < tree->track_count; i++)
        jt_wire_handover(wire, description, i, &relays[i]);
    for (size_t i = 0; i <= tree->domain_count; i++)
        jt_wire_double(wire, &stretch->peaks[i]);

    for (size_t i = 0; i < description->series_count; i++)
        named += !description->series[i].activity;
    JT_WIRE_ARRAY(wire, closing->channels, closing->channel_count, named);
    jt_wire_require(wire, closing->channel_count == named);
    for (size_t i = 0; i < closing->channel_count; i++)
        jt_wire_channel_figures(wire, &closing->channels[i]);
    if (jt_wire_reads(wire) && !wire->failed)
        restore_skews(description, closing);

    struct jt_synchronised *synchronised = &closing->synchronised;
    bool has_lists = closing->note_count || synchronised->count;
    bool has_remarks =
        closing->instead || closing->excess.most_ns || closing->missed_gpus || has_lists;

    if (goes_on(wire, closing->attribution.known || closing->ranks || has_remarks))
        jt_wire_attribution(wire, &closing->attribution);
    if (goes_on(wire, closing->ranks || has_remarks)) {
        JT_WIRE_FIELD(wire, closing->ranks, INT_MAX);
        JT_WIRE_FIELD(wire, closing->lost_ranks, (uint64_t)closing->ranks);
    }
    if (goes_on(wire, has_remarks)) {
        jt_wire_optional_text(wire, &closing->instead);
        JT_WIRE_FIELD(wire, closing->excess.most_ns,
                      (uint64_t)JT_MAX(stretch->end.at_ns - description->begin_ns, 0));
        JT_WIRE_FIELD(wire, closing->excess.least_ns, (uint64_t)closing->excess.most_ns);
    }
    if (goes_on(wire, closing->missed_gpus || has_lists))
        jt_wire_optional_text(wire, &closing->missed_gpus);
    if (goes_on(wire, has_lists))
        JT_WIRE_ARRAY(wire, closing->notes, closing->note_count, MOST_CHANNELS);
    for (size_t i = 0; i < closing->note_count; i++)
        jt_wire_text(wire, &closing->notes[i]);
    if (goes_on(wire, synchronised->count))
        JT_WIRE_ARRAY(wire, synchronised->names, synchronised->count, JT_RECORDED_REGIONS_MAX);
    for (size_t i = 0; i < synchronised->count; i++)
        jt_wire_text(wire, &synchronised->names[i]);
}

/* ---- Levels and marks ----------------------------------------------------------------------- */

void jt_wire_level(struct jt_wire *wire, struct jt_recorded_level *level, int64_t *previous_ns)
{
    JT_WIRE_FIELD(wire, level->series, MOST_CHANNELS);
    jt_wire_time_near(wire, &level->at_ns, *previous_ns);
    jt_wire_double(wire, &level->value);
    *previous_ns = level->at_ns;
}

/* JT_NO_REGION is stored as 0, and any other as one more than it is. */
static void wire_region(struct jt_wire *wire, uint32_t *region)
{
    uint32_t code = *region + 1;

    JT_WIRE_FIELD(wire, code, JT_RECORDED_REGIONS_MAX);
    *region = code - 1;
}

void jt_wire_name(struct jt_wire *wire, uint32_t *region, struct jt_region_name *name)
{
    wire_region(wire, region);
    wire_region(wire, &name->parent);
    jt_wire_text(wire, &name->name);
    jt_wire_optional_text(wire, &name->unit);
    jt_wire_require(wire, *region != JT_NO_REGION &&
                              (name->parent == JT_NO_REGION || name->parent < *region));
}

void jt_wire_trouble(struct jt_wire *wire, struct jt_trouble_count *trouble)
{
    JT_WIRE_FIELD(wire, trouble->kind, UINT_MAX);
    jt_wire_u64(wire, &trouble->count);
    jt_wire_text(wire, &trouble->example);
}

static bool any_of(const float *values, size_t count)
{
    while (count > 0 && values[count - 1] == 0)
        count--;
    return count > 0;
}

static void wire_floats(struct jt_wire *wire, const float *values, size_t count, bool present)
{
    for (size_t i = 0; present && i < count; i++)
        jt_wire_float(wire, (float *)&values[i]);
    if (!present && jt_wire_reads(wire))
        memset((float *)values, 0, count * sizeof *values);
}

void jt_wire_charge(struct jt_wire *wire, struct jt_charge *charge, int64_t *previous_ns,
                    size_t track_count)
{
    enum {
        HAS_WORK = 1,
        HAS_JOULES = 2,
        HAS_BOUNDS = 4
    };
    unsigned has = 0;

    if (!jt_wire_reads(wire))
        has = (charge->work != 0 ? HAS_WORK : 0U) |
              (any_of(charge->joules, track_count) ? HAS_JOULES : 0U) |
              (any_of(charge->plus_minus, track_count) ? HAS_BOUNDS : 0U);
    wire_region(wire, &charge->region);
    jt_wire_time_near(wire, &charge->to_ns, *previous_ns);
    jt_wire_time_near(wire, &charge->from_ns, charge->to_ns);
    jt_wire_require(wire, charge->from_ns <= charge->to_ns);
    *previous_ns = charge->to_ns;
    JT_WIRE_FIELD(wire, charge->flags, JT_ALL_FLAGS);
    JT_WIRE_FIELD(wire, charge->calls, INT64_MAX);
    jt_wire_time(wire, &charge->self_ns);
    jt_wire_time(wire, &charge->open_ns);
    JT_WIRE_FIELD(wire, has, HAS_WORK | HAS_JOULES | HAS_BOUNDS);
    if (has & HAS_WORK)
        jt_wire_double(wire, &charge->work);
    else
        charge->work = 0;
    wire_floats(wire, charge->joules, track_count, has & HAS_JOULES);
    wire_floats(wire, charge->plus_minus, track_count, has & HAS_BOUNDS);
}

void jt_wire_event(struct jt_wire *wire, struct jt_trace_event *event,
                   struct jt_trace_event *previous)
{
    enum {
        BEGINS = 1,
        OTHER_THREAD = 2,
        REGION_SHIFT = 2
    };
    bool other_thread = event->pid != previous->pid || event->tid != previous->tid;
    uint64_t head = jt_wire_number(wire,
                                   (uint64_t)event->region << REGION_SHIFT |
                                       (other_thread ? OTHER_THREAD : 0) | event->begins,
                                   ((uint64_t)JT_RECORDED_REGIONS_MAX << REGION_SHIFT) - 1);

    event->region = (uint32_t)(head >> REGION_SHIFT);
    event->begins = head & BEGINS;
    if (head & OTHER_THREAD) {
        event->pid = (int32_t)jt_wire_number(wire, (uint32_t)event->pid, UINT32_MAX);
        event->tid = (int32_t)jt_wire_number(wire, (uint32_t)event->tid, UINT32_MAX);
    } else {
        event->pid = previous->pid;
        event->tid = previous->tid;
    }
    jt_wire_time_near(wire, &event->at_ns, previous->at_ns);
    *previous = *event;
}
