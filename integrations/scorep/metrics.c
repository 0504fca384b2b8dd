#include "metrics.h"

#include <jouletap/jouletap.h>

#include <fnmatch.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

void jt_metrics_warn(const char *format, ...)
{
    char line[512];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    fprintf(stderr, "jouletap: %s\n", line);
}

int32_t jt_metrics_initialize(void)
{
    size_t count;

    if (!jt_events_list(&count)) {
        jt_metrics_warn("%s", jtap_last_error());
        return -1;
    }
    jt_events_rest();
    return 0;
}

static SCOREP_Metric_Plugin_MetricProperties properties_of(const struct jt_tool_event *event)
{
    bool rises = event->kind == JT_EVENT_ENERGY || event->kind == JT_EVENT_COUNT;

    /* Score-P frees the name, and not the other texts. */
    return (SCOREP_Metric_Plugin_MetricProperties){
        .name = strdup(event->name),
        .description = (char *)event->description,
        .mode = rises ? SCOREP_METRIC_MODE_ACCUMULATED_START : SCOREP_METRIC_MODE_ABSOLUTE_POINT,
        .value_type = rises ? SCOREP_METRIC_VALUE_UINT64 : SCOREP_METRIC_VALUE_INT64,
        .base = SCOREP_METRIC_BASE_DECIMAL,
        .exponent = event->exponent,
        .unit = *event->unit ? (char *)event->unit : NULL,
    };
}

SCOREP_Metric_Plugin_MetricProperties *jt_metrics_describe(const char *pattern,
                                                           jt_metric_filter *suits)
{
    size_t count, found = 0;
    const struct jt_tool_event *events = jt_events_list(&count);
    /* An empty list, too, has its end: NULL would abort the program. */
    SCOREP_Metric_Plugin_MetricProperties *metrics = calloc(count + 1, sizeof *metrics);

    for (size_t i = 0; metrics && i < count; i++)
        if (fnmatch(pattern, events[i].name, 0) == 0 && suits(&events[i]))
            metrics[found++] = properties_of(&events[i]);
    if (found == 0) {
        jt_metrics_warn("'%s' matches no metric that this plugin can record on this machine",
                        pattern);
        jt_events_explain_absence(pattern);
    }
    return metrics;
}

int32_t jt_metrics_find(const char *name)
{
    size_t count;
    const struct jt_tool_event *events = jt_events_list(&count);

    for (size_t i = 0; i < count; i++)
        if (jt_equal(events[i].name, name))
            return (int32_t)i;
    return -1;
}
