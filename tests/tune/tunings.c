/* Whole tunings on the virtual clock, held against the simulator's truth. */
#include "commands/tune/tuning.h"
#include "library/base/error.h"
#include "sim/machines/amdgpu.h"
#include "sim/machines/capped.h"
#include "sim/machines/gpus.h"
#include "sim/machines/vm.h"
#include "support/check.h"

#include <errno.h>
#include <stdlib.h>

static const struct jt_control
    cpu_cap = {.found = {JT_LIMIT_CPU, 0, 4095}, .usual = 150, .highest = 4095, .step = 0.125},
    cpu_clock = {.found = {JT_LIMIT_CPU_CLOCK, 0, 3e9}, .lowest = 1e9, .highest = 3e9, .step = 1e3},
    gpu_cap = {.found = {JT_LIMIT_GPU, 0, 300}, .lowest = 100, .highest = 300, .step = 1};

struct tuned {
    struct sim_machine *machine;
    struct sim_part *cpu, *gpu;
    double host_watts; /* which no limit changes */
    struct sim_job job;
    struct sim_caps caps;
    double noise, drift; /* of a run's length; for each run */
    unsigned locked;     /* kinds that cannot be written after all */
    size_t runs, last_run;
    int ending;        /* what the run `last_run` returns */
    bool has_sensors;  /* that the test has added */
    int64_t period_ns; /* of the sensors */
    struct jtap_options options;
    struct jt_arena arena;
    struct jt_tuning tuning;
};

static struct sim_caps caps_of(const struct jt_limit *limits, size_t count)
{
    struct sim_caps caps = SIM_NO_CAPS;

    for (const struct jt_limit *limit = limits; count > 0 && limit < limits + count; limit++)
        *(limit->kind == JT_LIMIT_CPU   ? &caps.cpu_watts
          : limit->kind == JT_LIMIT_GPU ? &caps.gpu_watts
                                        : &caps.cpu_hertz) = limit->value;
    return caps;
}

static int set_limits(void *context, const struct jt_limit *limits, size_t count)
{
    struct tuned *tuned = context;

    tuned->caps = SIM_NO_CAPS;
    if (count > 0 && tuned->locked & 1U << limits->kind)
        return jt_fail(-EACCES, "the firmware has locked it");
    tuned->caps = caps_of(limits, count);
    return 0;
}

static int run_job(void *context, const struct jt_line *line, struct jt_runs *runs)
{
    struct tuned *tuned = context;
    const struct sim_phases phases = sim_job_phases(tuned->job, tuned->caps);
    double stretch =
        1 + tuned->noise * sim_normal(tuned->machine) + tuned->drift * (double)tuned->runs;

    (void)runs;
    assert_string_equal(line->words[0], "./job");
    if (++tuned->runs == tuned->last_run)
        return tuned->ending;
    for (size_t i = 0; i < JT_COUNT(phases.of); i++) {
        sim_part_set_watts(tuned->cpu, phases.of[i].cpu_watts);
        sim_part_set_watts(tuned->gpu, phases.of[i].gpu_watts);
        sim_run(tuned->machine, stretch * phases.of[i].seconds);
    }
    return 0;
}

static void watch(struct tuned *tuned, struct sim_part *part, const char *domain)
{
    const struct sim_sensor_spec counter = {
        .parts = {part}, .period_ns = tuned->period_ns, .unit = 1e-6};

    sim_channel(tuned->machine, sim_sensor_new(tuned->machine, &counter),
                &(struct jtap_channel_spec){.domain = domain});
}

static void watch_all(struct tuned *tuned)
{
    watch(tuned, tuned->cpu, "cpu/0");
    watch(tuned, tuned->gpu, "gpu/0");
    for (int i = 0; i < 8; i++) /* one part that drew it all would not be believed */
        watch(tuned, sim_part_new(tuned->machine, "host", tuned->host_watts / 8),
              sim_path(tuned->machine, "mem/%d", i));
}

static int set_up(void **state)
{
    static char name[] = "./job";
    static char *const words[] = {name, NULL};
    struct tuned *tuned = *state = calloc(1, sizeof *tuned);

    *tuned = (struct tuned){.machine = sim_machine_new(1),
                            .host_watts = 20,
                            .job = {0, 5, 0.5},
                            .caps = SIM_NO_CAPS,
                            .noise = 0.003,
                            .period_ns = JT_MILLISECOND,
                            .options = {.interval_seconds = 1}};
    tuned->cpu = sim_part_new(tuned->machine, "cpu", SIM_CPU_IDLE_WATTS);
    tuned->gpu = sim_part_new(tuned->machine, "gpu", SIM_GPU_IDLE_WATTS);
    jt_tuning_init(&tuned->tuning, &tuned->arena, words);
    return 0;
}

static int tear_down(void **state)
{
    struct tuned *tuned = *state;

    sim_machine_free(tuned->machine);
    jt_arena_free(&tuned->arena);
    free(tuned);
    return 0;
}

#define TUNE(tuned, ...)                                  \
    tune(tuned, (const struct jt_control[]){__VA_ARGS__}, \
         JT_COUNT(((const struct jt_control[]){__VA_ARGS__})))

static int tune(struct tuned *tuned, const struct jt_control *controls, size_t count)
{
    const struct jt_compare_host host = {.context = tuned, .run = run_job, .limit = set_limits};

    if (!tuned->has_sensors)
        watch_all(tuned);

    struct jtap_meter *meter = open_meter(tuned->machine, &tuned->options);
    int status = jt_tuning_set_up(&tuned->tuning, meter, &host, controls, count, 0);

    if (status < 0)
        return status;
    status = jt_tuning_measure(&tuned->tuning);
    assert_int_equal(jt_tuning_judge(&tuned->tuning), 0);
    assert_memory_equal(&tuned->caps, &SIM_NO_CAPS, sizeof tuned->caps);
    return status;
}

/* ---- The truth ------------------------------------------------------------------------------ */

static double true_amount(const struct tuned *tuned, struct sim_caps caps, enum jt_quantity of)
{
    const struct sim_phases phases = sim_job_phases(tuned->job, caps);
    double seconds = 0, joules = 0;

    for (const struct sim_phase *phase = phases.of; phase < phases.of + 2; phase++) {
        seconds += phase->seconds;
        joules += phase->seconds * (phase->cpu_watts + phase->gpu_watts + tuned->host_watts);
    }
    return of == JT_TIME ? seconds : of == JT_ENERGY ? joules : joules * seconds;
}

static double true_change(const struct tuned *tuned, struct sim_caps caps, enum jt_quantity of)
{
    return true_amount(tuned, caps, of) / true_amount(tuned, SIM_NO_CAPS, of) - 1;
}

/* By trying them all, far more finely than the search does. `lowest` has the ends of the ranges. */
static double true_best(const struct tuned *tuned, struct sim_caps lowest)
{
    const struct jt_search *search = &tuned->tuning.search;
    double best = 0;

    for (int cpu = 150; cpu >= lowest.cpu_watts; cpu -= 2)
        for (int mhz = 3000; mhz * 1e6 >= lowest.cpu_hertz; mhz -= 50)
            for (int gpu = 300; gpu >= lowest.gpu_watts; gpu -= 4) {
                const struct sim_caps caps = {cpu, mhz * 1e6, gpu};

                if (true_change(tuned, caps, JT_TIME) <= search->max_slowdown)
                    best = fmin(best, true_change(tuned, caps, search->goal));
            }
    return best;
}

/* Returns the winner's caps. */
static struct sim_caps assert_true_winner(const struct tuned *tuned)
{
    const struct jt_search *search = &tuned->tuning.search;
    const struct jt_search_trial *winner = jt_search_winner(search);

    assert_non_null(winner);

    const struct jt_candidate *best = &tuned->tuning.tried[winner - search->trials];
    const struct sim_caps caps = caps_of(best->limits, best->limit_count);

    for (enum jt_quantity of = 0; of < JT_QUANTITIES; of++)
        assert_near(winner->changes[of].value, true_change(tuned, caps, of),
                    fmin(jt_plus_minus(winner->changes[of]), 0.015));
    assert_true(true_change(tuned, caps, JT_TIME) <= search->max_slowdown);
    return caps;
}

static struct sim_caps assert_near_best(const struct tuned *tuned, struct sim_caps lowest)
{
    const struct sim_caps caps = assert_true_winner(tuned);

    assert_near(true_change(tuned, caps, tuned->tuning.search.goal), true_best(tuned, lowest),
                0.03);
    return caps;
}

static const char *warning(const struct tuned *tuned, const char *kind)
{
    const struct jt_comparison *comparison = &tuned->tuning.comparison;

    for (size_t i = 0; i < comparison->warning_count; i++)
        if (jt_equal(comparison->warnings[i].kind, kind))
            return comparison->warnings[i].text;
    return NULL;
}

#define GPU_ALONE ((struct sim_caps){150, 3e9, 100})
#define ALL_THREE ((struct sim_caps){30, 1e9, 100})

/* ---- Tests ---------------------------------------------------------------------------------- */

static void a_gpu_gets_its_best_cap(void **state)
{
    struct tuned *tuned = *state;

    assert_int_equal(TUNE(tuned, gpu_cap), 0);
    assert_near_best(tuned, GPU_ALONE);
    assert_int_equal(tuned->tuning.stop, JT_STOP_DECIDED);
    assert_int_equal(tuned->tuning.comparison.warning_count, 0);
    assert_near(tuned->tuning.usual.joules.value, 5 * (290 + 90 + 20), 10);
}

static void a_cpu_gets_its_best_cap_though_the_firmware_left_none(void **state)
{
    struct tuned *tuned = *state;

    tuned->job = (struct sim_job){5, 0, 0.18};
    assert_int_equal(TUNE(tuned, cpu_cap), 0);
    assert_near_best(tuned, (struct sim_caps){30, 3e9, 300});
}

static void a_cpu_gets_its_best_clock(void **state)
{
    struct tuned *tuned = *state;

    tuned->job = (struct sim_job){5, 0, 0.18};
    assert_int_equal(TUNE(tuned, cpu_clock), 0);
    assert_near_best(tuned, (struct sim_caps){150, 1e9, 300});
}

static void a_hungry_host_moves_the_best_cap_up(void **state)
{
    struct tuned *tuned = *state;

    tuned->host_watts = 600;
    tuned->tuning.search.max_slowdown = 1;
    assert_int_equal(TUNE(tuned, gpu_cap), 0);
    assert_in_range(assert_near_best(tuned, GPU_ALONE).gpu_watts, 160, 260);
}

static void a_hungrier_host_leaves_no_saving(void **state)
{
    struct tuned *tuned = *state;

    tuned->host_watts = 2000;
    tuned->tuning.search.max_slowdown = 1;
    assert_int_equal(TUNE(tuned, gpu_cap), 0);
    assert_near(true_best(tuned, GPU_ALONE), 0, 0.001);
    assert_null(jt_search_winner(&tuned->tuning.search));
    assert_int_equal(tuned->tuning.stop, JT_STOP_DECIDED);
}

static void a_total_without_the_host_is_a_warning(void **state)
{
    struct tuned *tuned = *state;

    tuned->host_watts = 2000;
    tuned->options.total = "gpu/0";
    assert_int_equal(TUNE(tuned, cpu_clock, gpu_cap), 0);
    assert_non_null(jt_search_winner(&tuned->tuning.search));
    assert_contains(warning(tuned, "host"), "the real saving is less");
    assert_contains(warning(tuned, "unsearched"), "cpu-clock: its energy is not in the total");
}

static void edp_gives_up_less_time_than_energy_does(void **state)
{
    struct tuned *tuned = *state;

    tuned->tuning.search.max_slowdown = 1;
    tuned->tuning.search.goal = JT_ENERGY_DELAY;
    assert_int_equal(TUNE(tuned, gpu_cap), 0);
    assert_in_range(assert_near_best(tuned, GPU_ALONE).gpu_watts, 130, 220);
}

static void a_waiting_cpu_is_slowed_beside_the_gpu(void **state)
{
    struct tuned *tuned = *state;

    assert_int_equal(TUNE(tuned, cpu_cap, gpu_cap, cpu_clock), 0);

    const struct sim_caps caps = assert_near_best(tuned, ALL_THREE);

    assert_true(caps.gpu_watts < 300);
    assert_true((caps.cpu_watts < 150) != (caps.cpu_hertz < 3e9));
}

static void two_controls_share_the_slowdown(void **state)
{
    struct tuned *tuned = *state;

    tuned->job = (struct sim_job){2, 4, 0.4};
    tuned->tuning.search.max_slowdown = 0.1;
    assert_int_equal(TUNE(tuned, gpu_cap, cpu_clock), 0);

    const struct sim_caps caps = assert_near_best(tuned, (struct sim_caps){150, 1e9, 100});

    assert_true(caps.gpu_watts < 300 && caps.cpu_hertz < 3e9);
}

static void drift_cancels_and_is_named(void **state)
{
    struct tuned *tuned = *state;

    tuned->drift = 0.004;
    assert_int_equal(TUNE(tuned, gpu_cap), 0);
    assert_near_best(tuned, GPU_ALONE);
    assert_contains(warning(tuned, "drift"), "rose");
}

static void a_short_command_is_repeated(void **state)
{
    struct tuned *tuned = *state;

    tuned->job.gpu_seconds = 0.01;
    assert_int_equal(TUNE(tuned, gpu_cap), 0);
    assert_near_best(tuned, GPU_ALONE);
    assert_in_range(tuned->tuning.usual.repeat, 5, 100);
    assert_non_null(warning(tuned, "short"));
}

static void a_budget_is_kept_and_still_gives_a_verdict(void **state)
{
    struct tuned *tuned = *state;
    int64_t began_ns = sim_now(tuned->machine);

    tuned->tuning.budget_seconds = 130;
    assert_int_equal(TUNE(tuned, cpu_cap, gpu_cap, cpu_clock), 0);
    assert_true(true_change(tuned, assert_true_winner(tuned), JT_ENERGY) < -0.2);
    assert_in_range(jt_seconds(sim_now(tuned->machine) - began_ns), 60, 130);
    assert_contains(warning(tuned, "budget"), "Raise --budget");
}

static void a_slow_sensor_does_not_show_that_there_is_no_saving(void **state)
{
    struct tuned *tuned = *state;

    tuned->period_ns = 2 * JT_SECOND;
    tuned->tuning.comparison.plan.repeat = 1;
    assert_int_equal(TUNE(tuned, gpu_cap), 0);
    assert_null(jt_search_winner(&tuned->tuning.search));
    assert_int_equal(tuned->tuning.stop, JT_STOP_BUDGET);
    assert_contains(warning(tuned, "noise"), "--repeat");
}

/* The estimate of a host's power may be far off, and the saving depends on it. */
static void beside_an_estimated_host_only_the_gpu_is_tuned(void **state)
{
    struct tuned *tuned = *state;
    const struct sim_host host = {"vendor_id\t: GenuineIntel\n", 32, 2, 1, 64, false};

    sim_add_host(tuned->machine, &host);
    sim_gpu_metrics(tuned->machine, sim_gpu_device(tuned->machine, SIM_GPU_MI250X, "0000:c1:00.0"),
                    (struct sim_gpu_metrics){.revision = 3, .parts = {tuned->gpu}});
    tuned->has_sensors = true;
    assert_int_equal(TUNE(tuned, gpu_cap, cpu_clock), 0);

    const struct jt_search_trial *winner = jt_search_winner(&tuned->tuning.search);

    assert_non_null(winner);

    const struct jt_candidate *best = &tuned->tuning.tried[winner - tuned->tuning.search.trials];

    assert_near(winner->changes[JT_ENERGY].value,
                true_change(tuned, caps_of(best->limits, best->limit_count), JT_ENERGY),
                fmin(jt_plus_minus(winner->changes[JT_ENERGY]), 0.05));
    assert_contains(warning(tuned, "estimated"), "NOT MEASURED");
    assert_contains(warning(tuned, "unsearched"), "cpu-clock: the host's energy is only estimated");
}

static void a_hopeless_budget_is_not_spent(void **state)
{
    struct tuned *tuned = *state;

    tuned->tuning.budget_seconds = 50;
    assert_int_equal(TUNE(tuned, gpu_cap), 0);
    assert_null(jt_search_winner(&tuned->tuning.search));
    assert_int_equal(tuned->tuning.stop, JT_STOP_BUDGET);
    assert_int_equal(tuned->runs, 2);
}

static void an_interruption_keeps_the_whole_rounds(void **state)
{
    struct tuned *tuned = *state;

    tuned->last_run = 6; /* a warm-up, the default, one round and half of the next */
    tuned->ending = -EINTR;
    assert_int_equal(TUNE(tuned, gpu_cap), 0);
    assert_int_equal(tuned->tuning.stop, JT_STOP_INTERRUPTED);
    assert_int_equal(tuned->tuning.search.trial_count, 1);
    assert_null(jt_search_winner(&tuned->tuning.search));
    assert_contains(warning(tuned, "incomplete"), "interrupted");
}

static void a_failing_command_ends_the_search(void **state)
{
    struct tuned *tuned = *state;

    tuned->last_run = 5;
    tuned->ending = 1;
    assert_int_equal(TUNE(tuned, gpu_cap), -ECANCELED);
    assert_int_equal(tuned->tuning.stop, JT_STOP_FAILED);
    assert_int_equal(tuned->runs, 5);
}

static void a_locked_control_is_left_out(void **state)
{
    struct tuned *tuned = *state;

    tuned->locked = 1U << JT_LIMIT_CPU;
    assert_int_equal(TUNE(tuned, cpu_cap, gpu_cap), 0);
    assert_near_best(tuned, GPU_ALONE);
    assert_contains(warning(tuned, "unsearched"), "locked");
}

static void what_is_blind_refused_or_anothers_is_not_searched(void **state)
{
    struct tuned *tuned = *state;
    struct jt_control blind = cpu_clock, refused = cpu_cap, others = gpu_cap;

    blind.blind = others.others = true;
    refused.refusal = "only root may";
    assert_int_equal(TUNE(tuned, refused, others, blind), -ENODEV);
    assert_contains(jtap_last_error(), "(cpu: only root may)");
    assert_int_equal(tuned->runs, 0);
}

static void unlike_gpus_get_dials_of_their_own(void **state)
{
    struct tuned *tuned = *state;
    struct jt_dials *dials = &tuned->tuning.dials;
    struct jt_control gpus[] = {gpu_cap, gpu_cap, gpu_cap};
    size_t count;

    gpus[1].found.device = 1;
    gpus[1].lowest = 35;
    gpus[1].highest = 75;
    gpus[2].found.device = 2;
    jt_dials_choose(dials, gpus, JT_COUNT(gpus), 0,
                    &(struct jtap_domain_info){.name = "node", .covers = "node"});

    const struct jt_limit *limits = jt_dials_limits(dials, (struct jt_rungs){{1, 2}}, &count);

    assert_int_equal(count, 3);
    assert_string_equal(jt_limit_text(&tuned->arena, limits[0]), "gpu/0=280W");
    assert_string_equal(jt_limit_text(&tuned->arena, limits[1]), "gpu/2=280W");
    assert_string_equal(jt_limit_text(&tuned->arena, limits[2]), "gpu/1=65W");
    assert_int_equal(dials->of[0].ladder.parts & dials->of[1].ladder.parts, 0);
}

#define tuning_test(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        tuning_test(a_gpu_gets_its_best_cap),
        tuning_test(a_cpu_gets_its_best_cap_though_the_firmware_left_none),
        tuning_test(a_cpu_gets_its_best_clock),
        tuning_test(a_hungry_host_moves_the_best_cap_up),
        tuning_test(a_hungrier_host_leaves_no_saving),
        tuning_test(a_total_without_the_host_is_a_warning),
        tuning_test(edp_gives_up_less_time_than_energy_does),
        tuning_test(a_waiting_cpu_is_slowed_beside_the_gpu),
        tuning_test(two_controls_share_the_slowdown),
        tuning_test(drift_cancels_and_is_named),
        tuning_test(a_short_command_is_repeated),
        tuning_test(a_budget_is_kept_and_still_gives_a_verdict),
        tuning_test(a_slow_sensor_does_not_show_that_there_is_no_saving),
        tuning_test(beside_an_estimated_host_only_the_gpu_is_tuned),
        tuning_test(a_hopeless_budget_is_not_spent),
        tuning_test(an_interruption_keeps_the_whole_rounds),
        tuning_test(a_failing_command_ends_the_search),
        tuning_test(a_locked_control_is_left_out),
        tuning_test(what_is_blind_refused_or_anothers_is_not_searched),
        tuning_test(unlike_gpus_get_dials_of_their_own),
    };

    return cmocka_run_group_tests_name("tunings", tests, NULL, NULL);
}
