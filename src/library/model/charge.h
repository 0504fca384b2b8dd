/* What markers come to, as plain data: the same for a live run, a recording and its readers. */
#ifndef JT_MODEL_CHARGE_H
#define JT_MODEL_CHARGE_H

#include <stdbool.h>
#include <stdint.h>

#define JT_NO_REGION UINT32_MAX

/* The limits that docs/regions.md states. */
enum {
    JT_REGIONS_MAX = 2000,
    JT_DEPTH_MAX = 64,
    JT_NAME_MAX = 511,
    JT_THREADS_MAX = 1024,
};

/* An audience is the processes that use a GPU, or may. Its energy is theirs alone. */
enum {
    JT_EVERYBODY = -1,
    JT_AUDIENCES_MAX = 64,
};

struct jt_region_name {
    const char *name; /* its own, not its path */
    uint32_t parent;  /* a lower number, or JT_NO_REGION */
    const char *unit; /* of its work, or NULL */
};

/*
 * What one region was given for one stretch of time, over all threads and processes. The ancestors
 * of a charged region are charged too, up to JT_NO_REGION, which stands for all regions together.
 * Bounds do not add up that way: a parent is often surer than its children.
 */
struct jt_charge {
    int64_t from_ns, to_ns;
    uint32_t region;
    unsigned flags; /* JTAP_FLAG_GAP, JTAP_FLAG_RESET */
    uint64_t calls;
    int64_t self_ns; /* time as a thread's innermost region: with threads, more than the stretch */
    int64_t open_ns; /* how long it was open, in the thread where that was longest */
    double work;
    const float *joules;     /* by track of the tree: its own, without its descendants' */
    const float *plus_minus; /* by track: of its joules with its descendants' */
};

/* One marker call, kept by --trace. Those of one thread come in order, and pair up. */
struct jt_trace_event {
    int64_t at_ns;
    uint32_t region;
    int32_t pid, tid;
    bool begins;
};

/* What can go wrong with markers. Recordings hold these numbers. */
enum jt_trouble {
    JT_TROUBLE_NO_NAME,
    JT_TROUBLE_NOT_OPEN,
    JT_TROUBLE_LEFT_OPEN,
    JT_TROUBLE_LONG_NAME,
    JT_TROUBLE_TOO_MANY_REGIONS,
    JT_TROUBLE_TOO_DEEP,
    JT_TROUBLE_TOO_MANY_THREADS,
    JT_TROUBLE_BAD_WORK,
    JT_TROUBLE_MIXED_UNITS,
    JT_TROUBLE_DROPPED_EVENTS,
    JT_TROUBLE_OVERWRITTEN,
    JT_TROUBLE_UNFOLLOWED,
    JT_TROUBLE_KINDS
};

/* Where they go. Each text and array lasts only for the call. */
struct jt_region_sink {
    void *context;
    /* Before the region's first charge or event, and again if it gets a unit. */
    void (*name)(void *context, uint32_t region, const struct jt_region_name *name);
    void (*charge)(void *context, const struct jt_charge *charge);
    void (*event)(void *context, const struct jt_trace_event *event);
    /* `count` is of the whole run so far. `example` is a name that was involved, or "". */
    void (*trouble)(void *context, unsigned kind, uint64_t count, const char *example);
};

#endif
