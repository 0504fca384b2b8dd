/* Measurements that are kept for later comparisons. docs/compare.md gives the format. */
#ifndef JT_COMPARE_BASELINE_H
#define JT_COMPARE_BASELINE_H

#include "commands/compare/comparison.h"

#include <stdio.h>

void jt_baseline_write(FILE *stream, const struct jt_comparison *comparison);

int jt_baseline_read(struct jt_baseline *baseline, struct jt_arena *arena, const char *path);

/* NULL if there is none, or no baseline. */
const struct jt_baseline_entry *jt_baseline_find(const struct jt_baseline *baseline,
                                                 const struct jt_candidate *candidate);

/* Fails if, by what is known so far, a gate would pass or fail for no reason of the commands'. */
int jt_baseline_check_gate(const struct jt_comparison *comparison);

/* Such as "another basis (node, not components)", or "". Unless `all`, only what voids a gate. */
const char *jt_setting_differences(struct jt_arena *arena, const struct jt_setting *then,
                                   const struct jt_setting *now, bool all);

#endif
