/* Fits a profile's functions. A function's stacks and lines keep their proportions. */
#include "analysis/profile.h"
#include "commands/profile/samples.h"

#include <math.h>

/* A smaller fraction of the whole is not worth a remark. */
#define NOTEWORTHY 0.01
#define LARGE 0.05 /* of what was sampled */
/* Of steady loops that outrun the rate, about one in n gives runs of n samples or more. */
#define LONGEST_FALSE_RUN 200
#define FEWEST_FALSE_RUNS 3
#define LIKE_POWER 0.05
#define FEWEST_AWAKE 3 /* samples between sleeps, on average */

/* Part 0 is what no function got, and the functions follow. */
struct fitting {
    const struct jt_stack_samples *samples;
    struct jt_fit_question question;
    struct jt_fit_figure *shares, *sums;
    struct jtap_energy whole;
    double joules; /* of all terms */
    struct runs {
        double samples, runs, singles, sleeps;
    } * large_runs; /* by part; none for small functions */
};

/* Of the functions that have at least `least` joules. The others' samples are passed over. */
static void count_runs(const struct fitting *fitting, double least, struct runs *counts)
{
    const struct jt_stack_samples *samples = fitting->samples;
    uint32_t last = 0, before = 0;

    for (size_t i = 0; i < samples->weight_count; i++) {
        uint32_t part = fitting->question.part_of[samples->weights[i].stack + 1];

        if (fitting->shares[part].joules < least)
            continue;
        counts[part].samples++;
        counts[part].sleeps += samples->weights[i].follows_sleep;
        counts[part].runs += part != last;
        counts[last].singles += part != last && before != last;
        before = last;
        last = part;
    }
}

/*
 * Where a function has several samples in a row, only its edges are in doubt. Single samples mean
 * turns that no sample saw. A large function's turn goes on through the small ones that it calls.
 */
static const double *find_noise(struct fitting *fitting, struct jt_arena *arena)
{
    size_t count = fitting->question.part_count;
    struct runs *all = jt_arena_alloc(arena, 2 * count * sizeof *all);
    double *noise_ns = jt_arena_alloc(arena, count * sizeof *noise_ns);
    double least = LARGE * (fitting->whole.joules - fitting->shares->joules);

    if (arena->exhausted)
        return NULL;
    count_runs(fitting, 0, all);
    count_runs(fitting, least, fitting->large_runs = all + count);
    for (size_t i = 1; i < count; i++) {
        const struct runs *own = &all[i + (fitting->shares[i].joules < least ? 0 : count)];

        noise_ns[i] = (double)fitting->samples->period_ns * (own->runs / 2 + 4 * own->singles) /
                      JT_MAX(own->samples, 1);
        /* Such a sample stands for bursts long before it, so its date is all noise. */
        if (FEWEST_AWAKE * own->sleeps > own->samples)
            noise_ns[i] += (double)fitting->samples->period_ns;
    }
    return noise_ns;
}

/* ---- Aliases -------------------------------------------------------------------------------- */

/*
 * A loop that is nearly in step with the rate shows as slow turns, each with the loop's mean power.
 * So turns that recur are believed only if the readings follow them.
 */
static bool may_be_alias(const struct runs *runs, const struct jt_cost *own,
                         const struct jt_ranking *ranking)
{
    for (const struct jt_function_cost *other = ranking->functions;
         runs->runs >= FEWEST_FALSE_RUNS && runs->samples < LONGEST_FALSE_RUN * runs->runs &&
         other < ranking->functions + ranking->function_count;
         other++)
        if (&other->self != own && other->self.joules >= LARGE * ranking->sampled.joules &&
            fabs(jt_cost_watts(&other->self) / jt_cost_watts(own) - 1) < LIKE_POWER)
            return true;
    return false;
}

struct suspect {
    bool itself;
    double joules;  /* of the suspects that it is or calls */
    size_t counted; /* the latest stack, plus one, so that a recursion counts once */
};

/* Suspects that have `joules` of `all` between them may have had none of it, or all. */
static void widen(double *plus_minus, double joules, double all)
{
    if (joules > 0 && joules < all * (1 - 1e-9))
        *plus_minus = JT_MAX(*plus_minus, JT_MAX(joules, all - joules));
}

static bool doubt_aliases(struct fitting *fitting, const struct jt_ranking *ranking,
                          struct jt_profile *profile, struct jt_arena *arena)
{
    struct suspect *suspects = jt_arena_alloc(arena, profile->function_count * sizeof *suspects);
    double all = 0;

    if (arena->exhausted)
        return false;
    for (const struct jt_function_cost *one = ranking->functions;
         one < ranking->functions + ranking->function_count; one++) {
        size_t i = (size_t)(one->function - profile->functions);

        suspects[i].itself = may_be_alias(&fitting->large_runs[i + 1], &one->self, ranking);
        all += suspects[i].itself ? one->self.joules : 0;
    }
    for (uint32_t i = 0; i < profile->stack_count; i++) {
        for (uint32_t up = i; suspects[profile->stacks[i].function].itself && up != JT_NO_CALLER;
             up = profile->stacks[up].caller) {
            struct suspect *caller = &suspects[profile->stacks[up].function];

            caller->joules += caller->counted != i + 1 ? profile->stacks[i].self.joules : 0;
            caller->counted = i + 1;
        }
    }
    for (size_t i = 0; i < profile->function_count; i++) {
        widen(&profile->functions[i].inclusive_plus_minus, suspects[i].joules, all);
        if (suspects[i].itself)
            widen(&fitting->shares[i + 1].plus_minus, fitting->shares[i + 1].joules, all);
    }
    for (size_t i = 0; i < profile->line_count; i++) {
        struct jt_line_cost *line = &profile->lines[i];

        if (suspects[line->function].itself)
            widen(&line->plus_minus, line->self.joules,
                  all * line->self.joules / fitting->shares[line->function + 1].joules);
    }
    return true;
}

/* ---- Fitting -------------------------------------------------------------------------------- */

/* A function's share is known only of the sum, so all of its bound may lie in this term. */
static bool fit_term(struct fitting *fitting, const struct jt_profiled_term *term,
                     struct jt_fit_part *parts)
{
    double fraction = term->joules / fitting->joules, all = fraction * fitting->whole.joules;
    bool any = false;

    for (size_t i = 0; i < fitting->question.part_count; i++) {
        double joules = fraction * fitting->shares[i].joules;
        double bound = JT_MIN(fitting->shares[i].plus_minus, JT_MAX(joules, all - joules));

        parts[i] = (struct jt_fit_part){.own = {.joules = joules, .plus_minus = bound}};
        parts[i].whole = parts[i].own;
    }
    parts->whole = (struct jt_fit_figure){.joules = all, .plus_minus = fitting->whole.plus_minus};
    fitting->question.parts = parts;
    if (term->fit)
        jt_fit_solve(term->fit, &fitting->question);
    for (size_t i = 1; i < fitting->question.part_count; i++)
        any |= parts[i].whole.separation == JT_FITTED;
    return any;
}

/* Once one sensor follows the samples they are no alias, and another's flat readings count. */
static void fit_terms(struct fitting *fitting, struct jt_fit_part *parts, bool *fitted)
{
    size_t count = fitting->question.part_count, terms = fitting->samples->term_count;
    bool any = false;

    for (size_t t = 0; t < terms; t++)
        any |= fitted[t] = fit_term(fitting, &fitting->samples->terms[t], parts + t * count);
    fitting->question.may_alias = false;
    for (size_t t = 0; t < terms; t++, parts += count) {
        if (any && !fitted[t])
            fit_term(fitting, &fitting->samples->terms[t], parts);
        for (size_t i = 0; i < count; i++) {
            struct jt_fit_figure *sum = &fitting->sums[i];

            sum->joules += parts[i].own.joules;
            sum->plus_minus += parts[i].own.plus_minus;
            /* Fitted in one term is fitted, if the sum's bound bears that out. */
            if (sum->separation != JT_FITTED && parts[i].own.separation != JT_READ_APART)
                sum->separation = parts[i].own.separation;
        }
    }
    for (size_t i = 0; i < count; i++) {
        struct jt_fit_figure *sum = &fitting->sums[i], *share = &fitting->shares[i];

        sum->joules = any ? sum->joules : share->joules;
        sum->plus_minus = fmin(any ? sum->plus_minus : INFINITY,
                               share->plus_minus + fabs(sum->joules - share->joules));
        if (sum->plus_minus > share->plus_minus / 2)
            sum->separation = JT_READ_APART;
    }
}

static void scale(struct jt_cost *cost, const struct fitting *fitting, uint32_t function)
{
    double share = fitting->shares[function + 1].joules;
    double factor = share > 0 ? fitting->sums[function + 1].joules / share : 1;

    cost->joules *= factor;
    cost->watt_seconds *= factor;
}

static void apply(const struct fitting *fitting, struct jt_profile *profile)
{
    for (size_t i = 0; i < profile->stack_count; i++)
        scale(&profile->stacks[i].self, fitting, profile->stacks[i].function);
    for (struct jt_line_cost *line = profile->lines;
         line && line < profile->lines + profile->line_count; line++) {
        const struct jt_fit_figure *sum = &fitting->sums[line->function + 1];
        double share = line->self.joules;

        scale(&line->self, fitting, line->function);
        line->plus_minus += fabs(line->self.joules - share);
        if (share == fitting->shares[line->function + 1].joules) /* it is all of its function */
            line->plus_minus = sum->plus_minus;
    }
    for (size_t i = 0; i < profile->function_count; i++) {
        const struct jt_fit_figure *sum = &fitting->sums[i + 1];
        struct jt_function *function = &profile->functions[i];

        function->self_plus_minus = sum->plus_minus;
        if (sum->separation == JT_FITTED)
            function->flags |= JTAP_FLAG_FITTED;
        if (sum->plus_minus > sum->joules / 2 && sum->separation != JT_FITTED &&
            sum->joules > NOTEWORTHY * profile->joules)
            function->flags |= JTAP_FLAG_UNSEPARATED;
        profile->flags |= function->flags;
    }
    profile->unsampled_plus_minus = fitting->sums->plus_minus;
}

/* The truth is no further from a function's new sum than the old bound and the change. */
static bool bound_callers(struct jt_profile *profile, const struct jt_ranking *before,
                          struct jt_arena *arena)
{
    double *shares = jt_arena_alloc(arena, profile->function_count * sizeof *shares);
    struct jt_ranking after;

    if (!jt_profile_rank(&after, profile, arena))
        return false;
    for (size_t i = 0; i < before->function_count; i++)
        shares[before->functions[i].function - profile->functions] =
            before->functions[i].inclusive.joules;
    for (const struct jt_function_cost *one = after.functions;
         one < after.functions + after.function_count; one++) {
        size_t i = (size_t)(one->function - profile->functions);
        struct jt_function *function = &profile->functions[i];

        function->inclusive_plus_minus += fabs(one->inclusive.joules - shares[i]);
        if (one->inclusive.samples == one->self.samples)
            function->inclusive_plus_minus = function->self_plus_minus;
    }
    return true;
}

bool jt_samples_fit(const struct jt_stack_samples *samples, const struct jt_profile_place *places,
                    size_t place_count, const struct jtap_energy *whole, struct jt_profile *profile)
{
    JT_SCRATCH(arena);
    size_t count = profile->function_count + 1;
    uint32_t *part_of = jt_arena_alloc(&arena, (place_count + 1) * sizeof *part_of);
    struct jt_fit_part *parts = jt_arena_alloc(&arena, samples->term_count * count * sizeof *parts);
    bool *fitted = jt_arena_alloc(&arena, samples->term_count * sizeof *fitted);
    struct fitting fitting = {.samples = samples,
                              .question = {samples->begin.at_ns, .part_count = count,
                                           .part_of = part_of, .sampling_ns = samples->period_ns,
                                           .may_alias = true},
                              .shares = jt_arena_alloc(&arena, count * sizeof *fitting.shares),
                              .sums = jt_arena_alloc(&arena, count * sizeof *fitting.sums),
                              .whole = *whole};
    struct jt_ranking ranking;

    for (size_t i = 0; i < samples->term_count; i++)
        fitting.joules += samples->terms[i].joules;
    if (!(whole->joules > 0 && fitting.joules > 0) ||
        whole->flags & (JTAP_FLAG_CONTRADICTED | JTAP_FLAG_ESTIMATED))
        return true;
    if (!jt_profile_rank(&ranking, profile, &arena) || arena.exhausted)
        return false;
    for (size_t i = 0; i < place_count; i++)
        part_of[i + 1] = profile->stacks[places[i].stack].function + 1;
    *fitting.shares =
        (struct jt_fit_figure){.joules = JT_MAX(whole->joules - ranking.sampled.joules, 0),
                               .plus_minus = profile->unsampled_plus_minus};
    for (const struct jt_function_cost *one = ranking.functions;
         one < ranking.functions + ranking.function_count; one++)
        fitting.shares[one->function - profile->functions + 1] = (struct jt_fit_figure){
            .joules = one->self.joules, .plus_minus = one->function->self_plus_minus};
    if (!(fitting.question.noise_ns = find_noise(&fitting, &arena)) ||
        !doubt_aliases(&fitting, &ranking, profile, &arena))
        return false;
    fit_terms(&fitting, parts, fitted);
    apply(&fitting, profile);
    return bound_callers(profile, &ranking, &arena);
}
