/*
 * Who was active in a stretch of time, and so what part of its energy each region gets. The rules
 * are in docs/regions.md.
 *
 * Here and in apportion.h, region 0 is the root of the tree, and a parent is a lower number.
 */
#ifndef JT_MODEL_WEIGHTS_H
#define JT_MODEL_WEIGHTS_H

#include "library/model/charge.h"

#include <stddef.h>

struct jt_region_use {
    int64_t self_ns;
    uint64_t calls;
    double work;
    bool entered; /* by this thread, at any time: it is not just nested under it */
};

enum jt_thread_role {
    JT_MAIN_THREAD,
    JT_WORKER_THREAD,
    JT_SCRIPT_THREAD, /* a shell that calls `jouletap mark` */
};

/* In CPUs, on average over a stretch. */
struct jt_demand {
    double running, queued;
};

/* What one thread did in the stretch. */
struct jt_thread_use {
    uint32_t process;
    int pid, tid; /* 0 for a script, and where it would mean nothing to the collector */
    enum jt_thread_role role;
    bool throughout; /* it was there from the beginning of the stretch to its end */
    double cpus;     /* that it kept busy; for a main thread, its whole process. Or negative */
    double queued;   /* the part of the stretch in which it waited for a CPU */
    struct jt_demand offspring; /* its descendants that do not mark */
    uint32_t home;              /* the script's region in which its process began to mark */
    uint64_t absent;            /* a bit for each audience that its process is not in */
    const struct jt_region_use *uses;
    uint32_t region_limit;
};

enum {
    JT_SLICES_MAX = 16384
};

/* For so many slices of a stretch, a region's own weight was in proportion to `level`. */
struct jt_region_turn {
    uint32_t region;
    uint32_t view; /* the turns of the first hold for every view that has none of its own */
    uint32_t from, to;
    uint32_t level;
};

/* When in a stretch its regions had their weights. One without turns had its weight throughout. */
struct jt_turns {
    uint32_t slices;             /* of equal length */
    struct jt_region_turn *list; /* by view, then region, then time */
    size_t count;
};

struct jt_marked_stretch {
    int64_t from_ns, to_ns;
    bool at_edge; /* it ends where a region began or ended */
    const uint32_t *parents;
    uint32_t region_count;
    struct jt_thread_use *threads;
    size_t thread_count;
    struct jt_demand unmarked; /* processes that do not mark, nor do their ancestors */
    uint32_t ranks;            /* there are at least so many processes, marking or not */
    uint32_t *audience_ranks;  /* the same for each audience */
    struct jt_turns turns;
};

/* A region that was open in the stretch, summed over threads. */
struct jt_active_region {
    uint32_t region;
    struct jt_region_use use;
    int64_t open_ns;
};

/* From 0 to 1: without the region's descendants, and with them. */
struct jt_region_weight {
    float own, whole;
};

/* The first view has the weights for all tracks. Each further one replaces them for one track. */
struct jt_weights {
    int64_t from_ns, to_ns;
    bool at_edge;
    struct jt_active_region *regions;
    size_t region_count;
    uint32_t *view_tracks; /* of the further views */
    size_t further_views;
    struct jt_region_weight *weights; /* by view, and then as `regions` */
    struct jt_turns turns;
};

/* Starts zeroed, but for the further views. Only the used parts of its arrays are touched. */
struct jt_weigher {
    size_t further_views;
    uint32_t view_tracks[JT_AUDIENCES_MAX];
    int view_audiences[JT_AUDIENCES_MAX];
    struct jt_weigher_row {
        struct jt_active_region active;
        int64_t thread_ns, script_ns;
        double running_ns, queued_ns, waiting_ns, own, whole;
        bool has_program, has_script; /* it is the home of one */
    } rows[JT_REGIONS_MAX + 1];
};

/* Like `like`, with its turns and no regions yet, and with room for so many. One block, or NULL. */
struct jt_weights *jt_weights_new(const struct jt_weights *like, size_t regions, size_t turns);

/* One block, to free(), or NULL. Reorders the threads. */
struct jt_weights *jt_weigh(struct jt_weigher *weigher, const struct jt_marked_stretch *stretch);

#endif
