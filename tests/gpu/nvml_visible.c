/* Which NVIDIA GPUs are counted. */
#include "gpu/support.h"
#include "library/sources/common/nvml_api.h"
#include "sim/machines/gpus.h"
#include "sim/machines/nvidia.h"

#define UUID_OF_5 "GPU-c0ffee05-1111-2222-3333-444455556666"
#define MIG_UUID "MIG-feedface-1111-2222-3333-444455556666"

static struct jtap_meter *meter_with(struct sim_machine *machine, const char *list)
{
    setenv("CUDA_VISIBLE_DEVICES", list, 1);
    return open_meter(machine, &(struct jtap_options){.sources = "nvml"});
}

static void lists_are_read_as_cuda_reads_them(void **state)
{
    static const struct {
        const char *list, *domains;
        bool complaint;
    } cases[] = {
        {"3", "gpu gpu/3", false},
        {"6, 1", "gpu gpu/1 gpu/6", false},
        {"2,", "gpu gpu/2", false},
        {UUID_OF_5, "gpu gpu/5", false},
        {"GPU-C0FFEE07,0", "gpu gpu/0 gpu/7", false},
        {"+1,2x,03," UUID_OF_5 "zz", "gpu gpu/1 gpu/2 gpu/3 gpu/5", false},
        {"c0ffee05", "", true},
        {"", "", false},
        {"-1", "", true},
        {"0,2,-1,1", "gpu gpu/0 gpu/2", true},
        {"1,8,2", "gpu gpu/1", true},
        {"1,,2", "gpu gpu/1", true},
        {"GPU-c0ffee0", "", true}, /* all eight */
        {"GPU-", "", true},
        {"MIG-none", "", true},
        {"NoDevFiles", "", true},
        {"99999999999999999999999", "", true},
    };

    sim_build(*state, "eight_gpus");
    for (size_t i = 0; i < JT_COUNT(cases); i++) {
        struct jtap_meter *meter = meter_with(*state, cases[i].list);

        assert_string_equal(domain_names(meter), cases[i].domains);
        assert_int_equal(source_named(meter, "nvml")->error, cases[i].complaint ? EINVAL : 0);
    }
}

static void a_program_that_turns_to_another_gpu_has_a_partial_total(void **state)
{
    sim_build(*state, "eight_gpus");
    setenv("CUDA_VISIBLE_DEVICES", "3,5", 1);

    struct jtap_span *span = measure_for(*state, open_meter(*state, NULL), 2);

    setenv("CUDA_VISIBLE_DEVICES", "5", 1);
    assert_int_equal(jtap_span_total(span)->flags, 0);
    setenv("CUDA_VISIBLE_DEVICES", "4", 1);
    jtap_span_update(span);
    assert_int_equal(jtap_span_total(span)->flags, JTAP_FLAG_PARTIAL);
    jtap_span_free(span);
}

static void the_job_pays_for_its_own_gpu(void **state)
{
    sim_build(*state, "eight_gpus");
    setenv("CUDA_VISIBLE_DEVICES", UUID_OF_5, 1);

    struct jtap_span *span = end_after(*state, begin(*state, NULL, 0), 10);

    assert_figure(jtap_span_total(span), 4400 + 3500, 0);
    span = end_after(*state, begin(*state, NULL, JTAP_OPEN_ALL_GPUS), 10);
    assert_figure(jtap_span_total(span), 31200, 0);
}

static void a_mig_instance_stands_for_its_shared_parent(void **state)
{
    const char *const lists[] = {MIG_UUID, "MIG-feedface", "MIG-" UUID_OF_5 "/1/0"};

    sim_build(*state, "eight_gpus");
    sim_write(*state, "/nvml/5/mig", MIG_UUID);
    for (size_t i = 0; i < JT_COUNT(lists); i++) {
        setenv("CUDA_VISIBLE_DEVICES", lists[i], 1);

        struct jtap_span *span = end_after(*state, begin(*state, "nvml", 0), 5);

        assert_domain(span, "gpu", 1750, JTAP_FLAG_SHARED);
    }
    sim_nvml_fail(*state, "5/slots", JT_NVML_ERROR_NO_PERMISSION, 0);
    assert_string_equal(domain_names(meter_with(*state, MIG_UUID)), "gpu gpu/5");
}

/* As in a container that is given one instance, and no variable. */
static void a_gpu_in_mig_mode_is_shared(void **state)
{
    sim_nvidia_card(*state, 0, SIM_H100, 300);
    sim_write(*state, "/nvml/0/mig", MIG_UUID);

    struct jtap_span *span = end_after(*state, begin(*state, "nvml", 0), 10);

    assert_domain(span, "gpu/0", 3000, JTAP_FLAG_SHARED);
}

/* /sys shows the host's four GPUs. NVML lists the second and fourth, and is denied the second. */
static void gpus_that_a_cgroup_withholds_are_hidden(void **state)
{
    for (unsigned i = 0; i < 4; i++) {
        const char *address = sim_path(*state, "0000:%02x:00.0", 0x9 + i);

        sim_gpu_device(*state, SIM_GPU_NVIDIA, address);
        if (i % 2)
            sim_nvml_gpu(*state, i / 2,
                         &(struct sim_nvidia){.address = address,
                                              .part = sim_part_new(*state, address, 100 * i)});
    }
    sim_nvml_fail(*state, "0/handle", JT_NVML_ERROR_NO_PERMISSION, 0);

    struct jtap_span *span = end_after(*state, begin(*state, "nvml", 0), 10);

    assert_domain(span, "gpu", 3000, 0);
    assert_string_equal(domain_names(meter_with(*state, "0")), "gpu gpu/3");

    struct measurement run = begin(*state, "nvml", JTAP_OPEN_ALL_GPUS);

    span = end_after(*state, run, 10);
    assert_domain(span, "gpu", 3000, JTAP_FLAG_PARTIAL);
    assert_contains(reason_for(run.meter, "gpu/0"), "no access");
}

static void an_index_among_unlike_gpus_needs_the_bus_order(void **state)
{
    sim_nvidia_card(*state, 0, SIM_V100, 100);
    sim_nvidia_card(*state, 1, SIM_H100, 300);
    setenv("CUDA_VISIBLE_DEVICES", "0", 1);

    struct measurement run = begin(*state, "nvml", 0);
    struct jtap_span *span = end_after(*state, run, 10);

    assert_domain(span, "gpu", 4000, JTAP_FLAG_SHARED);
    assert_contains(source_named(run.meter, "nvml")->remedy, "CUDA_DEVICE_ORDER=PCI_BUS_ID");
    assert_string_equal(domain_names(meter_with(*state, "GPU-c0ffee01")), "gpu gpu/1");
    setenv("CUDA_DEVICE_ORDER", "PCI_BUS_ID", 1);
    assert_string_equal(domain_names(meter_with(*state, "0")), "gpu gpu/0");
}

static void other_vendors_take_numbers_but_not_indices(void **state)
{
    sim_gpu_device(*state, SIM_GPU_RADEON, "0000:03:00.0");
    sim_nvidia_card(*state, 0, SIM_H100, 100);
    sim_nvidia_card(*state, 1, SIM_H100, 300);
    setenv("CUDA_VISIBLE_DEVICES", "1", 1);

    struct measurement run = begin(*state, NULL, 0);
    struct jtap_span *span = end_after(*state, run, 10);

    assert_string_equal(domain_names(run.meter), "gpu gpu/0 gpu/2");
    assert_string_equal(energy_of(span, "gpu/2")->channel, "nvml:1.energy");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        gpu_test(lists_are_read_as_cuda_reads_them),
        gpu_test(a_program_that_turns_to_another_gpu_has_a_partial_total),
        gpu_test(the_job_pays_for_its_own_gpu),
        gpu_test(a_mig_instance_stands_for_its_shared_parent),
        gpu_test(a_gpu_in_mig_mode_is_shared),
        gpu_test(gpus_that_a_cgroup_withholds_are_hidden),
        gpu_test(an_index_among_unlike_gpus_needs_the_bus_order),
        gpu_test(other_vendors_take_numbers_but_not_indices),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
