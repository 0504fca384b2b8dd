#include "commands/profile/stacks.h"

#include "library/base/hash.h"
#include "library/base/path.h"

#include <inttypes.h>

uint32_t jt_stack_enter(struct jt_sampled_stacks *stacks, uint32_t caller, struct jt_site site)
{
    struct jt_key key = {(uintptr_t)site.name, (uint64_t)caller << 32 | (uint32_t)site.offset};
    uint32_t number = jt_number_find(&stacks->numbering, key);

    if (number != JT_NO_NUMBER || stacks->arena.exhausted)
        return number;
    number = stacks->numbering.count;

    struct jt_sampled_stack *all = jt_arena_grow(&stacks->arena, stacks->all, number, sizeof *all);

    if (!all || !jt_number_add(&stacks->numbering, &stacks->arena, key))
        return JT_NO_NUMBER;
    stacks->all = all;
    all[number] = (struct jt_sampled_stack){.caller = caller, .site = site};
    return number;
}

void jt_stacks_free(struct jt_sampled_stacks *stacks)
{
    jt_numbering_free(&stacks->numbering);
    jt_arena_free(&stacks->arena);
}

/* ---- Naming --------------------------------------------------------------------------------- */

/* A site's functions, the outermost first, and its line. */
struct named_site {
    uint32_t functions[JT_INLINED_MAX];
    size_t function_count;
    const char *file;
    uint32_t line;
};

struct naming {
    const struct jt_code_plugin *code;
    struct jt_profile *profile;
    struct jt_arena *arena;
    struct jt_arena scratch;
    struct jt_numbering sites, functions, stacks, lines;
    struct named_site *named_sites;
};

/* The key's number, and whether it is new: then the array that `items` points to has grown. */
static bool is_new(struct naming *naming, struct jt_numbering *numbering, struct jt_key key,
                   void *items, size_t item_size, uint32_t *number)
{
    void *array;

    *number = jt_number_find(numbering, key);
    if (*number != JT_NO_NUMBER)
        return false;
    memcpy(&array, items, sizeof array);
    array = jt_arena_grow(naming->arena, array, numbering->count, item_size);
    if (!array || !jt_number_add(numbering, &naming->scratch, key))
        return false;
    memcpy(items, &array, sizeof array);
    *number = numbering->count - 1;
    return true;
}

static uint64_t hash_of(const char *text)
{
    return text ? jt_hash(JT_HASH_START, text, strlen(text)) : 0;
}

static uint32_t function_number(struct naming *naming, const char *name, const char *module)
{
    struct jt_function **all = &naming->profile->functions;
    uint32_t number = JT_NO_NUMBER;

    if (name && is_new(naming, &naming->functions, (struct jt_key){hash_of(name), hash_of(module)},
                       all, sizeof **all, &number))
        (*all)[number] = (struct jt_function){jt_arena_copy(naming->arena, name),
                                              jt_arena_copy(naming->arena, module)};
    return number;
}

static struct named_site look_up(struct naming *naming, const struct jt_sampled_stack *stack)
{
    const struct jt_site *site = &stack->site;
    const char *module = site->module ? site->name : stack->caller == JT_NO_CALLER ? NULL : "";
    struct jt_place place = {.functions = {site->name}, .function_count = 1};

    if (site->module)
        naming->code->describe(site->module, site->offset, &place);
    if (place.function_count == 0) {
        place.functions[place.function_count++] = jt_arena_print(
            &naming->scratch, "%s+%#" PRIx64, jt_file_name(site->name), place.address);
    }

    struct named_site named = {.file = place.file, .line = place.line};

    for (size_t i = place.function_count; i-- > 0;)
        named.functions[named.function_count++] =
            function_number(naming, place.functions[i], module);
    return named;
}

/* NULL if memory runs out. */
static const struct named_site *name_site(struct naming *naming,
                                          const struct jt_sampled_stack *stack)
{
    struct jt_key key = {(uintptr_t)stack->site.name,
                         stack->caller == JT_NO_CALLER ? UINT64_MAX : stack->site.offset};
    uint32_t number;

    if (is_new(naming, &naming->sites, key, &naming->named_sites, sizeof(struct named_site),
               &number))
        naming->named_sites[number] = look_up(naming, stack);
    return number == JT_NO_NUMBER ? NULL : &naming->named_sites[number];
}

static void charge_line(struct naming *naming, const struct named_site *site,
                        const struct jt_cost *cost)
{
    struct jt_line_cost **all = &naming->profile->lines;
    uint32_t function = site->functions[site->function_count - 1], number;
    struct jt_key key = {hash_of(site->file), (uint64_t)function << 32 | site->line};

    if (is_new(naming, &naming->lines, key, all, sizeof **all, &number))
        (*all)[number] = (struct jt_line_cost){.function = function,
                                               .file = jt_arena_copy(naming->arena, site->file),
                                               .line = site->line};
    if (number != JT_NO_NUMBER)
        jt_cost_add(&(*all)[number].self, cost);
}

struct renamed {
    uint32_t stack, depth;
};

/* Takes `at` from the caller's named stack to this one's. False if memory runs out. */
static bool name_stack(struct naming *naming, const struct jt_sampled_stack *sampled,
                       struct renamed *at)
{
    struct jt_stack_cost **all = &naming->profile->stacks;
    const struct named_site *site = name_site(naming, sampled);

    if (!site)
        return false;
    for (size_t i = 0; i < site->function_count && at->depth < JT_PROFILE_DEPTH_MAX; i++) {
        struct jt_stack_cost stack = {.caller = at->stack, .function = site->functions[i]};

        if (is_new(naming, &naming->stacks, (struct jt_key){stack.caller, stack.function}, all,
                   sizeof stack, &at->stack))
            (*all)[at->stack] = stack;
        if (at->stack == JT_NO_NUMBER)
            return false;
        at->depth++;
    }
    jt_cost_add(&(*all)[at->stack].self, &sampled->self);
    if (site->file && sampled->self.samples > 0)
        charge_line(naming, site, &sampled->self);
    return true;
}

bool jt_stacks_name(const struct jt_sampled_stacks *stacks, const struct jt_code_plugin *code,
                    struct jt_profile *profile, struct jt_arena *arena)
{
    struct naming naming = {.code = code, .profile = profile, .arena = arena};
    uint32_t count = stacks->numbering.count;
    struct renamed *renamed = jt_arena_alloc(&naming.scratch, count * sizeof *renamed);
    bool whole = renamed;

    for (uint32_t i = 0; whole && i < count; i++) {
        uint32_t caller = stacks->all[i].caller;

        renamed[i] = caller == JT_NO_CALLER ? (struct renamed){JT_NO_CALLER, 0} : renamed[caller];
        whole = name_stack(&naming, &stacks->all[i], &renamed[i]);
    }
    profile->function_count = naming.functions.count;
    profile->stack_count = naming.stacks.count;
    profile->line_count = naming.lines.count;
    whole &= !arena->exhausted && !naming.scratch.exhausted;

    jt_numbering_free(&naming.sites);
    jt_numbering_free(&naming.functions);
    jt_numbering_free(&naming.stacks);
    jt_numbering_free(&naming.lines);
    jt_arena_free(&naming.scratch);
    return whole;
}
