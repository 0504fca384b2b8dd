/* Feeds the cgroups' counters from a census of the public table. */
#ifndef JT_SERVE_METRICS_SHARES_H
#define JT_SERVE_METRICS_SHARES_H

#include "commands/serve/metrics/buckets.h"

/* Starts zeroed but for the first. */
struct jt_shares {
    bool label_users;
    struct jtap_meter *meter;
    struct jt_census *census;
    double idle_joules, others_joules; /* where the census's counters stood */
    bool divided, estimated;           /* of the latest lap */
    struct jt_buckets buckets;
};

/* Starts again on the table that is there now. The counters carry on, even if this fails. */
int jt_shares_open(struct jt_shares *shares, const char *sysroot);

/* Only the clock may call this, never a scrape: shorter laps would show finer detail. */
void jt_shares_lap(struct jt_shares *shares, int64_t now_ns);

void jt_shares_expose(struct jt_shares *shares, uint64_t client, struct jt_exposition *exposition);

#endif
