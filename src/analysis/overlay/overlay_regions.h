/* Charges a log's energy to a run's regions, by when they were open. */
#ifndef JT_OVERLAY_OVERLAY_REGIONS_H
#define JT_OVERLAY_OVERLAY_REGIONS_H

#include "analysis/axis.h"
#include "analysis/replay/replay.h"
#include "library/result/ledger.h"

struct jt_overlay_charges {
    const char *run;
    struct jt_extent window; /* counted from the run's beginning, as the replays are */
    int ranks;
    uint32_t region_limit;
    struct jt_replay *replays;       /* by track of the log; at the window's beginning */
    const struct jtap_energy *whole; /* by track: over the window */
    size_t track_count;
    struct jt_ledger *ledger; /* of the log's tree */

    bool *measured; /* a result, by region: the log covers some of its time */
};

int jt_overlay_charge(struct jt_overlay_charges *charges, struct jt_arena *arena);

#endif
