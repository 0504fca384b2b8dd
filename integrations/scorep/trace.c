/*
 * libjouletap_trace: sampled in the background by one process per host, for Score-P and lo2s.
 * lo2s's order of calls is known from its source alone.
 */
#include "library/base/clock.h"
#include "library/base/grow.h"
#include "library/base/scope.h"
#include "library/base/thread.h"
#include "metrics.h"

#include <jouletap/jouletap.h>

#include <stdlib.h>
#include <unistd.h>

#define INTERVAL_NS (100 * JT_MILLISECOND)

struct metric_series {
    size_t event;
    SCOREP_MetricTimeValuePair *points; /* not yet handed over */
    size_t count, capacity;
    bool started;
    bool has_holes;
};

/* Guards all of this. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct metric_series *all_series;
static size_t series_count, series_capacity;
static uint64_t (*host_clock)(void);
static struct {
    pthread_t thread;
    pid_t process; /* that has the thread, or 0 */
    pthread_cond_t changed;
    bool asked; /* for a sample ahead of the next deadline */
    bool stopping;
} sampler;

/* ---- The sampler ---------------------------------------------------------------------------- */

static void append(struct metric_series *series, uint64_t time, long long value)
{
    if (jt_grow(&series->points, &series->capacity, series->count + 1, sizeof *series->points))
        series->points[series->count++] = (SCOREP_MetricTimeValuePair){time, (uint64_t)value};
}

/* Events start together. Score-P adds them in a row, so those started a moment ago begin anew. */
static void start_new_series(void)
{
    if (series_count == 0 || all_series[series_count - 1].started)
        return;
    for (struct metric_series *series = all_series; series < all_series + series_count; series++) {
        series->started = true;
        series->count = 0;
        if (jt_event_start(series->event) != 0)
            jt_metrics_warn("%s", jtap_last_error());
    }
}

/* Where an event has no value, the trace has no point. */
static void sample(void)
{
    start_new_series();
    for (struct metric_series *series = all_series; series < all_series + series_count; series++) {
        long long value;

        if (jt_event_read(series->event, &value) == 0) {
            append(series, host_clock(), value);
        } else if (series->count && !series->has_holes) {
            series->has_holes = true;
            jt_metrics_warn("the trace has a hole: %s", jtap_last_error());
        }
    }
}

static void *keep_sampling(void *unused)
{
    int64_t due_ns = jt_now(NULL);

    JT_HOLD(&lock);
    while (!sampler.stopping) {
        int64_t now_ns = jt_now(NULL);

        if (sampler.asked || now_ns >= due_ns) {
            sample();
            sampler.asked = false;
            pthread_cond_broadcast(&sampler.changed);
        }
        if (now_ns >= due_ns)
            due_ns += ((now_ns - due_ns) / INTERVAL_NS + 1) * INTERVAL_NS;

        struct timespec deadline = jt_timespec(due_ns);

        pthread_cond_timedwait(&sampler.changed, &lock, &deadline);
    }
    return unused;
}

static bool start_sampler(void)
{
    pthread_condattr_t attributes;

    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&sampler.changed, &attributes);
    pthread_condattr_destroy(&attributes);
    sampler.stopping = false;
    if (jt_thread_start(&sampler.thread, keep_sampling, NULL) != 0)
        return false;
    sampler.process = getpid();
    return true;
}

/* Events belong to the thread that started them, so the sampler does it. Locked. */
static void sample_now(void)
{
    sampler.asked = true;
    pthread_cond_broadcast(&sampler.changed);
    while (sampler.asked)
        pthread_cond_wait(&sampler.changed, &lock);
}

/* ---- Score-P's calls ------------------------------------------------------------------------ */

/* Score-P chooses the host's recorder itself, and the sampler is no thread of the program. */
static bool describes_the_host(const struct jt_tool_event *event)
{
    return !event->once && !event->per_thread && !jt_after(event->subject, "process:");
}

static SCOREP_Metric_Plugin_MetricProperties *get_event_info(char *pattern)
{
    return jt_metrics_describe(pattern, describes_the_host);
}

static void set_clock_function(uint64_t (*clock)(void))
{
    host_clock = clock;
}

static int32_t add_counter(char *name)
{
    int32_t event = jt_metrics_find(name);
    JT_HOLD(&lock);

    if (event < 0 ||
        !jt_grow(&all_series, &series_capacity, series_count + 1, sizeof *all_series) ||
        !(sampler.process || start_sampler()))
        return -1;

    size_t id = series_count++;

    all_series[id] = (struct metric_series){.event = (size_t)event};
    sample_now();
    return (int32_t)id;
}

/* So that the trace has points at its very ends. */
static void synchronize(bool is_responsible, SCOREP_MetricSynchronizationMode mode)
{
    (void)mode;
    if (!is_responsible || sampler.process != getpid())
        return;
    JT_HOLD(&lock);
    sample_now();
}

/* The caller frees the points. A forked child has no sampler, and perhaps a lock that is held. */
static uint64_t get_all_values(int32_t id, SCOREP_MetricTimeValuePair **points)
{
    *points = NULL;
    if (sampler.process != getpid())
        return 0;
    JT_HOLD(&lock);

    struct metric_series *series = &all_series[id];
    size_t count = series->count;

    *points = series->points;
    series->points = NULL;
    series->count = series->capacity = 0;
    return count;
}

static void finalize(void)
{
    if (sampler.process != getpid())
        return;
    pthread_mutex_lock(&lock);
    sampler.stopping = true;
    pthread_cond_broadcast(&sampler.changed);
    pthread_mutex_unlock(&lock);
    pthread_join(sampler.thread, NULL);
    pthread_cond_destroy(&sampler.changed);
    sampler.process = 0;
    while (series_count)
        free(all_series[--series_count].points);
    free(all_series);
    all_series = NULL;
    series_capacity = 0;
    jt_events_rest();
}

JTAP_API SCOREP_METRIC_PLUGIN_ENTRY(jouletap_trace);

SCOREP_METRIC_PLUGIN_ENTRY(jouletap_trace)
{
    return (SCOREP_Metric_Plugin_Info){
        .plugin_version = SCOREP_METRIC_PLUGIN_VERSION,
        .run_per = SCOREP_METRIC_PER_HOST,
        .sync = SCOREP_METRIC_ASYNC,
        .initialize = jt_metrics_initialize,
        .finalize = finalize,
        .get_event_info = get_event_info,
        .add_counter = add_counter,
        .set_clock_function = set_clock_function,
        .get_all_values = get_all_values,
        .synchronize = synchronize,
    };
}
