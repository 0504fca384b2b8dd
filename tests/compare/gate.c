/* The gate of two commands, on a simulated CI runner. TRIALS=N runs more of each scenario. */
#include "stage.h"

#include "library/base/parse.h"
#include "sim/machines/vm.h"

#include <stdlib.h>

#define CPUS 4.0
#define CPU_WATTS 15.0
#define LIMIT 0.05
#define NOISE 0.05        /* the standard deviation of a run's CPU time */
#define INTERFERENCE 0.15 /* how much more of that it needs on a full machine */

/* Its commands are "CPU_SECONDS WAITING_SECONDS", on one thread. */
struct runner {
    struct stage stage;
    struct sim_part *package; /* or NULL, for a VM with no sensor */
    const char *idle;
    int most_threads; /* of the neighbour, which has from none to so many busy */
    double period;    /* the mean time for which it keeps that number */
    double threads, left;
};

/* Returns once there has been that much CPU time for the command, or else that much time. */
static void pass(struct runner *runner, double seconds, bool working)
{
    struct stage *stage = &runner->stage;

    while (seconds > 0) {
        if (runner->left <= 0) {
            runner->threads = floor(sim_random(stage->machine, 0, runner->most_threads + 1));
            runner->left = -runner->period * log(sim_random(stage->machine, 1e-9, 1));
        }

        double wanted = runner->threads + working, busy = fmin(wanted, CPUS);
        double own = working ? busy / wanted : 0;
        double speed = working ? own / (1 + INTERFERENCE * (busy - own) / (CPUS - 1)) : 1;
        double step = fmin(seconds / speed + 1e-9, runner->left);

        sim_part_set_watts(stage->cpu, busy);
        if (runner->package)
            sim_part_set_watts(runner->package, IDLE_WATTS + CPU_WATTS * busy);
        sim_run(stage->machine, step);
        stage->cpu_seconds += own * step;
        runner->left -= step;
        seconds -= step * speed;
    }
}

static void play(struct stage *stage, double working, double waiting)
{
    pass((struct runner *)stage, working * (1 + NOISE * sim_normal(stage->machine)), true);
    pass((struct runner *)stage, waiting, false);
}

static void open_runner(struct runner *runner, bool sensor, int most_threads, double period)
{
    struct sim_machine *machine = sim_machine_new(1);
    const struct sim_host host = {"vendor_id\t: GenuineIntel\n", (unsigned)CPUS, 2, 1, 16, true};

    *runner = (struct runner){
        .stage = {.machine = machine, .cpu = sim_add_host(machine, &host), .play = play},
        .most_threads = most_threads,
        .period = period};
    if (!sensor)
        return;
    runner->package = sim_part_new(machine, "cpu", IDLE_WATTS);

    const struct sim_sensor_spec counter = {
        .parts = {runner->package}, .period_ns = JT_MILLISECOND, .unit = 1e-6};

    sim_channel(machine, sim_sensor_new(machine, &counter),
                &(struct jtap_channel_spec){.domain = "cpu/0"});
}

enum subject {
    TOTAL,
    SHARE,
    EITHER, /* as by default */
};

static enum jt_outcome gate(struct runner *runner, uint64_t seed, enum subject subject,
                            struct jt_words commands)
{
    struct stage *stage = &runner->stage;

    stage_clear(stage, seed);
    stage->comparison.plan.idle = runner->idle;
    stage->comparison.plan.fail_above = LIMIT;
    stage->comparison.plan.share = stage->comparison.plan.skip_idle = subject == SHARE;
    stage->comparison.plan.spare_share = subject == EITHER;
    assert_int_equal(stage_play(stage, commands), 0);
    return stage->comparison.outcome;
}

struct rates {
    double of[JT_REGRESSION + 1];
};

static struct rates try_often(struct runner *runner, enum subject subject, struct jt_words commands,
                              uint64_t trials)
{
    static const char *const subjects[] = {"total", "share", "total or share"};
    struct rates rates = {{0}};
    double seconds = 0;

#ifdef __SANITIZE_THREAD__
    skip(); /* slow, and all on one thread */
#endif
    jt_parse_u64(getenv("TRIALS"), &trials);
    for (uint64_t trial = 0; trial < trials; trial++) {
        rates.of[gate(runner, trial, subject, commands)] += 1 / (double)trials;
        seconds += jt_seconds(sim_now(runner->stage.machine) - runner->stage.began_ns);
    }
    print_message(
        "%s of %s%s, up to %d threads for %g s, '%s' to '%s': regression %.1f %%, pass %.1f %%, "
        "inconclusive %.1f %%, in %.0f s\n",
        subjects[subject], runner->package ? "a sensor" : "the estimate",
        runner->idle ? " above idle" : "", runner->most_threads, runner->period, commands.items[0],
        commands.items[1], 100 * rates.of[JT_REGRESSION], 100 * rates.of[JT_PASS],
        100 * rates.of[JT_INCONCLUSIVE], seconds / (double)trials);
    return rates;
}

static void a_quarter_more_is_caught_beside_a_noisy_neighbour(void **state)
{
    static const double periods[] = {0.3, 2, 10};
    struct runner runner;

    (void)state;
    for (size_t i = 0; i < JT_COUNT(periods); i++) {
        open_runner(&runner, false, 6, periods[i]);
        assert_true(try_often(&runner, SHARE, WORDS("1 0", "1.25 0"), 100).of[JT_REGRESSION] >=
                    0.95);

        struct rates same = try_often(&runner, SHARE, WORDS("1 0", "1 0"), 100);

        assert_true(same.of[JT_REGRESSION] < 0.05);
        assert_true(same.of[JT_PASS] > 0.5);
        stage_close(&runner.stage);
    }
}

static void the_plain_gate_turns_to_the_share_beside_a_neighbour(void **state)
{
    struct runner runner;
    const struct jt_comparison *result = &runner.stage.comparison;

    (void)state;
    open_runner(&runner, false, 6, 2);
    assert_true(try_often(&runner, EITHER, WORDS("1 0", "1.25 0"), 100).of[JT_REGRESSION] >= 0.95);

    struct rates same = try_often(&runner, EITHER, WORDS("1 0", "1 0"), 100);

    assert_true(same.of[JT_REGRESSION] < 0.05);
    assert_true(same.of[JT_PASS] > 0.5);
    assert_string_equal(jt_comparison_subject(result), "share");
    assert_contains(stage_warning(&runner.stage, "load"), "own share is judged");
    assert_true(isnan(result->candidates->above_idle.value));
    /* From the first round on, every measurement is a CPU's part of the model's range. */
    assert_near(result->candidates->joules.value,
                result->model_watts / CPUS * result->candidates->cpu_seconds /
                    (double)result->rounds,
                1e-6);

    struct rates close = try_often(&runner, EITHER, WORDS("1 0", "1.05 0"), 200);

    assert_true(close.of[JT_REGRESSION] < 0.05 && close.of[JT_PASS] < 0.05);
    gate(&runner, 1, EITHER, WORDS("0.01 1", "0.01 1"));
    assert_string_equal(jt_comparison_subject(result), "machine");
    runner.most_threads = 200; /* which leave it a twentieth of a CPU */
    runner.left = 0;
    gate(&runner, 1, EITHER, WORDS("0.2 0", "0.2 0"));
    assert_string_equal(jt_comparison_subject(result), "share");
    runner.most_threads = 0;
    runner.left = 0;
    assert_int_equal(gate(&runner, 1, EITHER, WORDS("1 0", "1 1")), JT_REGRESSION);
    assert_string_equal(jt_comparison_subject(result), "machine");
    stage_close(&runner.stage);
}

static void a_share_does_not_pass_what_waits_longer(void **state)
{
    struct runner runner;

    (void)state;
    open_runner(&runner, false, 6, 2);
    assert_true(try_often(&runner, SHARE, WORDS("1 0", "0.8 1"), 40).of[JT_PASS] < 0.05);
    assert_true(runner.stage.comparison.candidates[1].waits_longer);
    assert_null(stage_warning(&runner.stage, "budget"));
    assert_true(try_often(&runner, EITHER, WORDS("1 0", "1 1"), 40).of[JT_PASS] < 0.05);
    stage_close(&runner.stage);
}

static void an_open_gate_says_what_would_help(void **state)
{
    struct runner runner;

    (void)state;
    open_runner(&runner, true, 6, 2);
    assert_true(try_often(&runner, EITHER, WORDS("1 0", "1.25 0"), 40).of[JT_PASS] < 0.01);
    assert_true(try_often(&runner, EITHER, WORDS("1 0", "1 0"), 40).of[JT_REGRESSION] < 0.05);
    assert_int_equal(gate(&runner, 1, EITHER, WORDS("1 0", "1.05 0")), JT_INCONCLUSIVE);
    assert_contains(stage_warning(&runner.stage, "budget"), "--idle WATTS");
    stage_close(&runner.stage);
}

/* Here they are likeliest, and more so with short commands, which get many looks. */
static void wrong_answers_are_rare_at_the_limit_itself(void **state)
{
    struct runner runner;

    (void)state;
    for (int threads = 0; threads <= 6; threads += 6) {
        open_runner(&runner, false, threads, 2);

        struct rates rates =
            try_often(&runner, SHARE, threads ? WORDS("1 0", "1.05 0") : WORDS("0.2 0", "0.21 0"),
                      threads ? 300 : 100);

        assert_true(rates.of[JT_REGRESSION] < 0.05);
        assert_true(rates.of[JT_PASS] < 0.05);
        stage_close(&runner.stage);
    }
}

static void what_the_neighbour_hides_is_inconclusive(void **state)
{
    struct runner runner;

    (void)state;
    for (int way = 0; way < 3; way++) {
        open_runner(&runner, way > 0, 6, 2);
        runner.idle = way == 2 ? "40W" : NULL;

        struct rates worse =
            try_often(&runner, way > 0 ? SHARE : TOTAL, WORDS("1 0", "1.25 0"), 60);

        assert_true(worse.of[JT_PASS] < 0.01);
        assert_true(worse.of[JT_REGRESSION] >= 0.9 || !runner.idle);
        assert_true(
            try_often(&runner, way > 0 ? SHARE : TOTAL, WORDS("1 0", "1 0"), 60).of[JT_REGRESSION] <
            0.05);
        stage_close(&runner.stage);
    }
}

static void a_share_holds_the_truth(void **state)
{
    struct runner runner;

    (void)state;
    open_runner(&runner, true, 3, 2);
    runner.idle = "40W";
    gate(&runner, 1, SHARE, WORDS("1 1", "1 3"));

    const struct jt_comparison *result = &runner.stage.comparison;

    for (size_t i = 0; i < result->count; i++) {
        const struct jt_candidate *candidate = &result->candidates[i];
        double truth = CPU_WATTS * candidate->cpu_seconds / (double)result->rounds;

        assert_near(candidate->joules.value, truth, 0.02 * truth);
    }
    assert_null(stage_warning(&runner.stage, "load"));
    gate(&runner, 1, SHARE, WORDS("0.01 1", "0.01 2"));
    assert_contains(stage_warning(&runner.stage, "share"), "A, B hardly used a CPU");
    stage_close(&runner.stage);
}

static void a_clear_case_ends_early_and_each_value_has_its_own_old(void **state)
{
    struct stage stage;
    const struct jt_comparison *result = &stage.comparison;

    (void)state;
    stage_open(&stage, 1, JT_MILLISECOND);
    stage.comparison.plan.fail_above = LIMIT;
    stage.lineup.scans = WORDS("t 1,2");
    stage_play(&stage, WORDS("100 {t}", "102 {t}", "1{t}0 1"));
    assert_int_equal(result->stop, JT_STOP_DECIDED);
    assert_int_equal(result->rounds, 5);

    const enum jt_outcome outcomes[] = {JT_NO_GATE, JT_NO_GATE,    JT_PASS,
                                        JT_PASS,    JT_REGRESSION, JT_PASS};

    for (size_t i = 0; i < JT_COUNT(outcomes); i++)
        assert_int_equal(result->candidates[i].outcome, outcomes[i]);
    assert_near(result->candidates[5].gate_change.value, -0.4, 0.005);
    assert_int_equal(result->outcome, JT_REGRESSION);
    stage_close(&stage);
}

int run_gates(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_clear_case_ends_early_and_each_value_has_its_own_old),
        cmocka_unit_test(a_share_holds_the_truth),
        cmocka_unit_test(a_quarter_more_is_caught_beside_a_noisy_neighbour),
        cmocka_unit_test(the_plain_gate_turns_to_the_share_beside_a_neighbour),
        cmocka_unit_test(a_share_does_not_pass_what_waits_longer),
        cmocka_unit_test(an_open_gate_says_what_would_help),
        cmocka_unit_test(wrong_answers_are_rare_at_the_limit_itself),
        cmocka_unit_test(what_the_neighbour_hides_is_inconclusive),
    };

    return cmocka_run_group_tests_name("gates", tests, NULL, NULL);
}
