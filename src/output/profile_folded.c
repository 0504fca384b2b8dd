/* The input of Brendan Gregg's flamegraph.pl, which speedscope and others read too. */
#include "output/profile.h"

#include "library/base/text.h"

#include <jouletap/jouletap.h>

static void write_frames(FILE *stream, const struct jt_profile *profile, const char *const *names,
                         const struct jt_stack_cost *stack)
{
    if (stack->caller != JT_NO_CALLER) {
        write_frames(stream, profile, names, &profile->stacks[stack->caller]);
        fputc(';', stream);
    } else if (profile->flags & JTAP_FLAG_ESTIMATED) {
        fputs("[estimated];", stream);
    }
    for (const char *next = names[stack->function]; *next; next++)
        fputc(*next == ';' ? ':' : *next, stream);
}

bool jt_profile_folded(FILE *stream, const struct jt_profile *profile)
{
    JT_SCRATCH(arena);
    const char **names = jt_arena_alloc(&arena, profile->function_count * sizeof *names);

    for (size_t i = 0; names && i < profile->function_count; i++)
        names[i] = jt_text_printable(&arena, profile->functions[i].name, true);

    bool whole = names && !arena.exhausted;

    for (size_t i = 0; whole && i < profile->stack_count; i++) {
        double microjoules = profile->stacks[i].self.joules * 1e6;

        if (microjoules < 1)
            continue;
        write_frames(stream, profile, names, &profile->stacks[i]);
        fprintf(stream, " %.0f\n", microjoules);
    }
    return whole;
}
