/* Puts a profile together, so that each function, stack and line is in it once, by name. */
#ifndef JT_ANALYSIS_PROFILE_BUILDER_H
#define JT_ANALYSIS_PROFILE_BUILDER_H

#include "analysis/numbering.h"
#include "library/model/profile.h"

/* Set `arena`, and zero the rest. The profile lies in it, and it tells if memory has run out. */
struct jt_profile_builder {
    struct jt_arena *arena;
    struct jt_profile profile;
    struct jt_numbering functions, stacks, lines;
};

/* Where in a profile a sample counts. */
struct jt_profile_place {
    uint32_t stack;
    uint32_t line; /* or JT_NO_NUMBER */
};

/* Each finds or adds its item, and returns its number. JT_NO_NUMBER once memory has run out. */
uint32_t jt_profile_function(struct jt_profile_builder *builder, struct jt_function function);
uint32_t jt_profile_stack(struct jt_profile_builder *builder, uint32_t caller, uint32_t function);
uint32_t jt_profile_line(struct jt_profile_builder *builder, uint32_t function, const char *file,
                         uint32_t line);

/*
 * Adds another profile, with its joules times `scale`. `places` are places in that one, and become
 * places in the builder's.
 */
void jt_profile_builder_add(struct jt_profile_builder *builder, const struct jt_profile *term,
                            double scale, struct jt_profile_place *places, size_t place_count);

/* Before the arena is freed. The profile stays. */
void jt_profile_builder_close(struct jt_profile_builder *builder);

#endif
