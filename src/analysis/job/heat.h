/* A job's power over time, by node and by kind of part. Its size has a fixed limit. */
#ifndef JT_JOB_HEAT_H
#define JT_JOB_HEAT_H

#include "analysis/job/merge.h"
#include "analysis/replay/history.h"

#define JT_HEAT_LAYERS_MAX 16

struct jt_heat_cell {
    double joules;
    double measured_ns; /* of all its nodes together */
};

struct jt_heat {
    const struct jt_merge *job;
    struct jt_arena *arena;
    struct jt_axis axis; /* of the cells */
    size_t row_count, nodes_per_row;
    struct jt_heat_cell *cells; /* row by row */
    int64_t blur_ns;            /* the most that jt_power_blur_ns() gives for a node */

    /* Private. */
    struct jt_axis fine;
    const char *layer_names[JT_HEAT_LAYERS_MAX];
    size_t layer_count;
    double *layer_joules; /* by bin of `fine`: each layer's, then the total's */
    bool *fine_measured;
    int64_t longest_step_ns, lag_ns;
    int64_t *until_ns; /* by node: how far its time has been counted */
};

/* For a job that is open, and not yet summed. These return 0 or a negative errno value. */
int jt_heat_init(struct jt_heat *heat, struct jt_arena *arena, const struct jt_merge *job);

/* Takes all the steps of a recording. Those of one node come in order of their beginnings. */
int jt_heat_add(struct jt_heat *heat, size_t node, struct jt_walk *walk);

/* Once the job is summed: its history, for a page. */
int jt_heat_history(const struct jt_heat *heat, struct jt_history *history);

#endif
