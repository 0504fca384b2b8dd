/* Rank 0 adds up what the ranks send: from each, a label and then a result. */
#ifndef JT_MPI_TOTAL_H
#define JT_MPI_TOTAL_H

#include "analysis/job/merge.h"
#include "library/record/wire.h"

struct jt_rank_label {
    const char *host;
    const char *boot_id; /* the same for all containers on a machine; "" if it is not known */
    const char *failure; /* why its node is not measured, or NULL */
    uint64_t segment_id; /* where its markers count, among those of its host; or 0 */
    bool measures;       /* its result is the node's, and not only its own channels */
};

/* Writes or reads both. Without a result, only the label. */
void jt_wire_rank(struct jt_wire *wire, struct jt_rank_label *label, struct jt_summary *result);

/* Counts each host once. `job` starts zeroed; close it whatever the result. */
int jt_add_ranks(struct jt_merge *job, const struct jt_wire *wires, size_t ranks);

#endif
