/*
 * Walks through a recording in constant memory, and sums it up on the way.
 *
 *     struct jt_walk *walk = jt_walk_open(path, &(struct jt_walk_options){.wanted = JT_STEP});
 *     struct jt_item item;
 *
 *     while ((status = jt_walk_next(walk, &item)) > 0)
 *         use(&item);
 *     const struct jt_summary *summary = jt_walk_summary(walk);
 *     jt_walk_close(walk);
 *
 * Times are nanoseconds since measuring began, whatever the window. Items of one kind come in order
 * of time (trace events: within a thread); different kinds may be seconds out of step. For a second
 * pass, open another walk. Failures leave a line for jtap_last_error().
 */
#ifndef JT_REPLAY_WALK_H
#define JT_REPLAY_WALK_H

#include "analysis/axis.h"
#include "analysis/power.h"
#include "analysis/replay/fraction.h"
#include "library/model/kernels.h"
#include "library/record/recording.h"
#include "library/result/summary.h"

enum jt_item_kind {
    JT_STEP = 1 << 0,
    JT_LEVEL = 1 << 1,
    JT_SHARE = 1 << 2,
    JT_TRACE = 1 << 3,
    JT_KERNEL = 1 << 4,
};

struct jt_walk_options {
    unsigned wanted;        /* the kinds of item to give; the summary needs none */
    int64_t from_ns, to_ns; /* the window; to_ns 0 is the end */
    int64_t step_ns;        /* steps are joined until they are this long; 0 for each reading */

    /* For a part of a job. */
    int64_t begin_ns;  /* the time at which measuring is taken to have begun */
    int64_t missed_ns; /* before that, in which its ranks ran and nobody measured */
    const struct jt_fraction *const
        *fractions; /* by track: its part of the sensor, or NULL for all */
    size_t fraction_count;
};

/* A series' value at `to_ns`. */
struct jt_level {
    int64_t from_ns, to_ns; /* from its previous level */
    size_t series;
    double value; /* a gauge's level, a counter's rise per second, or mean watts; may be NaN */
};

/* A region's own part of a stretch of time, without its descendants'. */
struct jt_share {
    int64_t from_ns, to_ns;
    uint32_t region;
    uint64_t calls;
    int64_t self_ns;      /* summed over threads, so it may be more than the stretch */
    const double *joules; /* as in a step */
};

/* As much of it as lies in the window. */
struct jt_named_kernel {
    struct jt_kernel run;
    const char *name; /* lasts as long as the walk */
};

/* Its arrays last until the next call. */
struct jt_item {
    enum jt_item_kind kind;
    union {
        struct jt_step step; /* its joules are by domain of the tree, then the total */
        struct jt_level level;
        struct jt_named_kernel kernel;
        struct jt_share share;
        struct jt_trace_event trace; /* drops, damage and windows can leave these unpaired */
    };
};

struct jt_walk;

/* `path` is a recording, or a folder that holds one. NULL on failure. */
struct jt_walk *jt_walk_open(const char *path, const struct jt_walk_options *options);

const struct jt_description *jt_walk_description(const struct jt_walk *walk);

/* Returns 1 with an item, 0 at the end, or a negative errno value. */
int jt_walk_next(struct jt_walk *walk, struct jt_item *item);

/* Says that steps are joined into bins this long, so that a counter may beat in single ones. */
void jt_walk_set_resolution(struct jt_walk *walk, int64_t bin_ns);

/* jt_power_lag_ns() of the steps so far. `domain` is an index, as for jt_domain_at(). */
int64_t jt_walk_lag_ns(const struct jt_walk *walk, size_t domain);

/* Known for every region that an item has named, and for its ancestors. Else NULL. */
const struct jt_region_name *jt_walk_region(const struct jt_walk *walk, uint32_t region);

/* One more than the highest region number so far. */
uint32_t jt_walk_region_limit(const struct jt_walk *walk);

/* The time that the summary is of. */
struct jt_extent jt_walk_window(const struct jt_walk *walk);

/* How much of the file has been read, from 0 to 1. */
double jt_walk_progress(const struct jt_walk *walk);

/* Walks to the end, and gives the window's results. They belong to the walk. NULL on failure. */
const struct jt_summary *jt_walk_summary(struct jt_walk *walk);

/* Accepts NULL. */
void jt_walk_close(struct jt_walk *walk);

#endif
