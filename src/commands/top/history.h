/*
 * Each domain's power at the latest steps. It is cut anew from the series after every step, since
 * only later readings tell a change of power from readings that beat against updates.
 */
#ifndef JT_TOP_HISTORY_H
#define JT_TOP_HISTORY_H

#include "analysis/steady.h"

enum {
    JT_TOP_HISTORY = JT_STEADY_POINTS
};

struct jt_top_cell {
    float watts;
    bool flagged; /* the step's own figure stays: a series knows nothing of verdicts */
};

/* A step has the place of its number modulo the length. Step 0 is empty, and ends at the start. */
struct jt_top_history {
    const struct jt_tree *tree;
    struct jt_top_cell (*cells)[JT_TOP_HISTORY]; /* by domain and then the total */
    int64_t ends[JT_TOP_HISTORY];
    uint64_t count;
    struct jt_energy_series *series; /* by track, as are the next two */
    double *so_far, *joules;
};

/* Returns false if memory runs out. */
bool jt_top_history_init(struct jt_top_history *history, struct jtap_meter *meter,
                         struct jt_arena *arena);

/* Takes the step that has just ended. */
void jt_top_history_add(struct jt_top_history *history, struct jtap_meter *meter,
                        const struct jtap_energy *domains);

void jt_top_history_free(struct jt_top_history *history);

#endif
