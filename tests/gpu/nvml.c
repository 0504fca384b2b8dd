/* Reading NVIDIA GPUs, and the ways in which that fails. */
#include "gpu/support.h"
#include "library/sources/common/nvml_api.h"
#include "sim/machines/gpus.h"
#include "sim/machines/nvidia.h"
#include "sim/machines/rapl.h"

unsigned fake_nvml_users(void);

static void the_counter_is_used(void **state)
{
    sim_nvidia_card(*state, 0, SIM_H100, 300);

    struct measurement run = begin(*state, "nvml", 0);
    struct jtap_span *span = end_after(*state, run, 10);
    const struct jtap_channel_info *channel = jtap_meter_channel(run.meter, 0);

    assert_domain(span, "gpu/0", 3000, 0);
    assert_int_equal(energy_of(span, "gpu/0")->method, JTAP_METHOD_COUNTER);
    assert_string_equal(energy_of(span, "gpu/0")->channel, "nvml:0.energy");
    assert_string_equal(channel->label, "NVIDIA H100 80GB HBM3");
    assert_string_equal(channel->identity, "GPU-c0ffee00-1111-2222-3333-444455556666");
    assert_near(value_of(run.meter, "nvml:0.power"), 300, 0.002);
    assert_near(value_of(run.meter, "nvml:0.power_limit"), 700, 0);
    assert_near(value_of(run.meter, "nvml:0.temperature"), 61, 0);
    assert_null(source_named(run.meter, "nvml")->reason);
}

static void closing_lets_go_of_the_library(void **state)
{
    unsigned before = fake_nvml_users();

    sim_nvidia_card(*state, 0, SIM_H100, 300);

    /* On the real clock, so that the source has its thread. */
    struct jtap_meter *meter = jtap_meter_open(
        &(struct jtap_options){.size = sizeof(struct jtap_options), .sources = "nvml"});

    assert_near(value_of(meter, "nvml:0.power_limit"), 700, 0);
    assert_int_equal(fake_nvml_users(), before + 1);
    jtap_meter_close(meter);
    assert_int_equal(fake_nvml_users(), before);
}

static void without_a_counter_power_is_integrated(void **state)
{
    sim_nvidia_card(*state, 0, SIM_P100, 50);

    struct measurement run = begin(*state, "nvml", 0);

    sim_run(*state, 5);
    sim_part_set_watts(sim_part(*state, "gpu0"), 250);

    struct jtap_span *span = end_after(*state, run, 5);

    assert_domain(span, "gpu/0", 1500, 0);
    assert_int_equal(energy_of(span, "gpu/0")->method, JTAP_METHOD_INTEGRATED);
}

/* The load rises shortly before the end, which a mean over one second hardly sees. */
static void the_bound_follows_the_window(void **state)
{
    const enum sim_nvidia_model models[] = {SIM_V100, SIM_H100, SIM_H100};
    double narrower = 0;

    for (unsigned i = 0; i < 3; i++) {
        sim_nvidia_card(*state, i, models[i], 200);
        sim_nvml_fail(*state, sim_path(*state, "%u/energy", i), JT_NVML_ERROR_NOT_SUPPORTED, 0);
    }
    sim_nvml_fail(*state, "2/instant", JT_NVML_ERROR_NOT_SUPPORTED, 0);

    struct measurement run = begin(*state, "nvml", 0);

    sim_run(*state, 9.5);
    for (unsigned i = 0; i < 3; i++)
        sim_part_set_watts(sim_part(*state, sim_path(*state, "gpu%u", i)), 600);

    struct jtap_span *span = end_after(*state, run, 0.5);

    for (unsigned i = 0; i < 3; i++) {
        const struct jtap_energy *energy = energy_of(span, sim_path(*state, "gpu/%u", i));

        assert_bounds_within(energy, 2200, 0.5 * (600 - 200)); /* the last rise */
        assert_true(energy->plus_minus > 1.2 * narrower);
        narrower = energy->plus_minus;
    }
}

static void a_passing_error_is_retried(void **state)
{
    sim_nvidia_card(*state, 0, SIM_H100, 300);
    sim_nvml_fail(*state, "0/energy", JT_NVML_ERROR_NOT_READY, 3);

    struct jtap_span *span = end_after(*state, begin(*state, "nvml", 0), 10);

    assert_domain(span, "gpu/0", 3000, 0);
    assert_string_equal(energy_of(span, "gpu/0")->channel, "nvml:0.energy");
}

static void a_gpu_that_is_not_ready_at_first_is_kept(void **state)
{
    sim_nvidia_card(*state, 0, SIM_H100, 300);
    sim_nvml_fail(*state, "0/reads", JT_NVML_ERROR_NOT_READY, 0);

    struct jtap_meter *meter = open_meter(*state, NULL);

    sim_nvml_fail(*state, "0/reads", 0, 0);
    sim_run(*state, 1);

    struct jtap_span *span =
        end_after(*state, (struct measurement){meter, jtap_span_begin(meter)}, 10);

    assert_domain(span, "gpu/0", 3000, 0);
    assert_int_equal(energy_of(span, "gpu/0")->method, JTAP_METHOD_COUNTER);
}

static void power_takes_over_from_a_failing_counter(void **state)
{
    sim_nvidia_card(*state, 0, SIM_H100, 300);

    struct measurement run = begin(*state, "nvml", 0);

    sim_run(*state, 10);
    sim_nvml_fail(*state, "0/energy", JT_NVML_ERROR_UNKNOWN, 0);

    const struct jtap_energy *energy = energy_of(end_after(*state, run, 10), "gpu/0");

    assert_near(energy->joules, 6000, 100);
    assert_bounds(energy, 6000);
    assert_string_equal(energy->channel, "nvml:0.power");
}

static void a_gpu_lost_halfway_is_a_gap(void **state)
{
    sim_nvidia_card(*state, 0, SIM_H100, 300);
    sim_nvidia_card(*state, 1, SIM_H100, 400);

    struct measurement run = begin(*state, "nvml", 0);

    sim_run(*state, 5);
    sim_nvml_fail(*state, "0/reads", JT_NVML_ERROR_GPU_IS_LOST, 0);

    struct jtap_span *span = end_after(*state, run, 5);

    assert_int_equal(energy_of(span, "gpu/0")->flags, JTAP_FLAG_GAP);
    assert_near(energy_of(span, "gpu/0")->coverage, 0.5, 0.02);
    assert_bounds(energy_of(span, "gpu/0"), 3000);
    assert_domain(span, "gpu/1", 4000, 0);
}

static void a_lost_gpu_is_named_and_the_others_keep_their_numbers(void **state)
{
    sim_rapl_socket(*state, 0, 100, 0);
    for (unsigned i = 0; i < 3; i++)
        sim_nvidia_card(*state, i, SIM_H100, 100 * (i + 1));
    sim_nvml_fail(*state, "1/handle", JT_NVML_ERROR_GPU_IS_LOST, 0);

    struct measurement run = begin(*state, NULL, 0);
    struct jtap_span *span = end_after(*state, run, 10);

    assert_string_equal(reason_for(run.meter, "gpu/1"), "NVML cannot read gpu/1: the GPU is lost");
    assert_domain(span, "gpu/2", 3000, 0);
    assert_figure(jtap_span_total(span), 5000, JTAP_FLAG_PARTIAL);
}

static void when_every_read_fails_the_total_is_partial(void **state)
{
    const unsigned errors[] = {JT_NVML_ERROR_NOT_SUPPORTED, JT_NVML_ERROR_UNKNOWN,
                               JT_NVML_ERROR_NO_PERMISSION, 12345};

    sim_rapl_socket(*state, 0, 100, 0);
    sim_nvidia_card(*state, 0, SIM_H100, 300);
    for (size_t i = 0; i < JT_COUNT(errors); i++) {
        sim_nvml_fail(*state, "0/reads", errors[i], 0);

        struct measurement run = begin(*state, NULL, 0);
        struct jtap_span *span = end_after(*state, run, 10);

        assert_figure(jtap_span_total(span), 1000, JTAP_FLAG_PARTIAL);
        assert_true(isnan(energy_of(span, "gpu/0")->joules));
        assert_contains(reason_for(run.meter, "gpu/0"), "cannot read");
        assert_int_equal(source_named(run.meter, "nvml")->state, JTAP_SOURCE_OFF);
    }
}

static void a_library_that_does_not_start_says_why(void **state)
{
    sim_nvidia_card(*state, 0, SIM_H100, 300);
    sim_nvidia_card(*state, 1, SIM_H100, 300);
    sim_nvml_fail(*state, "init", JT_NVML_ERROR_LIB_RM_VERSION_MISMATCH, 0);
    setenv("CUDA_VISIBLE_DEVICES", "1", 1);

    struct jtap_meter *meter = open_meter(*state, NULL);

    assert_string_equal(domain_names(meter), "gpu/1");
    assert_contains(reason_for(meter, "gpu/1"), "differ in version");
    assert_contains(source_named(meter, "nvml")->reason, "differ in version");
}

static void a_suspended_gpu_is_not_woken(void **state)
{
    const char *address = sim_nvidia_card(*state, 0, SIM_H100, 0);
    struct sim_part *part = sim_part(*state, "gpu0");

    sim_nvidia_card(*state, 1, SIM_H100, 400);
    sim_gpu_set_asleep(*state, address, true);

    struct measurement run = begin(*state, "nvml", 0);

    sim_run(*state, 10);
    sim_gpu_set_asleep(*state, address, false);
    sim_part_set_watts(part, 100);
    sim_run(*state, 10);
    sim_gpu_set_asleep(*state, address, true);
    sim_part_set_watts(part, 0);

    struct jtap_span *span = end_after(*state, run, 10);

    assert_bounds(energy_of(span, "gpu/0"), 1000);
    assert_true(energy_of(span, "gpu/0")->plus_minus < 200);
    assert_int_equal(energy_of(span, "gpu/0")->flags, 0);
    assert_domain(span, "gpu/1", 12000, 0);
    assert_string_equal(energy_of(span, "gpu/1")->channel, "nvml:1.energy");
}

static void the_counter_stands_still_while_the_gpu_sleeps(void **state)
{
    const char *address = sim_nvidia_card(*state, 0, SIM_H100, 100);

    sim_gpu_set_asleep(*state, address, false);

    struct measurement run = begin(*state, "nvml", 0);

    sim_run(*state, 10);
    sim_gpu_set_asleep(*state, address, true);
    sim_part_set_watts(sim_part(*state, "gpu0"), 0);

    struct jtap_span *span = end_after(*state, run, 10);

    assert_domain(span, "gpu/0", 1000, 0);
}

/* It truly draws 10 W for 12 s. */
static void a_spike_on_waking_is_not_believed(void **state)
{
    const char *address = sim_nvidia_card(*state, 0, SIM_LAPTOP_RTX, 0);

    sim_gpu_set_asleep(*state, address, true);

    struct measurement run = begin(*state, "nvml", 0);

    sim_part_set_watts(sim_part(*state, "gpu0"), 10);
    sim_nvml_misreport(*state, 0, SIM_NVML_POWER, 580);
    sim_run(*state, 0.2);
    sim_gpu_set_asleep(*state, address, false);
    sim_run(*state, 1);
    sim_nvml_misreport(*state, 0, SIM_NVML_POWER, 0);

    const struct jtap_energy *energy = energy_of(end_after(*state, run, 10.8), "gpu/0");

    assert_near(energy->joules, 120, 25);
    assert_true(energy->flags & JTAP_FLAG_GAP);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        gpu_test(the_counter_is_used),
        gpu_test(closing_lets_go_of_the_library),
        gpu_test(without_a_counter_power_is_integrated),
        gpu_test(the_bound_follows_the_window),
        gpu_test(a_passing_error_is_retried),
        gpu_test(a_gpu_that_is_not_ready_at_first_is_kept),
        gpu_test(power_takes_over_from_a_failing_counter),
        gpu_test(a_gpu_lost_halfway_is_a_gap),
        gpu_test(a_lost_gpu_is_named_and_the_others_keep_their_numbers),
        gpu_test(when_every_read_fails_the_total_is_partial),
        gpu_test(a_library_that_does_not_start_says_why),
        gpu_test(a_suspended_gpu_is_not_woken),
        gpu_test(a_spike_on_waking_is_not_believed),
        gpu_test(the_counter_stands_still_while_the_gpu_sleeps),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
