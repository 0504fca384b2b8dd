/* PAPI's event names, as its components spell them, find the right channels. */
#include "library/meter/meter.h"
#include "sim/machines/hwmon.h"
#include "sim/machines/rapl.h"
#include "support/check.h"

#include <stdio.h>

static void assert_finds(struct jtap_meter *meter, const char *name, const char *channel)
{
    double value;
    const struct jtap_channel_info *info = jtap_meter_read(meter, name, &value);

    assert_string_equal(info ? info->name : jtap_last_error(), channel);
}

static void assert_refuses(struct jtap_meter *meter, const char *name, const char *message)
{
    double value;

    assert_null(jtap_meter_read(meter, name, &value));
    assert_contains(jtap_last_error(), message);
}

/* `channels` has a space after each name. */
static void assert_watches(struct jtap_meter *meter, const char *pattern, const char *channels)
{
    struct jt_watch *watch = jt_watch_begin(meter, &pattern, 1);
    const struct jt_watched *results;
    size_t count = jt_watch_finish(watch, &results), used = 0;
    char names[1024] = "";

    for (size_t i = 0; i < count && used < sizeof names; i++)
        used +=
            (size_t)snprintf(names + used, sizeof names - used, "%s ", results[i].channel->name);
    jt_watch_free(watch);
    assert_string_equal(names, channels);
}

static struct jtap_meter *meter_on(void **state, const char *machine)
{
    sim_build(*state, machine);
    return open_meter(*state, NULL);
}

static void rapl_names_follow_the_domains(void **state)
{
    struct jtap_meter *meter = meter_on(state, "two_sockets");

    assert_finds(meter, "rapl:::PACKAGE_ENERGY:PACKAGE1", "powercap:intel-rapl:1");
    assert_finds(meter, "rapl:::DRAM_ENERGY:PACKAGE0", "powercap:intel-rapl:0:0");
    assert_finds(meter, "rapl:::PP0_ENERGY:PACKAGE1", "powercap:intel-rapl:1:1");
    assert_finds(meter, "cray_rapl:::DRAM_ENERGY", "powercap:intel-rapl:0:0");
    assert_watches(meter, "cray_rapl:::PACKAGE_ENERGY",
                   "powercap:intel-rapl:0 powercap:intel-rapl:1 ");

    double before = value_of(meter, "rapl:::PACKAGE_ENERGY:PACKAGE0");

    sim_run(*state, 2);
    assert_near(value_of(meter, "rapl:::PACKAGE_ENERGY:PACKAGE0") - before, 200, 0.2);
}

static void a_zone_with_two_routes_has_one_name(void **state)
{
    sim_build(*state, "psys_laptop");
    sim_powercap_zone(*state, &(struct sim_zone){"intel-rapl-mmio:0", "package-0",
                                                 .part = sim_part(*state, "cpu0")});

    struct jtap_meter *meter = open_meter(*state, NULL);

    assert_watches(meter, "rapl:::PACKAGE_ENERGY:*", "powercap:intel-rapl:0 ");
    assert_finds(meter, "rapl:::PP1_ENERGY:PACKAGE0", "powercap:intel-rapl:0:1");
    assert_finds(meter, "rapl:::PSYS_ENERGY:PACKAGE0", "powercap:intel-rapl:1");
}

static void without_powercap_the_next_route_has_the_name(void **state)
{
    /* The registers for units (2^-14 J) and for the package's energy (5 J), little-endian. */
    static const uint8_t units[8] = {3, 14}, energy[8] = {0, 0x40, 1};

    sim_x86_cpus(*state, &(struct sim_x86){.family = 6, .model = 0x55, .packages = 1});
    sim_write_bytes(*state, "/dev/cpu/0/msr", units, sizeof units, 0x606);
    sim_write_bytes(*state, "/dev/cpu/0/msr", energy, sizeof energy, 0x611);

    struct jtap_meter *meter = open_meter(*state, NULL);

    assert_finds(meter, "rapl:::PACKAGE_ENERGY:PACKAGE0", "msr:package-0");
    assert_near(value_of(meter, "rapl:::PACKAGE_ENERGY:PACKAGE0"), 5, 0);
}

static void powercap_zones_are_numbered_by_package(void **state)
{
    static const struct sim_zone zones[] = {{"intel-rapl:0", .name = "psys"},
                                            {"intel-rapl:1", .name = "package-0"},
                                            {"intel-rapl:1:0", .name = "dram"}};
    static const char *const files[][2] = {
        {"name", "long_term"}, {"power_limit_uw", "150000000"}, {"max_power_uw", "165000000"}};

    for (size_t i = 0; i < JT_COUNT(zones); i++) {
        struct sim_zone zone = zones[i];

        zone.part = sim_part_new(*state, zone.name, 50);
        sim_powercap_zone(*state, &zone);
    }
    for (size_t i = 0; i < JT_COUNT(files); i++)
        sim_write(*state,
                  sim_path(*state, "/sys/class/powercap/intel-rapl:1/constraint_0_%s", files[i][0]),
                  "%s\n", files[i][1]);

    struct jtap_meter *meter = open_meter(*state, NULL);

    assert_watches(meter, "powercap:::ENERGY_UJ:*",
                   "powercap:intel-rapl:1 powercap:intel-rapl:1:0 ");
    assert_finds(meter, "powercap:::ENERGY_UJ:ZONE0", "powercap:intel-rapl:1");
    assert_finds(meter, "powercap:::ENERGY_UJ:ZONE0_SUBZONE0", "powercap:intel-rapl:1:0");
    assert_near(value_of(meter, "powercap:::POWER_LIMIT_A_UW:ZONE0"), 150, 1e-9);
    assert_near(value_of(meter, "rapl:::THERMAL_SPEC:PACKAGE0"), 165, 1e-9);
}

static void lmsensors_names_have_every_old_spelling(void **state)
{
    const char *chip =
        sim_hwmon_chip(*state, sim_bus_device(*state, "platform", "opal-sensor"), "ibmpowernv");

    sim_hwmon_value(*state, chip, "power1_input", "System", 426000000);
    sim_hwmon_value(*state, chip, "power5_input", "Chip 0 ", 157000000);
    sim_hwmon_value(*state, chip, "temp3_input", NULL, 41000);

    struct jtap_meter *meter = open_meter(*state, NULL);

    assert_near(value_of(meter, "lm_sensors:::ibmpowernv-isa-0000.Chip 0 .power5_input"), 157,
                1e-9);
    assert_near(value_of(meter, "lm_sensors:::ibmpowernv-isa-0000.Chip_0_.power5_input"), 157,
                1e-9);
    assert_near(value_of(meter, "lmsensors:::ibmpowernv-isa-0000.Chip_0_.power5_input"), 157, 1e-9);
    assert_near(value_of(meter, "lmsensors:::ibmpowernv-isa-0000.System.power1_input"), 426, 1e-9);
    assert_near(value_of(meter, "lmsensors:::ibmpowernv-isa-0000.temp3.temp3_input"), 41, 1e-9);
    assert_watches(meter, "lm*:::*Chip*", "hwmon:ibmpowernv-isa-0000.power5_input ");
    /* The numbers in file names change with the firmware: a stale name must not find another rail.
     */
    assert_refuses(meter, "lm_sensors:::ibmpowernv-isa-0000.Chip 0 .power1_input",
                   "did you mean 'lm_sensors:::ibmpowernv-isa-0000.Chip 0 .power5_input'");
}

static void acpi_meters_go_by_their_feature(void **state)
{
    struct sim_sensor_spec spec = {.parts = {sim_part_new(*state, "all", 319)}};

    sim_acpi_meter(*state, 0, "Acme", 1000, &spec);
    sim_run(*state, 2);
    assert_near(
        value_of(open_meter(*state, NULL), "lmsensors:::power_meter-acpi-0.power1.power1_average"),
        319, 0.01);
}

static void cray_pm_names_are_files(void **state)
{
    struct jtap_meter *meter = meter_on(state, "cray_ex");

    assert_finds(meter, "cray_pm:::PM_ENERGY:NODE", "cray:energy");
    assert_finds(meter, "cray_pm:::PM_ENERGY:MEMORY", "cray:memory_energy");
    assert_finds(meter, "cray_pm:::PM_POWER:CPU", "cray:cpu_power");
    assert_finds(meter, "cray_pm:::PM_POWER_CAP:NODE", "cray:power_cap");
    assert_finds(meter, "cray_pm:::PM_FRESHNESS", "cray:freshness");
    assert_watches(meter, "cray_pm:::PM_ENERGY:ACC[01]", "cray:accel0_energy cray:accel1_energy ");
}

static void the_one_accelerator_of_xc_has_no_number(void **state)
{
    assert_finds(meter_on(state, "cray_xc"), "cray_pm:::PM_POWER:ACC", "cray:accel_power");
}

static void net_and_micpower_names(void **state)
{
    struct jtap_meter *meter = meter_on(state, "xeon_phi");

    assert_finds(meter, "micpower:::tot0", "micras:tot0");
    assert_finds(meter, "micpower:::vccp:pwr", "micras:vccp.pwr");
    assert_finds(meter, "net:::lo:rx:bytes", "net:lo.rx_bytes");
    assert_finds(meter, "net:::lo:tx:dropped", "net:lo.tx_drop");
    assert_finds(meter, "net:::lo.rx.errors", "net:lo.rx_errs");
}

static void a_wrong_name_gets_the_nearest_or_the_cause(void **state)
{
    struct jtap_meter *meter = meter_on(state, "two_sockets");

    assert_refuses(meter, "rapl:::PACKAGE_ENERGY:PACKAGE", "'rapl:::PACKAGE_ENERGY:PACKAGE0'?");
    assert_refuses(meter, "ralp:::DRAM_ENERGY:PACKAGE1", "'rapl:::DRAM_ENERGY:PACKAGE1'?");
    assert_refuses(meter, "cray_pm:::PM_ENERGY:NODE", "the source cray is not on: no /sys/cray");
    assert_refuses(meter, ":::", "no channel named ':::'");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        machine_test(rapl_names_follow_the_domains),
        machine_test(a_zone_with_two_routes_has_one_name),
        machine_test(without_powercap_the_next_route_has_the_name),
        machine_test(powercap_zones_are_numbered_by_package),
        machine_test(lmsensors_names_have_every_old_spelling),
        machine_test(acpi_meters_go_by_their_feature),
        machine_test(cray_pm_names_are_files),
        machine_test(the_one_accelerator_of_xc_has_no_number),
        machine_test(net_and_micpower_names),
        machine_test(a_wrong_name_gets_the_nearest_or_the_cause),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
