/*
 * Lays a meter's log over a run. The log's domains join the run's summary and each of its regions,
 * and stay out of its total. Failures are negative errno values with a line in jtap_last_error().
 */
#ifndef JT_OVERLAY_OVERLAY_H
#define JT_OVERLAY_OVERLAY_H

#include "analysis/replay/walk.h"
#include "analysis/timeline.h"

enum jt_offset_origin {
    JT_OFFSET_NONE,
    JT_OFFSET_GIVEN,
    JT_OFFSET_FOUND,
};

struct jt_overlay {
    /* Set by the caller. */
    const char *run, *log; /* recordings */
    enum jt_offset_origin origin;
    int64_t offset_ns; /* added to the log's times; a log without a date begins with the run */
    bool with_curve;

    /* Results. */
    struct jt_summary summary;
    size_t domain;            /* the log's total, among the summary's domains */
    double offset_plus_minus; /* seconds. Like the next, NaN unless the offset was found */
    double correlation;
    struct jt_timeline curve; /* of that domain */
};

/* `walk` is of the run, and has been summed up. The results last as long as it and the arena. */
int jt_overlay_lay(struct jt_overlay *overlay, struct jt_walk *walk, struct jt_arena *arena);

#endif
