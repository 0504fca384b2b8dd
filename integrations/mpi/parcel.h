/* What a rank sends to rank 0. */
#ifndef JT_MPI_PARCEL_H
#define JT_MPI_PARCEL_H

#include "library/record/wire.h"
#include "library/result/summary.h"

struct jt_parcel {
    const char *host;
    const char *boot_id; /* the same for all containers on a machine; "" if it is not known */
    const char *failure; /* why its node is not measured, or NULL */
    uint64_t segment_id; /* where its markers count, among those of its host; or 0 */
    bool measures;
    /* Its channels are this rank's. The rest is the node's, and only set if it measures. */
    struct jt_summary summary;
};

/* Writes or reads it. */
void jt_wire_parcel(struct jt_wire *wire, struct jt_parcel *parcel);

/* The same for all but its summary. */
void jt_wire_parcel_label(struct jt_wire *wire, struct jt_parcel *parcel);

#endif
