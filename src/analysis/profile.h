/* What follows from a profile: its caveats, and its ranking. */
#ifndef JT_ANALYSIS_PROFILE_H
#define JT_ANALYSIS_PROFILE_H

#include "library/base/arena.h"
#include "library/model/profile.h"

struct jt_summary;

/* With caveats on what the profile lacks. Accepts a NULL profile. */
void jt_summary_add_profile(struct jt_summary *summary, const struct jt_profile *profile,
                            struct jt_arena *arena);

struct jt_function_cost {
    const struct jt_function *function;
    struct jt_cost self;
    struct jt_cost inclusive; /* with what it called; a recursion counts once */
};

/* What follows from a profile. The lists have the dearest first. */
struct jt_ranking {
    struct jt_cost sampled;
    struct jt_cost *inclusive; /* by stack */
    struct jt_function_cost *functions;
    size_t function_count;
    struct jt_line_cost *lines; /* as many as the profile has */
};

/* False if memory runs out. */
bool jt_profile_rank(struct jt_ranking *ranking, const struct jt_profile *profile,
                     struct jt_arena *arena);

#endif
