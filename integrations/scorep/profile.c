/* libjouletap_profile: read by every thread at each region's edges, for Score-P's profiles. */
#include "metrics.h"

#include <jouletap/jouletap.h>

#include <stdatomic.h>

static atomic_flag warned = ATOMIC_FLAG_INIT;

/* A profile adds up all threads, so it gets only what can be added. */
static bool adds_up(const struct jt_tool_event *event)
{
    return event->once || (event->per_thread && event->kind == JT_EVENT_COUNT);
}

static SCOREP_Metric_Plugin_MetricProperties *get_event_info(char *pattern)
{
    return jt_metrics_describe(pattern, adds_up);
}

static void warn_once(void)
{
    if (!atomic_flag_test_and_set(&warned))
        jt_metrics_warn("do not trust this profile's energy: %s", jtap_last_error());
}

/* Score-P has counted the metric already: refusing it now would shift the others' values. */
static int32_t add_counter(char *name)
{
    int32_t id = jt_metrics_find(name);

    if (id >= 0 && jt_event_start((size_t)id) != 0)
        warn_once();
    return id;
}

/* This cannot fail, so without a reading the count stands still. */
static uint64_t get_current_value(int32_t id)
{
    long long value;

    if (jt_event_read((size_t)id, &value) != 0)
        warn_once();
    return (uint64_t)value;
}

JTAP_API SCOREP_METRIC_PLUGIN_ENTRY(jouletap_profile);

SCOREP_METRIC_PLUGIN_ENTRY(jouletap_profile)
{
    return (SCOREP_Metric_Plugin_Info){
        .plugin_version = SCOREP_METRIC_PLUGIN_VERSION,
        .run_per = SCOREP_METRIC_PER_THREAD,
        .sync = SCOREP_METRIC_STRICTLY_SYNC,
        .initialize = jt_metrics_initialize,
        .finalize = jt_events_rest,
        .get_event_info = get_event_info,
        .add_counter = add_counter,
        .get_current_value = get_current_value,
    };
}
