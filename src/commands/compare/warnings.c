/* What lessens a comparison, and what to do about it. */
#include "analysis/words.h"
#include "commands/compare/baseline.h"
#include "commands/compare/conditions.h"
#include "library/base/text.h"

#define DRIFT_RISK 0.01
#define MOST_NOTES 4 /* of one kind */

JT_PRINTF(3, 4)
static void warn(struct jt_comparison *comparison, const char *kind, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    JT_APPEND(comparison->arena, comparison->warnings, comparison->warning_count,
              {kind, jt_or_empty(jt_arena_vprint(comparison->arena, format, arguments))});
    va_end(arguments);
}

void jt_comparison_note(struct jt_comparison *comparison, const char *kind,
                        const struct jt_candidate *candidate, const char *text)
{
    size_t count = 0, label = strlen(candidate->label) + strlen(": ");

    for (size_t i = 0; i < comparison->warning_count; i++) {
        const struct jt_warning *old = &comparison->warnings[i];

        count += jt_equal(old->kind, kind);
        if (jt_after(old->text, candidate->label) && jt_text_ends_with(old->text, text) &&
            strlen(old->text) == label + strlen(text))
            return;
    }
    if (count < MOST_NOTES)
        warn(comparison, kind, "%s: %s", candidate->label, text);
    else if (count == MOST_NOTES)
        warn(comparison, kind, "and more of this kind");
}

static void of_the_basis(struct jt_comparison *comparison)
{
    const char *leaving = "";
    unsigned flags = 0;

    for (size_t i = 0; i < comparison->count; i++) {
        const struct jt_candidate *candidate = &comparison->candidates[i];

        flags |= candidate->flags;
        if (candidate->instead && candidate->origin == JT_FROM_METER)
            leaving = jt_text_join(comparison->arena, leaving, ", ", candidate->label);
    }
    if (flags & JTAP_FLAG_ESTIMATED && comparison->plan.share)
        warn(comparison, "estimated",
             "the verdict rests on CPU time at a modelled price, NOT MEASURED: it does not see "
             "what the CPUs do. See 'jouletap doctor'");
    else if (flags & JTAP_FLAG_ESTIMATED)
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
    flags &= JTAP_FLAG_GAP | JTAP_FLAG_RESET | JTAP_FLAG_PARTIAL | JTAP_FLAG_SHARED |
             JTAP_FLAG_TRUNCATED | JTAP_FLAG_UNSYNCHRONISED;
    for (unsigned flag = 1; flag <= flags; flag <<= 1)
        if (flags & flag)
            warn(comparison, jtap_flag_name(flag), "%s", jt_flag_meaning(flag));
}

static void of_the_machine(struct jt_comparison *comparison)
{
    double others = comparison->others_cpu_seconds / comparison->measured_seconds;

    if (comparison->turned_to_share)
        warn(comparison, "load",
             "background work kept %.1f CPUs busy and hid the answer, so each command's own share "
             "is judged, as with --share; naming a --total prevents that",
             others);
    else if (jt_comparison_is_crowded(comparison) && !comparison->plan.share)
        warn(comparison, "load",
             "background work kept %.1f CPUs busy, and its energy is in these figures; stop it%s",
             others, comparison->may_share ? ", or add --share" : " if you can");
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

/* Whether more runs in a measurement make its bound narrower. */
static bool is_batched(const struct jt_comparison *comparison)
{
    return comparison->candidates->origin == JT_FROM_METER &&
           !jt_plan_has_region(&comparison->plan);
}

static void of_the_candidates(struct jt_comparison *comparison)
{
    struct jt_arena *arena = comparison->arena;
    const char *coarse = "", *outlying = "", *failed = "", *single = "", *waiting = "";
    double scratch[JT_MOST_ROUNDS];

    for (size_t i = 0; i < comparison->count; i++) {
        const struct jt_candidate *candidate = &comparison->candidates[i];
        struct jt_interval seen = jt_mean(candidate->joules_seen);
        size_t outliers =
            jt_count_outliers(candidate->joules_seen, 2 * comparison->plan.precision, scratch);

        if (candidate->flags & JTAP_FLAG_COARSE ||
            seen.bound > comparison->plan.precision * seen.value)
            coarse = jt_text_join(arena, coarse, ", ", candidate->label);
        if (candidate->origin == JT_FROM_FILES && candidate->joules_seen.count == 1)
            single = jt_text_join(arena, single, ", ", candidate->label);
        if (comparison->plan.share && candidate->origin == JT_FROM_METER &&
            jt_candidate_mostly_waits(candidate))
            waiting = jt_text_join(arena, waiting, ", ", candidate->label);
        if (outliers)
            outlying = jt_text_join(arena, outlying, ", ",
                                    jt_text(arena, "%zu of %s", outliers, candidate->label));
        if (candidate->failures)
            failed =
                jt_text_join(arena, failed, ", ",
                             jt_text(arena, "%zu of %s", candidate->failures, candidate->label));
    }
    if (*coarse)
        warn(comparison, "coarse", "measurements of %s are short for this sensor%s", coarse,
             !is_batched(comparison)   ? ""
             : comparison->plan.repeat ? "; raise --repeat"
                                       : "; raise --budget");
    if (*single)
        warn(comparison, "single",
             "there is one run of %s, so its interval is only the bound on measuring, and another "
             "run may differ; record several into one folder",
             single);
    if (*waiting)
        warn(comparison, "share",
             "%s hardly used a CPU; a share leaves out waiting, and work that a service does",
             waiting);
    if (*outlying)
        warn(comparison, "outliers",
             "some measurements lie far from the rest (%s) and were kept; a cold cache or other "
             "work may be why",
             outlying);
    if (*failed)
        warn(comparison, "failures", "runs that failed are counted like the rest: %s", failed);
}

/* Whether more rounds might settle some command's outcome. */
static bool is_gate_open(const struct jt_comparison *comparison)
{
    for (size_t i = 0; i < comparison->count; i++)
        if (comparison->candidates[i].outcome == JT_INCONCLUSIVE &&
            !comparison->candidates[i].waits_longer)
            return comparison->outcome == JT_INCONCLUSIVE;
    return false;
}

static const char *help_for_gate(const struct jt_comparison *comparison)
{
    if (!comparison->plan.share)
        return comparison->may_share ? ", or on a shared machine add --share" : "";
    if (comparison->model_error > 0 || comparison->plan.idle)
        return "";
    return ", or give --share with --idle WATTS, which takes most of the scatter out of a share";
}

static void of_the_ending(struct jt_comparison *comparison)
{
    bool gated = jt_comparison_gates_commands(comparison);

    if (comparison->stop == JT_STOP_BUDGET && gated && is_gate_open(comparison))
        warn(comparison, "budget", "time ran out before the gate could decide; raise --budget%s",
             help_for_gate(comparison));
    if (comparison->stop == JT_STOP_BUDGET && !gated && !jt_comparison_is_tight(comparison))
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
        if (candidate->outcome == JT_INCONCLUSIVE)
            warn(comparison, "gate",
                 "%s does not fail, but a rise of over %g %% cannot be ruled out", candidate->label,
                 100 * limit);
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
