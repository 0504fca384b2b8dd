#include "library/regions/cpu_time.h"

#include "library/base/clock.h"
#include "library/base/parse.h"
#include "library/base/sysroot.h"
#include "library/base/util.h"

/* The kernel brings a running thread's time up to date only at its own ticks. */
#define SHORTEST_GAP_NS (4 * JT_MILLISECOND)
/* A reading takes under a hundredth of this. */
#define GAP_PER_THREAD_NS JT_MILLISECOND

int64_t jt_cpu_time(int pid, int tid)
{
    char text[96];
    uint64_t ran_ns;
    clockid_t clock;
    struct timespec time;

    if (!tid)
        return clock_getcpuclockid(pid, &clock) || clock_gettime(clock, &time)
                   ? -1
                   : time.tv_sec * JT_SECOND + time.tv_nsec;
    /* A thread's clock can be read only within its process. Without statistics, all here is 0. */
    if (jt_path_text(text, sizeof text, "", "/proc/%d/task/%d/schedstat", pid, tid) <= 0 ||
        !jt_parse_u64(text, &ran_ns) || jt_after(text, "0 0 0"))
        return -1;
    return (int64_t)(ran_ns & INT64_MAX);
}

void jt_cpu_gauge_update(struct jt_cpu_gauge *gauge, jt_cpu_clock *clock, uint32_t threads,
                         int64_t now_ns)
{
    int64_t gap_ns = now_ns - gauge->at_ns;

    if (gauge->at_ns && gap_ns < JT_MAX(SHORTEST_GAP_NS, threads * GAP_PER_THREAD_NS))
        return;

    int64_t cpu_ns = clock(gauge->pid, gauge->tid), ran_ns = cpu_ns - gauge->cpu_ns;

    if (gauge->at_ns && gauge->cpu_ns >= 0 && ran_ns >= 0) {
        /* More than one thread can have run was counted late, and makes up for the next gap. */
        ran_ns = gauge->tid ? JT_MIN(ran_ns, gap_ns) : ran_ns;
        gauge->cpus = (double)ran_ns / (double)gap_ns;
        cpu_ns = gauge->cpu_ns + ran_ns;
    }
    gauge->at_ns = now_ns;
    gauge->cpu_ns = cpu_ns;
}
