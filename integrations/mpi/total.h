/* Rank 0 adds up the ranks' parcels. */
#ifndef JT_MPI_TOTAL_H
#define JT_MPI_TOTAL_H

#include "analysis/job/merge.h"
#include "library/record/wire.h"

/* Counts each host once. `job` starts zeroed; close it whatever the result. */
int jt_add_parcels(struct jt_merge *job, const struct jt_wire *wires, size_t ranks);

#endif
