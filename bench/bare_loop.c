/* The floor of a background reader: it sleeps to a deadline, reads the clock and the files. */
#include "bench.h"

#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

/* A little slower than its rival, so that neither always finds the caches warmed by the other. */
#define SLOWER 1.031

enum {
    WINDOWS = 21
};

void keep_to_cpu(enum cpu_role role)
{
    static cpu_set_t allowed;
    cpu_set_t one;
    size_t cpu = role == RIG_CPU ? 0 : CPU_SETSIZE - 1;

    if (!CPU_COUNT(&allowed) && sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        die("the CPUs", "cannot be listed");
    while (!CPU_ISSET(cpu, &allowed))
        cpu = role == RIG_CPU ? cpu + 1 : cpu - 1;
    CPU_ZERO(&one);
    CPU_SET(cpu, &one);
    sched_setaffinity(0, sizeof one, &one);
}

double cpu_microseconds(pid_t process)
{
    clockid_t clock;

    if (clock_getcpuclockid(process, &clock) != 0)
        die("a process", "it ended early");
    return (double)jt_clock_read(clock) / JT_MICROSECOND;
}

double off_beat_seconds(double hertz)
{
    return 1.0107 / hertz;
}

static _Noreturn void loop(const struct rig *rig, int64_t interval_ns, _Atomic uint64_t *ticks)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    keep_to_cpu(READERS_CPU);
    for (int64_t due_ns = jt_now(NULL);; ++*ticks) {
        struct timespec deadline = jt_timespec(due_ns);

        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &deadline, NULL);
        /* Deadlines that have passed are dropped: a second reading at once would tell nothing. */
        due_ns += ((jt_now(NULL) - due_ns) / interval_ns + 1) * interval_ns;
        rig_read_files(rig);
    }
}

static double per_tick(struct effort *last, struct effort now)
{
    double us = (now.cpu_us - last->cpu_us) / (now.ticks - last->ticks);

    *last = now;
    return us;
}

/* Both run at once, so that they meet the same noise. */
void compare_with_bare_loop(struct rig *rig, double hertz, double window_seconds, effort_of *effort,
                            void *reader, struct target target)
{
    _Atomic uint64_t *ticks =
        mmap(NULL, sizeof *ticks, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pid_t child = ticks == MAP_FAILED ? -1 : fork();
    struct effort ours = effort(reader), bare = {0};
    double windows_us[2 * WINDOWS], us[2];

    if (child < 0)
        die("the bare loop", "cannot start a process");
    if (child == 0)
        loop(rig, (int64_t)(SLOWER * JT_SECOND * off_beat_seconds(hertz)), ticks);
    keep_to_cpu(RIG_CPU);
    for (size_t i = 0; i < WINDOWS; i++) {
        rig_wait(rig, window_seconds);
        windows_us[i] = per_tick(&ours, effort(reader));
        windows_us[WINDOWS + i] =
            per_tick(&bare, (struct effort){cpu_microseconds(child), (double)*ticks});
    }
    terminate(child);
    munmap(ticks, sizeof *ticks);
    paired_medians(windows_us, 2, WINDOWS, us);
    ROW(sim_path(rig->machine, "CPU a tick at %g Hz", hertz), "µs", us[0],
        .floor = {us[1], "bare loop"}, .target = target);
}
