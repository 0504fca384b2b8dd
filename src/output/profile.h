/* The ways to show a profile. */
#ifndef JT_OUTPUT_PROFILE_H
#define JT_OUTPUT_PROFILE_H

#include "analysis/profile.h"
#include "output/json.h"
#include "output/number.h"
#include "output/table.h"

/* The dearest functions and lines, or `all`. This and the next do nothing without a profile. */
void jt_profile_text(const struct jt_page *page, const struct jt_summary *summary, bool all);

/* Adds "profile", "functions" and "lines" to an open object. */
void jt_profile_json(struct jt_json *json, const struct jt_profile *profile);

/* A line for each stack, with its microjoules. False if memory runs out. */
bool jt_profile_folded(FILE *stream, const struct jt_profile *profile);

/* The name of a function or kernel, cut short for a table unless `all`. */
const char *jt_code_name(struct jt_arena *arena, const char *name, bool all);

/* A cost in words, with units. Each is "" if it is not known. */
struct jt_cost_words {
    const char *energy, *share, *time, *power;
};

struct jt_cost_words jt_cost_words(struct jt_arena *arena, const struct jt_profile *profile,
                                   const struct jt_cost *cost);

/* A bound to go after `energy`, or "". */
const char *jt_cost_bound_words(const struct jt_page *page, const struct jt_profile *profile,
                                double plus_minus);

/* What was shared out, and how, as a sentence. */
const char *jt_profile_words(struct jt_arena *arena, const struct jt_profile *profile,
                             const struct jt_ranking *ranking);

/* The energy that no sample got. */
struct jt_cost jt_unsampled(const struct jt_profile *profile, const struct jt_ranking *ranking);

#endif
