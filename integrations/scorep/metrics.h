/* What the two Score-P plugins share: events as metrics. */
#ifndef JT_INTEGRATIONS_SCOREP_METRICS_H
#define JT_INTEGRATIONS_SCOREP_METRICS_H

#include "common/events.h"
#include "library/base/util.h"

#include <scorep/SCOREP_MetricPlugins.h>

typedef bool jt_metric_filter(const struct jt_tool_event *event);

/* Score-P's interface has no place for a reason, so it goes to standard error. */
void jt_metrics_warn(const char *format, ...) JT_PRINTF(1, 2);

/* For `initialize`. Leaves no thread, since most ranks may record nothing. */
int32_t jt_metrics_initialize(void);

/* For `get_event_info`: the suitable events that a name or a glob matches. Score-P frees them. */
SCOREP_Metric_Plugin_MetricProperties *jt_metrics_describe(const char *pattern,
                                                           jt_metric_filter *suits);

/* The event's index, or -1. */
int32_t jt_metrics_find(const char *name);

#endif
