/* Charges a log's energy to a run's regions, by when they were open. */
#ifndef JT_OVERLAY_OVERLAY_REGIONS_H
#define JT_OVERLAY_OVERLAY_REGIONS_H

#include "analysis/axis.h"
#include "analysis/overlay/log_series.h"
#include "library/result/ledger.h"

struct jt_overlay_charges {
    const char *run;
    struct jt_extent window; /* counted from the run's beginning, as the logs are */
    int ranks;
    uint32_t region_limit;
    struct jt_log_series *logs; /* by track of the log; at the window's beginning */
    size_t track_count;
    struct jt_ledger *ledger; /* of the log's tree */

    bool *measured; /* a result, by region: the log covers some of its time */
};

int jt_overlay_charge(struct jt_overlay_charges *charges, struct jt_arena *arena);

#endif
