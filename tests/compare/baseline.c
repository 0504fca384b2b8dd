/* format-1.baseline stands for the files that users have: it must never be changed. */
#include "commands/compare/baseline.h"
#include "stage.h"

static struct stage stage;
static struct jt_baseline baseline;

static const struct jt_candidate *gate(const char *command, double noise)
{
    stage_clear(&stage, 1);
    assert_int_equal(jt_baseline_read(&baseline, &stage.arena, FIXTURES "/format-1.baseline"), 0);
    stage.noise = noise;
    stage.comparison.baseline = &baseline;
    stage.comparison.plan.fail_above = 0.05;
    stage.comparison.plan.absolute = true;
    stage.lineup.names = WORDS("100 1");
    stage_play(&stage, WORDS(command));
    return stage.comparison.candidates;
}

static void the_gate_fails_on_a_real_rise_above_the_limit(void **state)
{
    (void)state;
    stage_open(&stage, 1, JT_MILLISECOND);
    assert_int_equal(gate("107 1", 0.02)->outcome, JT_REGRESSION);
    assert_near(stage.comparison.candidates->baseline_change.value, 0.07, 0.01);
    assert_int_equal(gate("90 1", 0.02)->outcome, JT_PASS);
    assert_int_equal(gate("102 1", 0)->outcome, JT_PASS);
    assert_null(stage_warning(&stage, "gate"));
    assert_int_equal(gate("104.9 1", 0)->outcome, JT_INCONCLUSIVE);
    assert_contains(stage_warning(&stage, "gate"), "cannot be ruled out");
    stage_close(&stage);
}

static void a_foreign_baseline_is_named(void **state)
{
    (void)state;
    stage_open(&stage, 1, JT_MILLISECOND);
    gate("100 1", 0);
    assert_contains(stage_warning(&stage, "baseline"), "another version of jouletap (0.0.1, not ");
    assert_contains(stage_warning(&stage, "baseline"), "another machine (elsewhere, not ");
    assert_int_equal(jt_baseline_check_gate(&stage.comparison), 0);
    baseline.setting.basis = "node";
    assert_true(jt_baseline_check_gate(&stage.comparison) < 0);
    assert_contains(jtap_last_error(), "another basis (node, not components)");
    stage_close(&stage);
}

int run_baselines(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_gate_fails_on_a_real_rise_above_the_limit),
        cmocka_unit_test(a_foreign_baseline_is_named),
    };

    return cmocka_run_group_tests_name("baselines", tests, NULL, NULL);
}
