#include "library/session/marking.h"

#include "library/meter/dating.h"
#include "library/meter/listener.h"
#include "library/model/apportion.h"
#include "library/regions/gpu_use.h"
#include "library/regions/harvest.h"

#include <stdlib.h>

/* At quicker ticks, stretches are joined: each costs a charge for every region in it. */
#define SHORTEST_STRETCH_NS (9 * JT_MILLISECOND)
/* A call is long if it lasts several update periods of the finest sensor. */
#define SEVERAL_PERIODS 4
/* While calls are brief, the threads' logs are read this often, or among many threads less. */
#define BRIEF_STRETCH_NS (20 * JT_MILLISECOND)
#define BRIEF_STRETCH_NS_A_THREAD JT_MILLISECOND

enum {
    WAITING_MAX = 1024, /* ten seconds' worth, for the slowest of meters */
    WAITING_FOR_KERNELS_MAX = 8192,
};

/* A stretch waits until every track has been read after its end. */
struct jt_marking {
    struct jtap_meter *meter;
    struct jt_marking_config config;
    struct jt_observer observer;
    struct jt_listener listener;
    struct jt_harvester *harvester;
    struct jt_gpu_use *gpu_use; /* or NULL */
    struct jt_apportioner *apportioner;
    struct jt_fits *fits;
    int64_t harvested_ns; /* 0 before the first time */
    uint32_t rings;       /* of the bell, by then */
    int64_t brief_due_ns; /* when to end a stretch of brief calls, or 0 */
    size_t track_count;
    struct jt_energy_series *series; /* by track */
    struct jt_cut *cuts;             /* by track: the beginnings, and then the ends */
    uint64_t added, charged;
    const struct jt_marked_stretch *marked; /* the latest */
    size_t most_waiting;
    struct jt_weights *waiting[WAITING_FOR_KERNELS_MAX];
    struct jt_weigher weigher;
};

static int64_t finest_period_ns(const struct jt_tree *tree)
{
    double period_seconds = 1;

    for (size_t i = 0; i < tree->track_count; i++)
        if (tree->tracks[i].needed)
            period_seconds = JT_MIN(period_seconds, tree->tracks[i].channels[0]->period_seconds);
    return JT_MAX((int64_t)(period_seconds * 1e9), JT_MILLISECOND);
}

static void charge_stretch(const struct jt_marking *marking, uint64_t number,
                           struct jt_apportioner *apportioner, struct jt_energy_series *series,
                           struct jt_cut *begins)
{
    const struct jt_weights *weights = marking->waiting[number % marking->most_waiting];
    struct jt_cut *ends = begins + marking->track_count;

    for (size_t i = 0; i < marking->track_count; i++)
        ends[i] = jt_series_cut(&series[i], weights->to_ns, weights->at_edge);
    jt_apportion(apportioner, weights, number ? begins : ends, ends);
    memcpy(begins, ends, marking->track_count * sizeof *ends);
}

static void charge_oldest(struct jt_marking *marking)
{
    struct jt_weights **oldest = &marking->waiting[marking->charged % marking->most_waiting];

    if (marking->config.launches)
        *oldest = jt_launches_reweigh(marking->config.launches, *oldest, marking->marked->parents,
                                      marking->marked->region_count);

    struct jt_weights *weights = *oldest;

    if (marking->config.writer && weights->region_count)
        jt_writer_add_weights(marking->config.writer, weights);
    charge_stretch(marking, marking->charged++, marking->apportioner, marking->series,
                   marking->cuts);
    jt_fits_add_weights(marking->fits, weights);
    free(weights);
}

static bool oldest_is_ready(const struct jt_marking *marking, int64_t now_ns)
{
    bool ready = marking->charged < marking->added;

    if (ready && marking->config.launches)
        ready = jt_launches_are_known(
            marking->config.launches,
            marking->waiting[marking->charged % marking->most_waiting]->to_ns);
    for (size_t i = 0; ready && i < marking->track_count; i++)
        ready = jt_series_is_ready(
            &marking->series[i], marking->waiting[marking->charged % marking->most_waiting]->to_ns,
            now_ns);
    return ready;
}

/* Brief calls are told apart by a fit, which needs to know when the sensors update. */
static void heed_brief_calls(struct jt_marking *marking, const struct jt_weights *weights,
                             size_t threads)
{
    const struct jt_tree *tree = jt_meter_tree(marking->meter);
    int64_t lasting_ns = 2 * jt_meter_interval_ns(marking->meter);

    marking->brief_due_ns = 0;
    for (size_t i = 0; i < marking->track_count; i++) {
        if (!jt_fits_want_dates(marking->fits, i, weights))
            continue;

        int64_t period_ns = (int64_t)(tree->tracks[i].channels[0]->period_seconds * 1e9);

        jt_meter_date_updates(marking->meter, i, marking->harvested_ns + lasting_ns + period_ns);
        marking->brief_due_ns =
            marking->harvested_ns +
            JT_MAX(BRIEF_STRETCH_NS, (int64_t)threads * BRIEF_STRETCH_NS_A_THREAD);
    }
}

static void end_stretch(struct jt_marking *marking, enum jt_harvest_occasion occasion,
                        int64_t now_ns)
{
    const struct jt_region_sink *sink = &marking->config.sink;
    struct jt_marked_stretch *stretch = jt_harvest(marking->harvester, occasion, now_ns);

    marking->marked = stretch;
    if (marking->config.launches)
        jt_launches_collect(marking->config.launches, now_ns, occasion == JT_HARVEST_LAST);
    if (marking->gpu_use)
        jt_gpu_use_narrow(marking->gpu_use, stretch);

    struct jt_weights *weights = jt_weigh(&marking->weigher, stretch);

    marking->harvested_ns = now_ns;
    marking->rings = jt_event_peek(marking->listener.bell);
    if (!weights) { /* its energy goes to the next stretch, and its calls are lost */
        sink->trouble(sink->context, JT_TROUBLE_UNFOLLOWED, 1, "");
        return;
    }
    if (weights->region_count)
        jt_meter_hurry(marking->meter);
    if (occasion != JT_HARVEST_LAST) /* which is without the meter's lock */
        heed_brief_calls(marking, weights, stretch->thread_count);
    if (marking->added - marking->charged == marking->most_waiting)
        charge_oldest(marking);
    marking->waiting[marking->added++ % marking->most_waiting] = weights;
}

static void take_readings(void *context, const struct jt_batch *batch)
{
    struct jt_marking *marking = context;

    for (size_t i = 0; i < marking->track_count; i++) {
        if (!batch->tree->tracks[i].needed)
            continue;

        const struct jt_input *input = jt_relay_input(&batch->relays[i]);

        jt_series_add(&marking->series[i], input->sensor, &input->accumulator->tally);
        jt_fits_add_reading(marking->fits, i, input->sensor, &input->accumulator->tally);
    }
    if (marking->brief_due_ns && batch->after_ns >= marking->brief_due_ns)
        end_stretch(marking, JT_HARVEST_TICK, batch->after_ns);
    while (oldest_is_ready(marking, batch->after_ns))
        charge_oldest(marking);
}

static void take_turn(void *context, const struct jt_batch *batch, bool rung)
{
    struct jt_marking *marking = context;

    if (!marking->harvested_ns) {
        const struct jt_fit_options options = {batch->after_ns, .to_ns = INT64_MAX};

        for (size_t i = 0; i < marking->track_count; i++)
            if (batch->tree->tracks[i].needed)
                jt_fits_begin(marking->fits, i, jt_relay_input(&batch->relays[i])->sensor,
                              &options);
        end_stretch(marking, JT_HARVEST_FIRST, batch->after_ns);
        take_readings(marking, batch);
    } else if (rung || batch->after_ns - marking->harvested_ns >= SHORTEST_STRETCH_NS) {
        end_stretch(marking, rung ? JT_HARVEST_EDGE : JT_HARVEST_TICK, batch->after_ns);
    }
}

/* Each GPU gets a view of its own, since only some processes may use it. */
static void add_views(struct jt_marking *marking, const struct jt_tree *tree)
{
    struct jt_weigher *weigher = &marking->weigher;
    const char *parts[JT_AUDIENCES_MAX] = {0};

    for (uint32_t i = 0; i < tree->track_count && weigher->further_views < JT_AUDIENCES_MAX; i++) {
        const struct jtap_channel_info *channel = tree->tracks[i].channels[0];
        int audience = jt_track_is_a_gpu(&tree->tracks[i])
                           ? jt_harvester_audience(marking->harvester, channel->domain)
                           : JT_EVERYBODY;

        if (audience == JT_EVERYBODY)
            continue;
        weigher->view_tracks[weigher->further_views] = i;
        weigher->view_audiences[weigher->further_views++] = audience;
        parts[audience] = channel->covers ? channel->covers : channel->domain;
    }
    if (weigher->further_views && !jt_meter_clock(marking->meter))
        marking->gpu_use = jt_gpu_use_new(jt_meter_sysroot(marking->meter), parts);
}

struct jt_marking *jt_marking_start(struct jtap_meter *meter,
                                    const struct jt_marking_config *config)
{
    const struct jt_tree *tree = jt_meter_tree(meter);
    struct jt_marking *marking = config->segment_path ? calloc(1, sizeof *marking) : NULL;

    if (!marking)
        return NULL;
    marking->meter = meter;
    marking->config = *config;
    marking->most_waiting = config->launches ? WAITING_FOR_KERNELS_MAX : WAITING_MAX;
    marking->track_count = tree->track_count;
    marking->series = calloc(tree->track_count + 1, sizeof *marking->series);
    marking->cuts = calloc(2 * tree->track_count + 1, sizeof *marking->cuts);
    marking->harvester = jt_harvester_open(
        &(struct jt_harvest_options){config->segment_path, SEVERAL_PERIODS * finest_period_ns(tree),
                                     config->trace, &config->sink, config->cpu_clock,
                                     JT_MIN(finest_period_ns(tree) / 128, JT_MILLISECOND / 8)});
    if (marking->harvester)
        add_views(marking, tree);
    marking->apportioner = jt_apportioner_new(tree->track_count, JT_REGION_COUNT,
                                              marking->weigher.further_views, &config->sink);
    marking->fits = jt_fits_new(tree->track_count);
    if (!marking->fits || !marking->series || !marking->cuts || !marking->apportioner ||
        !marking->harvester) {
        jt_marking_free(marking);
        return NULL;
    }
    marking->observer = (struct jt_observer){.observe = take_readings, .context = marking};
    marking->listener =
        (struct jt_listener){jt_harvester_bell(marking->harvester), take_turn, marking};
    jt_meter_listen(meter, &marking->listener);
    jt_meter_observe(meter, &marking->observer);
    return marking;
}

struct ledger_forecast {
    struct jt_marking *marking;
    const struct jt_ledger *ledger;
    int64_t end_ns;
    struct jt_ledger *copy;
};

static void charge_copy(void *copy, const struct jt_charge *charge)
{
    jt_ledger_charge(copy, charge);
}

/* A cut changes no point of a series, so the copies share those. */
static void make_forecast(void *context, const struct jt_relay *relays, int64_t now_ns)
{
    struct ledger_forecast *forecast = context;
    struct jt_marking *marking = forecast->marking;
    size_t tracks = marking->track_count;
    int64_t end_ns = JT_MAX(forecast->end_ns, marking->harvested_ns);
    JT_SCRATCH(arena);

    (void)relays, (void)now_ns;
    /* A region has just ended, and the collector has yet to hear of it. */
    if (jt_event_peek(marking->listener.bell) != marking->rings)
        end_stretch(marking, JT_HARVEST_EDGE, end_ns);
    end_stretch(marking, JT_HARVEST_TICK, end_ns);

    struct jt_energy_series *series =
        jt_arena_keep(&arena, marking->series, tracks * sizeof *series);
    struct jt_cut *begins = jt_arena_keep(&arena, marking->cuts, 2 * tracks * sizeof *begins);
    struct jt_ledger *copy = arena.exhausted ? NULL : jt_ledger_copy(forecast->ledger);
    struct jt_apportioner *apportioner = jt_apportioner_copy(
        marking->apportioner, &(struct jt_region_sink){.context = copy, .charge = charge_copy});

    if (copy && apportioner) {
        for (uint64_t next = marking->charged; next < marking->added; next++)
            charge_stretch(marking, next, apportioner, series, begins);
        jt_apportion_close(apportioner, begins);
        forecast->copy = copy;
    } else {
        jt_ledger_free(copy);
    }
    jt_apportioner_free(apportioner);
}

struct jt_ledger *jt_marking_so_far(struct jt_marking *marking, const struct jt_ledger *ledger,
                                    int64_t end_ns)
{
    struct ledger_forecast forecast = {marking, ledger, end_ns, NULL};

    if (!marking)
        return jt_ledger_copy(ledger);
    jt_meter_look(marking->meter, make_forecast, &forecast);
    return forecast.copy;
}

static void leave_meter(struct jt_marking *marking)
{
    jt_meter_stop_listening(marking->meter);
    jt_meter_unobserve(marking->meter, &marking->observer);
}

void jt_marking_finish(struct jt_marking *marking, int64_t end_ns)
{
    if (!marking)
        return;
    leave_meter(marking);
    end_stretch(marking, JT_HARVEST_LAST, end_ns);
    while (marking->charged < marking->added)
        charge_oldest(marking);
    jt_apportion_close(marking->apportioner, marking->cuts);
}

const struct jt_fits *jt_marking_fits(const struct jt_marking *marking)
{
    return marking ? marking->fits : NULL;
}

void jt_marking_free(struct jt_marking *marking)
{
    if (!marking)
        return;
    leave_meter(marking);
    jt_gpu_use_free(marking->gpu_use);
    jt_harvester_close(marking->harvester);
    jt_apportioner_free(marking->apportioner);
    jt_fits_free(marking->fits);
    while (marking->charged < marking->added)
        free(marking->waiting[marking->charged++ % marking->most_waiting]);
    for (size_t i = 0; marking->series && i < marking->track_count; i++)
        jt_series_free(&marking->series[i]);
    free(marking->series);
    free(marking->cuts);
    free(marking);
}
