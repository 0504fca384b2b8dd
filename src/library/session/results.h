/* Copies what a meter knows into a summary. The strings still belong to the meter. */
#ifndef JT_SESSION_RESULTS_H
#define JT_SESSION_RESULTS_H

#include "library/meter/meter.h"
#include "library/result/summary.h"

#include <sys/resource.h>

/* In the order in which they are shown. */
int jt_collect_sources(struct jtap_source_info **sources, size_t *count, struct jtap_meter *meter,
                       struct jt_arena *arena);

/* How the estimate is made, or NULL. */
const char *jt_describe_model(struct jtap_meter *meter);

/* NaN if the channel cannot be read. */
double jt_value_of(struct jtap_meter *meter, const char *channel);

/* Finishes the watch, and takes its channels. */
int jt_collect_watch(struct jt_summary *summary, struct jt_watch *watch, struct jt_arena *arena);

/* The I/O that the meter's process has done so far. */
void jt_collect_io(struct jt_activity *activity, struct jtap_meter *meter);

/* CPU time and memory. */
void jt_collect_usage(struct jt_activity *activity, const struct rusage *usage);

#endif
