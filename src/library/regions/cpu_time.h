/* How busy the marking threads are, as seen from the collector. */
#ifndef JT_REGIONS_CPU_TIME_H
#define JT_REGIONS_CPU_TIME_H

#include <stdint.h>

/* A thread's CPU time so far, or with `tid` 0 its process's. Negative if it cannot be had. */
typedef int64_t jt_cpu_clock(int pid, int tid);

/* The kernel's. */
jt_cpu_clock jt_cpu_time;

/* Set `pid`, `tid` and a negative `cpus`, and zero the rest. */
struct jt_cpu_gauge {
    int pid, tid;
    double cpus; /* kept busy between its last two readings */
    int64_t at_ns, cpu_ns;
};

/* Takes a reading, unless that is too soon to tell anything or too costly among so many threads. */
void jt_cpu_gauge_update(struct jt_cpu_gauge *gauge, jt_cpu_clock *clock, uint32_t threads,
                         int64_t now_ns);

#endif
