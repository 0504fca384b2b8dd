/* The total's power over time while a run lasts, for the sparkline and for a series of rates. */
#ifndef JT_ANALYSIS_LIVE_POWER_H
#define JT_ANALYSIS_LIVE_POWER_H

#include "analysis/cost/cost.h"
#include "analysis/power.h"
#include "library/meter/observer.h"
#include "library/result/summary.h"

/* Must not move while it runs. A zeroed one is stopped. */
struct jt_live_power {
    struct jtap_meter *meter;
    struct jt_observer observer;
    struct jt_power power;
    struct jt_timeline timeline; /* its times count from the start */
    int64_t start_ns, start_unix_ns, blur_ns;
    int64_t counted_ns;
    uint64_t readings; /* not counting those within 20 ms of another, as at a run's edges */
};

/* Before the run begins. If memory runs out, it stays stopped. */
void jt_live_power_start(struct jt_live_power *live, struct jtap_meter *meter,
                         struct jt_arena *arena);

/* Before the meter closes. May be called again. */
void jt_live_power_stop(struct jt_live_power *live);

/* The cost of a run that has just ended, or of one so far. NULL as for jt_bill_for(). */
const struct jt_bill *jt_live_bill(struct jt_live_power *live, const struct jt_rates *rates,
                                   const struct jt_summary *run, struct jt_arena *arena);

#endif
