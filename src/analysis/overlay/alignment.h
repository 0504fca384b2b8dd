/* Finds where a run lies in a meter's log, by the likeness of the two curves of power. */
#ifndef JT_OVERLAY_ALIGNMENT_H
#define JT_OVERLAY_ALIGNMENT_H

#include "library/base/arena.h"

struct jt_alignment {
    int64_t begin_ns; /* of the log, counted from the run's */
    int64_t blur_ns;  /* this much earlier or later fits nearly as well */
    double correlation;
};

/* Both are recordings. Fails, with the reason, unless one place fits well and no other does. */
int jt_align(struct jt_alignment *alignment, const char *run, const char *log,
             struct jt_arena *arena);

#endif
