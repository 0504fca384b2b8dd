/* A node's own sensors for its GPUs, beside the vendors' sources and a job's choice of GPUs. */
#include "gpu/support.h"
#include "sim/machines/nvidia.h"

/* NVML for the parts gpu0, gpu1, ..., at addresses that end in `bus`. */
static void add_nvml(struct sim_machine *machine, enum sim_nvidia_model model, unsigned count,
                     const char *bus)
{
    for (unsigned i = 0; i < count; i++) {
        struct sim_nvidia gpu = {
            .model = model,
            .address = sim_path(machine, "00%u%s", i, bus),
            .part = sim_part(machine, sim_path(machine, "gpu%u", i)),
        };

        if (model == SIM_GH200)
            gpu.module[0] = sim_part(machine, sim_path(machine, "cpu%u", i));
        sim_nvml_gpu(machine, i, &gpu);
    }
}

static void a_cray_job_with_one_die_pays_for_its_card(void **state)
{
    sim_build(*state, "cray_ex");
    setenv("ROCR_VISIBLE_DEVICES", "3", 1);

    struct measurement run = begin(*state, NULL, 0);
    struct jtap_span *span = end_after(*state, run, 20);

    assert_string_equal(jtap_meter_basis(run.meter)->name, "components");
    assert_figure(jtap_span_total(span), 20 * (140 + 75 + 410), JTAP_FLAG_SHARED);
    assert_bounds(energy_of(span, "other"), 20 * 65);
}

static void a_cray_gh200_does_not_add_nvmls_modules_to_its_parts(void **state)
{
    sim_build(*state, "cray_gh200");
    add_nvml(*state, SIM_GH200, 4, "9:01:00.0");

    struct jtap_span *span = end_after(*state, begin(*state, NULL, 0), 60);

    assert_figure(jtap_span_total(span), 60 * 2300, 0);
    assert_domain(span, "module/1", 60 * (70 + 420), 0);
    assert_domain(span, "cpu", 60 * 300, 0);
    assert_domain(span, "gpu", 60 * 1720, 0);
    assert_domain(span, "other", 60 * 280, 0);
}

static void gpus_that_only_nvml_sees_are_not_added_to_their_socket(void **state)
{
    sim_build(*state, "power9_occ");
    add_nvml(*state, SIM_V100, 6, "4:04:00.0");

    struct jtap_span *span = end_after(*state, begin(*state, NULL, 0), 60);

    assert_domain(span, "gpu/4", 60 * 265, 0);
    assert_domain(span, "gpu", 60 * 1500, 0);
    assert_domain(span, "other", 60 * 190, 0);
}

static void papi_names_a_gpu_by_its_product(void **state)
{
    double value;

    sim_build(*state, "power9_nvml");

    struct measurement run = begin(*state, NULL, 0);

    end_after(*state, run, 2);
    assert_near(value_of(run.meter, "nvml:::Tesla_V100-SXM2-16GB:device_4:power"), 265, 0.01);
    assert_near(value_of(run.meter, "nvml:::Tesla_V100-SXM2-16GB:power_management_limit"), 300,
                1e-9);

    const struct jtap_channel_info *info = jtap_meter_read(
        run.meter, "nvml:::Tesla_V100-SXM2-16GB:device_2:total_energy_consumption", &value);

    assert_non_null(info);
    assert_string_equal(info->name, "nvml:2.energy");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        gpu_test(a_cray_job_with_one_die_pays_for_its_card),
        gpu_test(a_cray_gh200_does_not_add_nvmls_modules_to_its_parts),
        gpu_test(gpus_that_only_nvml_sees_are_not_added_to_their_socket),
        gpu_test(papi_names_a_gpu_by_its_product),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
