/* Spans. Each edge is a copy of the tallies; figures are worked out only when asked for. */
#include "library/base/error.h"
#include "library/meter/collector.h"
#include "library/meter/gpu_watch.h"
#include "library/meter/lock.h"
#include "library/meter/poll.h"
#include "library/meter/rest.h"

#include <errno.h>
#include <stdlib.h>

/* A slow source that has been answering quicker than this is read at the edges of spans too. */
#define BRISK_READ_NS (2 * JT_MILLISECOND)
#define BRISK_WAIT_NS (5 * JT_MILLISECOND)
/* For counters that have rested: enough for sixteen of NVIDIA's. */
#define RESTED_WAIT_NS (100 * JT_MILLISECOND)
/* A command's result waits for the next update only of a sensor that is quicker than this. */
#define LONGEST_FOLLOWED_NS (150 * JT_MILLISECOND)

/* ---- Edges ---------------------------------------------------------------------------------- */

enum edge_kind {
    PLAIN,
    LAP,
    GLANCE,
    LAST,
};

/* Asks for fresh readings. Before the last edge, only where they come quickly and could be new. */
static void ask_slow_sources(struct jtap_meter *meter, enum edge_kind kind)
{
    int64_t now_ns = jt_now(meter->clock);
    bool patient = kind == LAST;

    for (size_t i = 0; i < meter->slow_count; i++) {
        struct jt_source *source = meter->slow[i];
        bool wanted = false;

        if (jt_rest_interrupt(source, now_ns) && !patient) {
            jt_collector_ask(source);
            jt_collector_await(source, now_ns + RESTED_WAIT_NS);
        }
        if (!patient &&
            (kind == GLANCE || source->probe.url || source->read_took_ns >= BRISK_READ_NS))
            continue;
        for (size_t j = 0; j < source->polled_count; j++) {
            struct jt_channel *channel = source->polled[j];

            if (patient ||
                (!channel->rest_ns && now_ns - channel->read_ns > channel->period_ns / 4))
                wanted = channel->requested = true;
        }
        source->asked_for_fresh |= patient;
        if (wanted)
            jt_collector_ask(source);
    }
}

static void await_slow_sources(struct jtap_meter *meter, enum edge_kind kind)
{
    int64_t now_ns = jt_now(meter->clock);

    for (size_t i = 0; kind != GLANCE && i < meter->slow_count; i++) {
        struct jt_source *source = meter->slow[i];

        if (kind == LAST)
            jt_collector_await(source, now_ns + source->definition.timeout_ns);
        else if (source->read_took_ns < BRISK_READ_NS &&
                 !jt_collector_await(source, now_ns + BRISK_WAIT_NS))
            source->read_took_ns = BRISK_WAIT_NS; /* until it shows otherwise */
    }
}

static void copy_slow_tallies(const struct jtap_meter *meter, struct jt_edge *edge)
{
    for (size_t i = 0; i < meter->tree.track_count; i++) {
        const struct jt_feed *feed = &meter->feeds[i];
        /* Not the feed's, which may be one that has yet to give a reading. */
        const struct jt_input *fallback = &meter->relays[i].fallback;

        if (feed->best && jt_source_is_slow(feed->best->source))
            edge->tracks[i].best = feed->best->energy->accumulator.tally;
        if (fallback->channel && jt_source_is_slow(jt_channel_of(fallback->channel)->source))
            edge->tracks[i].fallback = fallback->accumulator->tally;
    }
}

static inline void mark_edge(struct jtap_meter *meter, struct jt_edge *edge)
{
    edge->at_ns = jt_poll_quick(meter, JT_EDGE);
    edge->asleep_ns = meter->asleep_ns;
    for (size_t i = 0; i < meter->tree.track_count; i++)
        jt_relay_copy(&meter->relays[i], &edge->tracks[i]);
}

static size_t peaks_size(const struct jtap_meter *meter)
{
    return (meter->tree.domain_count + 1) * sizeof(double);
}

static struct jtap_span *new_span(struct jtap_meter *meter)
{
    struct jtap_span *span =
        calloc(1, sizeof *span + peaks_size(meter) + jt_stretch_size(&meter->tree));

    if (!span)
        return NULL;
    span->meter = meter;
    jt_stretch_init(&span->stretch, &meter->tree, span->peaks + meter->tree.domain_count + 1);
    memcpy(span->peaks, span->stretch.peaks, peaks_size(meter));
    return span;
}

struct jtap_span *jtap_span_begin(struct jtap_meter *meter)
{
    if (jt_meter_enter(meter))
        return NULL;

    struct jtap_span *span = new_span(meter);

    if (!span) {
        jt_meter_leave(meter);
        jt_fail_memory();
        return NULL;
    }
    meter->references++;
    if (meter->slow_count) {
        ask_slow_sources(meter, PLAIN);
        await_slow_sources(meter, PLAIN);
    }
    mark_edge(meter, &span->stretch.begin);
    span->older = meter->newest_span;
    if (span->older)
        span->older->newer = span;
    meter->newest_span = span;
    jt_meter_leave(meter);
    return span;
}

static inline int update(struct jtap_span *span, enum edge_kind kind)
{
    struct jtap_meter *meter = span ? span->meter : NULL;
    int status = jt_meter_enter(meter);

    if (status || !span)
        return status;

    int64_t previous_ns = JT_MAX(span->stretch.begin.at_ns, span->stretch.end.at_ns);

    mark_edge(meter, &span->stretch.end);
    memcpy(span->stretch.peaks, span->peaks, peaks_size(meter));
    if (meter->slow_count) {
        for (size_t i = 0; (kind == LAP || kind == GLANCE) && i < meter->slow_count; i++)
            jt_rest_expect_reading(meter->slow[i], previous_ns, span->stretch.end.at_ns);
        /* After the edge, so that waiting does not lengthen the span. */
        ask_slow_sources(meter, kind);
        await_slow_sources(meter, kind);
        copy_slow_tallies(meter, &span->stretch.end);
    }
    span->ended = true;
    span->evaluated = false;
    jt_meter_leave(meter);
    return 0;
}

int jtap_span_update(struct jtap_span *span)
{
    return update(span, PLAIN);
}

int jt_span_lap(struct jtap_span *span)
{
    return update(span, LAP);
}

int jt_span_glance(struct jtap_span *span)
{
    return update(span, GLANCE);
}

int jt_span_finish(struct jtap_span *span)
{
    return update(span, LAST);
}

void jt_span_move_on(struct jtap_span *span)
{
    struct jtap_meter *meter = span->meter;
    struct jt_edge end = span->stretch.end;

    pthread_mutex_lock(&meter->lock);
    jt_stretch_move_on(&span->stretch, &meter->tree, &end);
    for (size_t i = 0; i <= meter->tree.domain_count; i++)
        span->peaks[i] = -1;
    span->ended = false;
    pthread_mutex_unlock(&meter->lock);
}

/* Whether a burst could hide in the channel's last update, and the next is worth waiting for. */
static bool is_worth_following(const struct jt_channel *channel, const struct jt_tally *end,
                               int64_t length_ns)
{
    const struct jt_sensor *sensor = &channel->energy->sensor;
    int64_t period_ns = JT_MAX(jt_period_ns(sensor, end), end->blur_ns);

    return end->peak_watts > 0 && end->health == JT_LIVE && sensor->model_error == 0 &&
           !jt_unseen_ns(sensor) && period_ns <= LONGEST_FOLLOWED_NS && length_ns >= 3 * period_ns;
}

static void follow(struct jt_channel *channel, struct jt_tally *end, int64_t end_ns)
{
    struct jtap_meter *meter = channel->source->meter;
    const struct jt_tally *tally = &channel->energy->accumulator.tally;
    int64_t read_ns = end_ns + end->blur_ns, deadline_ns = end_ns + 2 * LONGEST_FOLLOWED_NS;

    for (; tally->until_ns - tally->blur_ns < end_ns; read_ns += LONGEST_FOLLOWED_NS / 10) {
        if (read_ns > deadline_ns)
            return;
        jt_collector_rest(meter, read_ns);
        channel->requested = true;
        jt_collector_ask(channel->source);
        jt_collector_await(channel->source, deadline_ns);
    }
    end->peak_watts = JT_MAX(end->peak_watts, tally->peak_watts);
    end->peak_second = tally->peak_second;
    end->followed = tally->health == JT_LIVE;
}

void jt_span_follow(struct jtap_span *span)
{
    struct jtap_meter *meter = span->meter;
    struct jt_edge *end = &span->stretch.end;

    if (jt_meter_enter(meter))
        return;
    for (size_t i = 0; i < meter->tree.track_count; i++)
        if (meter->feeds[i].best && is_worth_following(meter->feeds[i].best, &end->tracks[i].best,
                                                       end->at_ns - span->stretch.begin.at_ns))
            follow(meter->feeds[i].best, &end->tracks[i].best, end->at_ns);
    span->evaluated = false;
    jt_meter_leave(meter);
    jtap_span_total(span);
}

void jtap_span_free(struct jtap_span *span)
{
    if (!span)
        return;

    struct jtap_meter *meter = span->meter;

    if (jt_meter_is_inherited(meter))
        return;
    pthread_mutex_lock(&meter->lock);
    if (span->older)
        span->older->newer = span->newer;
    if (span->newer)
        span->newer->older = span->older;
    else
        meter->newest_span = span->older;
    jt_meter_release(meter);
    free(span);
}

/* ---- Figures -------------------------------------------------------------------------------- */

static int evaluate(struct jtap_span *span)
{
    if (!span || jt_meter_is_inherited(span->meter))
        return jt_meter_enter(span ? span->meter : NULL);
    if (!span->ended)
        return jt_fail(-EINVAL, "the span has no end yet: call jtap_span_update() first");
    if (span->evaluated)
        return 0;
    pthread_mutex_lock(&span->meter->lock); /* for the handovers */
    jt_stretch_evaluate(&span->stretch, &span->meter->tree, span->meter->relays);
    pthread_mutex_unlock(&span->meter->lock);
    if (JT_UNLIKELY(span->meter->gpu_choices) && jt_gpu_choices_have_grown(span->meter))
        span->stretch.domains[span->meter->tree.domain_count].flags |= JTAP_FLAG_PARTIAL;
    span->evaluated = true;
    return 0;
}

const struct jtap_energy *jtap_span_total(struct jtap_span *span)
{
    return evaluate(span) || !span ? NULL : &span->stretch.domains[span->meter->tree.domain_count];
}

const struct jtap_energy *jtap_span_domain(struct jtap_span *span, const char *name)
{
    if (evaluate(span) || !span)
        return NULL;

    const struct jt_domain *domain = jt_tree_find(&span->meter->tree, name ? name : "");

    return domain ? &span->stretch.domains[domain - span->meter->tree.domains] : NULL;
}

const struct jt_stretch *jt_span_stretch(const struct jtap_span *span)
{
    return &span->stretch;
}
