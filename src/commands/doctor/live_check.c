#include "commands/doctor/live_check.h"

#include "commands/common/load.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

static const char bar[] = "####################";

enum {
    BAR_WIDTH = sizeof bar - 1
};

struct live {
    struct jt_test_load load;
    const char *phase; /* that is shown; NULL before the first */
    int filled;
    int line_width;
};

static int64_t now_ns(void *context)
{
    (void)context;
    return jt_now(NULL);
}

static void wait_until(void *context, int64_t deadline_ns)
{
    const struct timespec deadline = jt_timespec(deadline_ns);

    (void)context;
    while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &deadline, NULL) == EINTR)
        continue;
}

static int set_load(void *context, bool on)
{
    struct live *live = context;

    if (on)
        return jt_load_start(&live->load, (struct jt_load_shape){.part = 1});
    jt_load_stop(&live->load);
    return 0;
}

/* Draws seldom: a busy terminal would spoil the idle phase. */
static void show_progress(void *context, const char *phase, double done)
{
    struct live *live = context;
    int filled = (int)(done * BAR_WIDTH);

    if (live->phase && jt_equal(phase, live->phase) && filled == live->filled)
        return;
    live->phase = phase;
    live->filled = filled;
    live->line_width =
        fprintf(stderr, "\rChecking the sensors [%-*.*s] %-6s", BAR_WIDTH, filled, bar, phase) - 1;
}

int jt_live_check(struct jt_check *check, struct jtap_meter *meter, struct jt_arena *arena)
{
    struct live live = {0};
    const struct jt_check_host host = {.context = &live,
                                       .now_ns = now_ns,
                                       .wait_until = wait_until,
                                       .set_load = set_load,
                                       .progress = isatty(STDERR_FILENO) ? show_progress : NULL};
    int status = jt_check_run(check, meter, &host, arena);

    if (live.line_width > 0)
        fprintf(stderr, "\r%*s\r", live.line_width, "");
    check->loaded_cpus = live.load.count;
    check->online_cpus = (unsigned)JT_MAX(sysconf(_SC_NPROCESSORS_ONLN), 1);
    return status;
}
