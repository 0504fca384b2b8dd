/* What a result says of how its regions and functions were told apart. */
#ifndef JT_RESULT_SEPARATION_H
#define JT_RESULT_SEPARATION_H

#include "library/result/summary.h"

/* "fitted", "time" or "readings", for a figure with these flags. */
const char *jt_division_method(unsigned flags);

/* If some regions were not separated, adds a caveat that says why, and what would help. */
void jt_explain_separation(const struct jt_regions *regions, struct jt_summary *summary,
                           struct jt_arena *arena);

#endif
