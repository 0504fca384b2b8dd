#include "library/meter/collector.h"

#include "library/base/dither.h"
#include "library/base/scope.h"
#include "library/meter/dating.h"
#include "library/meter/lane.h"
#include "library/meter/lock.h"
#include "library/meter/poll.h"
#include "library/meter/probe.h"

/* How long closing waits for a thread that is in the middle of a call. */
#define CLOSING_PATIENCE_NS (200 * JT_MILLISECOND)

static void wait_unlocked(struct jtap_meter *meter, struct jt_event *event, int64_t deadline_ns)
{
    uint32_t seen = jt_event_peek(event);

    pthread_mutex_unlock(&meter->lock);
    jt_event_wait(event, seen, deadline_ns);
    pthread_mutex_lock(&meter->lock);
}

/* Deadlines are absolute, so the rate does not drift. Those long past are skipped. */
JT_HOT static void advance(struct jt_lane *lane, int64_t now_ns)
{
    lane->due_ns +=
        lane->dithers ? jt_dither_ns(lane->interval_ns, lane->due_ns) : lane->interval_ns;
    if (now_ns - lane->due_ns > lane->interval_ns)
        lane->due_ns += (now_ns - lane->due_ns) / lane->interval_ns * lane->interval_ns;
}

static int64_t next_reading_ns(const struct jt_lane *lane)
{
    return lane->dating_ns ? JT_MIN(lane->dating_ns, jt_lane_deadline(lane))
                           : jt_lane_deadline(lane);
}

static bool is_dating_due(struct jtap_meter *meter, struct jt_lane *lane, int64_t now_ns)
{
    return lane->dating_ns && now_ns >= lane->dating_ns && jt_dating_request(meter, lane, now_ns);
}

static int64_t quick_deadline(const struct jtap_meter *meter)
{
    int64_t due_ns = JT_MIN(next_reading_ns(&meter->collector), meter->look_ns);

    return meter->listening.chase_ns ? JT_MIN(meter->listening.chase_ns, due_ns) : due_ns;
}

JT_HOT static void serve_quick(struct jtap_meter *meter, int64_t now_ns)
{
    bool due = now_ns >= jt_lane_deadline(&meter->collector);

    if (meter->listening.listener)
        jt_listener_serve(meter, now_ns, due);
    if (JT_UNLIKELY(now_ns >= meter->look_ns) && !due)
        jt_poll_looks(meter, now_ns);
    if (is_dating_due(meter, &meter->collector, now_ns))
        jt_poll_quick(meter, JT_REQUESTS);
    if (!due)
        return;
    now_ns = jt_poll_quick(meter, JT_TICK);
    if (meter->on_tick)
        meter->on_tick(meter->tick_context, meter->relays, now_ns);
    advance(&meter->collector, now_ns);
    meter->tick_count++;
}

static void serve_slow(struct jt_source *source, int64_t now_ns)
{
    if (is_dating_due(source->meter, &source->lane, now_ns))
        jt_poll_source(source, JT_REQUESTS);
    if (now_ns < jt_lane_deadline(&source->lane))
        return;
    jt_poll_source(source, JT_TICK);
    advance(&source->lane, jt_now(source->meter->clock));
}

static void answer(struct jt_source *source)
{
    uint64_t asked = source->asked;

    source->probe.wants_fresh = source->asked_for_fresh;
    source->asked_for_fresh = false;
    jt_poll_source(source, JT_REQUESTS);
    source->probe.wants_fresh = false;
    source->answered = asked;
}

static void list_unlocked(struct jt_source *source)
{
    source->busy_since_ns = jt_now(NULL);
    pthread_mutex_unlock(&source->meter->lock);
    jt_source_list(source);
    pthread_mutex_lock(&source->meter->lock);
    source->busy_since_ns = 0;
    source->listed = true;
    jt_event_signal(&source->meter->progress);
}

JT_HOT void *jt_collector_run(void *argument)
{
    struct jtap_meter *meter = argument;

    pthread_mutex_lock(&meter->lock);
    while (!meter->closing) {
        if (meter->listening.listener)
            jt_listener_wait(meter, quick_deadline(meter));
        else
            wait_unlocked(meter, &meter->collector.wake, quick_deadline(meter));
        if (!meter->closing)
            serve_quick(meter, jt_now(NULL));
    }
    jt_meter_release(meter);
    return NULL;
}

static void *run_slow(void *argument)
{
    struct jt_source *source = argument;
    struct jtap_meter *meter = source->meter;

    jt_source_open(source);
    pthread_mutex_lock(&meter->lock);
    source->busy_since_ns = 0;
    source->ready = !source->abandoned;
    jt_event_signal(&meter->progress);

    while (!meter->closing && source->ready && !source->failed) {
        if (source->asked_to_list && !source->listed) {
            list_unlocked(source);
        } else if (source->asked != source->answered) {
            answer(source);
            jt_event_signal(&meter->progress);
        } else if (jt_now(NULL) < next_reading_ns(&source->lane)) {
            wait_unlocked(meter, &source->lane.wake, next_reading_ns(&source->lane));
        }
        if (!meter->closing)
            serve_slow(source, jt_now(NULL));
    }

    pthread_mutex_unlock(&meter->lock);
    jt_source_close(source);
    pthread_mutex_lock(&meter->lock);
    source->finished = true;
    jt_event_signal(&meter->progress);
    jt_meter_release(meter);
    return NULL;
}

int jt_collector_open_slow(struct jt_source *source)
{
    source->busy_since_ns = jt_now(NULL);
    source->lane.run = run_slow;
    return jt_lane_start(source->meter, &source->lane, source);
}

/* Waits a while for the source's thread. False once that is no use. */
static bool keep_waiting(struct jt_source *source, int64_t deadline_ns)
{
    /* A source that hangs is waited for once, not once by every caller. */
    if (source->busy_since_ns)
        deadline_ns = JT_MIN(deadline_ns, source->busy_since_ns + source->definition.timeout_ns);
    if (source->meter->closing || source->finished || jt_now(NULL) >= deadline_ns)
        return false;
    wait_unlocked(source->meter, &source->meter->progress, deadline_ns);
    return true;
}

void jt_collector_await_open(struct jt_source *source)
{
    while (source->lane.running && !source->ready && !source->abandoned)
        if (!keep_waiting(source, INT64_MAX))
            source->abandoned = true;
}

bool jt_collector_list(struct jt_source *source)
{
    if (source->listed || source->failed || !source->definition.list)
        return true;
    if (!source->lane.running) {
        jt_source_list(source);
        return true;
    }

    int64_t deadline_ns = jt_now(NULL) + source->definition.timeout_ns;

    source->asked_to_list = true;
    jt_event_signal(&source->lane.wake);
    while (!source->listed && keep_waiting(source, deadline_ns))
        continue;
    return source->listed;
}

void jt_collector_ask(struct jt_source *source)
{
    source->asked++;
    if (source->lane.running)
        jt_event_signal(&source->lane.wake);
    else
        answer(source);
}

bool jt_collector_await(struct jt_source *source, int64_t deadline_ns)
{
    uint64_t asked = source->asked;

    while (source->answered < asked && keep_waiting(source, deadline_ns))
        continue;
    return source->answered >= asked;
}

void jt_collector_rest(struct jtap_meter *meter, int64_t deadline_ns)
{
    while (!meter->clock && jt_now(NULL) < deadline_ns)
        wait_unlocked(meter, &meter->progress, deadline_ns);
}

static void stop_slow(struct jt_source *source, int64_t now_ns)
{
    /* A call that ends in time leaves the source its whole timeout to close in. */
    while (!source->finished) {
        int64_t deadline_ns = source->busy_since_ns ? source->busy_since_ns + CLOSING_PATIENCE_NS
                                                    : now_ns + source->definition.timeout_ns;

        if (jt_now(NULL) >= deadline_ns)
            break;
        wait_unlocked(source->meter, &source->meter->progress, deadline_ns);
    }
    /* Having set `finished` and let go of the lock, the thread needs it no more. */
    if (source->finished)
        pthread_join(source->lane.thread, NULL);
    else
        pthread_detach(source->lane.thread);
}

void jt_collector_stop(struct jtap_meter *meter)
{
    int64_t now_ns = jt_now(meter->clock);

    meter->closing = true;
    for (size_t i = 0; i < meter->source_count; i++)
        if (meter->sources[i]->lane.running)
            jt_event_signal(&meter->sources[i]->lane.wake);
    if (meter->collector.running) {
        jt_lane_wake(meter, &meter->collector);
        pthread_mutex_unlock(&meter->lock);
        pthread_join(meter->collector.thread, NULL);
        pthread_mutex_lock(&meter->lock);
    }
    for (size_t i = 0; i < meter->source_count; i++) {
        if (meter->sources[i]->lane.running)
            stop_slow(meter->sources[i], now_ns);
        else
            jt_source_close(meter->sources[i]);
    }
}

int64_t jt_meter_tick(struct jtap_meter *meter)
{
    int64_t now_ns = jt_now(meter->clock);

    JT_HOLD(&meter->lock);
    serve_quick(meter, now_ns);
    for (size_t i = 0; i < meter->slow_count; i++)
        serve_slow(meter->slow[i], now_ns);

    int64_t next_ns = quick_deadline(meter);

    for (size_t i = 0; i < meter->slow_count; i++)
        next_ns = JT_MIN(next_ns, next_reading_ns(&meter->slow[i]->lane));
    return next_ns;
}

uint64_t jt_meter_tick_count(struct jtap_meter *meter)
{
    JT_HOLD(&meter->lock);
    return meter->tick_count;
}
