/*
 * Properties of `plus_minus`, over seeded random loads, ranges, update periods and faults.
 * `test_bounds N` tries N runs of each kind.
 */
#include "support/check.h"

#include "library/base/parse.h"

#include <errno.h>
#include <stdlib.h>

#define MIN_WATTS 0.25

enum fault {
    NO_FAULT,
    RESET,
    OUTAGE,
    FREEZE,
    STOP,
    SUSPEND,
    FAULT_COUNT
};

static uint64_t run_count = 3000;

struct scenario {
    struct sim_machine *machine;
    struct sim_part *part;
    struct sim_sensor *sensor;
    struct sim_sensor_spec spec;
    struct jtap_meter *meter;
    double interval_seconds;
    double top_watts, rated_watts;
    double phase_seconds; /* how long one load lasts, on average */
    double fault_rate;    /* a second */
};

static double log_random(struct sim_machine *machine, double low, double high)
{
    return exp(sim_random(machine, log(low), log(high)));
}

static struct scenario new_scenario(uint64_t seed)
{
    struct scenario scenario = {.machine = sim_machine_new(seed)};

    scenario.top_watts = log_random(scenario.machine, 5, 900);
    scenario.phase_seconds = log_random(scenario.machine, 0.01, 5);
    scenario.part = sim_part_new(scenario.machine, "cpu", scenario.top_watts / 10);
    scenario.spec = (struct sim_sensor_spec){
        .parts = {scenario.part}, .period_ns = JT_MILLISECOND, .unit = 1e-6};
    return scenario;
}

static void open_scenario(struct scenario *scenario, double interval_seconds, bool slow)
{
    const struct jtap_channel_spec channel = {.domain = "cpu/0",
                                              .min_watts = MIN_WATTS,
                                              .max_watts = 1000,
                                              .rated_watts = scenario->rated_watts};

    scenario->interval_seconds = interval_seconds;
    if (scenario->spec.modulus)
        scenario->spec.start =
            (uint64_t)sim_random(scenario->machine, 0, (double)scenario->spec.modulus);
    scenario->sensor = sim_sensor_new(scenario->machine, &scenario->spec);
    (slow ? sim_slow_channel : sim_channel)(scenario->machine, scenario->sensor, &channel);
    scenario->meter =
        open_meter(scenario->machine, &(struct jtap_options){.interval_seconds = interval_seconds});
}

/* Runs loads from a tenth of the top power to all of it. */
static void work(struct scenario *scenario, double seconds,
                 void (*pass)(struct sim_machine *, double))
{
    while (seconds > 1e-9) {
        double phase = sim_random(scenario->machine, 0, 2 * scenario->phase_seconds);

        phase = JT_MIN(phase, seconds);
        sim_part_set_watts(scenario->part,
                           sim_random(scenario->machine, 0.1, 1) * scenario->top_watts);
        pass(scenario->machine, phase);
        seconds -= phase;
    }
}

/* A freeze that ends before it can be told from a lull is no fault that a reader could see. */
static double shortest_visible_freeze(const struct scenario *scenario)
{
    return 3 * scenario->interval_seconds + 0.1 + 10 * jt_seconds(scenario->spec.period_ns) +
           10 * scenario->spec.unit / MIN_WATTS;
}

static void end_fault(struct scenario *scenario)
{
    sim_sensor_fail(scenario->sensor, 0);
    sim_sensor_freeze(scenario->sensor, false);
}

/* Works on with occasional faults. One that is under way at the end lasts into the next call. */
static void live(struct scenario *scenario, double seconds)
{
    struct sim_machine *machine = scenario->machine;

    while (scenario->fault_rate > 0 && seconds > 0) {
        double stretch = sim_random(machine, 0, 2) / scenario->fault_rate;
        enum fault fault = (enum fault)sim_random(machine, 0, FAULT_COUNT);

        stretch = JT_MIN(stretch, seconds);
        work(scenario, stretch / 4, sim_run);
        end_fault(scenario);
        work(scenario, stretch * 3 / 4, sim_run);
        seconds -= stretch;

        stretch = log_random(machine, 0.02, 2) / scenario->fault_rate;
        stretch = JT_MIN(stretch, seconds);
        if (fault == OUTAGE)
            sim_sensor_fail(scenario->sensor, -EIO);
        if (fault == FREEZE && !scenario->spec.power && stretch > shortest_visible_freeze(scenario))
            sim_sensor_freeze(scenario->sensor, true);
        if (fault == RESET)
            sim_sensor_set(scenario->sensor, 0);
        if (fault == SUSPEND)
            sim_suspend(machine, 100);
        work(scenario, stretch, fault == STOP ? sim_stall : sim_run);
        seconds -= stretch;
    }
    work(scenario, seconds, sim_run);
}

struct outcome {
    struct jtap_energy energy;
    double truth;
    bool wrapped;
};

static struct outcome measure(struct scenario *scenario, double seconds)
{
    live(scenario,
         sim_random(scenario->machine, 0, 1) < 0.3 ? 0 : sim_random(scenario->machine, 0, 5));

    uint64_t first_raw = 0, last_raw = 0;
    double before = sim_part_joules(scenario->part);
    struct jtap_span *span = jtap_span_begin(scenario->meter);

    sim_sensor_read(scenario->sensor, &first_raw);
    live(scenario, seconds);
    jtap_span_update(span);
    sim_sensor_read(scenario->sensor, &last_raw);

    struct outcome outcome = {*jtap_span_total(span), sim_part_joules(scenario->part) - before,
                              last_raw < first_raw};

    jtap_span_free(span);
    sim_machine_free(scenario->machine);
    return outcome;
}

static int compare_doubles(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Saying "unknown" or "anything" would always be right, so both are limited too. */
static void expect_bounds_to_hold(struct outcome (*run)(uint64_t seed), double most_unknown,
                                  double widest_median)
{
    double *widths = calloc(run_count, sizeof *widths);
    size_t known = 0, inside = 0, unflagged = 0;

    assert_non_null(widths);
    for (uint64_t seed = 1; seed <= run_count; seed++) {
        struct outcome outcome = run(seed);

        if (isnan(outcome.energy.joules))
            continue;
        known++;
        if (outcome.energy.flags == 0)
            widths[unflagged++] = outcome.energy.plus_minus / outcome.truth;
        inside += fabs(outcome.energy.joules - outcome.truth) <= outcome.energy.plus_minus;
    }
    qsort(widths, unflagged, sizeof *widths, compare_doubles);

    double median = widths[unflagged / 2];

    free(widths);
    print_message("truth inside the bound in %zu of %zu runs, %llu unknown; "
                  "median bound without flags %.3g %%\n",
                  inside, known, (unsigned long long)(run_count - known), 100 * median);
    assert_true((double)inside >= 0.995 * (double)known);
    assert_true((double)(run_count - known) <= most_unknown * (double)run_count);
    assert_true(median <= widest_median);
}

static struct outcome run_clean_counter(uint64_t seed)
{
    struct scenario scenario = new_scenario(seed);

    scenario.spec.modulus = 262143328851;
    scenario.rated_watts = scenario.top_watts;
    open_scenario(&scenario, 0.1, false);

    struct outcome outcome = measure(&scenario, 10);

    /* A wrap just as the load rises could have been a reset, and the bound says so. */
    if (outcome.energy.flags ||
        (outcome.energy.plus_minus > 0.001 * outcome.truth && !outcome.wrapped))
        fail_msg("seed %llu: %g +- %g J, flags %#x", (unsigned long long)seed,
                 outcome.energy.joules, outcome.energy.plus_minus, outcome.energy.flags);
    return outcome;
}

static struct outcome run_any_sensor(uint64_t seed, bool power, bool faulty)
{
    struct scenario scenario = new_scenario(seed);
    struct sim_machine *machine = scenario.machine;
    double seconds = log_random(machine, faulty ? 1 : 1e-4, 30);

    scenario.spec.period_ns = (int64_t)log_random(machine, 1e6, 1e9);
    scenario.spec.unit = pow(10, floor(sim_random(machine, -6, power ? 0 : 1)));
    scenario.spec.power = power;
    if (power && sim_random(machine, 0, 1) < 0.75)
        scenario.spec.window_ns =
            (int64_t)(log_random(machine, 0.25, 10) * (double)scenario.spec.period_ns);
    if (!power && sim_random(machine, 0, 1) < 0.75) {
        /* No counter is built to wrap within a few of its own updates. */
        double least_joules = 200 + 8 * 1000 * jt_seconds(scenario.spec.period_ns);

        scenario.spec.modulus =
            (uint64_t)(log_random(machine, least_joules, 3e5) / scenario.spec.unit);
    }
    if (!power && !scenario.spec.modulus)
        scenario.spec.start = (uint64_t)(log_random(machine, 1e3, 1e9) / scenario.spec.unit);
    scenario.fault_rate = faulty ? log_random(machine, 1, 4) / seconds : 0;
    open_scenario(&scenario, log_random(machine, 0.01, 1), sim_random(machine, 0, 1) < 0.25);
    return measure(&scenario, seconds);
}

static struct outcome run_counter(uint64_t seed)
{
    return run_any_sensor(seed, false, false);
}

static struct outcome run_faulty_counter(uint64_t seed)
{
    return run_any_sensor(seed, false, true);
}

static struct outcome run_sampler(uint64_t seed)
{
    return run_any_sensor(seed, true, false);
}

static struct outcome run_faulty_sampler(uint64_t seed)
{
    return run_any_sensor(seed, true, true);
}

static void clean_counters_are_bounded_to_a_thousandth(void **state)
{
    (void)state;
    expect_bounds_to_hold(run_clean_counter, 0, 0.001);
}

static void any_counter_holds_the_truth(void **state)
{
    (void)state;
    /* Unknown: a slow source that has been read only once. */
    expect_bounds_to_hold(run_counter, 0.06, 0.06);
}

static void a_faulty_counter_holds_the_truth(void **state)
{
    (void)state;
    expect_bounds_to_hold(run_faulty_counter, 0.02, 0.06);
}

static void power_samples_hold_the_truth(void **state)
{
    (void)state;
    expect_bounds_to_hold(run_sampler, 0, 0.6);
}

static void faulty_power_samples_hold_the_truth(void **state)
{
    (void)state;
    expect_bounds_to_hold(run_faulty_sampler, 0.02, 0.35);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(clean_counters_are_bounded_to_a_thousandth),
        cmocka_unit_test(any_counter_holds_the_truth),
        cmocka_unit_test(a_faulty_counter_holds_the_truth),
        cmocka_unit_test(power_samples_hold_the_truth),
        cmocka_unit_test(faulty_power_samples_hold_the_truth),
    };

    if (argc > 1 && !jt_parse_u64(argv[1], &run_count))
        return 2;
    return cmocka_run_group_tests(tests, NULL, NULL);
}
