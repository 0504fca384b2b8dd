/*
 * The perf source through the real system call. The sysroot's "power" PMU carries the type of one
 * that the kernel does have, so a steady count of cycles or nanoseconds reads as a steady power.
 */
#include "library/base/sysroot.h"
#include "sim/machines/rapl.h"
#include "support/check.h"
#include "support/rapl_checks.h"

#include <errno.h>
#include <inttypes.h>
#include <linux/perf_event.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define DEVICES "/sys/bus/event_source/devices/"

static void add_pmu(struct sim_machine *machine, const char *pmu, uint64_t type, const char *cpus)
{
    sim_write(machine, sim_path(machine, DEVICES "%s/type", pmu), "%" PRIu64 "\n", type);
    sim_write(machine, sim_path(machine, DEVICES "%s/cpumask", pmu), "%s\n", cpus);
    sim_write(machine, sim_path(machine, DEVICES "%s/format/event", pmu), "config:0-7\n");
}

/* Event 0 is the TSC in the msr PMU, and nanoseconds in the software PMU. */
static void add_event(struct sim_machine *machine, const char *pmu, const char *name,
                      const char *scale)
{
    const char *path = sim_path(machine, DEVICES "%s/events/%s", pmu, name);

    sim_write(machine, path, "event=0x00\n");
    sim_write(machine, sim_path(machine, "%s.scale", path), "%s\n", scale);
    sim_write(machine, sim_path(machine, "%s.unit", path), "Joules\n");
}

static void add_package_at_100_watts(struct sim_machine *machine, const char *cpus)
{
    add_pmu(machine, "power", PERF_TYPE_SOFTWARE, cpus);
    add_event(machine, "power", "energy-pkg", "1e-7");
}

static void skip_unless_permitted(struct sim_machine *machine)
{
    int error = source_named(open_meter(machine, NULL), "perf")->error;

    if (error == EACCES || error == EPERM || error == ENOSYS)
        skip();
}

/* Two CPUs that exist here. The first is on package 0, die 0. */
static void add_two_cpus(struct sim_machine *machine, unsigned second_package, unsigned second_die)
{
    const char *folder = "/sys/devices/system/cpu";

    if (sysconf(_SC_NPROCESSORS_ONLN) < 2)
        skip();
    for (unsigned cpu = 0; cpu < 2; cpu++) {
        sim_write(machine, sim_path(machine, "%s/cpu%u/topology/physical_package_id", folder, cpu),
                  "%u\n", cpu * second_package);
        sim_write(machine, sim_path(machine, "%s/cpu%u/topology/die_id", folder, cpu), "%u\n",
                  cpu * second_die);
    }
    add_package_at_100_watts(machine, "0-1");
    skip_unless_permitted(machine);
}

/* However slow the machine, the span lies between the inner and the outer pair of times. */
static void assert_real_watts(struct sim_machine *machine, const char *domain, double watts)
{
    struct jtap_options options = {.size = sizeof options, .sysroot = sim_sysroot(machine)};
    struct jtap_meter *meter = jtap_meter_open(&options);
    int64_t before = jt_now(NULL);
    struct jtap_span *span = jtap_span_begin(meter);
    int64_t begun = jt_now(NULL);

    usleep(150000);

    int64_t ending = jt_now(NULL);

    assert_int_equal(jtap_span_update(span), 0);

    double outer = jt_seconds(jt_now(NULL) - before), inner = jt_seconds(ending - begun);

    assert_near(energy_of(span, domain)->joules, watts * (outer + inner) / 2,
                watts * ((outer - inner) / 2 + 0.01 * outer));
    jtap_span_free(span);
    jtap_meter_close(meter);
}

/* It writes a heading, then "JOULES,Joules,EVENT,NANOSECONDS,...". */
static double watts_by_perf_stat(struct sim_machine *machine)
{
    const char *root = sim_sysroot(machine), *report = sim_path(machine, "%s/report", root);
    const char *sysfs = sim_path(machine, "SYSFS_PATH=%s/sys", root);
    char text[4096];
    int status = 0;
    pid_t child = fork();

    if (child == 0) {
        execlp("env", "env", "LC_ALL=C", sysfs, "perf", "stat", "-C0", "-x,", "-o", report, "-e",
               "power/energy-pkg/", "sleep", "0.5", (char *)NULL);
        _exit(127);
    }
    assert_int_equal(waitpid(child, &status, 0), child);
    if (WEXITSTATUS(status) == 127)
        skip();
    assert_true(jt_path_text(text, sizeof text, root, "/report") > 0);

    const char *output = strrchr(text, '\n') + 1;

    assert_contains(output, ",Joules,power/energy-pkg/,");
    return strtod(output, NULL) / (strtod(strstr(output, "/,") + 2, NULL) * 1e-9);
}

static void agrees_with_perf_stat(void **state)
{
    uint64_t type = 0;

    if (jt_path_u64(&type, "", DEVICES "msr/type") < 0)
        skip();
    add_pmu(*state, "power", type, "0");
    add_event(*state, "power", "energy-pkg", "2e-8");
    skip_unless_permitted(*state);
    assert_real_watts(*state, "cpu/0", watts_by_perf_stat(*state));
}

static void each_event_has_its_domain_and_scale(void **state)
{
    add_package_at_100_watts(*state, "0");
    add_event(*state, "power", "energy-cores", "6e-8");
    add_event(*state, "power", "energy-gpu", "1e-9");
    add_event(*state, "power", "energy-ram", "2.3283064365386962890625e-10");
    add_event(*state, "power", "energy-psys", "3e-7");
    skip_unless_permitted(*state);

    struct jtap_meter *meter = open_meter(*state, NULL);

    assert_string_equal(domain_names(meter),
                        "cpu cpu/0 cpu/0/cores cpu/0/uncore mem mem/0 platform");
    assert_string_equal(channel_of(meter, "cpu/0/uncore"), "perf:package-0:energy-gpu");
    assert_real_watts(*state, "cpu/0/cores", 60);
    assert_real_watts(*state, "mem/0", 1e9 * 0x1p-32);
}

static void packages_add(void **state)
{
    add_two_cpus(*state, 4, 0);
    assert_string_equal(channel_of(open_meter(*state, NULL), "cpu/1"), "perf:package-4:energy-pkg");
    assert_real_watts(*state, "cpu", 200);
}

static void two_cpus_of_one_package_count_once(void **state)
{
    add_two_cpus(*state, 0, 0);
    assert_real_watts(*state, "cpu", 100);
}

static void dies_add_on_intel_and_not_on_amd(void **state)
{
    add_two_cpus(*state, 0, 1);
    assert_real_watts(*state, "cpu/0", 200);
    sim_write(*state, "/proc/cpuinfo", "processor\t: 0\nvendor_id\t: AuthenticAMD\n");
    assert_real_watts(*state, "cpu/0", 100);
}

static void a_package_that_cannot_be_opened_is_named(void **state)
{
    add_package_at_100_watts(*state, "0,8191");
    skip_unless_permitted(*state);

    struct jtap_meter *meter = open_meter(*state, NULL);

    assert_contains(source_named(meter, "perf")->reason, "on CPU 8191");
    assert_string_equal(domain_names(meter), "cpu cpu/0 cpu/1");
    assert_string_equal(channel_of(meter, "cpu/1"), "(none)");
}

static void amds_cores_are_channels_outside_the_tree(void **state)
{
    add_package_at_100_watts(*state, "0");
    add_pmu(*state, "power_core", PERF_TYPE_SOFTWARE, "0");
    add_event(*state, "power_core", "energy-core", "2e-9");
    skip_unless_permitted(*state);

    struct jtap_meter *meter = open_meter(*state, NULL);
    double before = value_of(meter, "perf:cpu0:energy-core");

    usleep(10000);
    sim_stall(*state, 10);
    assert_true(value_of(meter, "perf:cpu0:energy-core") - before > 0.019);
    assert_string_equal(domain_names(meter), "cpu cpu/0");
}

static void ranks_below_powercap(void **state)
{
    add_package_at_100_watts(*state, "0");
    skip_unless_permitted(*state);
    sim_rapl_socket(*state, 0, 70, 0);

    struct jtap_meter *meter = open_meter(*state, NULL);

    assert_int_equal(source_named(meter, "perf")->state, JTAP_SOURCE_STANDBY);
    assert_watts(*state, meter, "total=70");
}

static void a_refusal_gives_the_paranoid_level(void **state)
{
    uint64_t level = 0;

    if (jt_path_u64(&level, "", "/proc/sys/kernel/perf_event_paranoid") < 0 || level == 0)
        skip();
    add_package_at_100_watts(*state, "0");

    const struct jtap_source_info *source = source_named(open_unprivileged(*state, NULL), "perf");

    if (source->error == ENOSYS)
        skip();
    assert_int_equal(source->state, JTAP_SOURCE_OFF);
    assert_contains(source->reason, sim_path(*state, "perf_event_paranoid is %" PRIu64 ",", level));
    assert_contains(source->remedy, "kernel.perf_event_paranoid=0");
}

static void malformed_files_are_named(void **state)
{
    static const char *const cases[][2] = {
        {"type", "many"},
        {"cpumask", ""},
        {"cpumask", "3-1"},
        {"cpumask", "0-99999999"},
        {"events/energy-pkg", "event=0x02,umask=0x01"},
        {"events/energy-pkg.scale", "2,3e-10"},
        {"events/energy-pkg.scale", "0"},
    };

    assert_int_equal(source_named(open_meter(*state, NULL), "perf")->error, ENOENT);
    for (size_t i = 0; i < JT_COUNT(cases); i++) {
        const char *path = sim_path(*state, DEVICES "power/%s", cases[i][0]);

        add_package_at_100_watts(*state, "0");
        sim_write(*state, path, "%s\n", cases[i][1]);

        const struct jtap_source_info *source = source_named(open_meter(*state, NULL), "perf");

        assert_int_equal(source->state, JTAP_SOURCE_OFF);
        assert_contains(source->reason, path);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        machine_test(agrees_with_perf_stat),
        machine_test(each_event_has_its_domain_and_scale),
        machine_test(packages_add),
        machine_test(two_cpus_of_one_package_count_once),
        machine_test(dies_add_on_intel_and_not_on_amd),
        machine_test(a_package_that_cannot_be_opened_is_named),
        machine_test(amds_cores_are_channels_outside_the_tree),
        machine_test(ranks_below_powercap),
        machine_test(a_refusal_gives_the_paranoid_level),
        machine_test(malformed_files_are_named),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
