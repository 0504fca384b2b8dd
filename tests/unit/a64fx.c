/* The A64FX source, with this file in place of the kernel's perf events. */
#include "library/sources/common/perf_event.h"
#include "support/check.h"
#include "support/rapl_checks.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>

enum {
    MOST_FDS = 1024
};

/* Each core draws 2 W, each group's cache 3 W and its memory 8 W. */
static struct {
    struct sim_machine *machine;
    double core_nanojoules;
    int refusal;
    double counts_a_second[MOST_FDS];
    int64_t opened_ns[MOST_FDS];
    unsigned events_on[64];
} chip;

int jt_perf_open(uint32_t type, uint64_t config, unsigned cpu, bool pinned)
{
    if (chip.refusal)
        return chip.refusal;

    int fd = open("/dev/null", O_RDONLY | O_CLOEXEC);

    assert_true(type == PERF_TYPE_RAW && pinned && fd >= 0 && fd < MOST_FDS);
    assert_true(config == 0x1e0 || config == 0x3e0 || config == 0x3e8);
    chip.counts_a_second[fd] = 1e9 * (config == 0x1e0   ? 2 / chip.core_nanojoules
                                      : config == 0x3e0 ? 3 / (4 * chip.core_nanojoules)
                                                        : 8.0 / 256);
    chip.opened_ns[fd] = sim_now(chip.machine);
    chip.events_on[cpu]++;
    return fd;
}

int jt_perf_read(int fd, uint64_t *count)
{
    *count = (uint64_t)(chip.counts_a_second[fd] *
                        jt_seconds(sim_now(chip.machine) - chip.opened_ns[fd]));
    return 0;
}

static void build(struct sim_machine *machine, double core_nanojoules, const char *const *nodes)
{
    memset(&chip, 0, sizeof chip);
    chip.machine = machine;
    chip.core_nanojoules = core_nanojoules;
    sim_write(machine, "/sys/devices/system/cpu/cpu0/regs/identification/midr_el1",
              "0x00000000461f0010\n");
    for (int i = 0; nodes[i]; i++)
        sim_write(machine, sim_path(machine, "/sys/devices/system/node/node%d/cpulist", i), "%s\n",
                  nodes[i]);
}

static const char *const fx700[] = {"0-11", "12-23", "24-35", "36-47", NULL};

static void cores_add_up_and_each_group_counts_once(void **state)
{
    build(*state, 8, fx700);
    assert_watts(*state, open_meter(*state, NULL), "total=140 cpu/0=108 mem/0=32 cpu/0/die3=27");
    for (size_t cpu = 0; cpu < JT_COUNT(chip.events_on); cpu++)
        assert_true(chip.events_on[cpu] <= 2);
}

static void the_nodes_of_assistant_cores_are_no_further_groups(void **state)
{
    build(*state, 8, (const char *[]){"0", "1", "", "", "12-23", "24-35", "36-47", "48-59", NULL});
    assert_watts(*state, open_meter(*state, NULL), "total=140");
}

static void the_model_with_24_cores_has_larger_units(void **state)
{
    build(*state, 9, (const char *[]){"0-5", "6-11", "12-17", "18-23", NULL});
    assert_watts(*state, open_meter(*state, NULL), "total=92 mem/0=32");
}

static void assert_off(struct sim_machine *machine, const char *reason)
{
    struct jtap_meter *meter = open_meter(machine, NULL);

    assert_string_equal(domain_names(meter), "");
    assert_contains(source_named(meter, "a64fx")->reason, reason);
}

static void an_unknown_layout_gets_no_guess(void **state)
{
    build(*state, 8, (const char *[]){"0-47", NULL});
    assert_off(*state, "unit is not known");
    build(*state, 8, (const char *[]){"0-11", "12-23", "24-35", "36-40", NULL});
    assert_off(*state, "unit is not known");
}

static void a_refusal_is_explained(void **state)
{
    build(*state, 8, fx700);
    chip.refusal = -EACCES;
    assert_off(*state, "cannot open an energy event on CPU 1");
}

static void a_capture_opens_no_event_on_this_machine(void **state)
{
    build(*state, 8, fx700);
    sim_write(*state, "/capture.txt", "\n");
    sim_write(*state, "/sys/bus/event_source/devices/power/type", "1\n");
    sim_write(*state, "/sys/bus/event_source/devices/power/cpumask", "0\n");
    assert_off(*state, "is a capture");
    assert_contains(source_named(open_meter(*state, NULL), "perf")->reason, "is a capture");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        machine_test(cores_add_up_and_each_group_counts_once),
        machine_test(the_nodes_of_assistant_cores_are_no_further_groups),
        machine_test(the_model_with_24_cores_has_larger_units),
        machine_test(an_unknown_layout_gets_no_guess),
        machine_test(a_refusal_is_explained),
        machine_test(a_capture_opens_no_event_on_this_machine),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
