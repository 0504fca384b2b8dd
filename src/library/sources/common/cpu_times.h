/* The machine's CPU time, as the estimate counts it. Failures are negative errno values. */
#ifndef JT_SOURCES_COMMON_CPU_TIMES_H
#define JT_SOURCES_COMMON_CPU_TIMES_H

#include "library/base/file.h"

struct jt_cpu_times {
    double busy, total; /* ticks, summed over the CPUs */
};

/* The numbers of a row of /proc/stat, after its name. */
int jt_cpu_times_parse(struct jt_cpu_times *times, const char *text);

/* `stat` is /proc/stat. -EBADMSG and -ENODATA mean that it gives no times. */
int jt_cpu_times_read(struct jt_cpu_times *times, struct jtap_file *stat);

/* The same, but slower. Returns the number of CPUs whose time is summed, which is at least 1. */
int jt_cpu_times_first_read(struct jt_cpu_times *times, struct jtap_file *stat);

#endif
