/* The settings that change what a command costs: power caps and CPU frequency governors. */
#ifndef JT_COMPARE_CONDITIONS_H
#define JT_COMPARE_CONDITIONS_H

#include "library/base/arena.h"

#include <jouletap/jouletap.h>

/* Printable, as "powercap:intel-rapl:0:long_term_limit=120 W;governor=performance;". */
const char *jt_conditions_read(struct jt_arena *arena, struct jtap_meter *meter,
                               const char *sysroot);

/* The first difference between two of those, in words. */
const char *jt_conditions_change(struct jt_arena *arena, const char *before, const char *after);

#endif
