/* The ways in which counters mislead, through the real powercap source. */
#include "sim/machines/rapl.h"
#include "support/check.h"

#include <errno.h>
#include <inttypes.h>
#include <pthread.h>

#define PACKAGE "/sys/class/powercap/intel-rapl:0"

static struct sim_sensor *one_package(struct sim_machine *machine, double watts, uint64_t range_uj)
{
    struct sim_zone zone = {.folder = "intel-rapl:0",
                            .name = "package-0",
                            .part = sim_part_new(machine, "cpu0", watts),
                            .range_uj = range_uj};

    return sim_powercap_zone(machine, &zone);
}

/* A package whose counter the test writes by hand. */
static void fixed_package(struct sim_machine *machine, uint64_t range_uj, uint64_t energy_uj)
{
    sim_write(machine, PACKAGE "/name", "package-0\n");
    sim_write(machine, PACKAGE "/max_energy_range_uj", "%" PRIu64 "\n", range_uj);
    sim_write(machine, PACKAGE "/energy_uj", "%" PRIu64 "\n", energy_uj);
}

static struct jtap_energy final_total(struct jtap_span *span)
{
    assert_int_equal(jtap_span_update(span), 0);

    struct jtap_energy total = *jtap_span_total(span);

    jtap_span_free(span);
    return total;
}

static void three_wraps_between_two_readings(void **state)
{
    sim_build(*state, "quick_wrap");

    struct jtap_span *span =
        jtap_span_begin(open_meter(*state, &(struct jtap_options){.interval_seconds = 3600}));

    sim_run(*state, 8);

    struct jtap_energy total = final_total(span);

    assert_bounds(&total, 1600);
    assert_true(total.plus_minus < 1.6);
    assert_int_equal(total.flags, 0);
}

static void each_zone_unwraps_with_its_own_range(void **state)
{
    sim_rapl_socket(*state, 0, 400, 100);

    struct jtap_meter *meter = open_meter(*state, &(struct jtap_options){.interval_seconds = 60});
    struct jtap_span *span = measure_for(*state, meter, 3000);

    assert_near(energy_of(span, "cpu/0")->joules, 1200000, 0.5);
    assert_near(energy_of(span, "mem/0")->joules, 300000, 0.2);
    assert_int_equal(jtap_span_total(span)->flags, 0);
    jtap_span_free(span);
}

static void a_wrap_is_exact(void **state)
{
    static const struct {
        uint64_t range_uj;
        double beyond_uj; /* the counter wraps this far above its range */
    } cases[] = {
        {262143328850, 61.36},   {65532610987, 15.368}, {65712999613, 15.8}, {4294967295, 1},
        {4294967295000000, 1e6}, {100000000, 1},        {262143328851, 1}, /* close to one of the
                                                                              driver's, but not one
                                                                            */
    };

    for (size_t i = 0; i < JT_COUNT(cases); i++) {
        fixed_package(*state, cases[i].range_uj, cases[i].range_uj - 1000000);

        struct jtap_span *span = jtap_span_begin(open_meter(*state, NULL));

        sim_stall(*state, 0.02);
        fixed_package(*state, cases[i].range_uj, 1000000);
        assert_near(final_total(span).joules * 1e6, 2000000 + cases[i].beyond_uj, 0.001);
    }
}

static void a_restart_is_not_a_wrap(void **state)
{
    struct sim_sensor *sensor = one_package(*state, 100, 0);

    sim_sensor_set(sensor, 1000000000);

    struct jtap_span *span = jtap_span_begin(open_meter(*state, NULL));

    sim_run(*state, 2.03);
    sim_sensor_set(sensor, 0);
    sim_run(*state, 1.97);

    struct jtap_energy total = final_total(span);

    assert_near(total.joules, 400, 10);
    assert_bounds(&total, 400);
    assert_true(total.flags & JTAP_FLAG_RESET);
}

static void a_short_outage_loses_nothing(void **state)
{
    struct sim_sensor *sensor = one_package(*state, 100, 0);
    struct jtap_span *span = jtap_span_begin(open_meter(*state, NULL));

    sim_run(*state, 1);
    sim_sensor_fail(sensor, -EIO);
    sim_part_set_watts(sim_part(*state, "cpu0"), 300);
    sim_run(*state, 0.25);
    sim_sensor_fail(sensor, 0);
    sim_part_set_watts(sim_part(*state, "cpu0"), 100);
    sim_run(*state, 1);

    struct jtap_energy total = final_total(span);

    assert_near(total.joules, 275, 0.11);
    assert_int_equal(total.flags, 0);
}

static void a_lasting_outage_is_a_gap(void **state)
{
    struct sim_sensor *sensor = one_package(*state, 100, 0);
    struct jtap_span *span = jtap_span_begin(open_meter(*state, NULL));

    sim_run(*state, 4);
    sim_sensor_fail(sensor, -EIO);
    sim_part_set_watts(sim_part(*state, "cpu0"), 250);
    sim_run(*state, 4);

    struct jtap_energy total = final_total(span);

    assert_true(total.flags & JTAP_FLAG_GAP);
    assert_near(total.coverage, 0.5, 0.02);
    assert_bounds_within(&total, 1400, 4 * (250 - 100) + 1); /* the rise cannot be seen */
}

static void a_span_between_two_updates_is_coarse(void **state)
{
    struct sim_sensor *sensor = one_package(*state, 100, 0);
    struct jtap_meter *meter = open_meter(*state, NULL);

    sim_run(*state, 1);
    sim_run(*state, jt_seconds(sim_sensor_updated_ns(sensor) - sim_now(*state)) + 0.0011);

    struct jtap_span *span = jtap_span_begin(meter);

    sim_run(*state, 0.0001);

    struct jtap_energy total = final_total(span);

    assert_near(total.joules, 0, 0.011);
    assert_bounds_within(&total, 0.01, 0.011);
    assert_int_equal(total.flags, JTAP_FLAG_COARSE);
}

static void a_suspend_is_a_gap_without_a_spike(void **state)
{
    struct sim_sensor *sensor = one_package(*state, 100, 0);
    struct jtap_span *span = jtap_span_begin(open_meter(*state, NULL));

    sim_run(*state, 2);
    sim_suspend(*state, 3600);
    sim_sensor_set(sensor, 5);
    sim_run(*state, 2);

    struct jtap_energy total = final_total(span);

    assert_true(total.flags & JTAP_FLAG_GAP);
    assert_bounds(&total, 400);
    assert_near(total.joules, 400, 15);
    assert_true(total.peak_watts < 110);
}

static void a_stop_longer_than_a_wrap_is_a_gap(void **state)
{
    one_package(*state, 100, 256000000);

    struct jtap_span *span = jtap_span_begin(open_meter(*state, NULL));

    sim_run(*state, 1);
    sim_stall(*state, 6);
    sim_run(*state, 1);

    struct jtap_energy total = final_total(span);

    assert_true(total.flags & JTAP_FLAG_GAP);
    assert_bounds(&total, 800);
    assert_true(total.peak_watts < 110);
}

static void a_week_costs_no_precision(void **state)
{
    struct sim_sensor *sensor = one_package(*state, 400, 0);
    struct jtap_meter *meter = open_meter(*state, &(struct jtap_options){.interval_seconds = 100});
    uint64_t before, after;

    sim_run(*state, 7 * 86400);
    assert_int_equal(sim_sensor_read(sensor, &before), 0);

    struct jtap_span *span = jtap_span_begin(meter);

    sim_run(*state, 0.05);
    assert_int_equal(sim_sensor_read(sensor, &after), 0);

    double counted = (uint32_t)(after - before) * (SIM_RAPL_UNIT * 1e-9);

    assert_near(counted, 20, 0.001);
    assert_near(final_total(span).joules, counted, 1e-6);
}

static void *update_often(void *span)
{
    for (int i = 0; i < 20; i++)
        if (jtap_span_update(span) < 0)
            return span;
    return NULL;
}

static void two_threads_read_at_once(void **state)
{
    sim_build(*state, "quick_wrap");

    struct jtap_meter *meter = open_meter(*state, NULL);
    struct jtap_span *spans[] = {jtap_span_begin(meter), jtap_span_begin(meter)};

    for (int lap = 0; lap < 32; lap++) {
        pthread_t other;
        void *failed;

        sim_run(*state, 0.25);
        assert_int_equal(pthread_create(&other, NULL, update_often, spans[0]), 0);
        assert_null(update_often(spans[1]));
        pthread_join(other, &failed);
        assert_null(failed);
    }
    for (size_t i = 0; i < JT_COUNT(spans); i++)
        assert_near(final_total(spans[i]).joules, 1600, 0.21);
}

static void assert_not_believed(struct sim_machine *machine, double watts, unsigned flag)
{
    sim_rapl_socket(machine, 0, 100, 0);
    sim_rapl_socket(machine, 1, watts, 0);

    struct jtap_span *span = measure_for(machine, open_meter(machine, NULL), 2);

    assert_true(energy_of(span, "cpu/1")->flags & flag);
    assert_true(isnan(energy_of(span, "cpu/1")->joules));
    assert_near(jtap_span_total(span)->joules, 200, 0.11);
    assert_true(jtap_span_total(span)->flags & JTAP_FLAG_PARTIAL);
    jtap_span_free(span);
}

static void a_package_that_never_counts_is_stuck(void **state)
{
    assert_not_believed(*state, 0, JTAP_FLAG_STUCK);
}

static void fifty_kilowatts_are_implausible(void **state)
{
    assert_not_believed(*state, 50000, JTAP_FLAG_IMPLAUSIBLE);
}

static void idle_graphics_are_not_stuck(void **state)
{
    sim_build(*state, "psys_laptop");
    sim_part_set_watts(sim_part(*state, "uncore0"), 0);

    struct jtap_span *span = measure_for(*state, open_meter(*state, NULL), 5);

    assert_near(energy_of(span, "cpu/0/uncore")->joules, 0, 0.001);
    assert_int_equal(energy_of(span, "cpu/0/uncore")->flags, 0);
    jtap_span_free(span);
}

static void uneven_polling_does_not_weigh_the_mean(void **state)
{
    one_package(*state, 300, 0);

    struct jtap_span *span = jtap_span_begin(open_meter(*state, NULL));

    for (int poll = 0; poll < 2000; poll++) {
        sim_run(*state, 0.0005);
        assert_int_equal(jtap_span_update(span), 0);
    }
    sim_part_set_watts(sim_part(*state, "cpu0"), 50);
    sim_run(*state, 9);
    assert_near(final_total(span).watts, 75, 0.05);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        machine_test(three_wraps_between_two_readings),
        machine_test(each_zone_unwraps_with_its_own_range),
        machine_test(a_wrap_is_exact),
        machine_test(a_restart_is_not_a_wrap),
        machine_test(a_short_outage_loses_nothing),
        machine_test(a_lasting_outage_is_a_gap),
        machine_test(a_span_between_two_updates_is_coarse),
        machine_test(a_suspend_is_a_gap_without_a_spike),
        machine_test(a_stop_longer_than_a_wrap_is_a_gap),
        machine_test(a_week_costs_no_precision),
        machine_test(two_threads_read_at_once),
        machine_test(a_package_that_never_counts_is_stuck),
        machine_test(fifty_kilowatts_are_implausible),
        machine_test(idle_graphics_are_not_stuck),
        machine_test(uneven_polling_does_not_weigh_the_mean),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
