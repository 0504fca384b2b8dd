/* What a step or a job used, on one node or on several, and the words for it. */
#ifndef JT_SLURM_USAGE_H
#define JT_SLURM_USAGE_H

#include "node.h"

#include "analysis/attribution/tracker.h"

/* It travels between nodes as it is, so it has no padding. What is not known is NaN. */
struct jt_usage {
    double joules, plus_minus, skew, seconds, watts;
    double peak_watts;   /* of one node: the peaks of several need not coincide */
    double share_joules; /* modelled */
    uint32_t job, step;
    uint32_t nodes, nodes_expected;
    uint32_t flags;         /* bits of enum jtap_flag */
    uint16_t shared;        /* others had or used a part of some node */
    uint16_t includes_idle; /* said of the share */
    char node[64];          /* that had the peak */
    char basis[64];
};

/* Measures this node from its start to its finish. */
struct jt_usage_meter {
    struct jtap_meter *meter;
    struct jtap_span *span;
    struct jt_tracker *tracker;
};

/* The share is that of the first of the targets that exists. Returns its index, or `count`. */
size_t jt_gauge_start(struct jt_usage_meter *gauge, struct jt_slurm_node node,
                      const struct jt_target *targets, size_t count);

/* Fills in the figures, and releases the gauge. Returns why there are none, or NULL. */
const char *jt_gauge_finish(struct jt_usage_meter *gauge, struct jt_usage *usage);

/* Adds other nodes of the same step. */
void jt_usage_add(struct jt_usage *sum, const struct jt_usage *usage);

/* "n1", "2 nodes" or "1 of 2 nodes". */
const char *jt_usage_place(struct jt_arena *arena, const struct jt_usage *usage);

/* "4010 +/- 90 J in 10.0 s, mean 401 W, peak 210 W on n2 (cpu + mem; gap)". */
const char *jt_usage_figures(struct jt_arena *arena, const struct jt_usage *usage);

/* "~120 J (3 %), modelled...". NULL if no node was shared. */
const char *jt_usage_share(struct jt_arena *arena, const struct jt_usage *usage);

#endif
