/* Finds where a run lies in a meter's log, by the likeness of the two curves of power. */
#ifndef JT_OVERLAY_ALIGNMENT_H
#define JT_OVERLAY_ALIGNMENT_H

#include "analysis/job/merge.h"

struct jt_alignment {
    int64_t begin_ns; /* of the log, counted from the run's */
    int64_t blur_ns;  /* this much earlier or later fits nearly as well */
    double correlation;
};

/*
 * Of the job, or without one of `run`, which like `log` is a recording. Fails, with the reason,
 * unless one place fits well and no other does.
 */
int jt_align(struct jt_alignment *alignment, const struct jt_merge *job, const char *run,
             const char *log, struct jt_arena *arena);

#endif
