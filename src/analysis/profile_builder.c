#include "analysis/profile_builder.h"

#include "library/base/hash.h"
#include "library/result/sum.h"

static uint64_t hash_of(const char *text)
{
    return text ? jt_hash(JT_HASH_START, text, strlen(text)) : 0;
}

uint32_t jt_profile_function(struct jt_profile_builder *builder, struct jt_function function)
{
    struct jt_key key = {hash_of(function.name), hash_of(function.module)};
    struct jt_profile *profile = &builder->profile;
    uint32_t number;

    if (jt_number_is_new(&builder->functions, builder->arena, key, &profile->functions,
                         sizeof function, &number))
        profile->functions[profile->function_count++] =
            (struct jt_function){.name = jt_arena_copy(builder->arena, function.name),
                                 .module = jt_arena_copy(builder->arena, function.module)};
    return number;
}

uint32_t jt_profile_stack(struct jt_profile_builder *builder, uint32_t caller, uint32_t function)
{
    struct jt_profile *profile = &builder->profile;
    uint32_t number;

    if (jt_number_is_new(&builder->stacks, builder->arena, (struct jt_key){caller, function},
                         &profile->stacks, sizeof *profile->stacks, &number))
        profile->stacks[profile->stack_count++] =
            (struct jt_stack_cost){.caller = caller, .function = function};
    return number;
}

uint32_t jt_profile_line(struct jt_profile_builder *builder, uint32_t function, const char *file,
                         uint32_t line)
{
    struct jt_key key = {hash_of(file), (uint64_t)function << 32 | line};
    struct jt_profile *profile = &builder->profile;
    uint32_t number;

    if (jt_number_is_new(&builder->lines, builder->arena, key, &profile->lines,
                         sizeof *profile->lines, &number))
        profile->lines[profile->line_count++] = (struct jt_line_cost){
            .function = function, .file = jt_arena_copy(builder->arena, file), .line = line};
    return number;
}

/* Nobody knows from which functions the joules that are scaled away should be taken. */
static double widened(const struct jt_profile *term, double bound, double scale)
{
    return isnan(term->joules) ? 0 : bound + term->joules * (1 - scale);
}

/* A term without joules has none in its stacks either, and leaves the sum partial. */
static void add_heading(struct jt_profile_builder *builder, const struct jt_profile *term,
                        double scale)
{
    struct jt_profile *sum = &builder->profile;
    double joules = term->joules * scale;

    if (!sum->domain) {
        sum->domain = jt_arena_copy(builder->arena, term->domain);
        sum->joules = joules;
        sum->hertz = term->hertz;
    } else if (isnan(sum->joules) || isnan(joules)) {
        sum->joules = fmax(sum->joules, joules);
        sum->flags |= JTAP_FLAG_PARTIAL;
    } else {
        sum->joules += joules;
    }
    if (sum->domain && !jt_equal(sum->domain, term->domain))
        sum->domain = JT_MIXED_BASIS;
    sum->unsampled_plus_minus += widened(term, term->unsampled_plus_minus, scale);
    sum->flags |= term->flags;
    sum->hertz = JT_MIN(sum->hertz, term->hertz);
    sum->lost_samples += term->lost_samples;
    sum->user_only |= term->user_only;
}

static void add_cost(struct jt_cost *sum, struct jt_cost cost, double scale)
{
    cost.joules *= scale;
    jt_cost_add(sum, &cost);
}

void jt_profile_builder_add(struct jt_profile_builder *builder, const struct jt_profile *term,
                            double scale, struct jt_profile_place *places, size_t place_count)
{
    struct jt_profile *sum = &builder->profile;
    JT_SCRATCH(scratch);
    /* What the term's numbers have become. */
    uint32_t *functions = jt_arena_alloc(&scratch, term->function_count * sizeof *functions);
    uint32_t *stacks = jt_arena_alloc(&scratch, term->stack_count * sizeof *stacks);
    uint32_t *lines = jt_arena_alloc(&scratch, term->line_count * sizeof *lines);
    const bool *failed = &builder->arena->exhausted;

    builder->arena->exhausted |= scratch.exhausted;
    add_heading(builder, term, scale);
    for (size_t i = 0; !*failed && i < term->function_count; i++) {
        const struct jt_function *function = &term->functions[i];

        functions[i] = jt_profile_function(builder, *function);
        if (*failed)
            break;
        sum->functions[functions[i]].flags |= function->flags;
        sum->functions[functions[i]].self_plus_minus +=
            widened(term, function->self_plus_minus, scale);
        sum->functions[functions[i]].inclusive_plus_minus +=
            widened(term, function->inclusive_plus_minus, scale);
    }
    for (size_t i = 0; !*failed && i < term->stack_count; i++) {
        const struct jt_stack_cost *stack = &term->stacks[i];
        uint32_t caller = stack->caller == JT_NO_CALLER ? JT_NO_CALLER : stacks[stack->caller];

        stacks[i] = jt_profile_stack(builder, caller, functions[stack->function]);
        if (!*failed)
            add_cost(&sum->stacks[stacks[i]].self, stack->self, scale);
    }
    for (size_t i = 0; !*failed && i < term->line_count; i++) {
        const struct jt_line_cost *line = &term->lines[i];

        lines[i] = jt_profile_line(builder, functions[line->function], line->file, line->line);
        if (*failed)
            break;
        add_cost(&sum->lines[lines[i]].self, line->self, scale);
        sum->lines[lines[i]].plus_minus += widened(term, line->plus_minus, scale);
    }
    for (struct jt_profile_place *at = places; !*failed && place_count--; at++)
        *at = (struct jt_profile_place){stacks[at->stack],
                                        at->line == JT_NO_NUMBER ? JT_NO_NUMBER : lines[at->line]};
}

void jt_profile_builder_close(struct jt_profile_builder *builder)
{
    jt_numbering_free(&builder->functions);
    jt_numbering_free(&builder->stacks);
    jt_numbering_free(&builder->lines);
}
