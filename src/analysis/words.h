/* What the outputs call things. The names are JSON values, and never change. */
#ifndef JT_ANALYSIS_WORDS_H
#define JT_ANALYSIS_WORDS_H

#include "library/base/arena.h"

#include "library/result/summary.h"

const char *jt_method_name(enum jtap_method method); /* NULL for none */
const char *jt_point_name(enum jtap_point point);    /* NULL for unknown */
const char *jt_kind_name(enum jtap_kind kind);
const char *jt_scope_name(enum jtap_scope scope);
const char *jt_state_name(enum jtap_source_state state);

/* The names of these flags, as "coarse, gap". */
const char *jt_flag_names(struct jt_arena *arena, unsigned flags);

/* One flag, in plain words. */
const char *jt_flag_meaning(unsigned flag);

#define JT_OTHER_WORDS "node minus its measured parts"

/* " (AC)", " (DC)" or "". */
const char *jt_point_remark(struct jt_arena *arena, enum jtap_point point);

/* What a total on this basis is made of, in a few words. */
const char *jt_basis_words(struct jt_arena *arena, const struct jtap_domain_info *basis);

bool jt_domain_is_estimate(const struct jtap_domain_info *domain);

bool jt_kind_gives_energy(enum jtap_kind kind);

#endif
