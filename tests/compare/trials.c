/* How often the verdict is wrong, over many seeded comparisons. TRIALS=N runs more of them. */
#include "stage.h"

#include "library/base/parse.h"

#include <stdlib.h>

/* Its bound is nothing, so that the statistics get no help from it. */
#define PERFECT_SENSOR_NS 1

struct scenario {
    const char *name;
    struct jt_words commands;
    double noise, drift;
    int64_t period_ns;
    uint64_t trials;
};

struct outcome {
    double different; /* the part of the trials with a verdict, for the first command if `first` */
    double missed;    /* the part in which the first command's interval missed its true mean */
};

static struct outcome try_often(const struct scenario *scenario, bool first)
{
    uint64_t trials = scenario->trials, different = 0, missed = 0;
    struct stage stage;

#ifdef __SANITIZE_THREAD__
    skip(); /* slow, and all on one thread */
#endif
    jt_parse_u64(getenv("TRIALS"), &trials);
    stage_open(&stage, 1, scenario->period_ns);
    stage.noise = scenario->noise;
    stage.drift = scenario->drift;
    for (uint64_t trial = 0; trial < trials; trial++) {
        const struct jt_comparison *result = &stage.comparison;
        bool told = false;

        stage_clear(&stage, trial);
        assert_int_equal(stage_play(&stage, scenario->commands), 0);
        for (size_t i = 0; i < result->count; i++)
            told |= jt_excludes_zero(result->candidates[i].best_change);
        different += told && (!first || result->best == result->candidates);
        missed += fabs(result->candidates->joules.value - 100) >
                  jt_plus_minus(result->candidates->joules);
    }
    stage_close(&stage);

    struct outcome outcome = {(double)different / (double)trials, (double)missed / (double)trials};

    print_message("%s: called different in %.1f %%\n", scenario->name, 100 * outcome.different);
    return outcome;
}

static void identical_commands_are_seldom_called_different(void **state)
{
    const struct jt_words two = WORDS("100 1", "100 1");
    const struct scenario scenarios[] = {
        /* Here stopping early depends most on luck. */
        {"1 % noise", two, 0.01, 0, PERFECT_SENSOR_NS, 1000},
        {"2 % noise", two, 0.02, 0, PERFECT_SENSOR_NS, 300},
        {"2 % noise, 10 % drift a minute", two, 0.02, 0.1, PERFECT_SENSOR_NS, 300},
        {"20 % noise, three rounds", WORDS("10 10", "10 10"), 0.2, 0, PERFECT_SENSOR_NS, 1000},
        {"drift alone", two, 0, 0.1, PERFECT_SENSOR_NS, 300},
        {"four commands", WORDS("100 1", "100 1", "100 1", "100 1"), 0.01, 0.1, PERFECT_SENSOR_NS,
         300},
    };

    (void)state;
    for (size_t i = 0; i < JT_COUNT(scenarios); i++) {
        struct outcome outcome = try_often(&scenarios[i], false);

        assert_true(outcome.different <= 0.05);
        assert_true(scenarios[i].drift > 0 || outcome.missed <= 0.05);
    }
}

static void three_per_cent_is_found_under_two_of_noise(void **state)
{
    const struct scenario scenarios[] = {
        {"3 % more power", WORDS("100 1", "103 1"), 0.02, 0, JT_MILLISECOND, 150},
        {"3 % more time, drift", WORDS("100 1", "100 1.03"), 0.02, 0.1, JT_MILLISECOND, 150},
    };

    (void)state;
    for (size_t i = 0; i < JT_COUNT(scenarios); i++)
        assert_true(try_often(&scenarios[i], true).different >= 0.9);
}

static void students_t_matches_the_tables(void **state)
{
    static const struct {
        size_t degrees;
        double risk, t;
    } rows[] = {{1, 0.05, 12.706}, {2, 0.05, 4.303},  {3, 0.01, 5.841},   {9, 0.05, 2.262},
                {30, 0.05, 2.042}, {4, 0.001, 8.610}, {120, 0.001, 3.373}};

    (void)state;
    for (size_t i = 0; i < JT_COUNT(rows); i++)
        assert_near(jt_student_t(rows[i].degrees, rows[i].risk), rows[i].t, 0.001 * rows[i].t);
    assert_true(isnan(jt_student_t(0, 0.05)));
}

int run_trials(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(students_t_matches_the_tables),
        cmocka_unit_test(identical_commands_are_seldom_called_different),
        cmocka_unit_test(three_per_cent_is_found_under_two_of_noise),
    };

    return cmocka_run_group_tests_name("trials", tests, NULL, NULL);
}
