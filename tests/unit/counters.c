/* Energy counters that wrap, reset, freeze and fail, against the simulator's truth. */
#include "support/channels.h"
#include "support/check.h"

#include "library/model/energy.h"

#include <errno.h>

#define RAPL_RANGE 262143.0

/* Most cases watch one package at 100 W. */
struct scene {
    struct sim_machine *machine;
    struct sim_sensor *sensor;
    struct jtap_meter *meter;
    struct jtap_span *span;
};

static struct scene begin_scene(void **state, double range_joules)
{
    struct scene scene = {.machine = *state};

    scene.sensor = add_counter(scene.machine, "cpu/0", 100, range_joules);
    scene.meter = open_meter(scene.machine, NULL);
    scene.span = jtap_span_begin(scene.meter);
    return scene;
}

static struct jtap_energy end_scene(struct scene *scene)
{
    assert_int_equal(jtap_span_update(scene->span), 0);

    struct jtap_energy energy = *energy_of(scene->span, "cpu/0");

    jtap_span_free(scene->span);
    return energy;
}

static void begin_again(struct scene *scene)
{
    jtap_span_free(scene->span);
    scene->span = jtap_span_begin(scene->meter);
}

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

static void a_counter_that_never_moves_is_stuck(void **state)
{
    sim_sensor_freeze(add_counter(*state, "mem/0", 10, RAPL_RANGE), true);
    add_counter(*state, "cpu/0", 100, RAPL_RANGE);

    struct jtap_span *span = measure_for(*state, open_meter(*state, NULL), 2);

    assert_true(isnan(energy_of(span, "mem/0")->joules));
    assert_int_equal(energy_of(span, "mem/0")->flags, JTAP_FLAG_STUCK);
    assert_true(isnan(energy_of(span, "mem")->joules));
    assert_near(jtap_span_total(span)->joules, 200, 0.01);
    assert_true(jtap_span_total(span)->flags & JTAP_FLAG_PARTIAL);
    jtap_span_free(span);
}

static void a_part_that_can_power_off_is_never_stuck(void **state)
{
    sim_channel(*state, new_counter(*state, sim_part_new(*state, "uncore", 0), RAPL_RANGE),
                &(struct jtap_channel_spec){.domain = "cpu/0/uncore"});

    struct jtap_span *span = measure_for(*state, open_meter(*state, NULL), 60);

    assert_near(energy_of(span, "cpu/0/uncore")->joules, 0, 0);
    assert_int_equal(energy_of(span, "cpu/0/uncore")->flags, 0);
    jtap_span_free(span);
}

static void a_coarse_counter_is_given_time_to_move(void **state)
{
    struct sim_sensor_spec spec = {
        .parts = {sim_part_new(*state, "mem", 0.3)}, .period_ns = 100 * JT_MILLISECOND, .unit = 1};

    sim_channel(*state, sim_sensor_new(*state, &spec),
                &(struct jtap_channel_spec){.domain = "mem", .min_watts = 0.25});

    struct jtap_span *span = measure_for(*state, open_meter(*state, NULL), 2);

    assert_int_equal(energy_of(span, "mem")->flags, 0);
    assert_bounds_within(energy_of(span, "mem"), 0.6, 1);
    jtap_span_free(span);
}

static void a_freeze_in_mid_run_is_a_gap(void **state)
{
    struct scene scene = begin_scene(state, RAPL_RANGE);

    sim_run(scene.machine, 2);
    sim_sensor_freeze(scene.sensor, true);
    sim_run(scene.machine, 2);
    jtap_span_update(scene.span);
    assert_int_equal(energy_of(scene.span, "cpu/0")->flags, JTAP_FLAG_GAP);
    assert_near(energy_of(scene.span, "cpu/0")->joules, 400, 0.5);

    /* What it did not count stays unmeasured once it moves again. */
    sim_sensor_freeze(scene.sensor, false);
    sim_run(scene.machine, 2);

    struct jtap_energy energy = end_scene(&scene);

    assert_int_equal(energy.flags, JTAP_FLAG_GAP);
    assert_near(energy.joules, 600, 0.5);
    assert_near(energy.coverage, 0.65, 0.02);
}

static void a_frozen_counter_that_catches_up_is_exact(void **state)
{
    struct scene scene = begin_scene(state, RAPL_RANGE);
    uint64_t raw;

    sim_run(scene.machine, 2);
    sim_sensor_read(scene.sensor, &raw);
    sim_sensor_freeze(scene.sensor, true);
    sim_run(scene.machine, 2);
    sim_sensor_freeze(scene.sensor, false);
    sim_sensor_set(scene.sensor, raw + MICROJOULES(200));
    sim_run(scene.machine, 2);

    struct jtap_energy energy = end_scene(&scene);

    assert_int_equal(energy.flags, 0);
    assert_near(energy.joules, 600, 0.001);
}

static void impossible_power_is_not_believed(void **state)
{
    add_counter(*state, "cpu/0", 100, RAPL_RANGE);
    add_counter(*state, "cpu/1", 50000, 0);

    struct jtap_span *span = measure_for(*state, open_meter(*state, NULL), 2);

    assert_true(isnan(energy_of(span, "cpu/1")->joules));
    assert_true(energy_of(span, "cpu/1")->flags & JTAP_FLAG_IMPLAUSIBLE);
    assert_near(jtap_span_total(span)->joules, 200, 0.01);
    assert_true(jtap_span_total(span)->flags & JTAP_FLAG_PARTIAL);
    jtap_span_free(span);
}

static void a_leap_spoils_only_the_spans_around_it(void **state)
{
    struct scene scene = begin_scene(state, RAPL_RANGE);

    sim_run(scene.machine, 1);
    sim_sensor_set(scene.sensor, MICROJOULES(250000));
    sim_run(scene.machine, 1);

    struct jtap_span *later = measure_for(scene.machine, scene.meter, 1);

    assert_int_equal(end_scene(&scene).flags, JTAP_FLAG_IMPLAUSIBLE);
    assert_near(jtap_span_total(later)->joules, 100, 0.001);
    jtap_span_free(later);
}

static void mean_power_ignores_how_unevenly_it_was_polled(void **state)
{
    struct scene scene = begin_scene(state, RAPL_RANGE);

    sim_part_set_watts(sim_part(scene.machine, "cpu/0"), 300);
    for (int i = 0; i < 1000000; i++) {
        sim_stall(scene.machine, 1e-6);
        jtap_span_update(scene.span);
    }
    sim_part_set_watts(sim_part(scene.machine, "cpu/0"), 100);
    sim_run(scene.machine, 9);

    struct jtap_energy energy = end_scene(&scene);

    assert_near(energy.watts, 120, 0.001);
    assert_near(energy.peak_watts, 300, 6);
    assert_int_equal(energy.flags, 0);
}

static void each_span_has_its_own_peak(void **state)
{
    struct scene scene = begin_scene(state, RAPL_RANGE);
    struct sim_part *part = sim_part(scene.machine, "cpu/0");

    sim_part_set_watts(part, 300);
    sim_run(scene.machine, 1.05);
    sim_part_set_watts(part, 50);
    sim_run(scene.machine, 0.01);

    struct jtap_span *inner = measure_for(scene.machine, scene.meter, 1);

    sim_part_set_watts(part, 120);
    sim_run(scene.machine, 1);
    assert_near(jtap_span_total(inner)->peak_watts, 50, 1);
    jtap_span_update(inner);
    assert_near(jtap_span_total(inner)->peak_watts, 120, 2);
    jtap_span_free(inner);
    assert_near(end_scene(&scene).peak_watts, 300, 4);
}

/* Every seventh read takes 60 ms, with the value from its start. */
static void a_read_that_is_held_up_makes_no_peak(void **state)
{
    const struct jt_sensor sensor = {
        .unit = 1e-9, .step = 1, .period_ns = JT_MILLISECOND, .max_watts = 1000};
    struct jt_accumulator accumulator;

    (void)state;
    jt_accumulator_start(&accumulator, 0);
    for (int64_t tick = 1; tick < 100; tick++) {
        int64_t now_ns = tick * 100 * JT_MILLISECOND;
        const struct jt_sample sample = {.raw = 100 * (uint64_t)now_ns,
                                         .before_ns = now_ns,
                                         .after_ns = now_ns + (tick % 7 ? 0 : 60 * JT_MILLISECOND)};

        jt_accumulator_add(&accumulator, &sensor, &sample);
        if (tick > 1)
            assert_near(accumulator.tally.recent_watts, 100, 0.01);
    }
}

/* The third read has its value before the counter's next update, and is then preempted. */
static void a_read_that_is_held_up_is_no_freeze(void **state)
{
    const struct jt_sensor sensor = {
        .unit = 1e-3, .step = 1, .period_ns = JT_MILLISECOND, .min_watts = 1, .max_watts = 1000};
    const struct jt_sample samples[] = {
        {.raw = 0},
        {10000, 100 * JT_MILLISECOND, 100 * JT_MILLISECOND, 0, false},
        {10000, 100 * JT_MILLISECOND, 300 * JT_MILLISECOND, 0, false},
        {13000, 400 * JT_MILLISECOND, 400 * JT_MILLISECOND, 0, false}};
    struct jt_accumulator accumulator;

    (void)state;
    jt_accumulator_start(&accumulator, 0);
    for (size_t i = 0; i < JT_COUNT(samples); i++)
        jt_accumulator_add(&accumulator, &sensor, &samples[i]);
    assert_int_equal(accumulator.tally.lost_ns, 0);
    assert_int_equal(accumulator.tally.counts, 13000);
}

static void a_last_read_that_is_held_up_is_inside_the_bound(void **state)
{
    const struct jt_sensor sensor = {
        .unit = 1e-3, .step = 1, .period_ns = JT_MILLISECOND, .max_watts = 1000};
    const struct jt_sample last = {1500, 15 * JT_MILLISECOND, 165 * JT_MILLISECOND, 0, false};
    struct jt_accumulator accumulator;

    (void)state;
    jt_accumulator_start(&accumulator, 0);
    jt_accumulator_add(&accumulator, &sensor, &(struct jt_sample){0});

    const struct jt_tally first = accumulator.tally;

    jt_accumulator_add(&accumulator, &sensor, &last);

    struct jtap_energy energy = jt_energy_between(
        &sensor, (struct jt_mark){&first, 0}, (struct jt_mark){&accumulator.tally, last.after_ns});

    assert_bounds_within(&energy, 16.5, 15.1);
    assert_true(energy.plus_minus < 70);
}

static void reading_by_name_neither_wraps_nor_includes_a_bridge(void **state)
{
    struct scene scene = begin_scene(state, 300);
    double value;

    assert_near(value_of(scene.meter, "sim:cpu/0"), 100, 1e-6);
    sim_run(scene.machine, 10);
    assert_near(value_of(scene.meter, "sim:cpu/0"), 1100, 1e-5);
    sim_sensor_fail(scene.sensor, -EIO);
    sim_run(scene.machine, 10);
    assert_null(jtap_meter_read(scene.meter, "sim:cpu/0", &value));
    assert_int_equal(errno, EIO);
    assert_true(isnan(value));
    sim_sensor_fail(scene.sensor, 0);
    assert_near(value_of(scene.meter, "sim:cpu/0"), 1100, 1e-5);
    end_scene(&scene);
}

static void a_late_update_that_wraps_is_no_reset(void **state)
{
    struct jt_sensor cores = {
        .unit = 1, .modulus = 1000, .step = 1, .period_ns = JT_MILLISECOND, .max_watts = 1000};
    struct jt_accumulator accumulator;

    (void)state;
    /* Read every millisecond; 200 W arrive as 10 J every 50 ms. */
    jt_accumulator_start(&accumulator, 0);
    for (int64_t ms = 0; ms <= 500; ms++) {
        struct jt_sample sample = {(uint64_t)(955 + ms / 50 * 10) % cores.modulus,
                                   ms * JT_MILLISECOND, ms * JT_MILLISECOND, 0, false};

        jt_accumulator_add(&accumulator, &cores, &sample);
    }
    assert_int_equal(accumulator.tally.resets, 0);
    assert_int_equal(accumulator.tally.counts, 100);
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
        machine_test(a_counter_that_never_moves_is_stuck),
        machine_test(a_part_that_can_power_off_is_never_stuck),
        machine_test(a_coarse_counter_is_given_time_to_move),
        machine_test(a_freeze_in_mid_run_is_a_gap),
        machine_test(a_frozen_counter_that_catches_up_is_exact),
        machine_test(impossible_power_is_not_believed),
        machine_test(a_leap_spoils_only_the_spans_around_it),
        machine_test(mean_power_ignores_how_unevenly_it_was_polled),
        machine_test(each_span_has_its_own_peak),
        cmocka_unit_test(a_read_that_is_held_up_makes_no_peak),
        cmocka_unit_test(a_read_that_is_held_up_is_no_freeze),
        cmocka_unit_test(a_last_read_that_is_held_up_is_inside_the_bound),
        machine_test(reading_by_name_neither_wraps_nor_includes_a_bridge),
        cmocka_unit_test(a_late_update_that_wraps_is_no_reset),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
