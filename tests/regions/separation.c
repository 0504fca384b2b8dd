/*
 * Regions that take turns within a sensor's update, against the simulator's truth.
 * `test_regions_separation N [NAME]` tries N seeds of each, or of those whose row has NAME in it,
 * and prints their errors and bounds.
 */
#include "rig.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    MOST_REGIONS = 3,
    MOST_THREADS = 8,
    RAMP_STEPS = 5,
    MOST_SEEDS = 10000
};

static size_t seed_count;
static const char *only = "";

struct program {
    const char *name;
    double period, seconds;
    double variety; /* the standard deviation of a call's length, as a fraction */
    struct call {
        double seconds, watts;
    } calls[MOST_REGIONS];
    double target;  /* for the worst region's median error */
    size_t threads; /* beyond the first; every other one is a process of its own */
};

/* How one region's power differs near an edge of each call. */
enum shape {
    FLAT,
    COOL_START,
    HOT_START,
    RAMP,
    TAIL,
    SHAPE_COUNT
};

static const char *const shape_names[SHAPE_COUNT] = {"", ", cool start", ", hot start", ", ramp",
                                                     ", tail"};

static const struct program programs[] = {
    {"0.2 and 0.6 ms", 1e-3, 10, 0.1, {{0.2e-3, 100}, {0.6e-3, 300}}, .target = 0.07},
    {"1 and 3 ms", 1e-3, 10, 0.1, {{1e-3, 100}, {3e-3, 300}}, .target = 0.04},
    {"30 and 120 ms", 0.1, 60, 0.5, {{0.03, 650}, {0.12, 320}}, .target = 0.02},
    {"18, 41 and 7 ms", 0.1, 60, 0.05, {{0.018, 450}, {0.041, 620}, {0.007, 180}}, .target = 0.15},
};

static const struct program threaded = {"4 threads", 1e-3, 5, 0.3, {{1e-3, 100}, {3e-3, 300}},
                                        0.04,        3};

enum flaw {
    NO_FLAW,
    LAG,
    WINDOW,
    FADING,
    DRIFT,
    NEIGHBOUR,
    TWO_KINDS,
    WANDERING,
    SLOWER_IS_COOLER,
    CAP,
    LATE_COLLECTOR,
    FLAW_COUNT
};

static const char *const flaw_names[FLAW_COUNT] = {
    "none",      "lag",       "window",           "fading", "drift",         "neighbour",
    "two kinds", "wandering", "slower is cooler", "cap",    "late collector"};

struct outcome {
    double errors[MOST_REGIONS], bounds[MOST_REGIONS]; /* fractions of the truth and the figure */
    double by_time;                                    /* the worst error of shares by time */
    unsigned flags;                                    /* of any region */
    enum jt_separation hindrance;
    bool missed;
};

struct run {
    const struct program *program;
    enum flaw flaw;
    enum shape shape;
    struct rig *rig;
    size_t regions, shaped_region;
    struct call edge;
    double wander[MOST_REGIONS], joules[MOST_REGIONS], seconds[MOST_REGIONS];
    struct thread {
        struct jt_marker *marker;
        size_t region;
        double watts, left;
        struct call later[RAMP_STEPS + 1]; /* what is to come of its call, last first */
        size_t later_count;
    } threads[MOST_THREADS];
};

static const char *const names[MOST_REGIONS] = {"a", "b", "c"};

static double log_random(struct rig *rig, double low, double high)
{
    return exp(sim_random(rig->machine, log(low), log(high)));
}

/* A sensor's own period is never quite the declared one. It has 2 % of noise. */
static struct rig *flawed_machine(const struct program *program, enum flaw flaw, uint64_t seed,
                                  bool on_the_dot)
{
    struct rig *rig = rig_new(seed);
    double period_ns = program->period * 1e9, cooler = JT_MIN(program->calls[0].watts, 300);
    struct sim_sensor_spec spec = {.parts = {rig->cpu}, .unit = 61e-6};
    struct sim_distortion distortion = {.noise = 0.02};
    struct sim_disturbance disturbance = {0};

    spec.period_ns = (int64_t)(period_ns * (on_the_dot ? 1 : sim_random(rig->machine, 0.97, 1)));
    rig->sensor = sim_sensor_new(rig->machine, &spec);
    (program->period < 0.01 ? sim_channel : sim_slow_channel)(
        rig->machine, rig->sensor,
        &(struct jtap_channel_spec){.domain = program->period < 0.01 ? "cpu/0" : "gpu/0",
                                    .period_ns = (int64_t)period_ns,
                                    .min_watts = 1});
    distortion.lag_ns = flaw == LAG ? (int64_t)(period_ns * log_random(rig, 0.03, 10)) : 0;
    distortion.window_ns = flaw == WINDOW ? (int64_t)(period_ns * log_random(rig, 0.1, 10)) : 0;
    distortion.fading_ns = flaw == FADING ? (int64_t)(period_ns * log_random(rig, 0.03, 5)) : 0;
    disturbance.drift_watts = flaw == DRIFT ? 100 / program->seconds : 0;
    disturbance.neighbour_watts = flaw == NEIGHBOUR ? 150 : 0;
    disturbance.neighbour_seconds = program->period * log_random(rig, 1, 300);
    disturbance.cap_watts = flaw == CAP ? cooler * sim_random(rig->machine, 0.5, 1.2) : 0;
    sim_sensor_distort(rig->sensor, &distortion);
    sim_part_disturb(rig->cpu, &disturbance);
    return rig;
}

/* The edge lasts from a tenth of an update to a whole one, but under half of the usual call. */
static void choose_edge(struct run *run, uint64_t seed)
{
    const struct call *call = &run->program->calls[run->shaped_region = seed % run->regions];
    bool hot = run->shape == HOT_START || (run->shape == TAIL && call->watts < 200);

    run->edge.seconds =
        fmin(run->program->period, call->seconds / 2) * log_random(run->rig, 0.1, 1);
    run->edge.watts = hot ? call->watts + sim_random(run->rig->machine, 50, 200)
                          : call->watts * sim_random(run->rig->machine, 0.2, 0.6);
}

static void go_on(struct thread *thread)
{
    thread->left = thread->later[--thread->later_count].seconds;
    thread->watts = thread->later[thread->later_count].watts;
}

static void shape_call(const struct run *run, struct thread *thread)
{
    struct call edge = {fmin(run->edge.seconds, 0.9 * thread->left), run->edge.watts};
    struct call body = {thread->left - edge.seconds, thread->watts};
    int steps = run->shape == RAMP ? RAMP_STEPS : 1;

    if (run->shape != TAIL)
        thread->later[thread->later_count++] = body;
    for (int i = steps; i-- > 0;)
        thread->later[thread->later_count++] =
            (struct call){edge.seconds / steps, edge.watts + (body.watts - edge.watts) * i / steps};
    if (run->shape == TAIL)
        thread->later[thread->later_count++] = body;
    go_on(thread);
}

/* Its power scatters by 5 %. */
static void begin_call(struct run *run, struct thread *thread)
{
    struct sim_machine *machine = run->rig->machine;
    const struct call *call = &run->program->calls[thread->region];
    double stretch = fmax(1 + run->program->variety * sim_normal(machine), 0.05);
    double *wander = &run->wander[thread->region], factor = 1 + 0.05 * sim_normal(machine);

    *wander = 0.98 * *wander + 0.04 * sim_normal(machine);
    if (run->flaw == TWO_KINDS)
        factor *= sim_random(machine, 0, 1) < 0.3 ? 1.4 : 0.8;
    if (run->flaw == WANDERING)
        factor *= fmax(1 + *wander, 0.1);
    if (run->flaw == SLOWER_IS_COOLER)
        factor *= fmin(pow(stretch, -0.75), 1.4);
    thread->watts = factor * call->watts;
    thread->left = stretch * call->seconds;
    if (run->shape != FLAT && thread->region == run->shaped_region)
        shape_call(run, thread);
    rig_begin(run->rig, thread->marker, names[thread->region]);
}

/* Up to the next change of power. Each thread draws its part of its call's power. */
static double step(struct run *run)
{
    struct rig *rig = run->rig;
    size_t count = run->program->threads + 1;
    double seconds = INFINITY, watts = 0, joules = -sim_part_joules(rig->cpu);

    for (size_t i = 0; i < count; i++) {
        seconds = fmin(seconds, run->threads[i].left);
        watts += run->threads[i].watts;
    }
    sim_part_set_watts(rig->cpu, watts / (double)count);
    if (run->flaw == LATE_COLLECTOR && sim_random(rig->machine, 0, 1) < 0.6)
        sim_stall(rig->machine, seconds);
    else
        rig_pass(rig, seconds);
    joules += sim_part_joules(rig->cpu);
    for (struct thread *thread = run->threads; thread < run->threads + count; thread++) {
        run->joules[thread->region] += joules * thread->watts / watts;
        run->seconds[thread->region] += seconds;
        thread->left -= seconds;
        if (thread->left <= 0 && thread->later_count)
            go_on(thread);
        if (thread->left > 0)
            continue;
        rig_end(rig, thread->marker, names[thread->region]);
        thread->region = (thread->region + 1) % run->regions;
        begin_call(run, thread);
    }
    return seconds;
}

static struct outcome judge(const struct run *run)
{
    struct outcome outcome = {.hindrance = run->rig->regions.hindrance};
    double joules = 0, seconds = 0;

    for (size_t i = 0; i < run->regions; i++) {
        joules += run->joules[i];
        seconds += run->seconds[i];
    }
    for (size_t i = 0; i < run->regions; i++) {
        char path[16];

        snprintf(path, sizeof path, "loop/%s", names[i]);

        const struct jtap_energy *energy = &rig_region(run->rig, path)->total.energy;

        outcome.errors[i] = fabs(energy->joules / run->joules[i] - 1);
        outcome.bounds[i] = energy->plus_minus / energy->joules;
        outcome.by_time =
            fmax(outcome.by_time, fabs(joules * run->seconds[i] / seconds / run->joules[i] - 1));
        outcome.flags |= energy->flags & ~(unsigned)JTAP_FLAG_PARTIAL; /* a GPU alone */
        outcome.missed |= !(fabs(energy->joules - run->joules[i]) <= energy->plus_minus);
    }
    return outcome;
}

static struct outcome play(const struct program *program, enum flaw flaw, enum shape shape,
                           uint64_t seed)
{
    struct rig *rig = flawed_machine(program, flaw, seed, program->variety == 0);
    struct run run = {program, flaw, shape, rig, .regions = program->calls[2].watts > 0 ? 3 : 2};

    if (shape != FLAT)
        choose_edge(&run, seed);
    rig_start(rig, 0.1, false);
    rig_pass(rig, 0.01);
    for (size_t i = 0; i <= program->threads; i++) {
        struct thread *thread = &run.threads[i];

        thread->marker = i == 0  ? rig->main
                         : i % 2 ? rig_thread(rig, run.threads[i - 1].marker)
                                 : rig_process(rig);
        if (i % 2 == 0)
            rig_begin(rig, thread->marker, "loop");
    }
    for (size_t i = program->threads + 1; i-- > 0;)
        begin_call(&run, &run.threads[i]);
    for (double seconds = 0; seconds < program->seconds;)
        seconds += step(&run);
    for (size_t i = 0; i <= program->threads; i++) {
        rig_end(rig, run.threads[i].marker, names[run.threads[i].region]);
        if (i % 2 == 0)
            rig_end(rig, run.threads[i].marker, "loop");
    }
    sim_part_set_watts(rig->cpu, 60);
    rig_pass(rig, 0.01);
    rig_finish(rig);

    struct outcome outcome = judge(&run);

    rig_free(rig);
    return outcome;
}

/* ---- Many runs ------------------------------------------------------------------------------ */

struct figures {
    size_t runs, fitted, missed, worse;
    double error, bound; /* the worst region's medians */
};

static int by_size(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;

    return (a > b) - (a < b);
}

static double median(double *values, size_t count)
{
    qsort(values, count, sizeof *values, by_size);
    return (values[count / 2] + values[(count - 1) / 2]) / 2;
}

static struct figures try_seeds(const struct program *program, enum flaw flaw, enum shape shape,
                                size_t seeds)
{
    static double errors[MOST_REGIONS][MOST_SEEDS], bounds[MOST_REGIONS][MOST_SEEDS];
    struct figures figures = {.runs = seed_count ? JT_MIN(seed_count, MOST_SEEDS) : seeds};
    char row[64];

    snprintf(row, sizeof row, "%s, %s%s", program->name, flaw_names[flaw], shape_names[shape]);
    if (!strstr(row, only))
        return (struct figures){0};
    for (size_t seed = 0; seed < figures.runs; seed++) {
        struct outcome outcome = play(
            program, flaw, shape, 1 + seed + MOST_SEEDS * (flaw + (uint64_t)FLAW_COUNT * shape));
        double worst = 0;

        for (size_t i = 0; i < MOST_REGIONS; i++) {
            errors[i][seed] = outcome.errors[i];
            bounds[i][seed] = outcome.bounds[i];
            worst = fmax(worst, outcome.errors[i]);
        }
        figures.fitted += !!(outcome.flags & JTAP_FLAG_FITTED);
        figures.missed += outcome.missed;
        figures.worse += worst > outcome.by_time + 0.02;
    }
    for (size_t i = 0; i < MOST_REGIONS; i++) {
        figures.error = fmax(figures.error, median(errors[i], figures.runs));
        figures.bound = fmax(figures.bound, median(bounds[i], figures.runs));
    }
    print_message("%-36s error %5.1f %%, bound %5.1f %%; of %zu runs %zu fitted, %zu outside the "
                  "bound, %zu worse than by time\n",
                  row, 100 * figures.error, 100 * figures.bound, figures.runs, figures.fitted,
                  figures.missed, figures.worse);
    return figures;
}

static void the_powers_are_found(void **state)
{
    (void)state;
    for (const struct program *program = programs; program < programs + JT_COUNT(programs);
         program++) {
        bool is_hardest = program->calls[2].watts > 0;
        struct figures figures = try_seeds(program, NO_FLAW, FLAT, is_hardest ? 41 : 7);

        assert_near(figures.error, 0, program->target);
        /* The noise alone puts the 7 ms region 13 % off, so no honest bound is a third of it. */
        assert_near(figures.bound, 0, is_hardest ? 1.5 : 1.0 / 3);
        /* There it also hides, now and then, whether the sensor lags: the fit must then decline. */
        assert_in_range(figures.runs - figures.fitted, 0, is_hardest ? figures.runs / 20 : 0);
        assert_true(100 * figures.missed <= figures.runs);
    }
}

static void the_bound_holds_where_assumptions_do_not(void **state)
{
    struct figures all = {0};

    (void)state;
    for (enum flaw flaw = LAG; flaw < FLAW_COUNT; flaw++) {
        for (size_t i = 0; i < JT_COUNT(programs); i++) {
            struct figures figures = try_seeds(&programs[i], flaw, FLAT, 2);

            all.runs += figures.runs;
            all.missed += figures.missed;
            all.worse += figures.worse;
            /* A wide bound would hold anything. */
            if (programs[i].target < 0.05)
                assert_near(figures.error, 0, 0.15);
        }
    }
    assert_true(100 * all.missed <= all.runs);
    assert_true(50 * all.worse <= all.runs);
}

static void the_bound_holds_where_power_differs_near_an_edge(void **state)
{
    static const struct {
        const struct program *program;
        enum flaw flaw;
    } harder[] = {
        {&programs[1], LAG}, {&programs[2], LAG}, {&programs[1], FADING}, {&threaded, NO_FLAW}};
    struct figures all = {0};

    (void)state;
    for (enum shape shape = COOL_START; shape < SHAPE_COUNT; shape++) {
        for (size_t i = 0; i < JT_COUNT(programs); i++) {
            struct figures figures = try_seeds(&programs[i], NO_FLAW, shape, 3);

            all.runs += figures.runs;
            all.missed += figures.missed;
            /* A wide bound would hold anything. */
            if (programs[i].target < 0.05)
                assert_near(figures.error, 0, 0.15);
        }
        for (size_t i = 0; i < JT_COUNT(harder); i++) {
            struct figures figures = try_seeds(harder[i].program, harder[i].flaw, shape, 1);

            all.runs += figures.runs;
            all.missed += figures.missed;
        }
    }
    assert_true(100 * all.missed <= all.runs);
}

static void threads_and_ranks_are_fitted_together(void **state)
{
    struct figures figures = try_seeds(&threaded, NO_FLAW, FLAT, 3);

    (void)state;
    assert_near(figures.error, 0, threaded.target);
    assert_near(figures.bound, 0, 1.0 / 3);
    assert_int_equal(figures.missed, 0);
}

static void a_long_run_is_fitted_from_a_selection(void **state)
{
    const struct program program = {"5 minutes",   1e-3, 300, 0.1, {{1e-3, 100}, {3e-3, 300}},
                                    .target = 0.04};
    struct figures figures = try_seeds(&program, DRIFT, FLAT, 1);

    (void)state;
    assert_near(figures.error, 0, program.target);
    assert_near(figures.bound, 0, 1.0 / 3);
    assert_int_equal(figures.missed, 0);
}

static void what_cannot_be_told_apart_keeps_its_share_and_says_why(void **state)
{
    static const struct {
        struct program program;
        enum jt_separation hindrance;
    } cases[] = {
        {{"lockstep", 1e-3, 5, 0, .calls = {{0.25e-3, 100}, {0.75e-3, 300}}}, JT_SAME_MIX},
        {{"a tenth", 0.1, 60, 0.05, .calls = {{0.0018, 450}, {0.0041, 620}, {0.0007, 180}}},
         JT_SAME_MIX},
        {{"brief", 0.1, 2, 0.5, .calls = {{0.003, 650}, {0.012, 320}}}, JT_TOO_FEW_UPDATES},
    };

    (void)state;
    for (size_t i = 0; i < JT_COUNT(cases); i++) {
        struct outcome outcome = play(&cases[i].program, NO_FLAW, FLAT, i + 1);
        double worst = fmax(fmax(outcome.errors[0], outcome.errors[1]), outcome.errors[2]);

        assert_int_equal(outcome.flags, JTAP_FLAG_COARSE | JTAP_FLAG_UNSEPARATED);
        assert_int_equal(outcome.hindrance, cases[i].hindrance);
        assert_near(worst, outcome.by_time, 0.03);
        assert_false(outcome.missed);
    }
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_powers_are_found),
        cmocka_unit_test(the_bound_holds_where_assumptions_do_not),
        cmocka_unit_test(the_bound_holds_where_power_differs_near_an_edge),
        cmocka_unit_test(threads_and_ranks_are_fitted_together),
        cmocka_unit_test(a_long_run_is_fitted_from_a_selection),
        cmocka_unit_test(what_cannot_be_told_apart_keeps_its_share_and_says_why),
    };

    seed_count = argc > 1 ? strtoull(argv[1], NULL, 10) : 0;
    only = argc > 2 ? argv[2] : "";
    return cmocka_run_group_tests(tests, NULL, NULL);
}
