/* Whether energy rose by more than a limit: since a baseline, or from the old command to a new. */
#include "commands/compare/baseline.h"

/* Of the last look. With those before it, either wrong answer has a chance of 4 % at most. */
#define LAST_RISK 0.05
#define NOTABLE_CPUS 0.5
#define FEW_CPUS 0.1
#define STARVED_CPUS 0.01    /* a busy command gets more, however full the machine is */
#define STARTUP_SECONDS 0.05 /* of CPU time, which even one that only waits may need */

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

/* Time scatters far more than a share, so before the last look a suspicion is enough. */
static bool waits_longer(const struct jt_candidate *candidate, double limit, bool last)
{
    struct jt_interval time = jt_change(candidate->seconds_seen, candidate->old->seconds_seen,
                                        candidate->origin != JT_FROM_FILES, limit, LAST_RISK);

    return time.value - (last ? jt_plus_minus(time) : 0) > limit;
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
        /* Waiting costs the machine's idle power, which is in no share. */
        candidate->waits_longer = comparison->plan.share && candidate->old &&
                                  waits_longer(candidate, comparison->plan.fail_above, last);
        if (!candidate->waits_longer &&
            candidate->gate_change.value + jt_plus_minus(candidate->gate_change) <=
                comparison->plan.fail_above)
            candidate->outcome = JT_PASS;
        worst = JT_MAX(worst, candidate->outcome);
    }
    return worst;
}

/* ---- Beside other work ---------------------------------------------------------------------- */

bool jt_comparison_is_crowded(const struct jt_comparison *comparison)
{
    return comparison->others_cpu_seconds / comparison->measured_seconds >= NOTABLE_CPUS;
}

bool jt_candidate_mostly_waits(const struct jt_candidate *candidate)
{
    struct jt_samples seen = candidate->seconds_seen;
    double seconds = jt_mean(seen).value;

    return candidate->cpu_seconds / (double)seen.count <
           fmin(FEW_CPUS * seconds, STARTUP_SECONDS + STARVED_CPUS * seconds);
}

void jt_comparison_turn_to_share(struct jt_comparison *comparison)
{
    struct jt_candidate *first = comparison->candidates, *end = first + comparison->count;

    if (!comparison->plan.spare_share || !jt_comparison_is_crowded(comparison) ||
        jt_comparison_gate(comparison, false) != JT_INCONCLUSIVE)
        return;
    /* The other work may be a service's, done for the command. */
    for (const struct jt_candidate *candidate = first; candidate < end; candidate++)
        if (jt_candidate_mostly_waits(candidate))
            return;
    for (struct jt_candidate *candidate = first; candidate < end; candidate++) {
        candidate->joules_seen = candidate->as_share->joules_seen;
        candidate->model_joules = candidate->as_share->model_joules;
        candidate->flags &= candidate->as_share->flags | ~(unsigned)JTAP_FLAG_COARSE;
    }
    comparison->plan.spare_share = false;
    comparison->plan.share = comparison->plan.skip_idle = comparison->turned_to_share = true;
    comparison->idle_seen.count = 0;
}
