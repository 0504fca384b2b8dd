#include "library/regions/cpu_time.h"

#include "library/base/clock.h"
#include "library/base/parse.h"
#include "library/base/sysroot.h"
#include "library/base/util.h"

/* The kernel brings a running thread's time up to date only at its own ticks. */
#define SHORTEST_GAP_NS (4 * JT_MILLISECOND)
/* It tells of a wait for a CPU only once that is over. */
#define LONGEST_WAIT_NS (50 * JT_MILLISECOND)
/* Half of the scheduler's shortest slice. */
#define LONG_TURN_NS (JT_MILLISECOND * 3 / 8)
/* A reading takes under a hundredth of this, even with cold caches. */
#define GAP_PER_THREAD_NS (2 * JT_MILLISECOND)

struct jt_cpu_spent jt_cpu_time(int pid, int tid)
{
    char text[96];
    uint64_t ran_ns, queued_ns, turns;
    clockid_t clock;
    struct timespec time;
    struct jt_cpu_spent times = {.ran_ns = -1};
    const char *rest =
        jt_path_text(text, sizeof text, "", "/proc/%d/task/%d/schedstat", pid, tid ? tid : pid) > 0
            ? jt_parse_u64(text, &ran_ns)
            : NULL;

    /* A thread's clock can be read only within its process. Without statistics, all here is 0. */
    if (rest && (rest = jt_parse_u64(rest, &queued_ns)) && jt_parse_u64(rest, &turns) &&
        !jt_after(text, "0 0 0"))
        times =
            (struct jt_cpu_spent){(int64_t)(ran_ns & INT64_MAX), (int64_t)(queued_ns & INT64_MAX),
                                  (int64_t)(turns & INT64_MAX)};
    if (!tid)
        times.ran_ns = clock_getcpuclockid(pid, &clock) || clock_gettime(clock, &time)
                           ? -1
                           : time.tv_sec * JT_SECOND + time.tv_nsec;
    return times;
}

/*
 * One that wakes, waits and soon sleeps again would not have run for the length of its wait. One
 * that takes long turns would, and so would one that has not slept since it did.
 */
static bool is_eager(struct jt_cpu_gauge *gauge, struct jt_cpu_spent now, int64_t now_ns)
{
    int64_t slept_ns = now_ns - now.ran_ns - now.queued_ns;

    if ((now.ran_ns - gauge->last.ran_ns) / LONG_TURN_NS >=
        JT_MAX(now.turns - gauge->last.turns, 1))
        gauge->slept_ns = slept_ns;
    return slept_ns <= gauge->slept_ns + SHORTEST_GAP_NS;
}

void jt_cpu_gauge_update(struct jt_cpu_gauge *gauge, jt_cpu_clock *clock, uint32_t threads,
                         int64_t now_ns)
{
    int64_t gap_ns = now_ns - gauge->at_ns;

    if (gauge->at_ns && gap_ns < JT_MAX(SHORTEST_GAP_NS, threads * GAP_PER_THREAD_NS))
        return;

    struct jt_cpu_spent now = clock(gauge->pid, gauge->tid), last = gauge->last;
    int64_t ran_ns = now.ran_ns - last.ran_ns;

    if (gauge->at_ns && last.ran_ns >= 0 && ran_ns >= 0) {
        if (is_eager(gauge, now, now_ns))
            gauge->owed_ns += now.queued_ns - last.queued_ns;
        /* More than one thread can have spent was counted late, and makes up for the next gap. */
        ran_ns = gauge->tid ? JT_MIN(ran_ns, gap_ns) : ran_ns;
        now.ran_ns = last.ran_ns + ran_ns;

        int64_t queued_ns = JT_MAX(JT_MIN(gauge->owed_ns, gap_ns - ran_ns), 0);

        gauge->owed_ns = JT_MAX(JT_MIN(gauge->owed_ns - queued_ns, LONGEST_WAIT_NS), 0);
        gauge->cpus = (double)ran_ns / (double)gap_ns;
        gauge->queued = (double)queued_ns / (double)gap_ns;
    }
    gauge->at_ns = now_ns;
    gauge->last = now;
}
