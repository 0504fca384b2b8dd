/* Single comparisons, against the simulator's truth. */
#include "stage.h"

#include "commands/compare/output/compare.h"
#include "sim/machines/vm.h"

#include <errno.h>

#define GOVERNOR "/sys/devices/system/cpu/cpufreq/policy0/scaling_governor"

#define assert_holds(interval, truth)    \
    assert_near((interval).value, truth, \
                JT_MIN(jt_plus_minus(interval), 0.05 * fabs((double)(truth))))

static struct stage stage;
static const struct jt_comparison *const result = &stage.comparison;

static int tear_down(void **state)
{
    (void)state;
    stage_close(&stage);
    return 0;
}

static const char *verdict(void)
{
    const struct jt_page page = {.arena = &stage.arena, .unicode = true};
    struct jt_table verdicts = jt_comparison_verdicts(&page, result);

    return jt_table_text(&verdicts, 0, 0, NULL);
}

static void each_figure_holds_the_truth(void **state)
{
    (void)state;
    stage_open(&stage, 1, JT_MILLISECOND);
    assert_int_equal(stage_play(&stage, WORDS("100 2", "88 2")), 0);
    assert_holds(result->candidates[0].joules, 200);
    assert_holds(result->candidates[0].watts, 100);
    assert_holds(result->candidates[0].energy_delay, 400);
    assert_holds(result->candidates[1].above_idle, 96);
    assert_holds(result->idle_watts, IDLE_WATTS);
    assert_near(result->candidates[0].seconds.value, 2, 1e-6);
    assert_true(result->candidates[0].joules.bound > 0.1);
    assert_string_equal(verdict(), "B uses 12.0 % ± 0.4 % less energy than A");
    assert_int_equal(result->stop, JT_STOP_PRECISION);
    assert_int_equal(result->rounds, JT_USUAL_ROUNDS);
    assert_int_equal(result->warning_count, 0);
}

static void rounds_are_shuffled_after_a_warm_up(void **state)
{
    size_t swapped = 0;

    (void)state;
    stage_open(&stage, 1, JT_MILLISECOND);
    stage.comparison.plan.rounds = 40;
    stage.comparison.plan.warmups = 2;
    stage_play(&stage, WORDS("70 1", "80 1"));
    assert_int_equal(stage.lines, 84);
    for (size_t i = 4; i < stage.lines; i += 2) {
        assert_int_not_equal(stage.log[i], stage.log[i + 1]);
        swapped += stage.log[i] == '8';
    }
    assert_in_range(swapped, 12, 28);
}

static void short_commands_are_batched_until_resolved(void **state)
{
    (void)state;
    stage_open(&stage, 1, JT_MILLISECOND);
    stage_play(&stage, WORDS("100 0.0004", "100 0.0005"));
    assert_true(result->candidates[0].repeat > 1000);
    assert_holds(result->candidates[0].joules, 0.04);
    assert_holds(result->candidates[1].best_change, -0.2);
    assert_true(jt_plus_minus(result->candidates[1].best_change) <= 0.02);
    assert_null(stage_warning(&stage, "coarse"));
}

static void a_slow_sensor_gets_few_long_measurements(void **state)
{
    (void)state;
    stage_open(&stage, 1, 2 * JT_SECOND);
    stage_play(&stage, WORDS("100 0.1", "101 0.1"));
    assert_int_equal(result->rounds, JT_FEWEST_ROUNDS);
    assert_holds(result->candidates[0].joules, 10);
    assert_contains(verdict(), "no difference can be told");
    assert_contains(stage_warning(&stage, "coarse"), "raise --budget");
}

static void the_budget_ends_a_noisy_comparison(void **state)
{
    (void)state;
    stage_open(&stage, 1, JT_MILLISECOND);
    stage.noise = 0.2;
    stage_play(&stage, WORDS("100 1", "100 1"));
    assert_int_equal(result->stop, JT_STOP_BUDGET);
    assert_near(jt_seconds(sim_now(stage.machine) - stage.began_ns), 61, 2.5);
    assert_non_null(stage_warning(&stage, "budget"));
}

static int stall_once(struct stage *self)
{
    self->stretch = self->lines == 9 ? 0.5 : 0;
    return 0;
}

static void drift_and_outliers_are_named(void **state)
{
    (void)state;
    stage_open(&stage, 1, JT_MILLISECOND);
    stage.drift = 0.2;
    stage_play(&stage, WORDS("100 1", "100 1"));
    assert_contains(stage_warning(&stage, "drift"), "rose by 6 %");
    assert_null(stage_warning(&stage, "outliers"));

    stage_clear(&stage, 1);
    stage.drift = 0;
    stage.meddle = stall_once;
    stage_play(&stage, WORDS("100 1"));
    assert_contains(stage_warning(&stage, "outliers"), "1 of A");
    assert_null(stage_warning(&stage, "drift"));
}

static int change_governor(struct stage *self)
{
    sim_write(self->machine, GOVERNOR, "%s\n", self->lines < 3 ? "performance" : "powersave");
    return 0;
}

static int change_cap(struct stage *self)
{
    if (self->lines == 3)
        sim_write(self->machine, "/sys/class/powercap/intel-rapl:0/constraint_0_power_limit_uw",
                  "90000000\n");
    return 0;
}

static void changed_caps_and_governors_are_named_unless_hooks_set_them(void **state)
{
    (void)state;
    stage_open_machine(&stage, "two_sockets", "cpu0");
    stage.meddle = change_cap;
    stage_play(&stage, WORDS("100 1", "100 1"));
    assert_contains(stage_warning(&stage, "conditions"),
                    "long_term_limit changed from 150 W to 90 W");

    stage_clear(&stage, 1);
    stage.meddle = change_governor;
    stage_play(&stage, WORDS("100 1", "100 1"));
    assert_contains(stage_warning(&stage, "conditions"), "from performance to powersave");

    stage_clear(&stage, 1);
    stage.meddle = NULL;
    stage.lineup.scans = WORDS("watts 60,90");
    stage.lineup.prepares = WORDS("cap {watts}");
    stage_play(&stage, WORDS("{watts} 1"));
    assert_null(stage_warning(&stage, "conditions"));
    assert_contains(result->candidates[0].conditions, "=60 W");
    assert_contains(verdict(), "watts=60 uses 14.3 %");
}

static void a_verdict_on_the_estimate_says_so(void **state)
{
    (void)state;
    stage_open_machine(&stage, "vm", "busy_cpus");
    stage.busy_cpus = stage.cpu;
    stage_play(&stage, WORDS("2 2", "2 1.6"));
    assert_contains(verdict(), "less estimated energy than A");
    assert_contains(stage_warning(&stage, "estimated"), "NOT MEASURED");
    assert_null(stage_warning(&stage, "load"));
    /* The model's error is in each figure, but not in their ratio. */
    assert_true(result->model_error > 0.2);
    assert_true(result->candidates->joules.bound >
                result->model_error * result->candidates->joules.value);
    assert_holds(result->candidates->best_change, -0.2);
}

static void other_load_is_named(void **state)
{
    const struct sim_host host = {.threads = 4, .threads_per_core = 1, .packages = 1};

    (void)state;
    stage_open(&stage, 1, JT_MILLISECOND);
    sim_part_set_watts(sim_add_host(stage.machine, &host), 1.5);
    stage_play(&stage, WORDS("100 1"));
    assert_contains(stage_warning(&stage, "load"), "1.5 CPUs");
}

static void a_measured_gpu_is_judged_before_an_estimated_host(void **state)
{
    (void)state;
    stage_open_machine(&stage, "vm", "busy_cpus");
    stage.cpu = sim_part_new(stage.machine, "gpu", IDLE_WATTS);
    sim_sensor_file(
        stage.machine, "/sys/class/hwmon/hwmon0/energy1_input",
        sim_sensor_new(stage.machine, &(struct sim_sensor_spec){.parts = {stage.cpu},
                                                                .period_ns = JT_MILLISECOND,
                                                                .unit = 1e-6}),
        1);
    sim_write(stage.machine, "/sys/class/hwmon/hwmon0/name", "i915\n");
    stage_play(&stage, WORDS("100 2", "50 2"));
    assert_string_equal(result->basis.name, "gpu");
    assert_holds(result->candidates[1].joules, 100);
    assert_null(stage_warning(&stage, "estimated"));
    assert_contains(stage_warning(&stage, "partial"), "only gpu is measured");
}

static int interrupt(struct stage *self)
{
    return self->lines == 19 ? -EINTR : 0;
}

static void an_interruption_cleans_up_and_keeps_what_was_gathered(void **state)
{
    (void)state;
    stage_open(&stage, 1, JT_MILLISECOND);
    stage.meddle = interrupt;
    stage.lineup.prepares = stage.lineup.cleanups = WORDS("cap 1");
    assert_int_equal(stage_play(&stage, WORDS("100 1", "150 1")), 0);
    assert_string_equal(stage.log, "c1cc1cc1cc1cc1cc1cc1c");
    assert_int_equal(result->stop, JT_STOP_INTERRUPTED);
    assert_int_equal(result->rounds, 2);
    assert_contains(verdict(), "A uses 33");

    /* Without hooks before them, the line that is interrupted is a cleanup, and is run again. */
    stage_clear(&stage, 1);
    stage.lineup.prepares.count = 0;
    stage_play(&stage, WORDS("100 1", "150 1"));
    assert_string_equal(stage.log, "1c1c1c1c1c1c1c1c1c1cc");
}

static int break_sensor(struct stage *self)
{
    if (self->lines == 5)
        sim_sensor_fail(self->sensor, -EIO);
    return 0;
}

static void a_failing_command_or_sensor_stops_it(void **state)
{
    (void)state;
    stage_open(&stage, 1, JT_MILLISECOND);
    assert_int_equal(stage_play(&stage, WORDS("100 1", "fail")), -ECANCELED);
    assert_null(result->best);

    stage_clear(&stage, 1);
    stage.meddle = break_sensor;
    assert_int_equal(stage_play(&stage, WORDS("100 1")), -EIO);
    assert_contains(jtap_last_error(), "gave no figure");
    assert_holds(result->candidates->joules, 100);
}

int run_rounds(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(each_figure_holds_the_truth, tear_down),
        cmocka_unit_test_teardown(rounds_are_shuffled_after_a_warm_up, tear_down),
        cmocka_unit_test_teardown(short_commands_are_batched_until_resolved, tear_down),
        cmocka_unit_test_teardown(a_slow_sensor_gets_few_long_measurements, tear_down),
        cmocka_unit_test_teardown(the_budget_ends_a_noisy_comparison, tear_down),
        cmocka_unit_test_teardown(drift_and_outliers_are_named, tear_down),
        cmocka_unit_test_teardown(changed_caps_and_governors_are_named_unless_hooks_set_them,
                                  tear_down),
        cmocka_unit_test_teardown(a_verdict_on_the_estimate_says_so, tear_down),
        cmocka_unit_test_teardown(other_load_is_named, tear_down),
        cmocka_unit_test_teardown(a_measured_gpu_is_judged_before_an_estimated_host, tear_down),
        cmocka_unit_test_teardown(an_interruption_cleans_up_and_keeps_what_was_gathered, tear_down),
        cmocka_unit_test_teardown(a_failing_command_or_sensor_stops_it, tear_down),
    };

    return cmocka_run_group_tests_name("rounds", tests, NULL, NULL);
}
