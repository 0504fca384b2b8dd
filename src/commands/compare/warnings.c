/* What lessens a comparison, and what to do about it. */
#include "analysis/words.h"
#include "commands/compare/baseline.h"
#include "commands/compare/conditions.h"
#include "library/base/text.h"

#define NOTABLE_CPUS 0.5
#define DRIFT_RISK 0.01

JT_PRINTF(3, 4)
static void warn(struct jt_comparison *comparison, const char *kind, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    JT_APPEND(comparison->arena, comparison->warnings, comparison->warning_count,
              {kind, jt_or_empty(jt_arena_vprint(comparison->arena, format, arguments))});
    va_end(arguments);
}

static void of_the_basis(struct jt_comparison *comparison)
{
    const char *leaving = "";
    unsigned flags = 0;

    for (size_t i = 0; i < comparison->count; i++) {
        const struct jt_candidate *candidate = &comparison->candidates[i];

        flags |= candidate->flags;
        if (candidate->may_leave)
            leaving = jt_text_join(comparison->arena, leaving, ", ", candidate->label);
    }
    if (flags & JTAP_FLAG_ESTIMATED)
        warn(comparison, "estimated",
             "the verdict rests on a model of CPU load, NOT MEASURED: it sees time and busy "
             "CPUs, but not what they do. See 'jouletap doctor'");
    if (comparison->left_out_estimate)
        warn(comparison, "partial",
             "only %s is measured, so only that is judged; '--total estimate' judges the host",
             comparison->basis.name);
    if (comparison->missed_gpus)
        warn(comparison, "gpus", "%s", comparison->missed_gpus);
    if (*leaving)
        warn(comparison, "launcher", "only this node is judged, and %s may have run on others too",
             leaving);
    flags &= JTAP_FLAG_GAP | JTAP_FLAG_RESET | JTAP_FLAG_PARTIAL | JTAP_FLAG_SHARED;
    for (unsigned flag = 1; flag <= flags; flag <<= 1)
        if (flags & flag)
            warn(comparison, jtap_flag_name(flag), "%s", jt_flag_meaning(flag));
}

static void of_the_machine(struct jt_comparison *comparison)
{
    double others = comparison->others_cpu_seconds / comparison->measured_seconds;

    if (others >= NOTABLE_CPUS)
        warn(comparison, "load",
             "other work kept %.1f CPUs busy, and its energy is in these figures; stop it if you "
             "can",
             others);
    if (comparison->changed_condition)
        warn(comparison, "conditions", "while measuring, %s", comparison->changed_condition);
}

/* Over whole rounds, each command counting alike. */
static void of_drift(struct jt_comparison *comparison)
{
    double values[JT_MOST_ROUNDS] = {0}, bounds[JT_MOST_ROUNDS] = {0};

    for (size_t i = 0; i < comparison->count; i++) {
        const struct jt_candidate *candidate = &comparison->candidates[i];

        for (size_t round = 0; round < comparison->rounds; round++) {
            values[round] += candidate->joules_seen.values[round] / candidate->joules.value;
            bounds[round] += candidate->joules_seen.bounds[round] / candidate->joules.value;
        }
    }

    struct jt_interval trend =
        jt_trend((struct jt_samples){values, bounds, comparison->rounds}, DRIFT_RISK);

    if (jt_excludes_zero(trend) && fabs(trend.value) > comparison->plan.precision)
        warn(comparison, "drift",
             "energy %s by %.0f %% from the first round to the last. Differences within a round "
             "allow for that, the means do not; try a longer --warmup",
             trend.value > 0 ? "rose" : "fell", 100 * fabs(trend.value));
}

static void of_the_candidates(struct jt_comparison *comparison)
{
    struct jt_arena *arena = comparison->arena;
    const char *coarse = "", *outlying = "", *failed = "";
    double scratch[JT_MOST_ROUNDS];

    for (size_t i = 0; i < comparison->count; i++) {
        const struct jt_candidate *candidate = &comparison->candidates[i];
        struct jt_interval seen = jt_mean(candidate->joules_seen);
        size_t outliers =
            jt_count_outliers(candidate->joules_seen, 2 * comparison->plan.precision, scratch);

        if (candidate->flags & JTAP_FLAG_COARSE ||
            seen.bound > comparison->plan.precision * seen.value)
            coarse = jt_text_join(arena, coarse, ", ", candidate->label);
        if (outliers)
            outlying = jt_text_join(arena, outlying, ", ",
                                    jt_text(arena, "%zu of %s", outliers, candidate->label));
        if (candidate->failures)
            failed =
                jt_text_join(arena, failed, ", ",
                             jt_text(arena, "%zu of %s", candidate->failures, candidate->label));
    }
    if (*coarse)
        warn(comparison, "coarse", "measurements of %s are short for this sensor; raise %s", coarse,
             comparison->plan.repeat ? "--repeat" : "--budget");
    if (*outlying)
        warn(comparison, "outliers",
             "some measurements lie far from the rest (%s) and were kept; a cold cache or other "
             "work may be why",
             outlying);
    if (*failed)
        warn(comparison, "failures", "runs that failed are counted like the rest: %s", failed);
}

static void of_the_ending(struct jt_comparison *comparison)
{
    if (comparison->stop == JT_STOP_BUDGET && !jt_comparison_is_tight(comparison))
        warn(comparison, "budget", "time ran out before the intervals were tight; raise --budget");
    if (comparison->stop == JT_STOP_INTERRUPTED || comparison->stop == JT_STOP_FAILED)
        warn(comparison, "incomplete", "%s; these are the figures so far",
             comparison->stop == JT_STOP_FAILED ? "stopped by a failure" : "interrupted");
}

static void of_the_baseline(struct jt_comparison *comparison)
{
    const struct jt_baseline *baseline = comparison->baseline;
    double limit = comparison->plan.fail_above;
    const char *foreign =
        jt_setting_differences(comparison->arena, &baseline->setting, &comparison->setting, true);
    bool conditions_named = false;

    if (*foreign)
        warn(comparison, "baseline", "it is from %s", foreign);
    for (size_t i = 0; i < comparison->count; i++) {
        const struct jt_candidate *candidate = &comparison->candidates[i];
        const struct jt_baseline_entry *entry = jt_baseline_find(baseline, candidate);
        struct jt_interval change = candidate->baseline_change;

        if (!entry) {
            warn(comparison, "baseline", "it has nothing for '%.100s'", candidate->key);
            continue;
        }
        if (candidate->conditions && !conditions_named &&
            !jt_equal(entry->conditions, candidate->conditions)) {
            warn(comparison, "conditions", "since the baseline, %s",
                 jt_conditions_change(comparison->arena, entry->conditions, candidate->conditions));
            conditions_named = true;
        }
        if (!candidate->regressed && change.value + jt_plus_minus(change) > limit)
            warn(comparison, "gate", "%s passes, but a rise of over %g %% cannot be ruled out",
                 candidate->label, 100 * limit);
    }
}

void jt_comparison_warn(struct jt_comparison *comparison)
{
    of_the_ending(comparison);
    of_the_basis(comparison);
    of_the_machine(comparison);
    of_drift(comparison);
    of_the_candidates(comparison);
    if (comparison->baseline)
        of_the_baseline(comparison);
}
