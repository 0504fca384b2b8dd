/* AMD GPUs: gpu_metrics, and which GPUs are counted. */
#include "sim/machines/amdgpu.h"
#include "gpu/support.h"
#include "library/sources/common/gpu_metrics.h"
#include "sim/machines/gpus.h"
#include "sim/machines/hwmon.h"
#include "support/rapl_checks.h"

#include <sys/stat.h>
#include <unistd.h>

#define NODES "/sys/class/kfd/kfd/topology/nodes"

/* Of a model that /sys does not name. */
static struct sim_gpu_metrics *add_card(struct sim_machine *machine, unsigned index,
                                        struct sim_gpu_metrics settings)
{
    settings.parts[0] = sim_part_new(machine, sim_path(machine, "gpu%u", index), 300);
    return sim_gpu_metrics(machine, sim_path(machine, "/sys/class/drm/card%u/device", index),
                           settings);
}

static const char *domains_with(struct sim_machine *machine, const char *variable, const char *list)
{
    setenv(variable, list, 1);
    return domain_names(open_meter(machine, &(struct jtap_options){.sources = "amdgpu"}));
}

/* The counters pass 2^32 at once, where that of revision 0 wraps. */
static void every_revision_gives_energy_and_power(void **state)
{
    for (unsigned revision = 0; revision <= 9; revision++)
        add_card(*state, revision, (struct sim_gpu_metrics){.revision = revision});

    struct measurement run = begin(*state, "amdgpu", 0);
    struct jtap_span *span = end_after(*state, run, 2);

    for (unsigned i = 0; i <= 9; i++) {
        const struct jtap_energy *energy = energy_of(span, sim_path(*state, "gpu/%u", i));

        assert_figure(energy, 600, 0);
        assert_near(energy->joules, 600, 0.4);
        assert_int_equal(energy->method, JTAP_METHOD_COUNTER);
        assert_near(value_of(run.meter, sim_path(*state, "amdgpu:%u.power", i)), 300, 0);
    }
}

static void a_bad_table_costs_that_gpu_alone(void **state)
{
    add_card(*state, 0, (struct sim_gpu_metrics){.revision = 42});
    add_card(*state, 1, (struct sim_gpu_metrics){.revision = 5, .cut = 90});
    add_card(*state, 2, (struct sim_gpu_metrics){.revision = 3, .no_energy = 1, .no_power = 1});
    add_card(*state, 3, (struct sim_gpu_metrics){.revision = 3, .no_energy = true});
    add_card(*state, 4, (struct sim_gpu_metrics){.revision = 3, .no_power = true});

    struct measurement run = begin(*state, "amdgpu", 0);
    struct jtap_span *span = end_after(*state, run, 30);

    assert_contains(reason_for(run.meter, "gpu/0"), "gpu_metrics: unknown revision 1.42");
    assert_contains(reason_for(run.meter, "gpu/1"), "cut short");
    assert_contains(reason_for(run.meter, "gpu/2"), "neither energy nor power");
    assert_string_equal(energy_of(span, "gpu/3")->channel, "amdgpu:3.power");
    assert_null(jtap_meter_read(run.meter, "amdgpu:4.power", &(double){0}));
    assert_domain(span, "gpu", 18000, JTAP_FLAG_PARTIAL);
}

static void an_error_value_in_mid_run_is_no_reading(void **state)
{
    struct sim_gpu_metrics *metrics = add_card(*state, 0, (struct sim_gpu_metrics){.revision = 4});
    struct measurement run = begin(*state, "amdgpu", 0);

    sim_run(*state, 2);
    metrics->no_energy = metrics->no_power = true;
    sim_run(*state, 1);
    metrics->no_energy = metrics->no_power = false;

    struct jtap_span *span = end_after(*state, run, 2);

    assert_domain(span, "gpu/0", 1500, 0);
}

/* Each table is in memory of just its length, for the address sanitizer to guard. */
static void no_bytes_lead_the_parser_outside_the_table(void **state)
{
    unsigned accepted = 0;

    for (int round = 0; round < 20000; round++) {
        size_t length = (size_t)sim_random(*state, 1, 120);
        unsigned char *bytes = calloc(1, length);
        struct jt_gpu_metrics metrics;
        uint16_t size = (uint16_t)sim_random(*state, 0, 130);

        for (size_t i = 0; i < length; i++)
            bytes[i] =
                sim_random(*state, 0, 1) < 0.3 ? (unsigned char)sim_random(*state, 0, 256) : 0;
        if (length >= 4) {
            memcpy(bytes, &size, sizeof size);
            bytes[2] = 1;
            bytes[3] = (unsigned char)JT_MIN(round % 20, 9);
        }
        if (jt_gpu_metrics_parse(&metrics, bytes, length) == 0) {
            assert_true(size <= length);
            accepted++;
        }
        free(bytes);
    }
    assert_in_range(accepted, 1000, 10000);
}

static void a_radeons_counter_is_not_used_and_it_is_not_woken(void **state)
{
    const char *address = "0000:03:00.0";
    struct sim_part *part = sim_part_new(*state, "gpu0", 0);
    struct sim_gpu_metrics *metrics =
        sim_gpu_metrics(*state, sim_gpu_device(*state, SIM_GPU_RADEON, address),
                        (struct sim_gpu_metrics){.revision = 3, .parts = {part}, .cut = 1});

    /* While it sleeps the table is spoilt, so that a read would show as a gap. */
    sim_gpu_set_asleep(*state, address, true);

    struct measurement run = begin(*state, "amdgpu", 0);

    sim_run(*state, 10);
    metrics->cut = 0;
    sim_gpu_set_asleep(*state, address, false);
    sim_part_set_watts(part, 200);

    struct jtap_span *span = end_after(*state, run, 30);

    assert_domain(span, "gpu/0", 6000, 0);
    span = end_after(*state, begin(*state, "amdgpu", 0), 1);
    assert_int_equal(energy_of(span, "gpu/0")->method, JTAP_METHOD_INTEGRATED);
}

static void an_mi250x_card_counts_once(void **state)
{
    sim_build(*state, "mi250x");

    struct jtap_span *span = end_after(*state, begin(*state, NULL, 0), 5);

    assert_domain(span, "gpu/0", 5 * 410, 0);
    assert_domain(span, "gpu/1", 5 * 410, JTAP_FLAG_SHARED);
    assert_figure(jtap_span_total(span), 5 * 1010, 0);

    for (int die = 2; die < 4; die++) {
        setenv("ROCR_VISIBLE_DEVICES", sim_path(*state, "%d", die), 1);
        span = end_after(*state, begin(*state, NULL, 0), 5);
        assert_figure(jtap_span_total(span), 5 * (150 + 450), JTAP_FLAG_SHARED);
    }
    span = end_after(*state, begin(*state, NULL, JTAP_OPEN_ALL_GPUS), 5);
    assert_figure(jtap_span_total(span), 5 * 1010, 0);
}

static void an_mi300a_is_a_module(void **state)
{
    sim_build(*state, "mi300a");

    struct measurement run = begin(*state, NULL, 0);
    struct jtap_span *span = end_after(*state, run, 5);

    assert_string_equal(jtap_meter_basis(run.meter)->covers, "module/0,module/1");
    assert_domain(span, "cpu", 5 * 200, 0);
    assert_figure(jtap_span_total(span), 5 * 1100, 0);

    setenv("ROCR_VISIBLE_DEVICES", "1", 1);
    span = end_after(*state, begin(*state, NULL, 0), 5);
    assert_figure(jtap_span_total(span), 5 * (100 + 550), 0);
}

static void lists_are_read_as_rocm_reads_them(void **state)
{
    sim_build(*state, "mi250x");
    assert_string_equal(domains_with(*state, "CUDA_VISIBLE_DEVICES", "2,3"), "gpu gpu/2 gpu/3");
    assert_string_equal(domains_with(*state, "HIP_VISIBLE_DEVICES", ""), "gpu gpu/2 gpu/3");
    assert_string_equal(domains_with(*state, "ROCR_VISIBLE_DEVICES", ""), "");
    assert_string_equal(domains_with(*state, "ROCR_VISIBLE_DEVICES", "0,0,1"), "gpu gpu/0");
    assert_string_equal(domains_with(*state, "ROCR_VISIBLE_DEVICES", "GPU-ABC3,0,9,1"),
                        "gpu gpu/0 gpu/3");
    assert_string_equal(domains_with(*state, "HIP_VISIBLE_DEVICES", "0"), "gpu gpu/3");
}

static void add_node(struct sim_machine *machine, unsigned node, unsigned simds, unsigned location)
{
    sim_write(machine, sim_path(machine, NODES "/%u/properties", node),
              "cpu_cores_count 0\nsimd_count %u\nlocation_id %u\ndomain 0\nunique_id %u\n", simds,
              location, 0xf00 + node);
}

/* The kernel's order is not that of the bus here, and gpu/0 is in two partitions. */
static void add_topology(struct sim_machine *machine)
{
    for (unsigned i = 0; i < 2; i++) {
        const char *address = sim_path(machine, "0000:%u1:00.0", i + 1);
        const char *folder = sim_gpu_device(machine, SIM_GPU_RADEON, address);

        sim_gpu_metrics(machine, folder,
                        (struct sim_gpu_metrics){.revision = 6,
                                                 .parts = {sim_part_new(machine, address, 500)}});
    }
    add_node(machine, 0, 0, 0);
    add_node(machine, 1, 440, 0x2100);
    add_node(machine, 2, 220, 0x1100);
    add_node(machine, 3, 220, 0x1101);
}

static void indices_follow_the_kernels_topology(void **state)
{
    add_topology(*state);
    assert_string_equal(domains_with(*state, "ROCR_VISIBLE_DEVICES", "0"), "gpu gpu/1");
    assert_string_equal(domains_with(*state, "ROCR_VISIBLE_DEVICES", "GPU-0000000000000f03"),
                        "gpu gpu/0");

    struct jtap_span *span = end_after(*state, begin(*state, "amdgpu", 0), 2);

    assert_domain(span, "gpu", 1000, JTAP_FLAG_SHARED);
    setenv("ROCR_VISIBLE_DEVICES", "1,2", 1);
    span = end_after(*state, begin(*state, "amdgpu", 0), 2);
    assert_domain(span, "gpu", 1000, 0);
}

static void a_gpu_that_a_cgroup_withholds_is_hidden(void **state)
{
    add_topology(*state);
    assert_int_equal(chmod(sim_path(*state, "%s" NODES "/1/properties", sim_sysroot(*state)), 0),
                     0);
    assert_string_equal(domain_names(open_unprivileged(*state, NULL)), "gpu gpu/0");
}

static void a_gpu_that_only_hwmon_measures_is_hidden_too(void **state)
{
    for (unsigned i = 0; i < 2; i++) {
        const char *address = sim_path(*state, "0000:%u1:00.0", i + 1);
        const char *chip =
            sim_hwmon_chip(*state, sim_gpu_device(*state, SIM_GPU_RADEON, address), "amdgpu");

        sim_hwmon_value(*state, chip, "power1_input", "PPT", 100000000LL * (i + 1));
    }
    setenv("ROCR_VISIBLE_DEVICES", "1", 1);

    struct jtap_span *span = end_after(*state, begin(*state, NULL, 0), 10);

    assert_domain(span, "gpu", 2000, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        gpu_test(every_revision_gives_energy_and_power),
        gpu_test(a_bad_table_costs_that_gpu_alone),
        gpu_test(an_error_value_in_mid_run_is_no_reading),
        gpu_test(no_bytes_lead_the_parser_outside_the_table),
        gpu_test(a_radeons_counter_is_not_used_and_it_is_not_woken),
        gpu_test(an_mi250x_card_counts_once),
        gpu_test(an_mi300a_is_a_module),
        gpu_test(lists_are_read_as_rocm_reads_them),
        gpu_test(indices_follow_the_kernels_topology),
        gpu_test(a_gpu_that_a_cgroup_withholds_is_hidden),
        gpu_test(a_gpu_that_only_hwmon_measures_is_hidden_too),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
