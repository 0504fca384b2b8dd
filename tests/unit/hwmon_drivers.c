/* Machines whose only sensor is one hwmon driver, with the names and labels of its source. */
#include "sim/machines/gpus.h"
#include "sim/machines/jetson.h"
#include "sim/machines/rapl.h"
#include "support/hwmon_checks.h"
#include "support/rapl_checks.h"

#include <unistd.h>

enum {
    MOST_RAILS = 5
};

struct rail {
    const char *label;
    double watts;
};

/* power1_input and so on. Unused places have 0 W. */
static void add_rails(struct sim_machine *machine, const char *chip, const struct rail *rails)
{
    for (int i = 0; i < MOST_RAILS && rails[i].watts > 0; i++)
        sim_hwmon_value(machine, chip, sim_path(machine, "power%d_input", i + 1), rails[i].label,
                        llround(rails[i].watts * WATT));
}

#define RAILS(chip, ...) add_rails(machine, chip, (const struct rail[MOST_RAILS]){__VA_ARGS__})

/* With CPUs, so that the estimate is there to be beaten. */
static struct jtap_meter *open_machine(struct sim_machine *machine, const char *basis)
{
    sim_x86_cpus(machine, &(struct sim_x86){.vendor = "AuthenticAMD", .family = 25, .packages = 1});
    sim_write(machine, "/proc/stat", "cpu  1 0 0 9 0 0 0 0 0 0\ncpu0 1 0 0 9 0 0 0 0 0 0\n");
    sim_write(machine, "/proc/meminfo", "MemTotal: 16000000 kB\n");

    struct jtap_meter *meter = open_meter(machine, NULL);

    assert_string_equal(jtap_meter_basis(meter)->name, basis);
    return meter;
}

static void hsmp_has_a_chip_for_each_socket_of_one_device(void **state)
{
    struct sim_machine *machine = *state;

    /* The ninth and the tenth chip are in that order. */
    for (int socket = 0; socket < 2; socket++) {
        const char *chip = sim_path(machine, "/sys/class/hwmon/hwmon%d", 9 + socket);

        sim_write(machine, sim_path(machine, "%s/name", chip), "amd_hsmp_hwmon\n");
        RAILS(chip, {NULL, 120 + 50 * socket});
    }
    assert_watts(machine, open_machine(machine, "components"), "total=290 cpu/0=120 cpu/1=170");
}

static void on_an_mi300a_hsmp_measures_the_module(void **state)
{
    struct sim_machine *machine = *state;

    RAILS(chip_on(machine, "platform", "AMDI0097:00", "amd_hsmp_hwmon"), {NULL, 500});
    RAILS(
        sim_hwmon_chip(machine, sim_gpu_device(machine, SIM_GPU_MI300A, "0000:02:00.0"), "amdgpu"),
        {"PPT", 500});

    struct jtap_meter *meter = open_hwmon(machine);

    assert_string_equal(domain_names(meter), "module/0");
    assert_watts(machine, meter, "total=500");
}

static struct sim_sensor *add_zenergy(struct sim_machine *machine)
{
    const char *chip = chip_on(machine, "platform", "zenergy.0", "zenergy");
    struct sim_sensor_spec socket = {
        .parts = {sim_part_new(machine, "socket", 65)},
        .period_ns = JT_MILLISECOND,
        .unit = 1e-6,
        .modulus = UINT64_C(1) << 48,
        .start = (UINT64_C(1) << 48) - 60 * WATT,
    };

    add_energy_file(machine, chip, "energy1_input", "Ecore000", 3);
    add_energy_file(machine, chip, "energy2_input", "Ecore001", 4);
    return sim_hwmon_sensor(machine, chip, "energy3_input", "Esocket0", &socket);
}

static void zenergy_gives_its_socket_across_an_overflow_and_no_cores(void **state)
{
    add_zenergy(*state);

    struct jtap_meter *meter = open_machine(*state, "components");

    assert_string_equal(domain_names(meter), "cpu cpu/0");
    assert_watts(*state, meter, "total=65");
}

static void two_drivers_for_one_socket_count_once(void **state)
{
    struct sim_machine *machine = *state;

    add_zenergy(machine);
    RAILS(chip_on(machine, "platform", "amd_hsmp", "amd_hsmp_hwmon"), {NULL, 66});
    RAILS(chip_on(machine, "pci", "0000:00:18.3", "zenpower"), {"SVI2_P_Core", 80},
          {"SVI2_P_SoC", 24});
    assert_watts(machine, open_machine(machine, "components"), "total=65");
}

static void zenpower_adds_its_rails(void **state)
{
    struct sim_machine *machine = *state;

    /* On two sockets of Zen 1, each rail is on a chip of its own. */
    RAILS(chip_on(machine, "pci", "0000:00:18.3", "zenpower"), {"cpu0 SVI2_P_SoC", 20});
    RAILS(chip_on(machine, "pci", "0000:00:19.3", "zenpower"), {"cpu0 SVI2_P_Core", 70});
    RAILS(chip_on(machine, "pci", "0000:00:1c.3", "zenpower"), {"cpu1 SVI2_P_SoC", 21});
    RAILS(chip_on(machine, "pci", "0000:00:1d.3", "zenpower"), {"cpu1 SVI2_P_Core", 30});
    assert_watts(machine, open_machine(machine, "components"), "total=141 cpu/0=90 cpu/1=51");
}

/* The values are from a listing of `sensors` by Ampere. */
static void xgene_adds_cores_and_io_by_socket(void **state)
{
    struct sim_machine *machine = *state;

    RAILS(chip_on(machine, "platform", "APMC0D29:01", "apm_xgene"), {"CPU power", 13},
          {"IO power", 23.83});
    RAILS(chip_on(machine, "platform", "APMC0D29:00", "apm_xgene"), {"CPU power", 11},
          {"IO power", 20});
    assert_watts(machine, open_machine(machine, "components"),
                 "total=67.83 cpu/0=31 cpu/1=36.83 cpu/1/cores=13 cpu/0/uncore=20");
}

static void a_socket_with_a_broken_rail_is_not_passed_off_as_whole(void **state)
{
    struct sim_machine *machine = *state;
    const char *second = chip_on(machine, "platform", "APMC0D29:01", "apm_xgene");

    RAILS(second, {"CPU power", 13}, {"IO power", 23});
    RAILS(chip_on(machine, "platform", "APMC0D29:00", "apm_xgene"), {"CPU power", 11},
          {"IO power", 20});
    sim_write(machine, sim_path(machine, "%s/power2_input", second), "%s", "");
    assert_watts(machine, open_machine(machine, "components"), "partial total=31 cpu/1=nan");
}

static void smpro_gives_a_socket_and_its_memory(void **state)
{
    struct sim_machine *machine = *state;

    RAILS(chip_on(machine, "platform", "smpro-hwmon.1.auto", "smpro_hwmon"),
          {"power1 CORE VRD", 60}, {"power2 SoC", 15}, {"power3 DIMM VRD1", 7},
          {"power4 DIMM VRD2", 8}, {"power5 RCA VRD", 19.5});
    assert_watts(machine, open_machine(machine, "components"), "total=109.5 cpu/0=94.5 mem/0=15");
}

static void vera_is_placed_as_grace_is(void **state)
{
    static const struct rail meters[] = {
        {"Total Power in uW", 150},  {"CPU Rail Power in uW", 70},
        {"SOC Rail Power in uW", 6}, {"DRAM Power in uW", 8},
        {"Total Energy In uJ", 2e6}, {"Chipthrot DDR Throttle (samples x1000)", 2},
    };
    struct sim_machine *machine = *state;
    unsigned index = 0;

    for (unsigned socket = 0; socket < 2; socket++)
        for (size_t i = 0; i < JT_COUNT(meters); i++) {
            const char *label = sim_path(machine, "%s socket %u", meters[i].label, socket);
            struct sim_part *part = sim_part_new(machine, label, meters[i].watts + socket);

            sim_acpi_meter(machine, index++, label, 50, &(struct sim_sensor_spec){.parts = {part}});
        }

    struct jtap_meter *meter = open_machine(machine, "components");

    assert_null(strstr(domain_names(meter), "sensor"));
    assert_watts(machine, meter, "total=301 cpu/1=151 cpu/0/cores=70 cpu/0/uncore=6 mem/1=9");
}

static void thor_takes_its_input_or_else_its_modules_rails(void **state)
{
    struct sim_machine *machine = *state;

    sim_ina3221(machine, "2-0040",
                (const struct sim_rail[]){
                    {"VDD_GPU", {sim_part_new(machine, "gpu", 40)}},
                    {"VDD_CPU_SOC_MSS", {sim_part_new(machine, "cpu", 20)}},
                    {"VIN_SYS_5V0", {sim_part_new(machine, "io", 10)}},
                });
    assert_watts(machine, open_machine(machine, "node"), "total=70");
    sim_build(machine, "thor");
    assert_watts(machine, open_machine(machine, "node"), "total=85 sensor/VDD_GPU=40");
}

static void other_drivers_give_their_whole(void **state)
{
    static const struct {
        const char *driver, *basis;
        struct rail rails[MOST_RAILS];
    } cases[] = {
        {"macsmc_hwmon", "node", {{"AC Input Power", 70}, {"Total System Power", 25}}},
        {"spbm", "node", {{"sys_total", 25}, {"soc_pkg", 17}, {"syspl1", 26}}},
        {"ina260_u14", "node", {{NULL, 25}}},
        {"occ", "node", {{"system", 25}}},
        {"occ", "components", {{"0_proc", 25}, {"0_vdd", 20}}},
        {"sbrmi", "components", {{NULL, 25}}},
        {"zenpower", "components", {{"SVI2_P_Core", 15}, {"SVI2_P_SoC", 10}}},
        {"zenpower", "components", {{"RAPL_P_Package", 25}, {"RAPL_P_Core", 2}}},
    };

    (void)state;
    for (size_t i = 0; i < JT_COUNT(cases); i++) {
        struct sim_machine *machine = sim_machine_new(i);

        add_rails(machine, sim_hwmon_chip(machine, NULL, cases[i].driver), cases[i].rails);
        assert_near(mean_watts(machine, open_machine(machine, cases[i].basis), NULL), 25, 1e-6);
        sim_machine_free(machine);
    }
}

static void aem_is_read_by_its_counter_alone(void **state)
{
    const char *chip = chip_on(*state, "platform", "aem.0", "aem2");

    add_energy_file(*state, chip, "energy1_input", NULL, 240);
    sim_hwmon_value(*state, chip, "power1_average", NULL, 240 * WATT);
    sim_hwmon_value(*state, chip, "power5_average", NULL, 675 * WATT);

    int reads = watch_reads(*state, chip);
    struct jtap_meter *meter = open_machine(*state, "node");

    assert_string_equal(domain_names(meter), "node");
    assert_near(mean_watts(*state, meter, NULL), 240, 24);
    assert_int_equal(count_reads(reads, "_average"), 0); /* it would sleep */
    close(reads);
}

static void an_acpi_meter_is_found_once_with_or_without_a_class_entry(void **state)
{
    struct sim_machine *machine = *state;
    const char *device = sim_bus_device(machine, "acpi", "ACPI000D:00");

    sim_symlink(machine, "/sys/bus/acpi/devices/ACPI000D:00", "../../../devices/acpi/ACPI000D:00");
    assert_string_equal(source_named(open_machine(machine, "estimate"), "hwmon")->remedy,
                        "sudo modprobe acpi_power_meter");
    sim_hwmon_value(machine, device, "power1_average", NULL, 217 * WATT);
    assert_near(mean_watts(machine, open_machine(machine, "node"), NULL), 217, 1e-6);
    sim_hwmon_chip(machine, device, "power_meter");
    assert_string_equal(domain_names(open_machine(machine, "node")), "node");
}

/* MangoHud#1874 */
static void add_ryzen_graphics(struct sim_machine *machine, double watts)
{
    const char *device = sim_gpu_device(machine, SIM_GPU_RADEON, "0000:0f:00.0");
    const char *chip = sim_hwmon_chip(machine, device, "amdgpu");

    sim_hwmon_value(machine, chip, "power1_input", "PPT", llround(watts * WATT));
    sim_hwmon_value(machine, chip, "in1_input", "vddnb", 1010);
}

static void a_ryzens_total_is_rapls_whatever_its_graphics_say(void **state)
{
    static const double said[] = {0.012, 3, 50};

    (void)state;
    for (size_t i = 0; i < JT_COUNT(said); i++) {
        struct sim_machine *machine = sim_machine_new(i);

        sim_rapl_socket(machine, 0, 48, 0);
        add_ryzen_graphics(machine, said[i]);
        assert_watts(machine, open_machine(machine, "components"), "total=48");
        sim_machine_free(machine);
    }
}

static void an_impossible_reading_leaves_the_estimate_in_place(void **state)
{
    add_ryzen_graphics(*state, 0.012);

    struct jtap_meter *meter = open_machine(*state, "estimate");
    struct jtap_span *span = measure_for(*state, meter, 2);

    assert_int_equal(jtap_span_total(span)->flags, JTAP_FLAG_ESTIMATED);
    assert_contains(source_named(meter, "hwmon")->reason, "power1_input: says 0.012 W, less than");
    jtap_span_free(span);
}

static void without_rapl_a_ryzens_graphics_measure_its_package(void **state)
{
    add_ryzen_graphics(*state, 15);
    assert_watts(*state, open_machine(*state, "components"), "total=15 module/0=15");
}

static void nouveaus_card_is_counted_beside_another(void **state)
{
    struct sim_machine *machine = *state;
    const char *card = sim_bus_device(machine, "pci", "0000:01:00.0");

    sim_symlink(machine, "/sys/bus/pci/devices/0000:01:00.0", "../../../devices/pci/0000:01:00.0");
    sim_write(machine, sim_path(machine, "%s/class", card), "0x030000\n");
    sim_write(machine, sim_path(machine, "%s/vendor", card), "0x10de\n");
    sim_rapl_socket(machine, 0, 48, 0);
    add_ryzen_graphics(machine, 50);
    assert_watts(machine, open_machine(machine, "components"), "partial total=48");
    RAILS(sim_hwmon_chip(machine, card, "nouveau"), {NULL, 30});
    assert_watts(machine, open_machine(machine, "components"), "total=78 gpu/1=30");
}

static void a_failed_read_of_xe_is_no_wrap(void **state)
{
    struct sim_machine *machine = *state;
    const char *chip =
        sim_hwmon_chip(machine, sim_gpu_device(machine, SIM_GPU_XE, "0000:03:00.0"), "xe");
    const long long start = 262100 * WATT;

    sim_hwmon_value(machine, chip, "energy1_input", "card", start);

    struct jtap_span *span = jtap_span_begin(open_hwmon(machine));

    for (int step = 1; step <= 20; step++) {
        sim_hwmon_value(machine, chip, "energy1_input", NULL, step == 10 ? 0 : start + step * WATT);
        sim_run(machine, 0.1);
    }
    jtap_span_update(span);
    assert_near(energy_of(span, "gpu/0")->joules, 20, 1.5);
    assert_false(energy_of(span, "gpu/0")->flags & JTAP_FLAG_RESET);
    jtap_span_free(span);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        machine_test(hsmp_has_a_chip_for_each_socket_of_one_device),
        machine_test(on_an_mi300a_hsmp_measures_the_module),
        machine_test(zenergy_gives_its_socket_across_an_overflow_and_no_cores),
        machine_test(two_drivers_for_one_socket_count_once),
        machine_test(zenpower_adds_its_rails),
        machine_test(xgene_adds_cores_and_io_by_socket),
        machine_test(a_socket_with_a_broken_rail_is_not_passed_off_as_whole),
        machine_test(smpro_gives_a_socket_and_its_memory),
        machine_test(vera_is_placed_as_grace_is),
        machine_test(thor_takes_its_input_or_else_its_modules_rails),
        cmocka_unit_test(other_drivers_give_their_whole),
        machine_test(aem_is_read_by_its_counter_alone),
        machine_test(an_acpi_meter_is_found_once_with_or_without_a_class_entry),
        cmocka_unit_test(a_ryzens_total_is_rapls_whatever_its_graphics_say),
        machine_test(an_impossible_reading_leaves_the_estimate_in_place),
        machine_test(without_rapl_a_ryzens_graphics_measure_its_package),
        machine_test(nouveaus_card_is_counted_beside_another),
        machine_test(a_failed_read_of_xe_is_no_wrap),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
