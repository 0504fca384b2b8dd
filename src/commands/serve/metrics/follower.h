/* Follows the public live table through its replacements. The exporter knows nothing else. */
#ifndef JT_SERVE_METRICS_FOLLOWER_H
#define JT_SERVE_METRICS_FOLLOWER_H

#include "commands/serve/metrics/counters.h"
#include "commands/serve/metrics/wholes.h"
#include "library/shm/live.h"

/* One table, and what is made from it. */
struct jt_followed {
    struct jt_arena arena;
    struct jt_live table;
    struct jt_tree tree;
    struct jtap_channel_info *channels; /* by entry */
    struct jt_live_snapshot *counted, *fetched;
    struct jt_increment *increments; /* by track */
    struct jt_wholes wholes;
};

/* Starts zeroed but for `sysroot`. */
struct jt_follower {
    const char *sysroot;
    struct jt_followed *current; /* NULL until there is a table */
    unsigned tables;             /* how many there have been */
    bool fresh;
    struct jt_counters counters;
};

/* Brings the counters up to the latest publication. */
void jt_follower_update(struct jt_follower *follower, int64_t now_ns);

/* The counters, and the health of the table and of each source. */
void jt_follower_expose(const struct jt_follower *follower, struct jt_exposition *exposition);

void jt_follower_free(struct jt_follower *follower);

#endif
