#include "commands/profile/samples.h"

#include "analysis/profile.h"
#include "library/base/grow.h"

#include <math.h>

enum {
    MOST_WEIGHTS = 1 << 19,
    STRETCHES_IN_A_ROW = 128, /* are kept or dropped together */
    /* A function that no sample met can still have had the time of so many, in 2 % of runs. */
    MISSED_SAMPLES = 4,
    /* A pause between samples is taken to draw at most so many times its stretch's mean power. */
    PAUSE_MARGIN = 4,
};

struct jt_waiting_sample {
    int64_t from_ns;
    uint32_t stack;
    bool follows_sleep;
};

struct jt_kept_stretch {
    uint64_t number;
    struct jt_cut begin, end;
    size_t weight_count;
    double pause; /* the fraction without samples, if the doubt allows for it */
};

/* ---- Joules, as they come ------------------------------------------------------------------- */

bool jt_samples_add(struct jt_stack_samples *samples, uint32_t stack, int64_t at_ns)
{
    if (!jt_grow(&samples->waiting, &samples->capacity, samples->count + 1,
                 sizeof *samples->waiting))
        return false;
    samples->waiting[samples->count++] =
        (struct jt_waiting_sample){at_ns - samples->period_ns / 2, stack,
                                   at_ns - samples->latest_ns > samples->period_ns * 3 / 2};
    samples->latest_ns = JT_MAX(samples->latest_ns, at_ns);
    samples->charge(samples->context, stack, &(struct jt_cost){.samples = 1});
    return true;
}

static bool is_kept(const struct jt_stack_samples *samples, uint64_t number)
{
    return number / STRETCHES_IN_A_ROW % (UINT64_C(1) << samples->halvings) == 0;
}

static void halve_kept(struct jt_stack_samples *samples)
{
    const struct jt_kept_weight *weights = samples->weights;
    size_t count = samples->kept_count;

    samples->halvings += samples->halvings < 32;
    samples->kept_count = samples->weight_count = 0;
    for (size_t i = 0; i < count; i++) {
        const struct jt_kept_stretch stretch = samples->kept[i];

        if (is_kept(samples, stretch.number)) {
            memmove(samples->weights + samples->weight_count, weights,
                    stretch.weight_count * sizeof *weights);
            samples->weight_count += stretch.weight_count;
            samples->kept[samples->kept_count++] = stretch;
        }
        weights += stretch.weight_count;
    }
}

/* NULL if the open stretch is not to be kept. Otherwise there is room for its weights. */
static struct jt_kept_stretch *keep(struct jt_stack_samples *samples, const struct jt_cut *end)
{
    /* A stretch takes the room of 16 weights. */
    if (samples->cuts >= STRETCHES_IN_A_ROW && is_kept(samples, samples->cuts) &&
        samples->weight_count + 16 * samples->kept_count > MOST_WEIGHTS)
        halve_kept(samples);
    if (!is_kept(samples, samples->cuts) ||
        !jt_grow(&samples->weights, &samples->weight_capacity,
                 samples->weight_count + samples->count, sizeof *samples->weights) ||
        !jt_grow(&samples->kept, &samples->kept_capacity, samples->kept_count + 1,
                 sizeof *samples->kept))
        return NULL;
    samples->kept[samples->kept_count] =
        (struct jt_kept_stretch){samples->cuts, samples->begin, .end = *end};
    return &samples->kept[samples->kept_count++];
}

/*
 * Interruptions and late samples leave a little of most stretches unsampled. As a part of its own,
 * such a pause could have drawn all of the energy, and would make every cut an edge. So for their
 * bounds the functions have the whole stretch, with the pause's energy in doubt.
 */
static void close_pause(struct jt_kept_stretch *stretch, double pause)
{
    if (pause <= 0 || pause * PAUSE_MARGIN >= 1)
        return;
    stretch->pause = pause;
    stretch->end.doubt +=
        (PAUSE_MARGIN - 1) * pause * (stretch->end.joules - stretch->begin.joules);
}

static int64_t time_in_stretch(const struct jt_stack_samples *samples, size_t sample, int64_t to_ns)
{
    int64_t from_ns = samples->waiting[sample].from_ns;

    return JT_MAX(0, JT_MIN(from_ns + samples->period_ns, to_ns) -
                         JT_MAX(from_ns, samples->begin.at_ns));
}

static void add_activity(const struct jt_stack_samples *samples, size_t sample, int64_t to_ns,
                         double weight)
{
    const struct jt_waiting_sample *waiting = &samples->waiting[sample];
    int64_t from_ns = JT_MAX(waiting->from_ns, samples->begin.at_ns);

    for (size_t i = 0; i < samples->term_count; i++)
        if (samples->terms[i].fit)
            jt_fit_add_activity(samples->terms[i].fit, waiting->stack + 1, from_ns,
                                from_ns + time_in_stretch(samples, sample, to_ns), weight);
}

static void divide_stretch(struct jt_stack_samples *samples, const struct jt_cut *end)
{
    int64_t length_ns = end->at_ns - samples->begin.at_ns, sampled_ns = 0;
    double watts = (end->joules - samples->begin.joules) / jt_seconds(length_ns);

    for (size_t i = 0; i < samples->count; i++)
        sampled_ns += time_in_stretch(samples, i, end->at_ns);

    struct jt_kept_stretch *kept = sampled_ns > 0 ? keep(samples, end) : NULL;

    if (kept)
        close_pause(kept, 1 - (double)sampled_ns / (double)length_ns);
    for (size_t i = 0; i < samples->count; i++) {
        uint32_t stack = samples->waiting[i].stack;
        double seconds = jt_seconds(time_in_stretch(samples, i, end->at_ns));
        double weight = seconds / jt_seconds(JT_MAX(length_ns, sampled_ns));
        struct jt_divided part = {0};

        jt_divide(&part, &samples->begin, end, (struct jt_weight){.own = weight});
        samples->charge(samples->context, stack,
                        &(struct jt_cost){.joules = part.joules,
                                          .watt_seconds = watts * seconds,
                                          .seconds = seconds});
        add_activity(samples, i, end->at_ns,
                     (double)length_ns / (double)JT_MAX(length_ns, sampled_ns));
        if (kept && weight > 0) {
            samples->weights[samples->weight_count++] =
                (struct jt_kept_weight){stack, samples->waiting[i].follows_sleep, (float)weight};
            kept->weight_count++;
        }
    }
    samples->joules += end->joules - samples->begin.joules;
}

void jt_samples_divide(struct jt_stack_samples *samples, struct jt_cut end)
{
    size_t done = 0;

    if (samples->cuts > 0 && end.at_ns <= samples->begin.at_ns)
        return;
    if (samples->cuts > 0) {
        /* Samples date a change of function only to half a period. */
        end.error += (end.joules - samples->begin.joules) * (double)samples->period_ns / 2 /
                     (double)(end.at_ns - samples->begin.at_ns);
        divide_stretch(samples, &end);
    }
    samples->begin = end;
    samples->cuts++;

    /* They come in order of time, or so nearly that a late one can wait for the next turn. */
    while (done < samples->count &&
           samples->waiting[done].from_ns + samples->period_ns <= end.at_ns)
        done++;
    samples->count -= done;
    if (done > 0)
        memmove(samples->waiting, samples->waiting + done,
                samples->count * sizeof *samples->waiting);
}

void jt_samples_free(struct jt_stack_samples *samples)
{
    free(samples->waiting);
    free(samples->kept);
    free(samples->weights);
}

/* ---- Bounds, once the stacks have names ----------------------------------------------------- */

/* A function, with or without its calls; a line; or all that was sampled. */
struct claimant {
    struct jt_divided divided;
    const struct jt_kept_stretch *stretch; /* its latest, which is not yet in `divided` */
    const struct jt_kept_weight *counted;  /* the latest, so that a recursion counts once */
    double weight, before;
};

static void settle(struct claimant *claimant, const struct jt_kept_stretch *next)
{
    const struct jt_kept_stretch *stretch = claimant->stretch;
    double weight = 0;

    if (stretch) {
        weight = JT_MIN(claimant->weight / (1 - stretch->pause), 1);
        jt_divide(&claimant->divided, &stretch->begin, &stretch->end,
                  (struct jt_weight){claimant->weight, weight, claimant->before});
        if (!next || next->number != stretch->number + 1) {
            jt_divide(&claimant->divided, &stretch->end, &stretch->end,
                      (struct jt_weight){.before = weight});
            weight = 0;
        }
    }
    *claimant = (struct claimant){claimant->divided, next, .before = weight};
}

static void claim(struct claimant *claimant, const struct jt_kept_stretch *stretch,
                  const struct jt_kept_weight *weight)
{
    if (claimant->stretch != stretch)
        settle(claimant, stretch);
    if (claimant->counted != weight)
        claimant->weight += weight->weight;
    claimant->counted = weight;
}

/* What the kept stretches show of a part stands for all of its `joules`. */
static double bound_of(struct claimant *claimant, double joules, double missed_joules,
                       const struct jtap_energy *whole)
{
    double widest = JT_MAX(joules, whole->joules + whole->plus_minus - joules);

    settle(claimant, NULL);
    if (claimant->divided.joules <= 0 || whole->flags & JTAP_FLAG_CONTRADICTED)
        return widest;
    return JT_MIN(claimant->divided.plus_minus * JT_MAX(joules / claimant->divided.joules, 1) +
                      missed_joules,
                  widest);
}

static void claim_all(const struct jt_stack_samples *samples, const struct jt_profile_place *places,
                      const struct jt_profile *profile, struct claimant *selves,
                      struct claimant *inclusives, struct claimant *lines, struct claimant *all)
{
    const struct jt_kept_weight *weight = samples->weights;

    for (size_t kept = 0; kept < samples->kept_count; kept++) {
        const struct jt_kept_stretch *stretch = &samples->kept[kept];

        for (size_t i = 0; i < stretch->weight_count; i++, weight++) {
            struct jt_profile_place place = places[weight->stack];

            claim(all, stretch, weight);
            claim(&selves[profile->stacks[place.stack].function], stretch, weight);
            if (place.line != JT_NO_NUMBER)
                claim(&lines[place.line], stretch, weight);
            for (uint32_t up = place.stack; up != JT_NO_CALLER; up = profile->stacks[up].caller)
                claim(&inclusives[profile->stacks[up].function], stretch, weight);
        }
    }
}

bool jt_samples_bound(const struct jt_stack_samples *samples, const struct jt_profile_place *places,
                      const struct jtap_energy *whole, struct jt_profile *profile)
{
    struct jt_arena arena = {0};
    struct claimant *selves = jt_arena_alloc(&arena, profile->function_count * sizeof *selves);
    struct claimant *inclusives = jt_arena_alloc(&arena, profile->function_count * sizeof *selves);
    struct claimant *lines = jt_arena_alloc(&arena, profile->line_count * sizeof *lines), all = {0};
    struct jt_ranking ranking;
    bool done = jt_profile_rank(&ranking, profile, &arena);

    if (done) {
        double missed =
            MISSED_SAMPLES * ranking.sampled.joules / (double)JT_MAX(ranking.sampled.samples, 1);

        claim_all(samples, places, profile, selves, inclusives, lines, &all);
        for (const struct jt_function_cost *one = ranking.functions;
             one < ranking.functions + ranking.function_count; one++) {
            size_t i = (size_t)(one->function - profile->functions);

            profile->functions[i].self_plus_minus =
                one->self.samples ? bound_of(&selves[i], one->self.joules, missed, whole) : missed;
            profile->functions[i].inclusive_plus_minus =
                bound_of(&inclusives[i], one->inclusive.joules, missed, whole);
        }
        for (size_t i = 0; i < profile->line_count; i++)
            profile->lines[i].plus_minus =
                bound_of(&lines[i], profile->lines[i].self.joules, missed, whole);
        profile->unsampled_plus_minus =
            bound_of(&all, ranking.sampled.joules, missed, whole) + whole->plus_minus;
    }
    jt_arena_free(&arena);
    return done;
}
