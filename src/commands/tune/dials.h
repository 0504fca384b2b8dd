/* The limits that a search may turn, and the values that it may give them. */
#ifndef JT_TUNE_DIALS_H
#define JT_TUNE_DIALS_H

#include "commands/tune/search.h"
#include "library/limits/control.h"

#include <jouletap/jouletap.h>

/* One kind of limit on devices that are alike, which all get the same value. */
struct jt_dial {
    const char *name;
    const struct jt_control **controls;
    size_t count;
    bool is_each; /* of the job's devices that have this kind */
    struct jt_ladder ladder;
    double values[JT_MOST_RUNGS + 1]; /* by rung */
};

struct jt_dials {
    struct jt_arena *arena;
    struct jt_dial of[JT_MOST_LADDERS];
    size_t count;
    const char *left_out; /* each control that is not searched, and why; or "" */
};

/* Takes the kinds whose bits are in `named`, or with none all that can be read back. */
void jt_dials_choose(struct jt_dials *dials, const struct jt_control *controls, size_t count,
                     unsigned named, const struct jtap_domain_info *basis);

void jt_dials_drop(struct jt_dials *dials, size_t index, const char *why);

/* Draws the caps' rungs together around what the devices drew in `span`. */
void jt_dials_narrow(struct jt_dials *dials, struct jtap_span *span);

/* What those rungs stand for. */
struct jt_limit *jt_dials_limits(const struct jt_dials *dials, struct jt_rungs rungs,
                                 size_t *count);

#endif
