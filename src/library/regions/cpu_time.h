/* How busy the marking threads are, as seen from the collector. */
#ifndef JT_REGIONS_CPU_TIME_H
#define JT_REGIONS_CPU_TIME_H

#include <stdint.h>

/* How long it has run, or a negative time if that cannot be had; and waited for a CPU. */
struct jt_cpu_spent {
    int64_t ran_ns, queued_ns;
    int64_t turns; /* how often it was given one */
};

/* A thread's so far. With `tid` 0, all that its process ran, and what its main thread waited. */
typedef struct jt_cpu_spent jt_cpu_clock(int pid, int tid);

/* The kernel's. */
jt_cpu_clock jt_cpu_time;

/* Set `pid`, `tid` and a negative `cpus`, and zero the rest. */
struct jt_cpu_gauge {
    int pid, tid;
    double cpus, queued; /* kept busy, and waited for, between its last two readings */
    int64_t at_ns;
    int64_t slept_ns; /* up to its latest long turn, from an arbitrary start */
    int64_t owed_ns;  /* waits that were too long for their gap */
    struct jt_cpu_spent last;
};

/* Takes a reading, unless that is too soon to tell anything or too costly among so many threads. */
void jt_cpu_gauge_update(struct jt_cpu_gauge *gauge, jt_cpu_clock *clock, uint32_t threads,
                         int64_t now_ns);

#endif
