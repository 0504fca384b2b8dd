/* What `profile` adds to a program's run time, and how its memory goes with the run's length. */
#include "bench.h"

#include <stdlib.h>
#include <unistd.h>

#define PROFILE JOULETAP_COMMAND, "profile", "--"
#define PERF_RECORD                                                                             \
    "perf", "record", "-q", "-N", "-e", "cpu-clock", "-F", "99", "--call-graph", "dwarf,16384", \
        "-o", "perf.data", "--"

enum {
    ROUNDS = 7
};

/* The program times itself, so start-up and the looking up of names are left out. */
static double slowdown_under(const char *const *command)
{
    char text[64];

    if (output_of(command, text, sizeof text) != 0)
        die(command[0], "it failed");
    return strtod(text, NULL);
}

static double alone(void *unused)
{
    (void)unused;
    return slowdown_under(COMMAND(PROFILED_PROGRAM, "interruptions"));
}

static double profiled(void *unused)
{
    (void)unused;
    return slowdown_under(COMMAND(PROFILE, PROFILED_PROGRAM, "interruptions"));
}

static double under_perf(void *unused)
{
    (void)unused;
    return slowdown_under(COMMAND(PERF_RECORD, PROFILED_PROGRAM, "interruptions"));
}

static void compare_times(const char *where)
{
    double ms[3];

    interleave((sampler *const[]){alone, profiled, under_perf}, 3, NULL, ROUNDS, ms);
    ROW(where, "ms", ms[1], .floor = {ms[0], "alone"}, .peer = {ms[2], "perf record"},
        .target = AT_MOST(1.02, FLOOR));
}

static double megabytes_after(const char *seconds)
{
    struct cost cost;

    if (!cost_of(COMMAND(JOULETAP_COMMAND, "profile", "--rate", "2000", PROFILED_PROGRAM, "spin",
                         seconds),
                 &cost))
        die("jouletap profile", "it failed");
    return cost.megabytes;
}

void bench_profile(void)
{
    if (access(PROFILE_PLUGIN, F_OK) != 0)
        skip("needs a build with libdw");
    if (chdir(sim_sysroot(rig_new(SIX_ZONES)->machine)) != 0)
        die("the rig", "cannot enter it");
    compare_times("A profiled program, with a core to spare");
    ROW("Most resident after 8 s", "MB", megabytes_after("8"),
        .floor = {megabytes_after("1"), "after 1 s"}, .target = AT_MOST(1.05, FLOOR));
    keep_to_cpu(READERS_CPU);
    compare_times("A profiled program, all on one core");
}
