/* The command as a user runs it: how long it takes, and how much memory. */
#include "bench.h"

#include "library/base/parse.h"
#include "library/base/sysroot.h"

#include <stdlib.h>

enum {
    ROUNDS = 51
};

static const char *const jouletap_run[] = {JOULETAP_COMMAND, "run", "--", "true", NULL};
static const char *const perf_stat[] = {"perf", "stat", "true", NULL};

static double milliseconds_of(const char *const *command)
{
    int64_t begin = jt_now(NULL);

    if (!cost_of(command, NULL))
        die(command[0], "it failed");
    return microseconds_since(begin) / 1000;
}

static double time_jouletap(void *rig)
{
    rig_advance(rig);
    return milliseconds_of(jouletap_run);
}

static double time_perf(void *rig)
{
    rig_advance(rig);
    return milliseconds_of(perf_stat);
}

static void compare_commands(struct rig *rig, const char *what)
{
    double ms[2];

    interleave((sampler *const[]){time_jouletap, time_perf}, 2, rig, ROUNDS, ms);
    ROW(what, "ms", ms[0], .peer = {ms[1], "perf stat"}, .target = AT_MOST(1, PEER));
}

void bench_run(void)
{
    struct rig *rig = rig_new(SIX_ZONES);

    if (!cost_of(perf_stat, NULL))
        skip("perf stat does not work here");
    compare_commands(rig, "`run -- true`, on six zones");
    unsetenv("JOULETAP_SYSROOT");
    compare_commands(rig, "On this machine's own sensors, if any");
}

double status_megabytes(pid_t process, const char *field)
{
    char status[8192];
    uint64_t kibibytes;

    jt_path_text(status, sizeof status, "", "/proc/%d/status", process);

    const char *line = strstr(status, field);

    if (!line || !jt_parse_u64(line + strlen(field), &kibibytes))
        die(field, "the command ended early");
    return (double)kibibytes * 1024 / 1e6;
}

void bench_memory(void)
{
    struct rig *rig = rig_new(SIX_ZONES);
    pid_t wrapper = spawn(COMMAND(JOULETAP_COMMAND, "run", "--interval", "1ms", "sleep", "26"),
                          (struct streams){0});

    /* By then the fit has all the updates that it keeps. */
    rig_wait(rig, 15);

    double early = status_megabytes(wrapper, "VmRSS:");

    rig_wait(rig, 10);

    double late = status_megabytes(wrapper, "VmRSS:"), peak = status_megabytes(wrapper, "VmHWM:");

    if (finish(wrapper, NULL) != 0)
        die("jouletap run", "it failed");
    ROW("Most resident, `run` at 1000 Hz", "MB", peak, .target = AT_MOST(4, UNITS));
    ROW("Resident after 25 s", "MB", late, .floor = {early, "after 15 s"},
        .target = AT_MOST(1.005, FLOOR));
}
