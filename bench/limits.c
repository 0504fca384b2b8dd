/* Reading the limits in force, which every run does, and how soon they come back. */
#include "bench.h"

#include "library/base/sysroot.h"
#include "library/limits/in_force.h"
#include "library/meter/observer.h"

#include <signal.h>

#define POLICY "/sys/devices/system/cpu/cpufreq/policy%d/%s"

enum {
    CPUS = 256,
    READINGS = 101,
    KILLS = 21,
    USUAL_KHZ = 3000000,
};

static void add_policies(struct sim_machine *machine)
{
    for (int cpu = 0; cpu < CPUS; cpu++) {
        sim_write(machine, sim_path(machine, POLICY, cpu, "affected_cpus"), "%d\n", cpu);
        sim_write(machine, sim_path(machine, POLICY, cpu, "scaling_min_freq"), "800000\n");
        sim_write(machine, sim_path(machine, POLICY, cpu, "scaling_max_freq"), "%d\n", USUAL_KHZ);
        sim_write(machine, sim_path(machine, POLICY, cpu, "cpuinfo_max_freq"), "%d\n", USUAL_KHZ);
    }
}

static double time_reading(void *meter)
{
    struct jt_arena arena = {0};
    int64_t begin = jt_now(NULL);

    if (!jt_limits_read(meter, &arena).known)
        die("limits", "they could not be read");
    jt_arena_free(&arena);
    return microseconds_since(begin);
}

static int count_capped(const char *root)
{
    int capped = 0;

    for (int cpu = 0; cpu < CPUS; cpu++) {
        uint64_t khz = 0;

        jt_path_u64(&khz, root, POLICY, cpu, "scaling_max_freq");
        capped += khz != USUAL_KHZ;
    }
    return capped;
}

static double time_files(void *meter)
{
    int64_t begin = jt_now(NULL);

    count_capped(jt_meter_sysroot(meter));
    return microseconds_since(begin);
}

static void await_capped(const char *root, int count)
{
    for (int64_t until_ns = jt_now(NULL) + 10 * JT_SECOND; count_capped(root) != count;)
        if (jt_now(NULL) > until_ns)
            die("jouletap run --limit", "the clocks did not follow");
}

static double time_restore(const char *root)
{
    pid_t run = spawn(COMMAND(JOULETAP_COMMAND, "run", "--sysroot", root, "--limit",
                              "cpu-clock=2GHz", "sleep", "2"),
                      (struct streams){0});

    await_capped(root, CPUS);

    int64_t begin = jt_now(NULL);

    kill(run, SIGKILL);
    await_capped(root, 0);

    double ms = microseconds_since(begin) / 1000;

    finish(run, NULL);
    return ms;
}

void bench_limits(void)
{
    struct rig *rig = rig_new(SIX_ZONES);
    struct jtap_meter *meter = rig_meter(rig, 3600, NULL);
    const char *root = jt_meter_sysroot(meter);
    double us[2], ms[KILLS];

    if (!*root)
        die("limits", "they are set only under a sysroot");
    interleave((sampler *const[]){time_reading}, 1, meter, READINGS, us);
    ROW("Reading those in force, on six zones", "µs", us[0], .target = NO_TARGET);
    add_policies(rig->machine);
    interleave((sampler *const[]){time_reading, time_files}, 2, meter, READINGS, us);
    ROW("With 256 CPUs' clocks", "µs", us[0], .floor = {us[1], "a file each"},
        .target = AT_MOST(1.5, FLOOR));
    for (size_t i = 0; i < KILLS; i++)
        ms[i] = time_restore(root);
    ROW("From SIGKILL until all are back, at worst", "ms", quantile(ms, KILLS, 1),
        .target = AT_MOST(1000, UNITS));
    jtap_meter_close(meter);
}
