/* Energy counters that stand still, leap or are read late, against the simulator's truth. */
#include "support/scene.h"

#include "library/model/energy.h"

#include <errno.h>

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
