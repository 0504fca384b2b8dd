/* Whole machines, where NVML stands beside other sources and nothing may be counted twice. */
#include "gpu/support.h"
#include "library/sources/common/nvml_api.h"
#include "sim/machines/gpus.h"
#include "sim/machines/hwmon.h"
#include "sim/machines/nvidia.h"

static void an_eight_gpu_server(void **state)
{
    sim_build(*state, "eight_gpus");

    struct measurement run = begin(*state, NULL, 0);
    struct jtap_span *span = end_after(*state, run, 10);

    assert_string_equal(domain_names(run.meter), "cpu cpu/0 cpu/1 mem mem/0 mem/1 gpu gpu/0 gpu/1 "
                                                 "gpu/2 gpu/3 gpu/4 gpu/5 gpu/6 gpu/7");
    assert_string_equal(jtap_meter_basis(run.meter)->covers, "cpu,mem,gpu");
    for (unsigned i = 0; i < 8; i++)
        assert_near(energy_of(span, sim_path(*state, "gpu/%u", i))->joules, 3000 + 100 * i, 40);
    assert_figure(jtap_span_total(span), 31200, 0);
}

static void a_grace_hopper_counts_its_cpu_once(void **state)
{
    const char *const choices[] = {NULL, "nvml"};

    sim_build(*state, "grace_hopper");
    for (size_t i = 0; i < JT_COUNT(choices); i++) {
        struct measurement run = begin(*state, choices[i], 0);
        struct jtap_span *span = end_after(*state, run, 10);

        assert_string_equal(jtap_meter_basis(run.meter)->covers, "module/0");
        assert_figure(jtap_span_total(span), 5000, 0);
        assert_string_equal(energy_of(span, "module/0")->channel, "nvml:0.energy");
        assert_domain(span, "gpu/0", 3800, 0);
        assert_near(value_of(run.meter, "nvml:0.module_power"), 500, 0.002);
        if (!choices[i])
            assert_domain(span, "cpu/0/cores", 900, 0);
    }
}

static void a_job_with_one_grace_hopper_leaves_out_the_other_gpu(void **state)
{
    const struct sim_grace_socket second = {
        .cores = sim_part_new(*state, "cores1", 50),
        .sysio = sim_part_new(*state, "sysio1", 5),
        .memory = sim_part_new(*state, "memory1", 15),
        .gpus = {sim_part_new(*state, "gpu1", 600)},
    };
    const struct sim_nvidia gpu = {.model = SIM_GH200,
                                   .address = "0019:01:00.0",
                                   .part = second.gpus[0],
                                   .module = {second.cores, second.sysio, second.memory}};

    sim_build(*state, "grace_hopper");
    sim_gpu_device(*state, SIM_GPU_NVIDIA, gpu.address);
    sim_grace_rails(*state, 1, &second);
    sim_nvml_gpu(*state, 1, &gpu);
    setenv("CUDA_VISIBLE_DEVICES", "1", 1);

    struct jtap_span *span = end_after(*state, begin(*state, NULL, 0), 10);

    assert_figure(jtap_span_total(span), 10 * (120 + 670), 0);
    span = end_after(*state, begin(*state, "nvml", 0), 10);
    assert_figure(jtap_span_total(span), 10 * 670, JTAP_FLAG_PARTIAL);
}

/*
 * Two modules of a CPU at 100 W and two GPUs, at 400 W and 200 W. Each module draws 40 W more than
 * its parts, as NVIDIA measured for its srt-slurm.
 */
static void add_grace_blackwells(struct sim_machine *machine, bool acpi, bool numa)
{
    for (unsigned socket = 0; socket < 2; socket++) {
        const struct sim_grace_socket parts = {
            .cores = sim_part_new(machine, "cores", 100),
            .sysio = sim_part_new(machine, "sysio", 0),
            .memory = sim_part_new(machine, "rest", 40),
            .gpus = {sim_part_new(machine, "busy", 400), sim_part_new(machine, "idle", 200)},
        };

        if (acpi)
            sim_grace_rails(machine, socket, &parts);
        for (unsigned i = 0; i < 2; i++) {
            const struct sim_nvidia gpu = {
                .model = SIM_GB200,
                .address = sim_path(machine, "00%u%u:01:00.0", socket, 8 + i),
                .part = parts.gpus[i],
                .module = {parts.cores, parts.memory, parts.gpus[1 - i]}};
            const char *folder = sim_gpu_device(machine, SIM_GPU_NVIDIA, gpu.address);

            sim_write(machine, sim_path(machine, "%s/numa_node", folder), "%d\n",
                      numa ? (int)socket : -1);
            sim_nvml_gpu(machine, 2 * socket + i, &gpu);
        }
    }
}

static void the_gpus_of_a_grace_blackwell_read_one_module(void **state)
{
    const char *const choices[] = {NULL, "nvml"};

    add_grace_blackwells(*state, true, true);
    for (size_t i = 0; i < JT_COUNT(choices); i++) {
        struct measurement run = begin(*state, choices[i], 0);
        struct jtap_span *span = end_after(*state, run, 40);

        assert_string_equal(jtap_meter_basis(run.meter)->covers, "module/0,module/1");
        assert_figure(jtap_span_total(span), 40 * 2 * 740, 0);
        assert_domain(span, "gpu", 40 * 2 * 600, 0);
    }
}

static void a_job_with_one_grace_blackwell_pays_for_one(void **state)
{
    add_grace_blackwells(*state, false, true);
    setenv("CUDA_VISIBLE_DEVICES", "2,3", 1);

    struct jtap_span *span = end_after(*state, begin(*state, "nvml", 0), 40);

    assert_near(jtap_span_total(span)->joules, 40 * 740, 100);
    setenv("CUDA_VISIBLE_DEVICES", "2", 1);
    span = end_after(*state, begin(*state, "nvml", 0), 40);
    assert_domain(span, "gpu", 40 * 400, 0);
    assert_true(jtap_span_total(span)->flags & (JTAP_FLAG_SHARED | JTAP_FLAG_PARTIAL));
}

static void a_module_with_unknown_members_is_not_summed(void **state)
{
    add_grace_blackwells(*state, false, false);

    struct measurement run = begin(*state, "nvml", 0);
    struct jtap_span *span = end_after(*state, run, 10);

    assert_figure(jtap_span_total(span), 10 * 2 * 600, JTAP_FLAG_PARTIAL);
    assert_near(value_of(run.meter, "nvml:3.module_power"), 740, 0.002);
}

static void a_power9_shows_each_gpu_and_adds_none_to_its_group(void **state)
{
    sim_build(*state, "power9_nvml");

    struct measurement run = begin(*state, NULL, 0);
    struct jtap_span *span = end_after(*state, run, 20);

    assert_string_equal(jtap_meter_basis(run.meter)->name, "node");
    assert_figure(jtap_span_total(span), 20 * 2025, 0);
    assert_domain(span, "gpu", 20 * 1500, 0);
    assert_domain(span, "gpu/4", 20 * 265, 0);
    assert_bounds(energy_of(span, "other"), 20 * 190);
}

static void a_power9_job_with_one_gpu_pays_for_one(void **state)
{
    sim_build(*state, "power9_nvml");
    setenv("CUDA_VISIBLE_DEVICES", "4", 1);

    struct measurement run = begin(*state, NULL, 0);
    struct jtap_span *span = end_after(*state, run, 20);

    assert_string_equal(jtap_meter_basis(run.meter)->name, "components");
    assert_figure(jtap_span_total(span), 20 * (256 + 79 + 265), 0);
    assert_bounds(energy_of(span, "other"), 20 * 190);
}

static void when_every_read_fails_the_next_source_is_used(void **state)
{
    sim_build(*state, "power9_nvml");
    for (unsigned i = 0; i < 6; i++)
        sim_nvml_fail(*state, sim_path(*state, "%u/reads", i), JT_NVML_ERROR_UNKNOWN, 0);

    struct jtap_span *span = end_after(*state, begin(*state, NULL, 0), 20);

    assert_domain(span, "gpu", 20 * 1500, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        gpu_test(an_eight_gpu_server),
        gpu_test(a_grace_hopper_counts_its_cpu_once),
        gpu_test(a_job_with_one_grace_hopper_leaves_out_the_other_gpu),
        gpu_test(the_gpus_of_a_grace_blackwell_read_one_module),
        gpu_test(a_job_with_one_grace_blackwell_pays_for_one),
        gpu_test(a_module_with_unknown_members_is_not_summed),
        gpu_test(a_power9_shows_each_gpu_and_adds_none_to_its_group),
        gpu_test(a_power9_job_with_one_gpu_pays_for_one),
        gpu_test(when_every_read_fails_the_next_source_is_used),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
