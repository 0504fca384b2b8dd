#include "commands/doctor/live_check.h"

#include "commands/common/bar.h"
#include "commands/common/load.h"

#include <errno.h>
#include <unistd.h>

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
    if (on)
        return jt_load_start(context, (struct jt_load_shape){.part = 1});
    jt_load_stop(context);
    return 0;
}

static void show_progress(void *context, const char *phase, double done)
{
    (void)context;
    jt_bar_draw(done, "Checking the sensors: %s", phase);
}

int jt_live_check(struct jt_check *check, struct jtap_meter *meter, struct jt_arena *arena)
{
    struct jt_test_load load = {0};
    const struct jt_check_host host = {.context = &load,
                                       .now_ns = now_ns,
                                       .wait_until = wait_until,
                                       .set_load = set_load,
                                       .progress = show_progress};
    int status = jt_check_run(check, meter, &host, arena);

    jt_bar_clear();
    check->loaded_cpus = load.count;
    check->online_cpus = (unsigned)JT_MAX(sysconf(_SC_NPROCESSORS_ONLN), 1);
    return status;
}
