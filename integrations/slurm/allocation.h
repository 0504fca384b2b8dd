/*
 * The energy of all of a job's nodes, between its steps too. No SPANK code runs on a node that has
 * no step, so each slurmd is asked for the count that the accounting plug-in keeps.
 */
#ifndef JT_SLURM_ALLOCATION_H
#define JT_SLURM_ALLOCATION_H

#include "odometer.h"
#include "usage.h"

#pragma GCC visibility push(hidden)

struct jt_allocation {
    struct jt_arena arena;
    struct jt_allocated_node *nodes;
    size_t count;
    const char *trouble;
};

/* `list` is as "n[1-4]". A single node is only counted. */
void jt_allocation_start(struct jt_allocation *allocation, const char *list);

/* Makes a closed usage, and releases the allocation. Returns why it has no figures, or NULL. */
const char *jt_allocation_finish(struct jt_allocation *allocation, struct jt_usage *usage);

#pragma GCC visibility pop

#endif
