/* The result of one run, as plain data for the outputs. An unknown figure is NaN, never 0. */
#ifndef JT_RESULT_SUMMARY_H
#define JT_RESULT_SUMMARY_H

#include "library/base/error.h"
#include "library/model/attribution.h"
#include "library/model/figures.h"
#include "library/model/lifetime.h"
#include "library/model/limit.h"
#include "library/model/results.h"
#include "library/result/regions.h"

#include <jouletap/jouletap.h>

#include <errno.h>
#include <math.h>
#include <stdbool.h>

struct jt_domain_result {
    struct jtap_domain_info info;
    struct jtap_energy energy;
};

/* How a summary from a recording differs from the run's own. Zeroed if it does not. */
struct jt_excerpt {
    bool truncated; /* the run's end, and so its exit status, is not known */
    bool windowed;  /* only part of the run was asked for */
    double from_seconds;
    size_t lost_stretches; /* damaged in the file, or dropped by a writer that could not keep up */
};

/* Something that lessens a result, and that no flag says. */
struct jt_caveat {
    const char *subject; /* one word: the warning's `kind` in JSON */
    const char *text;
};

/* The exit status in a summary that is made inside the program. */
#define JT_STILL_RUNNING (-1)

struct jt_summary {
    char *const *command; /* ends with NULL */
    const char *host;
    int exit_status; /* as a shell gives it: 128 + `signal` if that is not 0 */
    int signal;
    int ranks; /* on this node; 0 outside a launcher, or if it is not known */
    double seconds;
    int64_t begin_ns;        /* by the meter's clock, so of use only where it was measured */
    int64_t began_unix_ns;   /* by the wall clock, or 0 */
    struct jt_excess excess; /* that the figures allow for */
    const char *instead;     /* as in a recording's description */
    const char *missed_gpus; /* as in its closing */

    struct jt_domain_result total; /* named for its basis */
    const char *model;             /* how the estimate was made, if there is one */
    struct jt_domain_result *domains;
    size_t domain_count;
    struct jt_channel_result *channels;
    size_t channel_count;
    struct jtap_source_info *sources;
    size_t source_count;
    struct jt_regions regions;
    const struct jt_profile *profile;   /* or NULL */
    const struct jt_gpu_work *gpu_work; /* or NULL */
    const struct jt_timeline *power;    /* the total over time, for a sparkline; or NULL */
    const struct jt_bill *cost;         /* of the total; or NULL */
    struct jt_limits limits;
    struct jt_activity activity;
    struct jt_attribution attribution;
    struct jt_excerpt excerpt;
    struct jt_caveat *caveats;
    size_t caveat_count;
    const struct jt_merge *merge;       /* the nodes and steps that this is the sum of; or NULL */
    const struct jt_overlay *overlay;   /* the log whose domains come last; or NULL */
    const struct jt_green500 *green500; /* or NULL */
};

/* Adds a caveat, which every output shows. If memory runs out, the arena says so. */
void jt_summary_caution(struct jt_summary *summary, struct jt_arena *arena, const char *subject,
                        const char *format, ...) JT_PRINTF(4, 5);

/* Once the figures are set: adds what `excess`, `missed_gpus` and a recording's fields of these
 * names tell. */
void jt_summary_add_job(struct jt_summary *summary, struct jt_arena *arena, int ranks,
                        int lost_ranks, const char *instead);

/* Part of that: warns of caps that were not obeyed, and of limits that did not last. */
void jt_summary_judge_limits(struct jt_summary *summary, struct jt_arena *arena);

/* For a program that queues GPU work: flags the GPU figures of the regions that did not wait. */
void jt_summary_flag_unsynchronised(struct jt_summary *summary, struct jt_arena *arena,
                                    struct jt_synchronised synchronised);

/* Sets the time, the total and the domains from a stretch that has been evaluated. */
int jt_summary_set_figures(struct jt_summary *summary, const struct jt_tree *tree,
                           const struct jt_stretch *stretch, struct jt_arena *arena);

static inline bool jt_summary_is_log(const struct jt_summary *summary)
{
    return !summary->merge && jt_sources_are_log(summary->sources, summary->source_count);
}

/* Whether the source is there, and could be read with more rights. */
static inline bool jt_source_is_denied(const struct jtap_source_info *source)
{
    return source->state != JTAP_SOURCE_STANDBY && jt_is_denial(-source->error);
}

/* It was named by a URL, so its failure is always shown. */
static inline bool jt_source_is_a_failed_meter(const struct jtap_source_info *source)
{
    return source->error == ENOTCONN || source->error == EHOSTDOWN;
}

#endif
