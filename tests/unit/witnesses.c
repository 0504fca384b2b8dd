/* Channels that the rest of the machine contradicts. */
#include "support/witnessed.h"

#include "library/meter/observer.h"
#include "library/result/summary.h"

#include <errno.h>
#include <stdio.h>

/* ---- A whole and its parts ------------------------------------------------------------------ */

static void a_module_that_is_less_than_its_cpu_gives_way(void **state)
{
    add_counter(*state, "cpu/0", 48, 0);
    add_sensor(*state,
               (struct sim_sensor_spec){
                   {sim_part_new(*state, "ppt", 0.012)}, JT_MILLISECOND, .power = true},
               (struct jtap_channel_spec){.domain = "module/0", .covers = "cpu/0,gpu/0"});

    struct jtap_meter *meter = open_meter(*state, NULL);
    struct jtap_span *span = measure_for(*state, meter, 1);

    assert_near(jtap_span_total(span)->watts, 48, 0.1);
    assert_int_equal(jtap_span_total(span)->flags, JTAP_FLAG_CONTRADICTED | JTAP_FLAG_PARTIAL);
    assert_contains(warning_of(meter, span), "sim:module/0 gave 12 mW");
    assert_contains(warning_of(meter, span), "48 W");
    jtap_span_free(span);
}

static void a_package_gives_way_to_its_cores_but_not_to_its_graphics(void **state)
{
    add_counter(*state, "cpu/0", 7.4, 0);
    add_counter(*state, "cpu/0/cores", 6.1, 0);
    add_counter(*state, "cpu/0/uncore", 20, 0);

    struct jtap_meter *meter = open_meter(*state, NULL);
    struct jtap_span *before = measure_for(*state, meter, 1);

    sim_part_set_watts(sim_part(*state, "cpu/0/cores"), 60);

    struct jtap_span *after = measure_for(*state, meter, 1);

    assert_near(jtap_span_total(before)->watts, 7.4, 0.1);
    assert_int_equal(jtap_span_total(before)->flags, 0);
    assert_near(jtap_span_total(after)->watts, 60, 0.1);
    assert_int_equal(jtap_span_total(after)->flags, JTAP_FLAG_CONTRADICTED | JTAP_FLAG_PARTIAL);
    jtap_span_free(before);
    jtap_span_free(after);
}

static void a_bmc_may_lag_but_not_for_ever(void **state)
{
    add_counter(*state, "cpu/0", 400, 0);
    add_bmc(*state, 150);

    struct jtap_meter *meter = open_meter(*state, &(struct jtap_options){.total = "node"});
    struct jtap_span *span = measure_for(*state, meter, 20);

    assert_near(jtap_span_total(span)->watts, 150, 0.1);
    assert_int_equal(jtap_span_total(span)->flags | energy_of(span, "other")->flags, 0);
    assert_in_range(jtap_span_total(span)->plus_minus, 20 * 400, 20 * 450);

    sim_run(*state, 100);
    jtap_span_update(span);
    assert_near(jtap_span_total(span)->watts, 400, 0.1);
    assert_int_equal(jtap_span_total(span)->flags, JTAP_FLAG_CONTRADICTED | JTAP_FLAG_PARTIAL);
    assert_true(isnan(energy_of(span, "other")->joules));
    jtap_span_free(span);
}

/* ---- A counter and its power reading -------------------------------------------------------- */

/* The figures of ml-energy/zeus#181. */
static void a_power_reading_takes_over_from_a_counter_that_disagrees(void **state)
{
    add_gpu(*state, sim_part_new(*state, "counted", 187 / 5.0),
            sim_part_new(*state, "sampled", 327 / 5.0), 25 * JT_MILLISECOND);

    struct jtap_meter *meter = open_meter(*state, NULL);
    struct jtap_span *span = measure_for(*state, meter, 5);
    const struct jtap_energy *gpu = energy_of(span, "gpu/0");

    assert_near(gpu->joules, 327, 1);
    assert_in_range(gpu->plus_minus, 327 - 187, 260);
    assert_string_equal(gpu->channel, "sim:power");
    assert_int_equal(gpu->flags, JTAP_FLAG_CONTRADICTED);
    assert_contains(warning_of(meter, span), "sim:gpu/0 gave 37.4 W");
    assert_contains(warning_of(meter, span), "sim:power");
    jtap_span_free(span);
}

static void a_counter_that_agrees_again_is_believed_again(void **state)
{
    struct sim_part *counted = sim_part_new(*state, "counted", 600);

    add_gpu(*state, counted, sim_part_new(*state, "sampled", 100), 100 * JT_MILLISECOND);

    struct jtap_meter *meter = open_meter(*state, NULL);
    struct jtap_span *whole = measure_for(*state, meter, 2);

    sim_part_set_watts(counted, 100);
    sim_run(*state, 25);

    struct jtap_span *later = measure_for(*state, meter, 300);

    assert_string_equal(energy_of(later, "gpu/0")->channel, "sim:gpu/0");
    assert_int_equal(energy_of(later, "gpu/0")->flags, 0);
    jtap_span_update(whole);
    assert_int_equal(energy_of(whole, "gpu/0")->flags, JTAP_FLAG_CONTRADICTED);
    assert_true(isnan(energy_of(whole, "gpu/0")->peak_watts));
    assert_near(energy_of(whole, "gpu/0")->joules, 33700, 100);
    assert_in_range(energy_of(whole, "gpu/0")->plus_minus, 1000, 2100);
    jtap_span_free(whole);
    jtap_span_free(later);
}

/* The witness fails for a moment, so the channel after it is called on. */
static void a_counter_is_believed_again_though_its_witness_was_relieved(void **state)
{
    struct sim_part *counted = sim_part_new(*state, "counted", 600);
    struct sim_part *gpu = sim_part_new(*state, "gpu", 100);
    const struct sim_sensor_spec power = {
        {gpu}, 100 * JT_MILLISECOND, .power = true, .window_ns = 100 * JT_MILLISECOND};
    struct sim_sensor *witness =
        add_sensor(*state, power, (struct jtap_channel_spec){.name = "power", .domain = "gpu/0"});

    add_sensor(*state, power, (struct jtap_channel_spec){.name = "spare", .domain = "gpu/0"});
    add_sensor(*state, (struct sim_sensor_spec){{counted}, .period_ns = 100 * JT_MILLISECOND},
               (struct jtap_channel_spec){.domain = "gpu/0"});

    struct jtap_meter *meter = open_meter(*state, NULL);

    sim_run(*state, 2);
    sim_sensor_fail(witness, -EIO);
    sim_run(*state, 1);
    sim_sensor_fail(witness, 0);
    sim_part_set_watts(counted, 100);
    sim_run(*state, 25);

    struct jtap_span *later = measure_for(*state, meter, 10);

    assert_string_equal(energy_of(later, "gpu/0")->channel, "sim:gpu/0");
    assert_int_equal(energy_of(later, "gpu/0")->flags, 0);
    jtap_span_free(later);
}

/* A few samples in a row may all meet a burst, above all when they are far apart. */
static void samples_that_miss_the_lulls_do_not_contradict_a_counter(void **state)
{
    struct sim_part *gpu = sim_part_new(*state, "gpu", 70);

    add_gpu(*state, gpu, gpu, 25 * JT_MILLISECOND);

    struct jtap_span *span =
        jtap_span_begin(open_meter(*state, &(struct jtap_options){.interval_seconds = 1}));

    for (int burst = 0; burst < 40000; burst++) {
        sim_part_set_watts(gpu, 700);
        sim_run(*state, sim_random(*state, 0.1, 0.2));
        sim_part_set_watts(gpu, 70);
        sim_run(*state, sim_random(*state, 0.1, 0.6));
    }
    jtap_span_update(span);
    assert_int_equal(energy_of(span, "gpu/0")->flags, 0);
    jtap_span_free(span);
}

static void a_counter_that_stands_still_beside_its_power_gives_way(void **state)
{
    struct sim_part *gpu = sim_part_new(*state, "gpu", 200);

    sim_sensor_freeze(add_gpu(*state, gpu, gpu, 0), true);

    struct jtap_span *span = measure_for(*state, open_meter(*state, NULL), 1);

    assert_near(energy_of(span, "gpu/0")->joules, 200, 0.1);
    assert_true(energy_of(span, "gpu/0")->flags & JTAP_FLAG_CONTRADICTED);
    jtap_span_free(span);
}

/* ---- The rating ----------------------------------------------------------------------------- */

static void samples_far_beyond_the_limit_are_left_out(void **state)
{
    struct sim_part *shown = sim_part_new(*state, "shown", 590);

    add_sensor(*state, (struct sim_sensor_spec){{shown}, 100 * JT_MILLISECOND, .power = true},
               (struct jtap_channel_spec){.domain = "gpu/0", .rated_watts = 80});

    struct jtap_meter *meter = open_meter(*state, NULL);
    struct jtap_span *span = measure_for(*state, meter, 1);

    sim_part_set_watts(shown, 10);
    sim_run(*state, 11);
    jtap_span_update(span);
    assert_near(energy_of(span, "gpu/0")->joules, 120, 1);
    assert_true(energy_of(span, "gpu/0")->plus_minus < 170);
    assert_int_equal(energy_of(span, "gpu/0")->flags, JTAP_FLAG_GAP);
    assert_contains(warning_of(meter, span), "more than 300 W");
    jtap_span_free(span);
}

static void a_leap_that_the_part_could_hardly_draw_is_in_the_bound(void **state)
{
    struct sim_sensor *sensor = add_counter(*state, "cpu/0", 100, 0);
    struct jtap_span *span = measure_for(*state, open_meter(*state, NULL), 0.55);
    uint64_t raw;

    sim_sensor_read(sensor, &raw);
    sim_sensor_set(sensor, raw + MICROJOULES(80));
    sim_run(*state, 0.45);
    jtap_span_update(span);
    assert_near(jtap_span_total(span)->joules, 180, 0.2);
    assert_in_range(jtap_span_total(span)->plus_minus, 80, 82);
    jtap_span_free(span);
}

static void an_outage_is_bounded_by_what_this_node_can_draw(void **state)
{
    for (int rated = 0; rated < 2; rated++) {
        struct sim_machine *machine = sim_machine_new(1);
        struct sim_sensor *bmc = add_sensor(
            machine,
            (struct sim_sensor_spec){
                {sim_part_new(machine, "node", 428)}, 100 * JT_MILLISECOND, .power = true},
            (struct jtap_channel_spec){.domain = "node", .rated_watts = rated * 800});
        struct jtap_span *span = measure_for(machine, open_meter(machine, NULL), 20);

        sim_sensor_fail(bmc, -EIO);
        sim_run(machine, 1);
        jtap_span_update(span);
        assert_near(jtap_span_total(span)->joules, 21 * 428, 1);
        assert_in_range(jtap_span_total(span)->plus_minus, 800 - 428, rated ? 1000 : 7000);
        jtap_span_free(span);
        sim_machine_free(machine);
    }
    (void)state;
}

/* ---- The update period ---------------------------------------------------------------------- */

static void a_counter_is_as_stale_as_it_is_seen_to_be(void **state)
{
    for (uint64_t seed = 1; seed <= 200; seed++) {
        struct sim_machine *machine = sim_machine_new(seed);
        struct sim_sensor *sensor = add_counter(machine, "cpu/0", 100, 0);
        struct sim_part *part = sim_part(machine, "cpu/0");
        double scale = seed % 2 ? 1 : 5; /* which is long enough to look like a freeze */
        double wait = scale * sim_random(machine, 0.05, 0.09), stale = sim_random(machine, 0, wait);
        double seconds = scale * sim_random(machine, 0.3, 2);

        sim_sensor_freeze(sensor, true);
        sim_sensor_set(sensor, 0);
        sim_run(machine, stale);
        wait -= stale;

        struct jtap_span *span = jtap_span_begin(open_meter(machine, NULL));
        double left = seconds;

        while (wait < left) {
            sim_run(machine, wait);
            sim_sensor_set(sensor, MICROJOULES(sim_part_joules(part)));
            left -= wait;
            wait = scale * sim_random(machine, 0.05, 0.09);
        }
        sim_run(machine, left);
        jtap_span_update(span);
        sim_run(machine, wait - left);
        sim_sensor_set(sensor, MICROJOULES(sim_part_joules(part)));
        sim_run(machine, 0.1);
        sim_sensor_set(sensor, MICROJOULES(sim_part_joules(part)));
        sim_run(machine, 0.05);
        jt_span_follow(span);
        assert_near(jtap_span_total(span)->joules, 100 * seconds, scale * 9);
        assert_true(fabs(jtap_span_total(span)->joules - 100 * seconds) <
                    jtap_span_total(span)->plus_minus);
        assert_in_range(jtap_span_total(span)->plus_minus, 1,
                        scale > 1     ? 500
                        : seconds < 1 ? 150
                                      : 60);
        assert_int_equal(jtap_span_total(span)->flags & ~(unsigned)JTAP_FLAG_COARSE, 0);
        jtap_span_free(span);
        sim_machine_free(machine);
    }
    (void)state;
}

static void one_stall_does_not_make_later_spans_coarse(void **state)
{
    struct sim_sensor *sensor = add_counter(*state, "cpu/0", 100, 0);
    struct jtap_meter *meter = open_meter(*state, NULL);
    uint64_t raw;

    sim_run(*state, 2);
    sim_sensor_freeze(sensor, true);
    sim_run(*state, 0.5);
    sim_sensor_freeze(sensor, false);
    sim_sensor_read(sensor, &raw);
    sim_sensor_set(sensor, raw + MICROJOULES(50)); /* it catches up */
    sim_run(*state, 15);

    struct jtap_span *span = measure_for(*state, meter, 1);

    assert_int_equal(jtap_span_total(span)->flags, 0);
    assert_near(jtap_span_total(span)->plus_minus, 0, 1);
    jtap_span_free(span);
}

/* It says nothing of that, and the load steps from 300 to 900 W as the span begins. */
static void a_bmc_may_give_the_mean_of_the_last_whole_ten_seconds(void **state)
{
    for (int tenths = 5; tenths < 100; tenths += 5) {
        double first = tenths / 10.0;
        struct sim_machine *machine = sim_machine_new((uint64_t)tenths);
        struct sim_sensor *bmc = add_bmc(machine, 300);
        struct jtap_span *span = measure_for(machine, open_meter(machine, NULL), first);

        sim_sensor_set(bmc, MICROJOULES(300 + 60 * first));
        sim_run(machine, JT_MIN(10, 15 - first));
        if (first < 5) {
            sim_sensor_set(bmc, MICROJOULES(900));
            sim_run(machine, 5 - first);
        }
        jtap_span_update(span);
        assert_near(jtap_span_total(span)->joules, 7500, 600);
        assert_in_range(jtap_span_total(span)->plus_minus, 13500 - jtap_span_total(span)->joules,
                        13500 * 4);
        jtap_span_free(span);
        sim_machine_free(machine);
    }
    (void)state;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        machine_test(a_module_that_is_less_than_its_cpu_gives_way),
        machine_test(a_package_gives_way_to_its_cores_but_not_to_its_graphics),
        machine_test(a_bmc_may_lag_but_not_for_ever),
        machine_test(a_power_reading_takes_over_from_a_counter_that_disagrees),
        machine_test(a_counter_that_agrees_again_is_believed_again),
        machine_test(a_counter_is_believed_again_though_its_witness_was_relieved),
        machine_test(samples_that_miss_the_lulls_do_not_contradict_a_counter),
        machine_test(a_counter_that_stands_still_beside_its_power_gives_way),
        machine_test(samples_far_beyond_the_limit_are_left_out),
        machine_test(a_leap_that_the_part_could_hardly_draw_is_in_the_bound),
        cmocka_unit_test(an_outage_is_bounded_by_what_this_node_can_draw),
        cmocka_unit_test(a_counter_is_as_stale_as_it_is_seen_to_be),
        machine_test(one_stall_does_not_make_later_spans_coarse),
        cmocka_unit_test(a_bmc_may_give_the_mean_of_the_last_whole_ten_seconds),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
