/* What follows from a profile: its caveats, and its ranking. */
#ifndef JT_ANALYSIS_PROFILE_H
#define JT_ANALYSIS_PROFILE_H

#include "library/model/profile.h"
#include "library/result/summary.h"

/* With caveats on what the profile lacks. Accepts a NULL profile. */
void jt_summary_add_profile(struct jt_summary *summary, const struct jt_profile *profile,
                            struct jt_arena *arena);

/* The summary's figure for a profile's domain. */
const struct jtap_energy *jt_profiled_energy(const struct jt_summary *summary, const char *domain);

/* The factor that keeps `joules` within `whole`. It is 1 if either is not known. */
static inline double jt_part_that_fits(double joules, double whole)
{
    return joules > whole && whole >= 0 ? whole / joules : 1;
}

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
