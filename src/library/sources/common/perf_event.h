/* perf's counters for a whole CPU. Failures are negative errno values. */
#ifndef JT_SOURCES_COMMON_PERF_EVENT_H
#define JT_SOURCES_COMMON_PERF_EVENT_H

#include <jouletap/source.h>

/* Returns a descriptor. A `pinned` event keeps its counter, where others would take turns. */
int jt_perf_open(uint32_t type, uint64_t config, unsigned cpu, bool pinned);

int jt_perf_read(int fd, uint64_t *count);

/* ---- perf_access.c -------------------------------------------------------------------------- */

/* Explains why jt_perf_open() gave `status`, and returns that text. */
const char *jt_perf_explain_refusal(struct jtap_probe *probe, int status, const char *event,
                                    unsigned cpu);

/* Fails, and explains, on an unpacked capture: here its events would count something else. */
int jt_perf_refuse_capture(struct jtap_probe *probe);

#endif
