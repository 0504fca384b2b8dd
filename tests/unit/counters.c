/* Energy counters that wrap, reset and fail, against the simulator's truth. */
#include "support/scene.h"

#include <errno.h>

static void wraps_between_the_only_two_reads_are_counted(void **state)
{
    add_counter(*state, "cpu/0", 100, 256);
    add_counter(*state, "cpu/1", 100, 256);

    struct jtap_span *span = measure_for(*state, open_meter(*state, NULL), 8);
    const struct jtap_energy *total = jtap_span_total(span);

    assert_near(total->joules, 1600, 0.01);
    assert_true(total->plus_minus < 1);
    assert_near(total->watts, 200, 0.01);
    assert_int_equal(total->flags, 0);
    assert_near(total->coverage, 1, 0);
    jtap_span_free(span);
}

static void a_long_interval_is_shortened_to_catch_wraps(void **state)
{
    add_counter(*state, "cpu/0", 100, 256);

    struct jtap_meter *meter = open_meter(*state, &(struct jtap_options){.interval_seconds = 60});
    struct jtap_span *span = measure_for(*state, meter, 8);

    assert_near(jtap_span_total(span)->joules, 800, 0.01);
    assert_int_equal(jtap_span_total(span)->flags, 0);
    jtap_span_free(span);
}

static void a_counter_may_wrap_at_two_to_the_64(void **state)
{
    struct sim_sensor *sensor = add_counter(*state, "cpu/0", 100, 0);

    sim_sensor_set(sensor, UINT64_MAX - MICROJOULES(150));

    struct jtap_span *span = measure_for(*state, open_meter(*state, NULL), 4);

    assert_near(jtap_span_total(span)->joules, 400, 0.01);
    assert_int_equal(jtap_span_total(span)->flags, 0);
    jtap_span_free(span);
}

static void a_restart_is_a_reset_not_a_wrap(void **state)
{
    struct scene scene = begin_scene(state, RAPL_RANGE);

    sim_run(scene.machine, 2.05);
    sim_sensor_set(scene.sensor, 0);
    sim_run(scene.machine, 1.95);

    struct jtap_energy energy = end_scene(&scene);

    assert_near(energy.joules, 400, 0.5);
    assert_bounds(&energy, 400);
    assert_int_equal(energy.flags, JTAP_FLAG_RESET);
    assert_near(energy.coverage, 1 - 0.1 / 4, 1e-6);
}

static void a_reset_that_could_be_a_wrap_is_inside_the_bound(void **state)
{
    struct scene scene = begin_scene(state, 1000);

    /* It starts a third of the way up, so this is some 60 J below the top. */
    sim_run(scene.machine, 6.05);
    sim_sensor_set(scene.sensor, 0);
    sim_run(scene.machine, 1.95);

    struct jtap_energy energy = end_scene(&scene);

    assert_true(energy.joules > 850);
    assert_bounds_within(&energy, 800, 70);
}

static void one_glitch_to_zero_does_not_spoil_a_run(void **state)
{
    struct scene scene = begin_scene(state, RAPL_RANGE);
    uint64_t raw;

    sim_run(scene.machine, 2.05);
    sim_sensor_read(scene.sensor, &raw);
    sim_sensor_set(scene.sensor, 0);
    sim_run(scene.machine, 0.1);
    sim_sensor_set(scene.sensor, raw + MICROJOULES(10));
    sim_run(scene.machine, 1.85);

    struct jtap_energy energy = end_scene(&scene);

    assert_near(energy.joules, 400, 0.5);
    assert_int_equal(energy.flags, JTAP_FLAG_RESET | JTAP_FLAG_GAP);
}

static void a_short_outage_is_made_up_exactly(void **state)
{
    struct scene scene = begin_scene(state, RAPL_RANGE);

    sim_run(scene.machine, 1);
    sim_sensor_fail(scene.sensor, -ENODATA);
    sim_part_set_watts(sim_part(scene.machine, "cpu/0"), 300);
    sim_run(scene.machine, 0.25);

    /* Looking in the meantime leaves no trace. */
    jtap_span_update(scene.span);
    assert_true(energy_of(scene.span, "cpu/0")->flags & JTAP_FLAG_GAP);
    sim_sensor_fail(scene.sensor, 0);
    sim_part_set_watts(sim_part(scene.machine, "cpu/0"), 100);
    sim_run(scene.machine, 1);

    struct jtap_energy energy = end_scene(&scene);

    assert_near(energy.joules, 275, 0.001);
    assert_int_equal(energy.flags, 0);
    assert_near(energy.coverage, 1, 0);
}

static void a_lasting_outage_is_a_gap(void **state)
{
    struct scene scene = begin_scene(state, RAPL_RANGE);

    sim_run(scene.machine, 4);
    sim_sensor_fail(scene.sensor, -EIO);
    sim_part_set_watts(sim_part(scene.machine, "cpu/0"), 900);
    sim_run(scene.machine, 4);

    struct jtap_energy energy = end_scene(&scene);

    assert_int_equal(energy.flags, JTAP_FLAG_GAP);
    assert_near(energy.coverage, 0.5, 1e-6);
    assert_near(energy.joules, 800, 0.01);
    assert_bounds_within(&energy, 4000, 4 * (900 - 100));
}

static void a_span_wholly_in_an_outage_is_unknown(void **state)
{
    struct scene scene = begin_scene(state, RAPL_RANGE);

    sim_run(scene.machine, 1);
    sim_sensor_fail(scene.sensor, -EIO);
    sim_run(scene.machine, 1);
    begin_again(&scene);
    sim_run(scene.machine, 1);

    struct jtap_energy energy = end_scene(&scene);

    assert_true(isnan(energy.joules) && isnan(energy.watts) && isnan(energy.plus_minus));
    assert_int_equal(energy.flags, JTAP_FLAG_GAP);
    assert_near(energy.coverage, 0, 0);
}

static void a_span_that_begins_in_an_outage_gets_only_its_own_part(void **state)
{
    struct scene scene = begin_scene(state, RAPL_RANGE);

    sim_run(scene.machine, 1);
    sim_sensor_fail(scene.sensor, -EIO);
    sim_run(scene.machine, 5);
    begin_again(&scene);
    sim_run(scene.machine, 1);
    sim_sensor_fail(scene.sensor, 0);
    sim_run(scene.machine, 1);

    struct jtap_energy energy = end_scene(&scene);

    assert_near(energy.joules, 200, 0.1);
    assert_int_equal(energy.flags, JTAP_FLAG_GAP);
}

static void a_span_without_a_tick_is_coarse(void **state)
{
    struct scene scene = begin_scene(state, RAPL_RANGE);

    sim_run(scene.machine, 1);
    sim_stall(scene.machine, jt_seconds(sim_sensor_updated_ns(scene.sensor) +
                                        1200 * JT_MICROSECOND - sim_now(scene.machine)));
    begin_again(&scene);
    sim_run(scene.machine, 100e-6);

    struct jtap_energy energy = end_scene(&scene);

    assert_near(energy.joules, 0, 0);
    assert_int_equal(energy.flags, JTAP_FLAG_COARSE);
    assert_bounds_within(&energy, 0.01, 0.1);
}

static void suspend_is_a_gap_and_is_not_bridged(void **state)
{
    struct scene scene = begin_scene(state, RAPL_RANGE);

    sim_run(scene.machine, 2.05);
    sim_suspend(scene.machine, 3596);
    sim_sensor_set(scene.sensor, MICROJOULES(200000));
    sim_run(scene.machine, 1.95);

    struct jtap_energy energy = end_scene(&scene);

    assert_near(energy.seconds, 4, 1e-9);
    assert_near(energy.joules, 400, 0.5);
    assert_near(energy.peak_watts, 100, 1.5);
    assert_int_equal(energy.flags, JTAP_FLAG_GAP);
    assert_true(energy.coverage < 0.002);
}

static void a_stop_long_enough_to_hide_a_wrap_is_a_gap(void **state)
{
    struct scene scene = begin_scene(state, 256);

    sim_run(scene.machine, 2);
    sim_stall(scene.machine, 6);
    sim_run(scene.machine, 2);

    struct jtap_energy energy = end_scene(&scene);

    assert_near(energy.joules, 1000, 1);
    assert_near(energy.peak_watts, 100, 2);
    assert_int_equal(energy.flags, JTAP_FLAG_GAP);
}

static void a_stop_too_short_for_a_wrap_costs_nothing(void **state)
{
    struct scene scene = begin_scene(state, RAPL_RANGE);

    sim_stall(scene.machine, 60);

    struct jtap_energy energy = end_scene(&scene);

    assert_near(energy.joules, 6000, 0.001);
    assert_int_equal(energy.flags, 0);
}

static void a_week_of_running_leaves_microjoules_exact(void **state)
{
    const double week = 7 * 86400;

    add_counter(*state, "cpu/0", 400, RAPL_RANGE);

    struct jtap_meter *meter = open_meter(*state, &(struct jtap_options){.interval_seconds = 1});
    struct jtap_span *whole = measure_for(*state, meter, week);
    struct jtap_span *last = measure_for(*state, meter, 0.05);

    assert_near(jtap_span_total(whole)->joules, 400 * week, 2e-6);
    assert_near(jtap_span_total(last)->joules, 20, 1e-6);
    jtap_span_free(whole);
    jtap_span_free(last);
}

/* perf counts in 2^-32 J, so its 64 bits fill in four months. */
static void a_tally_outlasts_its_64_bits(void **state)
{
    struct sim_sensor_spec spec = {
        .parts = {sim_part_new(*state, "cpu", 400)}, .period_ns = JT_MILLISECOND, .unit = 1e-10};
    const double year = 365 * 86400;

    sim_channel(*state, sim_sensor_new(*state, &spec),
                &(struct jtap_channel_spec){.domain = "cpu"});

    struct jtap_meter *meter = open_meter(*state, &(struct jtap_options){.interval_seconds = 3600});
    struct jtap_span *span = measure_for(*state, meter, year);

    assert_near(jtap_span_total(span)->joules, 400 * year, 0.01);
    jtap_span_free(span);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        machine_test(wraps_between_the_only_two_reads_are_counted),
        machine_test(a_long_interval_is_shortened_to_catch_wraps),
        machine_test(a_counter_may_wrap_at_two_to_the_64),
        machine_test(a_restart_is_a_reset_not_a_wrap),
        machine_test(a_reset_that_could_be_a_wrap_is_inside_the_bound),
        machine_test(one_glitch_to_zero_does_not_spoil_a_run),
        machine_test(a_short_outage_is_made_up_exactly),
        machine_test(a_lasting_outage_is_a_gap),
        machine_test(a_span_wholly_in_an_outage_is_unknown),
        machine_test(a_span_that_begins_in_an_outage_gets_only_its_own_part),
        machine_test(a_span_without_a_tick_is_coarse),
        machine_test(suspend_is_a_gap_and_is_not_bridged),
        machine_test(a_stop_long_enough_to_hide_a_wrap_is_a_gap),
        machine_test(a_stop_too_short_for_a_wrap_costs_nothing),
        machine_test(a_week_of_running_leaves_microjoules_exact),
        machine_test(a_tally_outlasts_its_64_bits),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
