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

/* These have units, and are "" if the figure is not known. */
const char *jt_cost_time_words(struct jt_arena *arena, const struct jt_cost *cost);
const char *jt_profile_watts_words(struct jt_arena *arena, const struct jt_profile *profile,
                                   double watts);

/* A function's or a line's joules with their interval. `whole` is the profiled domain's energy. */
struct jtap_energy jt_profiled_part(const struct jt_profile *profile,
                                    const struct jtap_energy *whole, double joules,
                                    double plus_minus);

/* What was shared out, and how, as a sentence. */
const char *jt_profile_words(struct jt_arena *arena, const struct jt_profile *profile,
                             const struct jt_ranking *ranking);

/* The energy that no sample got. */
struct jt_cost jt_unsampled(const struct jt_profile *profile, const struct jt_ranking *ranking);

#endif
