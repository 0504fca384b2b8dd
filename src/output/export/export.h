/*
 * What every format starts from. A recording is walked once for its results, so that formats can
 * describe the data before it comes, and then again for each thing that they stream.
 * A job is exported as its recordings, one at a time, each with its share of what others read too.
 * Failures are negative errno values with a line in jtap_last_error().
 */
#ifndef JT_EXPORT_EXPORT_H
#define JT_EXPORT_EXPORT_H

#include "analysis/job/merge.h"

/* Says which figures may be added. */
enum jt_role {
    JT_ROLE_TOTAL,
    JT_ROLE_PART,   /* the parts add up to the total */
    JT_ROLE_DETAIL, /* overlaps others */
};

struct jt_export_domain {
    const char *name;
    size_t index; /* in a step's joules */
    const struct jt_domain_result *result;
    enum jt_role role;
    unsigned flags; /* those that hold at every moment */
    bool is_sum;
};

struct jt_export_series {
    const char *name;
    const char *unit; /* of its levels: "W" for energy, "B/s" for a counter of bytes */
    unsigned flags;
    bool is_gauge;
};

struct jt_export_region {
    const char *name, *path;
    uint32_t parent;
    uint32_t id;               /* the same in all of a job's recordings */
    const double *fit_factors; /* as in its result */
};

/* A thread that has calls in the trace. */
struct jt_export_thread {
    int32_t pid, tid;
    uint64_t edges; /* begins and ends */
};

/* All text in here, but for the description's and the summary's, is printable UTF-8. */
struct jt_export {
    /* Set by the caller. */
    const char *recording;
    struct jt_merge *job; /* instead; it is open */
    struct jt_walk_options window;
    const char *table; /* the one that was asked for, or NULL */
    struct jt_arena *arena;
    /* Called often. A failure ends the export. */
    int (*progress)(void *context, const char *task, double done);
    void *context;

    /* Set by jt_export_open(). */
    const struct jt_summary *summary;
    int64_t begin_unix_ns; /* time 0 */
    int64_t from_ns, to_ns;
    unsigned flags; /* JTAP_FLAG_TRUNCATED, which every figure carries */
    const char *command, *host;
    struct jt_export_region *regions; /* by number; `name` is NULL where there is none */
    uint32_t region_limit;
    const char **notes; /* sentences about what lessens the result */
    size_t note_count;
    const char **hosts; /* a job's, by node */
    bool has_calls;     /* for a job, known once it has been written */

    /* The same, but only for one recording. */
    struct jt_walk *scan;
    const struct jt_description *description;
    struct jt_export_domain *domains; /* in order of role */
    size_t domain_count;
    struct jt_export_series *series; /* as in the description */
    struct jt_lanes *lanes;
    struct jt_export_thread *threads; /* in order of process and thread */
    size_t thread_count;

    /* Only for a recording of a job; else NULL and 0. */
    const char *step;
    const char *title; /* tells it from the job's others */
    size_t node;       /* its index in the job */
};

int jt_export_open(struct jt_export *export);
void jt_export_close(struct jt_export *export);

typedef int jt_export_action(void *context, const struct jt_export *recording);

/* Acts on the one recording, or on each of the job's, which lasts only for the call. */
int jt_export_each(struct jt_export *export, jt_export_action *action, void *context);

const char *jt_role_name(enum jt_role role);

/* A printable copy. NULL stays NULL. */
const char *jt_export_text(const struct jt_export *export, const char *text);

/* A domain's entry in the joules of a step or share; NaN if its sensor is not believed. */
double jt_export_joules(const struct jt_export_domain *domain, const double *joules);

/* The same for a share, scaled so that a fitted region's shares add up to its figure. */
double jt_export_share(const struct jt_export *export, const struct jt_export_domain *domain,
                       const struct jt_share *share);

/* ---- Passes --------------------------------------------------------------------------------- */

struct jt_pass {
    const struct jt_export *export;
    struct jt_walk *walk;
    const char *task; /* shown as progress; NULL for none */
    unsigned items;
};

/* Trace events come from the very beginning, so that calls open at the window's start are known. */
int jt_pass_open(struct jt_pass *pass, const struct jt_export *export, const char *task,
                 unsigned wanted);

/* Like jt_walk_next(). It keeps to what the first walk saw, though the recording may have grown. */
int jt_pass_next(struct jt_pass *pass, struct jt_item *item);

void jt_pass_close(struct jt_pass *pass);

#endif
