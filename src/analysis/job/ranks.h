/* Adds up what the ranks of a running job send: from each, a label and then a result. */
#ifndef JT_JOB_RANKS_H
#define JT_JOB_RANKS_H

#include "analysis/job/merge.h"
#include "library/record/wire.h"

struct jt_rank_gpu {
    const char *identity; /* the same for all ranks that see it */
    const char *domain;   /* in this rank's result */
};

struct jt_rank_label {
    const char *host;
    const char *boot_id; /* the same for all containers on a machine; "" if it is not known */
    const char *failure; /* why its node is not measured, or NULL */
    uint64_t segment_id; /* where its markers count, among those of its host; or 0 */
    bool measures;       /* its result is the node's, and not only its own channels */
    /* If several ranks measure one node, each of the GPUs that they name counts once. */
    struct jt_rank_gpu *gpus;
    size_t gpu_count;
};

/* Writes or reads both. Without a result, only the label. */
void jt_wire_rank(struct jt_wire *wire, struct jt_rank_label *label, struct jt_summary *result);

/* Counts each host once. `job` starts zeroed; close it whatever the result. */
int jt_add_ranks(struct jt_merge *job, const struct jt_wire *wires, size_t ranks);

#endif
