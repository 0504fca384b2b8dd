/* /proc/cpuinfo as x86, Arm and POWER write it. */
#include "support/check.h"

#include "library/sources/common/cpuinfo.h"

#include <errno.h>

static struct jt_cpuinfo parsed(struct sim_machine *machine, const char *text)
{
    struct jt_cpuinfo cpu;

    sim_write(machine, "/proc/cpuinfo", "%s", text);
    assert_int_equal(jt_cpuinfo_read(&cpu, sim_sysroot(machine)), 0);
    return cpu;
}

static void x86_is_described_by_its_first_record(void **state)
{
    struct jt_cpuinfo cpu =
        parsed(*state, "processor\t: 0\nvendor_id\t: GenuineIntel\ncpu family\t: 6\nmodel\t\t: 85\n"
                       "model name\t: 8 Xeon: gold\nstepping\t: 7\ncpu MHz\t\t: 2499.998\n"
                       "siblings\t: 48\ncpu cores\t: 24\nflags\t\t: fpu hypervisor avx\n"
                       "vmx flags\t: vnmi\n\nprocessor\t: 1\nmodel\t\t: 1\n");

    assert_string_equal(cpu.vendor, "GenuineIntel");
    assert_string_equal(cpu.name, "8 Xeon: gold");
    assert_true(cpu.family == 6 && cpu.model == 85 && cpu.stepping == 7);
    assert_true(cpu.siblings == 48 && cpu.cores == 24 && cpu.hypervisor);
    assert_near(cpu.mhz, 2499.998, 1e-9);
}

static void arm_and_power_have_their_own_lines(void **state)
{
    struct jt_cpuinfo arm = parsed(*state, "CPU implementer\t: 0x41\nCPU part\t: 0xd4f\n");
    struct jt_cpuinfo power = parsed(*state, "cpu\t\t: POWER9\nclock\t\t: 3800.000000MHz\n");

    assert_true(arm.implementer == 0x41 && arm.part == 0xd4f && !arm.hypervisor);
    assert_string_equal(power.name, "POWER9");
    assert_near(power.mhz, 3800, 0);
}

static void processors_and_packages_may_have_holes(void **state)
{
    struct jt_arena arena = {0};
    struct jt_processor *all;

    assert_int_equal(jt_cpuinfo_processors(&all, &arena, sim_sysroot(*state)), -ENOENT);
    parsed(*state, "processor\t: 1\nphysical id\t: 3\n\nprocessor\t: 4\n\n");
    assert_int_equal(jt_cpuinfo_processors(&all, &arena, sim_sysroot(*state)), 2);
    assert_true(all[0].number == 1 && all[0].package == 3);
    assert_true(all[1].number == 4 && all[1].package == 0);
    jt_arena_free(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        machine_test(x86_is_described_by_its_first_record),
        machine_test(arm_and_power_have_their_own_lines),
        machine_test(processors_and_packages_may_have_holes),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
