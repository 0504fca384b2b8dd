/*
 * Lays meters' logs over a run or a job. Their domains join its summary and each of its regions,
 * and stay out of its total. Failures are negative errno values with a line in jtap_last_error().
 */
#ifndef JT_OVERLAY_OVERLAY_H
#define JT_OVERLAY_OVERLAY_H

#include "analysis/job/merge.h"
#include "analysis/timeline.h"

enum jt_offset_origin {
    JT_OFFSET_NONE,
    JT_OFFSET_GIVEN,
    JT_OFFSET_FOUND,
};

struct jt_laid_log {
    /* Set by the caller. */
    const char *path; /* a recording */
    enum jt_offset_origin origin;
    int64_t offset_ns; /* added to its times; a log without a date begins with the run */

    /* Results. */
    double offset_plus_minus; /* seconds. Like the next, NaN unless the offset was found */
    double correlation;
    struct jt_extent time; /* all of it, on the run's clock */
    int64_t curve_lag_ns;  /* its longest step, its lag, and how far the offset may be off */
    size_t domain;         /* its total, among the summary's domains */
    const char *basis;     /* of that total, as the log has it */
    const char *signature; /* the same for two imports of one file */
};

struct jt_overlay {
    /* Set by the caller: a job that has been summed up, or else a recording and such a walk. */
    const struct jt_merge *job;
    const char *run;
    struct jt_walk *walk;
    struct jt_laid_log *logs;
    size_t log_count;
    bool with_curve;

    /* Results. */
    struct jt_summary summary;
    size_t own_domain_count;  /* the run's, which come first */
    bool added;               /* the logs are alike, and so have a sum */
    size_t domain;            /* that sum, or else the first log's total */
    struct jt_timeline curve; /* of that domain */
};

/* The results last as long as the job or the walk, and the arena. */
int jt_overlay_lay(struct jt_overlay *overlay, struct jt_arena *arena);

/* The logs' domain in which the regions are known, or NULL. A job's logs do not tell its nodes. */
static inline const struct jt_domain_result *jt_logged_domain(const struct jt_summary *summary)
{
    return summary->overlay && !summary->merge ? &summary->domains[summary->overlay->domain] : NULL;
}

#endif
