/* AMD and Intel GPUs, through their hwmon chips. */
#include "support/hwmon_checks.h"

#include "sim/machines/gpus.h"

#include <unistd.h>

static const char *gpu_chip(struct sim_machine *machine, enum sim_gpu_model model,
                            const char *address, const char *name)
{
    return sim_hwmon_chip(machine, sim_gpu_device(machine, model, address), name);
}

static void amd_gpus_work_with_either_power_file(void **state)
{
    struct sim_machine *machine = *state;
    const char *both = gpu_chip(machine, SIM_GPU_RADEON, "0000:c1:00.0", "amdgpu");

    sim_hwmon_value(machine, both, "power1_input", "PPT", 30 * WATT);
    sim_hwmon_value(machine, both, "power1_average", "PPT", 30 * WATT);
    sim_hwmon_value(machine, gpu_chip(machine, SIM_GPU_RADEON, "0000:03:00.0", "amdgpu"),
                    "power1_input", "PPT", 100 * WATT);
    sim_hwmon_value(machine, gpu_chip(machine, SIM_GPU_RADEON, "0000:43:00.0", "amdgpu"),
                    "power1_average", "PPT", 200 * WATT);

    struct jtap_meter *meter = open_hwmon(machine);

    assert_string_equal(domain_names(meter), "gpu gpu/0 gpu/1 gpu/2");
    assert_near(mean_watts(machine, meter, "gpu/0"), 100, 0.01);
    assert_near(mean_watts(machine, meter, "gpu"), 330, 0.01);
}

static void a_gpu_is_placed_where_sys_shows_no_pci_devices(void **state)
{
    sim_hwmon_value(*state, sim_hwmon_chip(*state, NULL, "amdgpu"), "power1_input", NULL, WATT);
    assert_string_equal(domain_names(open_hwmon(*state)), "gpu gpu/0");
}

static void an_apu_gives_way_to_its_packages_counter(void **state)
{
    struct sim_machine *machine = *state;
    const char *apu = gpu_chip(machine, SIM_GPU_RADEON, "0000:04:00.0", "amdgpu");

    sim_hwmon_value(machine, apu, "in1_input", "vddnb", 700);
    sim_hwmon_value(machine, apu, "power1_input", "slowPPT", 15 * WATT);
    sim_hwmon_value(machine, apu, "power2_average", "fastPPT", 16 * WATT);
    add_energy_file(machine, chip_on(machine, "platform", "amd_energy.0", "amd_energy"),
                    "energy1_input", "Esocket0", 11);

    struct jtap_meter *meter = open_hwmon(machine);

    assert_near(mean_watts(machine, meter, "module/0"), 15, 0.01);
    assert_near(mean_watts(machine, meter, NULL), 11, 0.01);
}

static void a_card_with_two_dies_counts_once(void **state)
{
    struct sim_machine *machine = *state;
    const char *second = gpu_chip(machine, SIM_GPU_MI250X, "0000:c6:00.0", "amdgpu");

    sim_write(machine, sim_path(machine, "%s/power1_average", second), "%s", "");
    sim_hwmon_value(machine, gpu_chip(machine, SIM_GPU_MI250X, "0000:c1:00.0", "amdgpu"),
                    "power1_average", "PPT", 480 * WATT);

    struct jtap_meter *meter = open_hwmon(machine);
    struct jtap_span *span = measure_for(machine, meter, 10);

    assert_near(energy_of(span, "gpu")->watts, 480, 0.01);
    assert_near(energy_of(span, "gpu/1")->watts, 480, 0.01);
    assert_true(energy_of(span, "gpu/1")->flags & JTAP_FLAG_SHARED);
    assert_null(source_named(meter, "hwmon")->reason);
    jtap_span_free(span);
}

static void intel_packages_and_tiles_are_not_added_to_their_cards(void **state)
{
    struct sim_machine *machine = *state;
    const char *both = gpu_chip(machine, SIM_GPU_XE, "0000:03:00.0", "xe");
    const char *tiled = sim_gpu_device(machine, SIM_GPU_I915, "0000:29:00.0");

    add_energy_file(machine, both, "energy1_input", "card", 150);
    add_energy_file(machine, both, "energy2_input", "pkg", 110);
    add_energy_file(machine, gpu_chip(machine, SIM_GPU_XE, "0000:07:00.0", "xe"), "energy2_input",
                    "pkg", 70);
    add_energy_file(machine, sim_hwmon_chip(machine, tiled, "i915_gt0"), "energy1_input", NULL,
                    200);
    add_energy_file(machine, sim_hwmon_chip(machine, tiled, "i915_gt1"), "energy1_input", NULL,
                    210);
    add_energy_file(machine, sim_hwmon_chip(machine, tiled, "i915"), "energy1_input", NULL, 500);

    struct jtap_meter *meter = open_hwmon(machine);

    assert_string_equal(domain_names(meter),
                        "gpu gpu/0 gpu/0/pkg gpu/1 gpu/2 gpu/2/tile0 gpu/2/tile1");
    assert_near(mean_watts(machine, meter, "gpu"), 720, 0.1);
}

/* The driver's count is right only if it is read within the hardware's range of 262,144 J. */
static void an_intel_gpu_is_read_before_its_register_wraps(void **state)
{
    struct sim_machine *machine = *state;
    const char *chip = gpu_chip(machine, SIM_GPU_I915, "0000:29:00.0", "i915");

    add_energy_file(machine, chip, "energy1_input", NULL, 600);

    struct jtap_meter *meter =
        open_meter(machine, &(struct jtap_options){.sources = "hwmon", .interval_seconds = 3600});
    struct jtap_span *span = jtap_span_begin(meter);
    int reads = watch_reads(machine, chip);

    for (int i = 0; i < 3; i++) {
        sim_run(machine, 400);
        assert_true(count_reads(reads, "energy1_input") > 0);
    }
    jtap_span_update(span);
    assert_bounds(energy_of(span, "gpu/0"), 600 * 1200);
    assert_int_equal(energy_of(span, "gpu/0")->flags, 0);
    jtap_span_free(span);
    close(reads);
}

static void check_sleeping_gpu(struct sim_machine *machine, const char *chip)
{
    int reads = watch_reads(machine, chip);

    sim_hwmon_value(machine, chip, "temp1_input", NULL, 40000);
    sim_gpu_set_asleep(machine, "0000:03:00.0", true);

    struct jtap_meter *meter = open_hwmon(machine);
    double value;

    assert_near(mean_watts(machine, meter, "gpu/0"), 0, 0);
    assert_null(jtap_meter_read(meter, "hwmon:amdgpu-pci-0300.temp1_input", &value));
    assert_null(jtap_meter_read(meter, "hwmon:xe-pci-0300.temp1_input", &value));
    assert_int_equal(count_reads(reads, "_input"), 0);

    struct jtap_span *span = jtap_span_begin(meter);

    sim_gpu_set_asleep(machine, "0000:03:00.0", false);
    sim_run(machine, 20);
    jtap_span_update(span);
    assert_near(energy_of(span, "gpu/0")->joules, 20 * 60, 20);
    assert_true(count_reads(reads, "_input") > 0);
    jtap_span_free(span);
    close(reads);
}

static void a_suspended_gpus_power_is_not_read(void **state)
{
    const char *chip = gpu_chip(*state, SIM_GPU_RADEON, "0000:03:00.0", "amdgpu");

    sim_hwmon_value(*state, chip, "power1_input", "PPT", 60 * WATT);
    check_sleeping_gpu(*state, chip);
}

static void a_suspended_gpus_counter_is_not_read(void **state)
{
    const char *chip = gpu_chip(*state, SIM_GPU_XE, "0000:03:00.0", "xe");

    add_energy_file(*state, chip, "energy1_input", "card", 60);
    check_sleeping_gpu(*state, chip);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        machine_test(amd_gpus_work_with_either_power_file),
        machine_test(a_gpu_is_placed_where_sys_shows_no_pci_devices),
        machine_test(an_apu_gives_way_to_its_packages_counter),
        machine_test(a_card_with_two_dies_counts_once),
        machine_test(intel_packages_and_tiles_are_not_added_to_their_cards),
        machine_test(an_intel_gpu_is_read_before_its_register_wraps),
        machine_test(a_suspended_gpus_power_is_not_read),
        machine_test(a_suspended_gpus_counter_is_not_read),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
