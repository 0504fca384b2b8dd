/*
 * The live table: a file in which `jouletap serve` publishes a tally for each measured domain.
 *
 * Its description never changes. Its tallies and heartbeat change together, under a sequence lock.
 * When the sensors change, a new table is renamed over it: it is never truncated. A reader maps it
 * read-only, and believes nothing in it that it has not checked.
 */
#ifndef JT_SHM_LIVE_H
#define JT_SHM_LIVE_H

#include "library/model/accumulator.h"

#include <stddef.h>

#define JT_LIVE_FOLDER "/run/jouletap"
#define JT_LIVE_PUBLIC "live"
#define JT_LIVE_FAST "live-fast"

/* A table's tallies count microjoules. */
#define JT_LIVE_COUNTS_PER_JOULE 1000000

/* A trait of the source `live`: the channel's handle points to its tally, which a read updates. */
#define JT_TRAIT_RELAYED (1U << 31)

enum {
    JT_LIVE_MOST = 1024 /* of each kind of record */
};

enum jt_live_flag {
    JT_LIVE_SHARED = 1 << 0,     /* others may use the same hardware */
    JT_LIVE_INTEGRATED = 1 << 1, /* its sensor gives power samples */
    JT_LIVE_ABSENT = 1 << 2,     /* its sensor is gone; the tally waits for it to come back */
};

/* The records have no padding, so that 32-bit and 64-bit programs agree on them. */
struct jt_live_entry {
    char domain[128];
    char covers[256];
    char channel[128];  /* the service's best: "powercap:intel-rapl:0" */
    char identity[128]; /* may be empty */
    char label[256];    /* may be empty */
    int64_t period_ns;  /* of the table or the sensor, whichever is slower */
    uint64_t step;      /* in counts: what rounding can add to a difference of two tallies */
    double min_watts, max_watts, rated_watts;
    double model_error; /* above 0 for an estimate */
    double model_below;
    uint32_t scope; /* enum jtap_scope */
    uint32_t point; /* enum jtap_point */
    uint32_t flags; /* bits of enum jt_live_flag */
    uint32_t reserved;
};

/* A part that is there, and that the service cannot read either. */
struct jt_live_part {
    char name[128];
    char reason[256];
};

/* One of the service's sources, as it was when the table was made. */
struct jt_live_source {
    char name[56];
    uint32_t state; /* enum jtap_source_state */
    int32_t error;
};

struct jt_live_description {
    uint64_t epoch;      /* the tallies of tables with one epoch continue each other */
    uint32_t generation; /* how many tables of this epoch came before */
    int64_t interval_ns;
    char total[128]; /* the domain that `serve --total` named, or empty */
    struct jt_live_entry *entries;
    size_t entry_count;
    struct jt_live_part *parts;
    size_t part_count;
    struct jt_live_source *sources;
    size_t source_count;
};

/* A mapped table. Zeroed, it is closed. */
struct jt_live {
    struct jt_live_description description; /* a private copy, whose texts all end */
    struct jt_live_header *shared;
    size_t size;
};

/* One publication. */
struct jt_live_snapshot {
    int64_t heartbeat_ns;      /* when it was made */
    struct jt_tally tallies[]; /* by entry; `recent_watts` is not set */
};

/* Failures are negative errno values. None of these touches jtap_last_error(). */

/*
 * Returns a descriptor of the tables' folder. -EKEYREJECTED, here and below, means that an ordinary
 * user could have written it: it must be root's, or under a sysroot this user's own.
 */
int jt_live_open_folder(const char *sysroot);

/* -EBADMSG if it is damaged, -EPROTONOSUPPORT if it is of another version. */
int jt_live_open(struct jt_live *table, const char *sysroot, int folder, const char *name);

void jt_live_close(struct jt_live *table);

static inline size_t jt_live_snapshot_size(size_t entry_count)
{
    return sizeof(struct jt_live_snapshot) + entry_count * sizeof(struct jt_tally);
}

/* Changes with each publication. */
uint32_t jt_live_sequence(const struct jt_live *table);

/* False, leaving rubbish, if no whole and sound snapshot could be had. Never waits. */
bool jt_live_fetch(const struct jt_live *table, struct jt_live_snapshot *snapshot);

/* Whether the service has let go of this table, so that a new one may be in its place. */
bool jt_live_is_retired(const struct jt_live *table);

/* Whether a running service would have published again by now. */
bool jt_live_is_stale(const struct jt_live *table, int64_t heartbeat_ns, int64_t now_ns);

struct jtap_probe;

/* What `serve --total` named, or "". For the source `live`, once it is open. */
const char *jt_live_source_total(const struct jtap_probe *probe);

/* ---- For the service ------------------------------------------------------------------------ */

struct jt_live_place {
    int folder;
    const char *name;
    bool for_group; /* only its owner and `group` may read it */
    unsigned group;
};

/* Puts a new table in place, with its first snapshot. The description is copied. */
int jt_live_create(struct jt_live *table, const struct jt_live_place *place,
                   const struct jt_live_description *description,
                   const struct jt_live_snapshot *first);

void jt_live_publish(struct jt_live *table, const struct jt_live_snapshot *snapshot);

void jt_live_retire(struct jt_live *table);

#endif
