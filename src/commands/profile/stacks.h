/* The distinct stacks of addresses that were sampled, as a tree, and their names at the end. */
#ifndef JT_PROFILE_STACKS_H
#define JT_PROFILE_STACKS_H

#include "analysis/profile_builder.h"
#include "commands/profile/code.h"

/* Where a frame is. Equal frames have the same `name` pointer. */
struct jt_site {
    const char *name; /* the module's path; without a module, what to call the frame */
    struct jt_module *module;
    uint64_t offset;
};

struct jt_sampled_stack {
    uint32_t caller;
    struct jt_site site;
    bool is_sampled; /* itself, and not only as a caller */
};

/* A zeroed one is empty. A root stands for a program. */
struct jt_sampled_stacks {
    struct jt_arena arena;
    struct jt_numbering numbering;
    struct jt_sampled_stack *all;
};

/* Finds or adds the stack that is one frame deeper. JT_NO_NUMBER if memory runs out. */
uint32_t jt_stack_enter(struct jt_sampled_stacks *stacks, uint32_t caller, struct jt_site site);

/* Adds their names to the builder, and returns each one's place there. NULL if memory runs out. */
struct jt_profile_place *jt_stacks_name(const struct jt_sampled_stacks *stacks,
                                        const struct jt_code_plugin *code,
                                        struct jt_profile_builder *builder);

void jt_stacks_free(struct jt_sampled_stacks *stacks);

#endif
