/* Whether energy rose by more than a limit: since a baseline, or from the old command to a new. */
#include "commands/compare/baseline.h"

/* Of the last look. With those before it, either wrong answer has a chance of 4 % at most. */
#define LAST_RISK 0.05

const char *jt_outcome_name(enum jt_outcome outcome)
{
    static const char *const names[] = {NULL, "pass", "inconclusive", "regression"};

    return names[outcome];
}

/* The first command with the same values of the scans; of a single command, its first values. */
static const struct jt_candidate *old_of(const struct jt_comparison *comparison, size_t index)
{
    size_t commands = comparison->candidates[comparison->count - 1].family + 1;

    return &comparison->candidates[commands > 1 ? index % (comparison->count / commands) : 0];
}

static void hold_to_old(const struct jt_comparison *comparison, size_t index, double risk)
{
    struct jt_candidate *candidate = &comparison->candidates[index];
    double limit = comparison->plan.fail_above;

    candidate->old = old_of(comparison, index);
    candidate->gate_change = jt_candidate_change(candidate, candidate->old, limit, risk);
    if (candidate->gate_change.value - jt_plus_minus(candidate->gate_change) > limit)
        candidate->outcome = JT_REGRESSION;
}

/* Here the rise itself must be over the limit, and its interval only over zero. */
static void hold_to_baseline(const struct jt_comparison *comparison, size_t index)
{
    struct jt_candidate *candidate = &comparison->candidates[index];
    struct jt_interval change = candidate->gate_change = candidate->baseline_change;

    if (change.value > comparison->plan.fail_above && jt_excludes_zero(change))
        candidate->outcome = JT_REGRESSION;
}

enum jt_outcome jt_comparison_gate(struct jt_comparison *comparison, bool last)
{
    double risk = last ? LAST_RISK : jt_risk_at_look(comparison->rounds);
    enum jt_outcome worst = JT_NO_GATE;
    size_t first = 0;

    if (isnan(comparison->plan.fail_above))
        return JT_NO_GATE;
    while (!comparison->baseline && first < comparison->count &&
           old_of(comparison, first) == &comparison->candidates[first])
        first++;
    for (size_t i = first; i < comparison->count; i++) {
        struct jt_candidate *candidate = &comparison->candidates[i];

        candidate->outcome = JT_INCONCLUSIVE;
        if (comparison->baseline)
            hold_to_baseline(comparison, i);
        else
            hold_to_old(comparison, i, risk / (double)(comparison->count - first));
        if (candidate->gate_change.value + jt_plus_minus(candidate->gate_change) <=
            comparison->plan.fail_above)
            candidate->outcome = JT_PASS;
        worst = JT_MAX(worst, candidate->outcome);
    }
    return worst;
}
