#include "commands/profile/stacks.h"

#include "library/base/path.h"

#include <inttypes.h>

uint32_t jt_stack_enter(struct jt_sampled_stacks *stacks, uint32_t caller, struct jt_site site)
{
    struct jt_key key = {(uintptr_t)site.name, (uint64_t)caller << 32 | (uint32_t)site.offset};
    uint32_t number;

    if (jt_number_is_new(&stacks->numbering, &stacks->arena, key, &stacks->all, sizeof *stacks->all,
                         &number))
        stacks->all[number] = (struct jt_sampled_stack){.caller = caller, .site = site};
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
    struct jt_profile_builder *builder;
    struct jt_numbering sites;
    struct named_site *named_sites;
};

static struct named_site look_up(struct naming *naming, const struct jt_sampled_stack *stack)
{
    const struct jt_site *site = &stack->site;
    const char *module = site->module ? site->name : stack->caller == JT_NO_CALLER ? NULL : "";
    struct jt_place place = {.functions = {site->name}, .function_count = 1};

    if (site->module)
        naming->code->describe(site->module, site->offset, &place);
    if (place.function_count == 0) {
        place.functions[place.function_count++] = jt_arena_print(
            naming->builder->arena, "%s+%#" PRIx64, jt_file_name(site->name), place.address);
    }

    struct named_site named = {.file = place.file, .line = place.line};

    for (size_t i = place.function_count; i-- > 0;)
        named.functions[named.function_count++] = jt_profile_function(
            naming->builder, (struct jt_function){.name = place.functions[i], .module = module});
    return named;
}

/* NULL if memory runs out. */
static const struct named_site *name_site(struct naming *naming,
                                          const struct jt_sampled_stack *stack)
{
    struct jt_key key = {(uintptr_t)stack->site.name,
                         stack->caller == JT_NO_CALLER ? UINT64_MAX : stack->site.offset};
    uint32_t number;

    if (jt_number_is_new(&naming->sites, naming->builder->arena, key, &naming->named_sites,
                         sizeof *naming->named_sites, &number))
        naming->named_sites[number] = look_up(naming, stack);
    return number == JT_NO_NUMBER ? NULL : &naming->named_sites[number];
}

struct jt_profile_place *jt_stacks_name(const struct jt_sampled_stacks *stacks,
                                        const struct jt_code_plugin *code,
                                        struct jt_profile_builder *builder)
{
    struct naming naming = {.code = code, .builder = builder};
    uint32_t count = stacks->numbering.count;
    struct jt_profile_place *places = jt_arena_alloc(builder->arena, count * sizeof *places);
    uint32_t *depths = jt_arena_alloc(builder->arena, count * sizeof *depths);

    for (uint32_t i = 0; !builder->arena->exhausted && i < count; i++) {
        const struct jt_sampled_stack *sampled = &stacks->all[i];
        const struct named_site *site = name_site(&naming, sampled);
        bool is_root = sampled->caller == JT_NO_CALLER;
        struct jt_profile_place *place = &places[i];

        if (!site)
            break;
        *place = (struct jt_profile_place){is_root ? JT_NO_CALLER : places[sampled->caller].stack,
                                           JT_NO_NUMBER};
        depths[i] = is_root ? 0 : depths[sampled->caller];
        for (size_t j = 0; j < site->function_count && depths[i] < JT_PROFILE_DEPTH_MAX;
             j++, depths[i]++)
            place->stack = jt_profile_stack(builder, place->stack, site->functions[j]);
        if (site->file && sampled->is_sampled)
            place->line = jt_profile_line(builder, site->functions[site->function_count - 1],
                                          site->file, site->line);
    }
    jt_numbering_free(&naming.sites);
    return builder->arena->exhausted ? NULL : places;
}
