/*
 * Functions that take turns, on the virtual clock.
 * `test_profile_turns N` tries N seeds of each.
 */
#include "analysis/profile.h"
#include "support/check.h"

#include "commands/profile/samples.h"
#include "library/meter/dating.h"
#include "library/meter/observer.h"

#include <stdlib.h>

#define TICK_NS (10 * JT_MILLISECOND)
#define SLICE_SECONDS 0.004 /* between interruptions */

enum {
    COOL,
    HOT,
    HELPER, /* both call it, for microseconds at a time */
    FUNCTIONS
};

static uint64_t seed_count = 2;

struct trial {
    int hertz;
    double turn_seconds, variety, helper_part;
    double seconds;                 /* if not 5 */
    double pause_part, pause_power; /* of the functions' time, and as a multiple of their power */

    struct jtap_meter *meter;
    struct jt_stack_samples samples;
    struct jt_energy_series series;
    struct jt_profiled_term term;
    int64_t sample_ns; /* the next */
    double truth[FUNCTIONS], pause_joules;
    struct jt_stack_cost stacks[FUNCTIONS];
    struct jt_function functions[FUNCTIONS];
};

static void charge(void *trial, uint32_t stack, const struct jt_cost *cost)
{
    jt_cost_add(&((struct trial *)trial)->stacks[stack].self, cost);
}

static void observe(void *context, const struct jt_batch *batch)
{
    struct trial *trial = context;
    const struct jt_input *input = jt_relay_input(batch->relays);
    const struct jt_fit_options options = {batch->after_ns, .to_ns = INT64_MAX};

    if (!trial->term.fit)
        trial->term.fit = jt_fit_new(input->sensor, &options);
    jt_fit_add_reading(trial->term.fit, &input->accumulator->tally);
    jt_series_add_relay(&trial->series, batch->relays);
    jt_meter_date_updates(trial->meter, 0, INT64_MAX);
}

static void divide_until(struct trial *trial, int64_t at_ns)
{
    for (;;) {
        int64_t cut_ns =
            jt_series_next_update(&trial->series, trial->samples.begin.at_ns + TICK_NS / 2);

        if (cut_ns > at_ns || !trial->series.count)
            return;
        jt_samples_divide(&trial->samples, jt_series_cut(&trial->series, cut_ns, false));
    }
}

static void conclude(struct trial *trial)
{
    static const struct jt_profile_place places[] = {
        {COOL, JT_NO_NUMBER}, {HOT, JT_NO_NUMBER}, {HELPER, JT_NO_NUMBER}};
    const struct jtap_energy whole = {.joules = trial->term.joules = trial->samples.joules};
    struct jt_profile profile = {.joules = whole.joules,
                                 .functions = trial->functions,
                                 .function_count = FUNCTIONS,
                                 .stacks = trial->stacks,
                                 .stack_count = FUNCTIONS};
    double sum = 0;

    for (uint32_t i = 0; i < FUNCTIONS; i++) {
        trial->stacks[i] = (struct jt_stack_cost){JT_NO_CALLER, i, trial->stacks[i].self};
        trial->functions[i] = (struct jt_function){"f", .module = ""};
    }
    assert_true(jt_samples_bound(&trial->samples, places, &whole, &profile));
    assert_true(jt_samples_fit(&trial->samples, places, FUNCTIONS, &whole, &profile));
    for (size_t i = 0; i < FUNCTIONS; i++)
        sum += trial->stacks[i].self.joules;
    assert_near(whole.joules - sum, trial->pause_joules,
                trial->pause_part > 0 ? profile.unsampled_plus_minus : 0.01 * whole.joules);
    assert_true(sum <= whole.joules * (1 + 1e-9));
}

static void run(struct trial *trial, struct sim_machine *machine, struct sim_part *cpu,
                uint32_t function, double seconds)
{
    double joules = -sim_part_joules(cpu);

    sim_run(machine, seconds);
    joules += sim_part_joules(cpu);
    trial->truth[function] += (1 - trial->helper_part) * joules;
    trial->truth[HELPER] += trial->helper_part * joules;
    for (; trial->sample_ns < sim_now(machine); trial->sample_ns += trial->samples.period_ns)
        assert_true(jt_samples_add(
            &trial->samples, sim_random(machine, 0, 1) < trial->helper_part ? HELPER : function,
            trial->sample_ns));
}

/* The thread's clock stands still, so its next sample comes later. */
static void interrupt(struct trial *trial, struct sim_machine *machine, struct sim_part *cpu)
{
    trial->pause_joules -= sim_part_joules(cpu);
    trial->sample_ns -= sim_now(machine);
    sim_run(machine, sim_random(machine, 0, 2) * trial->pause_part * SLICE_SECONDS);
    trial->sample_ns += sim_now(machine);
    trial->pause_joules += sim_part_joules(cpu);
}

/* At 100 W and 260 W in turn, each with 5 % of scatter, on a counter with 2 %. */
static void play(struct trial *trial, uint64_t seed)
{
    struct sim_machine *machine = sim_machine_new(seed);
    struct sim_part *cpu = sim_part_new(machine, "cpu", 100);
    struct sim_sensor *sensor = sim_sensor_new(
        machine, &(struct sim_sensor_spec){.parts = {cpu}, .period_ns = 976563, .unit = 61e-6});
    struct jt_observer observer = {.observe = observe, .context = trial};

    sim_sensor_distort(sensor, &(struct sim_distortion){.noise = 0.02});
    sim_channel(machine, sensor,
                &(struct jtap_channel_spec){.domain = "cpu/0", .period_ns = JT_MILLISECOND});
    trial->meter = open_meter(machine, &(struct jtap_options){.interval_seconds = 0.01});
    trial->samples = (struct jt_stack_samples){JT_SECOND / trial->hertz, charge, trial,
                                               &trial->term, .term_count = 1};
    jt_meter_observe(trial->meter, &observer);

    struct jtap_span *span = jtap_span_begin(trial->meter);
    int64_t end_ns = sim_now(machine) + (int64_t)(1e9 * (trial->seconds > 0 ? trial->seconds : 5));

    trial->sample_ns = sim_now(machine) + trial->samples.period_ns / 2;
    jt_samples_divide(&trial->samples, jt_series_cut(&trial->series, sim_now(machine), false));
    for (uint32_t function = COOL; sim_now(machine) < end_ns; function = !function) {
        double watts = (function ? 260 : 100) * (1 + 0.05 * sim_normal(machine));
        double seconds = trial->turn_seconds * (1 + trial->variety * sim_normal(machine));

        while (trial->pause_part > 0 && seconds > SLICE_SECONDS) {
            sim_part_set_watts(cpu, watts);
            run(trial, machine, cpu, function, SLICE_SECONDS);
            sim_part_set_watts(cpu, watts * trial->pause_power);
            interrupt(trial, machine, cpu);
            seconds -= SLICE_SECONDS;
        }
        sim_part_set_watts(cpu, watts);
        run(trial, machine, cpu, function, seconds);
        divide_until(trial, sim_now(machine) - 3 * TICK_NS);
    }
    jt_samples_divide(&trial->samples, jt_series_cut(&trial->series, sim_now(machine), false));
    jt_meter_unobserve(trial->meter, &observer);
    conclude(trial);
    jtap_span_free(span);
    jt_fit_free(trial->term.fit);
    jt_samples_free(&trial->samples);
    jt_series_free(&trial->series);
    sim_machine_free(machine);
}

struct outcome {
    double worst, widest; /* error and bound of the two, as fractions */
    uint64_t fitted;      /* runs in which both were */
};

static struct outcome try_seeds(const struct trial *given)
{
    double worst = 0, widest = 0;
    uint64_t fitted = 0;

    for (uint64_t seed = 1; seed <= seed_count; seed++) {
        struct trial trial = *given;

        play(&trial, seed);
        for (size_t i = 0; i < FUNCTIONS; i++) {
            double joules = trial.stacks[i].self.joules, bound = trial.functions[i].self_plus_minus;

            assert_near(joules, trial.truth[i], bound);
            worst = i == HELPER ? worst : fmax(worst, fabs(joules / trial.truth[i] - 1));
            widest = i == HELPER ? widest : fmax(widest, bound / joules);
        }
        fitted += !!(trial.functions[COOL].flags & trial.functions[HOT].flags & JTAP_FLAG_FITTED);
    }
    print_message("%5.2f ms at %4d Hz: %d fitted; at worst %.1f %% off, with a bound of %.0f %%\n",
                  1e3 * given->turn_seconds, given->hertz, (int)fitted, 100 * worst, 100 * widest);
    return (struct outcome){worst, widest, fitted};
}

static void turns_that_have_several_samples_are_told_apart(void **state)
{
    static const struct trial trials[] = {
        {2000, 0.002, .variety = 0.1},
        {1999, 0.002, 0.1, .helper_part = 0.04},
        {99, 0.047, .variety = 0.1},
    };

    (void)state;
    for (size_t i = 0; i < JT_COUNT(trials); i++) {
        struct outcome outcome = try_seeds(&trials[i]);

        assert_near(outcome.worst, 0, 0.12);
        assert_int_equal(outcome.fitted, seed_count);
    }
}

/* Equal turns that never vary would look the same if the sensor lagged by one. */
static void with_fewer_samples_the_bound_still_holds(void **state)
{
    static const struct trial trials[] = {
        {99, 0.002, .variety = 0.1}, {499, 0.002, .variety = 0.1},   {999, 0.002, .variety = 0.1},
        {1999, 0.002, .variety = 0}, {2000, 0.0003, .variety = 0.1}, {1999, 0.00026, .variety = 0},
    };

    (void)state;
    for (size_t i = 0; i < JT_COUNT(trials); i++)
        assert_near(try_seeds(&trials[i]).worst, 0, 1); /* by time they are 80 % off */
}

/* The samples show slow turns, and the sensor one power. */
static void a_loop_in_step_with_the_rate_is_within_the_bound(void **state)
{
    static const struct trial trials[] = {
        {251, 0.002, .variety = 0.02}, {251, 0.002, .variety = 0},     {99, 0.005, .variety = 0.01},
        {99, 0.001, .variety = 0.01},  {997, 0.0005, .variety = 0.01},
    };

    (void)state;
    for (size_t i = 0; i < JT_COUNT(trials); i++)
        try_seeds(&trials[i]);
}

static void long_phases_keep_a_narrow_bound_when_they_are_interrupted(void **state)
{
    static const struct {
        struct trial trial;
        double widest;
    } cases[] = {
        {{99, 0.5, .seconds = 0.9}, 0.25},
        {{99, 0.5, .seconds = 0.9, .pause_part = 0.03, .pause_power = 1}, 0.4},
        {{99, 5, .seconds = 9, .pause_part = 0.03, .pause_power = 0.1}, 0.15},
        {{999, 5, .seconds = 9, .pause_part = 0.03, .pause_power = 3}, 0.15},
        {{99, 5, .seconds = 9, .pause_part = 0.15, .pause_power = 3}, 0.75},
        {{99, 5, .helper_part = 0.02, .seconds = 9, .pause_part = 0.03, .pause_power = 1}, 0.35},
    };

    (void)state;
    for (size_t i = 0; i < JT_COUNT(cases); i++)
        assert_near(try_seeds(&cases[i].trial).widest, 0, cases[i].widest);
}

/* Bursts of 4 ms, between sleeps at a tenth of the power. At 99 Hz most have no sample. */
static void bursts_between_sleeps_are_fitted_only_if_they_have_samples(void **state)
{
    static const struct trial trials[] = {
        {99, 1, .seconds = 3, .pause_part = 1, .pause_power = 0.1},
        {99, 3, .seconds = 45, .pause_part = 9, .pause_power = 0.1},
        {499, 0.5, .seconds = 7, .pause_part = 9, .pause_power = 0.1},
    };

    (void)state;
    for (size_t i = 0; i < JT_COUNT(trials); i++)
        assert_int_equal(try_seeds(&trials[i]).fitted, 0);
    assert_near(
        try_seeds(&(struct trial){999, 0.5, .seconds = 7, .pause_part = 9, .pause_power = 0.1})
            .worst,
        0, 0.12);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(turns_that_have_several_samples_are_told_apart),
        cmocka_unit_test(with_fewer_samples_the_bound_still_holds),
        cmocka_unit_test(a_loop_in_step_with_the_rate_is_within_the_bound),
        cmocka_unit_test(long_phases_keep_a_narrow_bound_when_they_are_interrupted),
        cmocka_unit_test(bursts_between_sleeps_are_fitted_only_if_they_have_samples),
    };

    if (argc > 1)
        seed_count = strtoull(argv[1], NULL, 10);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
