/* Keeps one live table up to date with a meter. */
#ifndef JT_SERVE_PUBLISHER_H
#define JT_SERVE_PUBLISHER_H

#include "library/model/figures.h"
#include "library/shm/live.h"

struct jt_publication {
    struct jt_live_place place;
    const char *sysroot;
    const char *total; /* the domain that readers are to use as their total, or NULL */
    uint64_t epoch;
    int64_t interval_ns;
    uint64_t grain; /* tallies are rounded down to a multiple of this many counts */
};

/* The table's first entries are the tree's tracks, and the rest are absent. Zeroed, it is closed.
 */
struct jt_publisher {
    struct jt_live table;
    struct jt_live_snapshot *snapshot;
    struct jt_published_track *counters; /* by track */
    size_t counter_count;
    uint64_t grain;
    int64_t due_ns;
    struct jt_arena arena;
};

/*
 * Puts a new table in place, which carries on the tallies of the one that is there if that is of
 * the same epoch. The meter must hide no part.
 */
int jt_publisher_open(struct jt_publisher *publisher, const struct jt_publication *publication,
                      struct jtap_meter *meter);

/* Publishes if that is due. For jt_meter_on_tick(). */
void jt_publisher_tick(struct jt_publisher *publisher, const struct jt_relay *relays,
                       int64_t now_ns);

/* Retires the table, and leaves its file for the next publisher. */
void jt_publisher_close(struct jt_publisher *publisher);

#endif
