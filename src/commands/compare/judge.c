/* From samples to figures. */
#include "commands/compare/baseline.h"
#include "library/base/error.h"
#include "library/model/energy.h"

/* Such a run is judged for itself, and not as one of many that might have been. */
static bool is_one_recording(const struct jt_candidate *candidate)
{
    return candidate->origin == JT_FROM_FILES && candidate->joules_seen.count == 1;
}

struct jt_interval jt_candidate_change(const struct jt_candidate *new,
                                       const struct jt_candidate *old, double limit, double risk)
{
    struct jt_interval change =
        jt_change(new->joules_seen, old->joules_seen, new->origin != JT_FROM_FILES, limit, risk);

    if (is_one_recording(new) && is_one_recording(old))
        change.scatter = 0;
    return change;
}

static struct jt_interval mean_of(const struct jt_candidate *candidate, struct jt_samples samples)
{
    struct jt_interval mean = jt_mean(samples);

    if (is_one_recording(candidate))
        mean.scatter = 0;
    return mean;
}

static const struct jt_candidate *find_best(const struct jt_comparison *comparison)
{
    const struct jt_candidate *best = NULL;

    for (size_t i = 0; i < comparison->count; i++) {
        const struct jt_candidate *next = &comparison->candidates[i];

        if (next->joules_seen.count > 0 &&
            (!best || jt_candidate_change(next, best, 0, JT_RISK).value < 0))
            best = next;
    }
    return best;
}

/* The best is known only afterwards, so any pair could have been shown: all share the risk. */
static struct jt_interval change_to_best(const struct jt_comparison *comparison,
                                         const struct jt_candidate *best,
                                         const struct jt_candidate *from)
{
    double pairs = (double)(comparison->count * (comparison->count - 1)) / 2;
    double risk =
        comparison->stop == JT_STOP_DECIDED ? jt_risk_at_look(comparison->rounds) : JT_RISK;

    if (!best || from == best)
        return JT_UNKNOWN_INTERVAL;
    return jt_candidate_change(best, from, 0, risk / pairs);
}

bool jt_comparison_is_tight(const struct jt_comparison *comparison)
{
    const struct jt_candidate *best = find_best(comparison);
    double widest = comparison->plan.precision / 2; /* the other half is the sensor's */

    for (size_t i = 0; i < comparison->count; i++) {
        const struct jt_candidate *candidate = &comparison->candidates[i];

        if (candidate != best && !(change_to_best(comparison, best, candidate).scatter <= widest))
            return false;
        if (comparison->plan.absolute || comparison->count == 1) {
            struct jt_interval mean = jt_mean(candidate->joules_seen);

            if (!(mean.scatter <= widest * mean.value))
                return false;
        }
    }
    return true;
}

/* The mean of joules × seconds^`exponent`, which is 1 or -1. `scratch` has room for the samples. */
static struct jt_interval mean_product(const struct jt_candidate *candidate, int exponent,
                                       struct jt_samples scratch)
{
    scratch.count = candidate->joules_seen.count;
    for (size_t i = 0; i < scratch.count; i++) {
        double seconds = candidate->seconds_seen.values[i];
        double factor = exponent > 0 ? seconds : 1 / seconds;

        scratch.values[i] = candidate->joules_seen.values[i] * factor;
        scratch.bounds[i] = candidate->joules_seen.bounds[i] * factor;
    }
    return mean_of(candidate, scratch);
}

static struct jt_interval mean_above(const struct jt_candidate *candidate,
                                     struct jt_interval idle_watts, struct jt_samples scratch)
{
    scratch.count = candidate->joules_seen.count;
    for (size_t i = 0; i < scratch.count; i++) {
        double seconds = candidate->seconds_seen.values[i];

        scratch.values[i] = candidate->joules_seen.values[i] - idle_watts.value * seconds;
        scratch.bounds[i] = candidate->joules_seen.bounds[i] + jt_plus_minus(idle_watts) * seconds;
    }
    return mean_of(candidate, scratch);
}

/* By the model's error, for the part of the figure that is modelled. */
static struct jt_interval widened(const struct jt_comparison *comparison,
                                  struct jt_interval interval, double modelled)
{
    const struct jt_sensor model = {.model_error = modelled * comparison->model_error,
                                    .model_below = modelled * comparison->model_below};

    interval.bound += model.model_error * fabs(interval.value);

    const struct jtap_energy figure = {.joules = interval.value,
                                       .plus_minus = jt_plus_minus(interval)};

    interval.skew = interval.value >= 0 ? jt_skew_of(&model, &figure) : 0;
    return interval;
}

static void describe(const struct jt_comparison *comparison, struct jt_candidate *candidate,
                     struct jt_interval idle_watts, struct jt_samples scratch)
{
    struct jt_interval joules = mean_of(candidate, candidate->joules_seen);
    double all_joules = joules.value * (double)candidate->joules_seen.count;
    double modelled = all_joules > 0 ? candidate->model_joules / all_joules : 0;

    candidate->seconds = mean_of(candidate, candidate->seconds_seen);
    candidate->joules = widened(comparison, joules, modelled);
    candidate->energy_delay = widened(comparison, mean_product(candidate, 1, scratch), modelled);
    candidate->above_idle =
        widened(comparison, mean_above(candidate, idle_watts, scratch), modelled);
    candidate->watts = mean_product(candidate, -1, scratch);

    /* Mean power is joules over seconds, which a mean of the rounds' powers is not quite. */
    double watts = joules.value / candidate->seconds.value;

    candidate->watts.bound += fabs(watts - candidate->watts.value);
    candidate->watts.value = watts;
    candidate->watts = widened(comparison, candidate->watts, modelled);
}

static void hold_to_baseline(const struct jt_comparison *comparison, struct jt_candidate *candidate)
{
    const struct jt_baseline_entry *entry = jt_baseline_find(comparison->baseline, candidate);
    struct jt_interval change = JT_UNKNOWN_INTERVAL;

    if (entry)
        change = jt_change(candidate->joules_seen, entry->joules, false, 0,
                           JT_RISK / (double)comparison->count);
    candidate->baseline_change = change;
}

int jt_comparison_judge(struct jt_comparison *comparison)
{
    double values[JT_MOST_ROUNDS], bounds[JT_MOST_ROUNDS];
    struct jt_interval idle_watts = jt_mean(comparison->idle_seen);

    comparison->best = find_best(comparison);
    comparison->idle_watts = widened(comparison, idle_watts, 1);
    for (size_t i = 0; i < comparison->count; i++) {
        struct jt_candidate *candidate = &comparison->candidates[i];

        describe(comparison, candidate, idle_watts, (struct jt_samples){values, bounds, 0});
        candidate->best_change = change_to_best(comparison, comparison->best, candidate);
        hold_to_baseline(comparison, candidate);
    }
    /* An early end that the data or the user chose is no last look. */
    comparison->outcome = jt_comparison_gate(comparison, comparison->stop == JT_STOP_RUNS ||
                                                             comparison->stop == JT_STOP_BUDGET);
    jt_comparison_warn(comparison);
    return comparison->arena->exhausted ? jt_fail_memory() : 0;
}
