/* What sources give as a part's rating. The RAPL limits are from users' listings of real machines.
 */
#include "library/sources/common/rapl_rating.h"
#include "sim/machines/gpus.h"
#include "sim/machines/rapl.h"
#include "support/hwmon_checks.h"

#include <endian.h>

extern const struct jtap_source jt_source_powercap, jt_source_msr, jt_source_hwmon;

static struct {
    const struct jtap_source *source;
    const char *domain;
    int (*add_channel)(struct jtap_probe *probe, const struct jtap_channel_spec *spec);
    double watts;
} spy;

static int note_channel(struct jtap_probe *probe, const struct jtap_channel_spec *spec)
{
    if (spec->domain && jt_equal(spec->domain, spy.domain) && isnan(spy.watts))
        spy.watts = spec->rated_watts;
    return spy.add_channel(probe, spec);
}

static int open_spied(struct jtap_probe *probe)
{
    spy.add_channel = probe->add_channel;
    probe->add_channel = note_channel;
    return spy.source->open(probe);
}

/* That of the source's first channel for the domain. */
static double rating_of(struct sim_machine *machine, const struct jtap_source *source,
                        const char *domain)
{
    struct jtap_source spied = *source;

    spied.open = open_spied;
    spy.source = source;
    spy.domain = domain;
    spy.watts = NAN;
    assert_non_null(sim_meter_with(
        machine,
        &(struct jt_meter_config){.sources = (const struct jtap_source *[]){&spied, NULL}}));
    return spy.watts;
}

static void write_limit(struct sim_machine *machine, const char *constraint, double watts)
{
    sim_write(machine, sim_path(machine, JT_POWERCAP "/intel-rapl:1/constraint_%s_uw", constraint),
              "%.0f\n", watts * 1e6);
}

static void a_package_is_rated_for_its_turbo(void **state)
{
    static const struct {
        struct jt_rapl_limits limits;
        double rating;
    } cases[] = {
        {{15, 61, 0}, 61},       /* Surface Pro 7: linux-surface#221 */
        {{95, 4090, 0}, 0},      /* a desktop without limits: node_exporter's tree */
        {{150, 180, 319}, 180},  /* a server */
        {{150, 60, 319}, 319},   /* the same, capped by its user */
        {{150, 4095, 319}, 319}, /* the same, with the limit lifted */
        {{15, 10, 0}, 0},        /* a laptop that saves its battery */
        {{0, 25, 0}, 0},
    };

    (void)state;
    for (size_t i = 0; i < JT_COUNT(cases); i++) {
        struct sim_machine *machine = sim_machine_new(i);

        sim_build(machine, "two_sockets");
        write_limit(machine, "0_max_power", cases[i].limits.tdp);
        write_limit(machine, "1_power_limit", cases[i].limits.turbo_limit);
        write_limit(machine, "1_max_power", cases[i].limits.highest_limit);
        assert_near(rating_of(machine, &jt_source_powercap, "cpu/1"), cases[i].rating, 0);
        assert_near(rating_of(machine, &jt_source_powercap, "cpu/0"), 0, 0);
        assert_near(jt_rapl_package_rating(sim_sysroot(machine), "package-1"), cases[i].rating, 0);
        sim_machine_free(machine);
    }
}

/* In a plain file neighbouring registers overlap: PL2 of 0x610 is also the TDP of 0x614. */
static void put_register(struct sim_machine *machine, int64_t address, uint64_t value)
{
    value = htole64(value);
    sim_write_bytes(machine, "/dev/cpu/0/msr", &value, sizeof value, address);
}

static void the_registers_give_the_highest_limit(void **state)
{
    const uint64_t watt = 8;

    sim_x86_cpus(*state, &(struct sim_x86){.family = 6, .model = 0x55, .packages = 1});
    put_register(*state, 0x700, 0);
    put_register(*state, 0x606, 0xA0E03);
    put_register(*state, 0x614, 150 * watt | 319 * watt << 32);
    assert_near(rating_of(*state, &jt_source_msr, "cpu/0"), 319, 0);
}

static const char *gpu_chip(struct sim_machine *machine, enum sim_gpu_model model, const char *name)
{
    return sim_hwmon_chip(machine, sim_gpu_device(machine, model, "0000:03:00.0"), name);
}

static void a_gpus_highest_cap_counts_and_not_the_one_that_is_set(void **state)
{
    const char *chip = gpu_chip(*state, SIM_GPU_RADEON, "amdgpu");

    sim_hwmon_value(*state, chip, "power1_average", "PPT", 30 * WATT);
    sim_hwmon_value(*state, chip, "power1_cap", NULL, 100 * WATT);
    assert_near(rating_of(*state, &jt_source_hwmon, "gpu/0"), 0, 0);
    sim_hwmon_value(*state, chip, "power1_cap_max", NULL, 350 * WATT);
    assert_near(rating_of(*state, &jt_source_hwmon, "gpu/0"), 350, 0);
    sim_gpu_set_asleep(*state, "0000:03:00.0", true);
    assert_near(rating_of(*state, &jt_source_hwmon, "gpu/0"), 0, 0);
}

static void a_counter_takes_the_rating_of_its_number(void **state)
{
    const char *chip = gpu_chip(*state, SIM_GPU_XE, "xe");

    add_energy_file(*state, chip, "energy2_input", "pkg", 70);
    sim_hwmon_value(*state, chip, "power1_rated_max", NULL, 225 * WATT);
    sim_hwmon_value(*state, chip, "power2_rated_max", NULL, 190 * WATT);
    assert_near(rating_of(*state, &jt_source_hwmon, "gpu/0"), 190, 0);
}

static void placeholders_are_no_rating(void **state)
{
    static const long long placeholders[] = {0, -1000, 1200000, 65535 * WATT, UINT32_MAX * 1000LL};
    const char *chip = chip_on(*state, "acpi", "ACPI000D:00", "power_meter");

    sim_hwmon_value(*state, chip, "power1_average", NULL, 300 * WATT);
    for (size_t i = 0; i < JT_COUNT(placeholders); i++) {
        sim_hwmon_value(*state, chip, "power1_cap_max", NULL, placeholders[i]);
        assert_near(rating_of(*state, &jt_source_hwmon, "node"), 0, 0);
    }
}

static void power9_is_rated_for_its_highest_cap(void **state)
{
    sim_build(*state, "power9");
    sim_write(*state, "/sys/firmware/opal/powercap/system-powercap/powercap-max", "3050\n");
    assert_near(rating_of(*state, &jt_source_hwmon, "node"), 3050, 0);
    assert_near(rating_of(*state, &jt_source_hwmon, "cpu/0"), 0, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_package_is_rated_for_its_turbo),
        machine_test(the_registers_give_the_highest_limit),
        machine_test(a_gpus_highest_cap_counts_and_not_the_one_that_is_set),
        machine_test(a_counter_takes_the_rating_of_its_number),
        machine_test(placeholders_are_no_rating),
        machine_test(power9_is_rated_for_its_highest_cap),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
