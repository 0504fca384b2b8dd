/* Domains, sums and the total: each joule is counted once. Spans last one second. */
#include "support/channels.h"
#include "support/check.h"

#include "library/model/parts.h"

#include <errno.h>

static void add(struct sim_machine *machine, double watts, int64_t period_ms,
                struct jtap_channel_spec spec)
{
    struct sim_sensor_spec sensor = {.parts = {sim_part_new(machine, spec.domain, watts)},
                                     .period_ns = period_ms * JT_MILLISECOND,
                                     .unit = 1e-6};

    sim_channel(machine, sim_sensor_new(machine, &sensor), &spec);
}

#define ADD(watts, ...) add(*state, watts, 1, (struct jtap_channel_spec){.domain = __VA_ARGS__})

static struct jtap_span *expect_total(struct sim_machine *machine, struct jtap_meter *meter,
                                      const char *basis, const char *covers, double joules,
                                      unsigned flags)
{
    struct jtap_span *span = measure_for(machine, meter, 1);

    assert_string_equal(jtap_meter_basis(meter)->name, basis);
    assert_string_equal(jtap_meter_basis(meter)->covers, covers);
    assert_near(jtap_span_total(span)->joules, joules, 1e-4);
    assert_int_equal(jtap_span_total(span)->flags & ~(unsigned)JTAP_FLAG_COARSE, flags);
    return span;
}

static void nothing_is_added_to_its_parent(void **state)
{
    ADD(9.61, "platform");
    ADD(0.21, "cpu/0/uncore");
    ADD(3.78, "cpu/0");
    ADD(0.84, "cpu/0/cores");
    ADD(7, "sensor/rail");
    ADD(8, "battery/0");

    struct jtap_meter *meter = open_meter(*state, NULL);

    assert_string_equal(domain_names(meter),
                        "cpu cpu/0 cpu/0/cores cpu/0/uncore platform battery/0 sensor/rail");
    jtap_span_free(expect_total(*state, meter, "components", "cpu", 3.78, 0));
}

static void dies_add_up_to_their_socket(void **state)
{
    ADD(60, "cpu/0/die0");
    ADD(70, "cpu/0/die1");
    ADD(40, "cpu/0/die0/cores");
    ADD(45, "cpu/0/die1/cores");
    ADD(100, "cpu/1");
    ADD(5, "mem/0/die1");

    struct jtap_meter *meter = open_meter(*state, NULL);
    struct jtap_span *span = expect_total(*state, meter, "components", "cpu,mem", 235, 0);

    assert_near(energy_of(span, "cpu/0")->joules, 130, 1e-4);
    assert_int_equal(energy_of(span, "cpu/0")->method, JTAP_METHOD_SUM);
    assert_near(energy_of(span, "cpu/0/cores")->joules, 85, 1e-4);
    jtap_span_free(span);
}

static void a_counter_beats_a_sample_and_a_finer_one_a_coarser(void **state)
{
    struct sim_sensor_spec sampler = {
        .parts = {sim_part_new(*state, "x", 1)}, .power = true, .unit = 1};

    sim_channel(*state, sim_sensor_new(*state, &sampler),
                &(struct jtap_channel_spec){.name = "sample", .domain = "cpu/0"});
    add(*state, 2, 100, (struct jtap_channel_spec){.name = "coarse", .domain = "cpu/0"});
    ADD(3, "cpu/0", .name = "fine");
    ADD(4, "cpu/0", .name = "twin");

    struct jtap_meter *meter = open_meter(*state, NULL);

    assert_string_equal(jtap_meter_domain(meter, 1)->channel, "sim:fine");
    jtap_span_free(expect_total(*state, meter, "components", "cpu", 3, 0));
}

static void a_module_replaces_its_parts(void **state)
{
    ADD(700, "module/0", .covers = "cpu/0,mem/0,gpu/0");
    ADD(100, "cpu/0");
    ADD(90, "cpu/1");
    ADD(200, "gpu/1");

    struct jtap_meter *meter = open_meter(*state, NULL);
    struct jtap_span *span =
        expect_total(*state, meter, "components", "cpu/1,gpu,module/0", 990, 0);

    assert_near(energy_of(span, "cpu")->joules, 190, 1e-4);
    assert_int_equal(energy_of(span, "gpu")->flags, JTAP_FLAG_PARTIAL);
    jtap_span_free(span);
}

static void add_three_gpus_with_a_common_sensor(void **state)
{
    ADD(100, "cpu/0");
    ADD(630, "module/0", .covers = "gpu/0,gpu/1,gpu/2");
    ADD(100, "gpu/0");
    ADD(200, "gpu/1");
    ADD(300, "gpu/2");
}

static void a_sensor_for_three_gpus_is_not_added_to_theirs(void **state)
{
    add_three_gpus_with_a_common_sensor(state);
    jtap_span_free(expect_total(*state, open_meter(*state, NULL), "components", "cpu,gpu", 730, 0));
}

static void hidden_gpus_are_in_no_sum_and_not_in_other(void **state)
{
    add_three_gpus_with_a_common_sensor(state);
    ADD(800, "node");
    sim_declare_part(*state, "gpu/0", JTAP_PART_HIDDEN, NULL);
    sim_declare_part(*state, "gpu/2", JTAP_PART_HIDDEN, NULL);

    struct jtap_meter *meter = open_meter(*state, NULL);
    struct jtap_span *span = expect_total(*state, meter, "components", "cpu,gpu", 300, 0);

    assert_string_equal(domain_names(meter), "node cpu cpu/0 gpu gpu/1 module/0 other");
    assert_near(energy_of(span, "other")->joules, 70, 1e-4);
    assert_int_equal(energy_of(span, "module/0")->flags, JTAP_FLAG_SHARED);
    jtap_span_free(span);

    meter = open_meter(*state, &(struct jtap_options){.flags = JTAP_OPEN_ALL_GPUS});
    jtap_span_free(expect_total(*state, meter, "node", "node", 800, 0));
}

static void other_is_left_out_if_a_hidden_gpu_would_land_in_it(void **state)
{
    ADD(800, "node");
    ADD(100, "cpu/0");
    sim_declare_part(*state, "gpu/0", JTAP_PART_HIDDEN, NULL);
    assert_string_equal(domain_names(open_meter(*state, NULL)), "node cpu cpu/0");
}

static void a_card_of_two_dies_counts_once(void **state)
{
    ADD(100, "cpu/0");
    ADD(400, "gpu/0", .covers = "gpu/0,gpu/1");
    ADD(400, "gpu/1", .covers = "gpu/0,gpu/1", .traits = JTAP_TRAIT_SHARED);
    jtap_span_free(expect_total(*state, open_meter(*state, NULL), "components", "cpu,gpu", 500, 0));

    sim_declare_part(*state, "gpu/0", JTAP_PART_HIDDEN, NULL);
    jtap_span_free(expect_total(*state, open_meter(*state, NULL), "components", "cpu,gpu", 500,
                                JTAP_FLAG_SHARED));
}

static void a_channel_for_all_sockets_is_not_added_to_theirs(void **state)
{
    add(*state, 210, 100, (struct jtap_channel_spec){.domain = "cpu"});
    ADD(100, "cpu/0");
    ADD(100, "cpu/1");
    jtap_span_free(expect_total(*state, open_meter(*state, NULL), "components", "cpu", 210, 0));
}

static void a_node_at_five_hertz_is_the_total(void **state)
{
    add(*state, 500, 200, (struct jtap_channel_spec){.domain = "node"});
    ADD(100, "cpu/0");
    ADD(20, "mem/0");

    struct jtap_span *span = expect_total(*state, open_meter(*state, NULL), "node", "node", 500, 0);

    assert_near(energy_of(span, "other")->joules, 380, 1e-4);
    jtap_span_free(span);
}

static void a_slower_node_is_the_total_only_without_a_cpu_sensor(void **state)
{
    add(*state, 500, 1000, (struct jtap_channel_spec){.domain = "node"});
    ADD(200, "gpu/0");
    jtap_span_free(expect_total(*state, open_meter(*state, NULL), "node", "node", 500, 0));

    ADD(100, "cpu/0");
    jtap_span_free(expect_total(*state, open_meter(*state, NULL), "components", "cpu,gpu", 300, 0));
    jtap_span_free(expect_total(*state, open_meter(*state, &(struct jtap_options){.total = "node"}),
                                "node", "node", 500, 0));
}

static void parts_that_exceed_the_node_leave_other_unknown(void **state)
{
    ADD(140, "node");
    ADD(150, "cpu/0");

    struct jtap_span *span = measure_for(*state, open_meter(*state, NULL), 1);

    assert_true(isnan(energy_of(span, "other")->joules));
    assert_int_equal(energy_of(span, "other")->flags, JTAP_FLAG_IMPLAUSIBLE);
    jtap_span_free(span);
}

static void an_unreadable_accelerator_is_named_and_makes_the_total_partial(void **state)
{
    ADD(100, "cpu/0");
    sim_declare_part(*state, "gpu/0", 0, "its driver is too old");

    struct jtap_meter *meter = open_meter(*state, NULL);
    struct jtap_span *span =
        expect_total(*state, meter, "components", "cpu", 100, JTAP_FLAG_PARTIAL);

    assert_string_equal(domain_names(meter), "cpu cpu/0 gpu/0");
    assert_string_equal(jtap_meter_domain(meter, 2)->reason, "its driver is too old");
    assert_true(isnan(energy_of(span, "gpu/0")->joules));
    jtap_span_free(span);
}

static void a_channel_that_fails_at_once_is_passed_over(void **state)
{
    ADD(100, "cpu/0");
    sim_sensor_fail(add_counter(*state, "cpu/1", 100, 0), -ENODATA);

    struct jtap_meter *meter = open_meter(*state, NULL);

    jtap_span_free(expect_total(*state, meter, "components", "cpu", 100, JTAP_FLAG_PARTIAL));
    assert_contains(source_named(meter, "sim")->reason, "cannot read sim:cpu/1: No data");
}

static void an_estimate_and_a_measured_gpu_stay_apart(void **state)
{
    ADD(50, "estimate", .model_error = 0.4);
    ADD(200, "gpu/0");

    struct jtap_span *span = expect_total(*state, open_meter(*state, NULL), "estimate",
                                          "gpu,estimate", 250, JTAP_FLAG_ESTIMATED);

    assert_near(jtap_span_total(span)->estimated_joules, 50, 1e-4);
    assert_near(jtap_span_total(span)->plus_minus, 21, 0.1);
    assert_int_equal(energy_of(span, "estimate")->method, JTAP_METHOD_MODEL);
    assert_int_equal(energy_of(span, "gpu")->flags, 0);
    jtap_span_free(span);
}

static void a_gpu_alone_is_a_partial_total(void **state)
{
    ADD(200, "gpu/0");
    jtap_span_free(expect_total(*state, open_meter(*state, NULL), "components", "gpu", 200,
                                JTAP_FLAG_PARTIAL));
}

static void with_nothing_to_total_the_total_is_unknown(void **state)
{
    ADD(5, "sensor/rail");

    struct jtap_meter *meter = open_meter(*state, NULL);
    struct jtap_span *span = measure_for(*state, meter, 1);

    assert_string_equal(jtap_meter_basis(meter)->name, "none");
    assert_true(isnan(jtap_span_total(span)->joules));
    jtap_span_free(span);
}

static void a_mistyped_domain_gets_a_suggestion(void **state)
{
    ADD(100, "cpu/0");
    ADD(10, "mem/0");
    assert_null(sim_meter(*state, &(struct jtap_options){.total = "mem0"}));
    assert_contains(jtap_last_error(), "no domain named 'mem0'; did you mean 'mem");
}

static void domains_are_listed_in_natural_order(void **state)
{
    ADD(1, "sensor/a-b");
    ADD(1, "sensor/a/x");
    ADD(1, "sensor/a");
    ADD(1, "gpu/10");
    ADD(1, "gpu/1");
    ADD(1, "gpu/2");

    struct jtap_meter *meter = open_meter(*state, NULL);

    assert_string_equal(domain_names(meter),
                        "gpu gpu/1 gpu/2 gpu/10 sensor/a sensor/a/x sensor/a-b");
    jtap_span_free(expect_total(*state, meter, "components", "gpu", 3, JTAP_FLAG_PARTIAL));
}

static void only_names_of_the_tree_are_valid(void **state)
{
    static const char *const invalid[] = {"", "cpus", "other", "cpu/", "cpu//0", "sensor/a,b", "/"};

    (void)state;
    for (size_t i = 0; i < JT_COUNT(invalid); i++)
        assert_false(jt_part_is_valid(invalid[i]));
    assert_true(jt_part_is_valid("outlet/rack 7"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        machine_test(nothing_is_added_to_its_parent),
        machine_test(dies_add_up_to_their_socket),
        machine_test(a_counter_beats_a_sample_and_a_finer_one_a_coarser),
        machine_test(a_module_replaces_its_parts),
        machine_test(a_sensor_for_three_gpus_is_not_added_to_theirs),
        machine_test(hidden_gpus_are_in_no_sum_and_not_in_other),
        machine_test(other_is_left_out_if_a_hidden_gpu_would_land_in_it),
        machine_test(a_card_of_two_dies_counts_once),
        machine_test(a_channel_for_all_sockets_is_not_added_to_theirs),
        machine_test(a_node_at_five_hertz_is_the_total),
        machine_test(a_slower_node_is_the_total_only_without_a_cpu_sensor),
        machine_test(parts_that_exceed_the_node_leave_other_unknown),
        machine_test(an_unreadable_accelerator_is_named_and_makes_the_total_partial),
        machine_test(a_channel_that_fails_at_once_is_passed_over),
        machine_test(an_estimate_and_a_measured_gpu_stay_apart),
        machine_test(a_gpu_alone_is_a_partial_total),
        machine_test(with_nothing_to_total_the_total_is_unknown),
        machine_test(a_mistyped_domain_gets_a_suggestion),
        machine_test(domains_are_listed_in_natural_order),
        machine_test(only_names_of_the_tree_are_valid),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
