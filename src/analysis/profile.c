#include "analysis/profile.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    FEW_SAMPLES = 100
};

void jt_summary_add_profile(struct jt_summary *summary, const struct jt_profile *profile,
                            struct jt_arena *arena)
{
    uint64_t samples = 0;

    summary->profile = profile;
    if (!profile)
        return;
    for (size_t i = 0; i < profile->stack_count; i++)
        samples += profile->stacks[i].self.samples;
    if (profile->lost_samples > 0)
        jt_summary_caution(summary, arena, "profile", "%" PRIu64 " samples were lost: lower --rate",
                           profile->lost_samples);
    if (profile->flags & JTAP_FLAG_PARTIAL)
        jt_summary_caution(summary, arena, "profile",
                           "it is partial: some ranks, time or sensors are missing from it");
    if (samples < FEW_SAMPLES)
        jt_summary_caution(summary, arena, "profile",
                           "too few samples to rely on: run longer, or raise --rate");
    if (profile->flags & JTAP_FLAG_ESTIMATED)
        jt_summary_caution(summary, arena, "profile",
                           "the estimate follows CPU load, so functions differ only by their time");
    if (profile->flags & JTAP_FLAG_UNSEPARATED && samples >= FEW_SAMPLES)
        jt_summary_caution(summary, arena, "profile",
                           "some functions are not separated, and are divided by time; if they "
                           "take turns, raise --rate until each turn has several samples");
    if (profile->user_only)
        jt_summary_caution(summary, arena, "profile",
                           "time in the kernel is not sampled: that needs "
                           "kernel.perf_event_paranoid=1");
}

const struct jtap_energy *jt_profiled_energy(const struct jt_summary *summary, const char *domain)
{
    for (size_t i = 0; i < summary->domain_count; i++)
        if (jt_equal(summary->domains[i].info.name, domain))
            return &summary->domains[i].energy;
    return &summary->total.energy;
}

static int dearer_first(const struct jt_cost *a, const struct jt_cost *b)
{
    if (a->joules != b->joules)
        return a->joules > b->joules ? -1 : 1;
    return (a->samples < b->samples) - (a->samples > b->samples);
}

static int by_function_cost(const void *left, const void *right)
{
    const struct jt_function_cost *a = left, *b = right;
    int order = dearer_first(&a->self, &b->self);

    if (order == 0)
        order = dearer_first(&a->inclusive, &b->inclusive);
    return order ? order : strcmp(a->function->name, b->function->name);
}

static int by_line_cost(const void *left, const void *right)
{
    const struct jt_line_cost *a = left, *b = right;
    int order = dearer_first(&a->self, &b->self);

    return order ? order : (a->line > b->line) - (a->line < b->line);
}

static bool is_recursive(const struct jt_profile *profile, const struct jt_stack_cost *stack)
{
    for (uint32_t up = stack->caller; up != JT_NO_CALLER; up = profile->stacks[up].caller)
        if (profile->stacks[up].function == stack->function)
            return true;
    return false;
}

bool jt_profile_rank(struct jt_ranking *ranking, const struct jt_profile *profile,
                     struct jt_arena *arena)
{
    *ranking = (struct jt_ranking){
        .inclusive = jt_arena_alloc(arena, profile->stack_count * sizeof *ranking->inclusive),
        .functions = jt_arena_alloc(arena, profile->function_count * sizeof *ranking->functions),
        .lines = jt_arena_alloc(arena, profile->line_count * sizeof *ranking->lines),
    };
    if (arena->exhausted)
        return false;

    for (size_t i = profile->stack_count; i-- > 0;) {
        const struct jt_stack_cost *stack = &profile->stacks[i];
        struct jt_function_cost *function = &ranking->functions[stack->function];
        struct jt_cost *inclusive = &ranking->inclusive[i];

        jt_cost_add(inclusive, &stack->self);
        jt_cost_add(stack->caller == JT_NO_CALLER ? &ranking->sampled
                                                  : &ranking->inclusive[stack->caller],
                    inclusive);
        jt_cost_add(&function->self, &stack->self);
        if (!is_recursive(profile, stack))
            jt_cost_add(&function->inclusive, inclusive);
    }
    for (size_t i = 0; i < profile->function_count; i++) {
        ranking->functions[i].function = &profile->functions[i];
        if (profile->functions[i].module)
            ranking->functions[ranking->function_count++] = ranking->functions[i];
    }
    for (size_t i = 0; i < profile->line_count; i++)
        ranking->lines[i] = profile->lines[i];
    qsort(ranking->functions, ranking->function_count, sizeof *ranking->functions,
          by_function_cost);
    qsort(ranking->lines, profile->line_count, sizeof *ranking->lines, by_line_cost);
    return true;
}
