/* Power samples, slow meters, and falling back from one channel to another. */
#include "library/model/accumulator.h"
#include "support/channels.h"
#include "support/check.h"

#include <errno.h>

static struct sim_sensor *new_sampler(struct sim_machine *machine, struct sim_part *part,
                                      int64_t period_ns)
{
    return sim_sensor_new(
        machine, &(struct sim_sensor_spec){
                     .parts = {part}, .power = true, .period_ns = period_ns, .unit = 1e-3});
}

static struct sim_sensor *add_sampler(struct sim_machine *machine, const char *domain, double watts)
{
    struct sim_sensor *sensor =
        new_sampler(machine, sim_part_new(machine, domain, watts), 20 * JT_MILLISECOND);

    sim_channel(machine, sensor, &(struct jtap_channel_spec){.domain = domain, .min_watts = 1});
    return sensor;
}

static void samples_are_integrated_over_their_real_times(void **state)
{
    add_sampler(*state, "gpu/0", 100);

    struct jtap_meter *meter = open_meter(*state, NULL);
    struct jtap_span *span = measure_for(*state, meter, 9);

    sim_part_set_watts(sim_part(*state, "gpu/0"), 300);
    for (int i = 0; i < 1000; i++) {
        sim_run(*state, 1e-3);
        jtap_span_update(span);
    }

    const struct jtap_energy *energy = energy_of(span, "gpu/0");

    assert_int_equal(energy->method, JTAP_METHOD_INTEGRATED);
    assert_near(energy->joules, 1200, 4.5);
    assert_bounds(energy, 1200);
    assert_true(energy->plus_minus < 120);
    jtap_span_free(span);
}

static void missing_samples_are_never_made_up(void **state)
{
    struct sim_sensor *sensor = add_sampler(*state, "gpu/0", 100);
    struct jtap_span *span = measure_for(*state, open_meter(*state, NULL), 2);

    sim_sensor_fail(sensor, -EIO);
    sim_part_set_watts(sim_part(*state, "gpu/0"), 400);
    sim_run(*state, 1.95);
    sim_sensor_fail(sensor, 0);
    sim_part_set_watts(sim_part(*state, "gpu/0"), 100);
    sim_run(*state, 1.05);
    jtap_span_update(span);
    assert_int_equal(energy_of(span, "gpu/0")->flags, JTAP_FLAG_GAP);
    assert_near(energy_of(span, "gpu/0")->coverage, 0.6, 0.04);
    assert_bounds_within(energy_of(span, "gpu/0"), 1085, 2 * (400 - 100));
    jtap_span_free(span);
}

static void no_watts_and_absurd_watts_are_not_believed(void **state)
{
    add_sampler(*state, "gpu/0", 0);
    add_sampler(*state, "gpu/1", 4294967.295);
    add_sampler(*state, "gpu/2", -1);

    struct jtap_span *span = measure_for(*state, open_meter(*state, NULL), 1);

    assert_int_equal(energy_of(span, "gpu/0")->flags, JTAP_FLAG_STUCK);
    assert_int_equal(energy_of(span, "gpu/1")->flags, JTAP_FLAG_IMPLAUSIBLE);
    assert_int_equal(energy_of(span, "gpu/2")->flags, JTAP_FLAG_IMPLAUSIBLE);
    assert_true(isnan(energy_of(span, "gpu")->joules));
    jtap_span_free(span);
}

static void one_absurd_sample_is_skipped(void **state)
{
    add_sampler(*state, "gpu/0", 100);

    struct jtap_span *span = measure_for(*state, open_meter(*state, NULL), 1.05);

    sim_part_set_watts(sim_part(*state, "gpu/0"), 65535);
    sim_run(*state, 0.1);
    sim_part_set_watts(sim_part(*state, "gpu/0"), 100);
    sim_run(*state, 0.85);
    jtap_span_update(span);
    assert_near(energy_of(span, "gpu/0")->joules, 200, 0.001);
    assert_int_equal(energy_of(span, "gpu/0")->flags, JTAP_FLAG_GAP);
    jtap_span_free(span);
}

static void a_slow_meter_is_carried_to_the_edges_of_a_span(void **state)
{
    sim_slow_channel(*state, new_sampler(*state, sim_part_new(*state, "wall", 500), JT_SECOND),
                     &(struct jtap_channel_spec){.domain = "outlet/a",
                                                 .point = JTAP_POINT_AC,
                                                 .scope = JTAP_SCOPE_OFF_NODE});

    struct jtap_meter *meter = open_meter(*state, NULL);

    sim_run(*state, 3.33);

    struct jtap_span *brief = measure_for(*state, meter, 0.02);
    struct jtap_span *span = measure_for(*state, meter, 60.4);

    assert_near(energy_of(brief, "outlet/a")->joules, 10, 0.01);
    assert_int_equal(energy_of(brief, "outlet/a")->flags, JTAP_FLAG_COARSE);
    /* Not the 200 kW that some outlet might carry. */
    assert_near(energy_of(brief, "outlet/a")->plus_minus, 150, 0.2);
    assert_near(energy_of(span, "outlet/a")->joules, 30200, 0.01);
    assert_int_equal(energy_of(span, "outlet/a")->flags, 0);
    jtap_span_free(brief);
    jtap_span_free(span);
}

/* Gives the part "cpu/0" a second channel. */
static struct sim_sensor *add_spare(struct sim_machine *machine, const char *name,
                                    enum jtap_point point)
{
    struct sim_sensor *sensor = new_counter(machine, sim_part(machine, "cpu/0"), 0);

    sim_channel(machine, sensor,
                &(struct jtap_channel_spec){.name = name, .domain = "cpu/0", .point = point});
    return sensor;
}

static void a_domain_falls_back_when_its_channel_fails(void **state)
{
    struct sim_sensor *best = add_counter(*state, "cpu/0", 100, 0);
    struct sim_sensor *broken = add_spare(*state, "broken", JTAP_POINT_DC);

    add_spare(*state, "spare", JTAP_POINT_DC);

    struct jtap_meter *meter = open_meter(*state, NULL);
    struct jtap_span *span = measure_for(*state, meter, 2);

    assert_string_equal(energy_of(span, "cpu/0")->channel, "sim:cpu/0");
    sim_sensor_fail(best, -ENODEV);
    sim_sensor_fail(broken, -ENODEV);
    sim_run(*state, 1);
    sim_part_set_watts(sim_part(*state, "cpu/0"), 300);

    struct jtap_span *later = measure_for(*state, meter, 5);

    jtap_span_update(span);
    assert_string_equal(energy_of(span, "cpu/0")->channel, "sim:spare");
    assert_near(energy_of(span, "cpu/0")->joules, 1800, 0.5);
    assert_true(energy_of(span, "cpu/0")->coverage > 0.95);
    assert_near(energy_of(later, "cpu/0")->joules, 1500, 0.3);
    assert_near(energy_of(later, "cpu/0")->peak_watts, 300, 4);
    assert_int_equal(energy_of(later, "cpu/0")->flags, 0);
    jtap_span_free(span);
    jtap_span_free(later);
}

static void a_passing_failure_keeps_the_best_channel(void **state)
{
    struct sim_sensor *best = add_counter(*state, "cpu/0", 100, 0);

    add_spare(*state, "spare", JTAP_POINT_DC);

    struct jtap_span *span = measure_for(*state, open_meter(*state, NULL), 2);

    sim_sensor_fail(best, -EIO);
    sim_run(*state, 1);
    sim_sensor_fail(best, 0);
    sim_run(*state, 1);
    jtap_span_update(span);
    assert_string_equal(energy_of(span, "cpu/0")->channel, "sim:cpu/0");
    assert_near(jtap_span_total(span)->joules, 400, 0.001);
    assert_int_equal(jtap_span_total(span)->flags, 0);
    jtap_span_free(span);
}

static void a_stuck_channel_is_replaced(void **state)
{
    sim_sensor_freeze(add_counter(*state, "cpu/0", 100, 0), true);
    add_spare(*state, "spare", JTAP_POINT_DC);

    struct jtap_span *span = measure_for(*state, open_meter(*state, NULL), 4);

    assert_near(jtap_span_total(span)->joules, 400, 0.2);
    assert_int_equal(jtap_span_total(span)->flags, JTAP_FLAG_GAP);
    jtap_span_free(span);
}

static void another_measuring_point_is_no_fallback(void **state)
{
    struct sim_sensor *best = add_counter(*state, "cpu/0", 100, 0);

    add_spare(*state, "wall", JTAP_POINT_AC);

    struct jtap_span *span = measure_for(*state, open_meter(*state, NULL), 2);

    sim_sensor_fail(best, -EIO);
    sim_run(*state, 2);
    jtap_span_update(span);
    assert_string_equal(energy_of(span, "cpu/0")->channel, "sim:cpu/0");
    assert_near(energy_of(span, "cpu/0")->coverage, 0.5, 1e-6);
    jtap_span_free(span);
}

static void an_intermittent_channel_counts_from_when_it_answers(void **state)
{
    struct sim_sensor *sensor =
        new_sampler(*state, sim_part_new(*state, "battery", 10), JT_SECOND / 10);

    sim_channel(
        *state, sensor,
        &(struct jtap_channel_spec){.domain = "battery/0", .traits = JTAP_TRAIT_INTERMITTENT});
    sim_sensor_fail(sensor, -ENODATA);

    struct jtap_meter *meter = open_meter(*state, NULL);
    struct jtap_span *charging = measure_for(*state, meter, 2);

    sim_sensor_fail(sensor, 0);
    sim_run(*state, 1);

    struct jtap_span *discharging = measure_for(*state, meter, 2);

    assert_true(isnan(energy_of(charging, "battery/0")->joules));
    assert_near(energy_of(discharging, "battery/0")->joules, 20, 1e-6);
    jtap_span_free(charging);
    jtap_span_free(discharging);
}

static void a_dated_sample_counts_once_however_often_it_is_read(void **state)
{
    struct jt_sensor sensor = {.power = true, .unit = 1, .period_ns = JT_SECOND, .max_watts = 1000};
    struct jt_accumulator accumulator;
    const int64_t dated_ns = 5 * JT_SECOND;

    (void)state;
    jt_sensor_set_pace(&sensor, JT_SECOND);
    jt_accumulator_start(&accumulator, dated_ns);
    /* Each read ends later after it took the age. */
    for (int64_t i = 1; i < 10; i++)
        jt_accumulator_add(&accumulator, &sensor,
                           &(struct jt_sample){.raw = 100,
                                               .before_ns = dated_ns + i * JT_MILLISECOND,
                                               .after_ns = dated_ns + i * (JT_MILLISECOND + 100),
                                               .age_ns = i * JT_MILLISECOND});
    assert_int_equal(accumulator.tally.counts, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        machine_test(samples_are_integrated_over_their_real_times),
        machine_test(missing_samples_are_never_made_up),
        machine_test(no_watts_and_absurd_watts_are_not_believed),
        machine_test(one_absurd_sample_is_skipped),
        machine_test(a_slow_meter_is_carried_to_the_edges_of_a_span),
        cmocka_unit_test(a_dated_sample_counts_once_however_often_it_is_read),
        machine_test(a_domain_falls_back_when_its_channel_fails),
        machine_test(a_passing_failure_keeps_the_best_channel),
        machine_test(a_stuck_channel_is_replaced),
        machine_test(another_measuring_point_is_no_fallback),
        machine_test(an_intermittent_channel_counts_from_when_it_answers),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
