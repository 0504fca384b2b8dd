/* What a step or a job used, on one node or on several, and the words for it. */
#ifndef JT_SLURM_USAGE_H
#define JT_SLURM_USAGE_H

#include "node.h"

#include "analysis/attribution/tracker.h"
#include "library/result/sum.h"

#define JT_NO_MEMORY "out of memory"

/* Set the ids and `nodes_expected`, add each node's result, close it, and free it. */
struct jt_usage {
    uint32_t job, step;
    uint32_t nodes, nodes_expected;
    /* Its peak and host are one node's, since the peaks of several need not coincide. */
    struct jt_summary result;
    struct jt_sum *sum;
    struct jt_arena arena;
};

/* These return false if memory runs out. */
bool jt_usage_add(struct jt_usage *usage, const struct jt_summary *node);
bool jt_usage_close(struct jt_usage *usage);

void jt_usage_free(struct jt_usage *usage);

/* Measures this node from its start to its finish. */
struct jt_usage_meter {
    struct jtap_meter *meter;
    struct jtap_span *span;
    struct jt_tracker *tracker;
    bool crowded; /* for the caller to set: it is known that others have a part of the node */
};

/* The share is that of the first of the targets that exists. Returns its index, or `count`. */
size_t jt_gauge_start(struct jt_usage_meter *gauge, struct jt_slurm_node node,
                      const struct jt_target *targets, size_t count);

/* Adds this node, closes the usage and releases the gauge. Returns why it has no figures, or NULL.
 */
const char *jt_gauge_finish(struct jt_usage_meter *gauge, const char *host, struct jt_usage *usage);

/* "n1", "2 nodes" or "1 of 2 nodes". */
const char *jt_usage_place(struct jt_arena *arena, const struct jt_usage *usage);

/* "4010 +/- 90 J in 10.0 s, mean 401 W, peak 210 W on n2 (cpu + mem; gap)". */
const char *jt_usage_figures(struct jt_arena *arena, const struct jt_usage *usage);

/* "~120 J (3 %), modelled...". NULL if no node was shared. */
const char *jt_usage_share(struct jt_arena *arena, const struct jt_usage *usage);

#endif
