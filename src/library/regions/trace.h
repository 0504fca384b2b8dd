/* Reads a slot's ring of events. What comes out is in order and pairs up, whatever is in there. */
#ifndef JT_REGIONS_TRACE_H
#define JT_REGIONS_TRACE_H

#include "library/shm/tables.h"

/* Starts zeroed. */
struct jt_trace_reader {
    uint64_t next;
    uint64_t dropped_before; /* by the slot's markers, before this run */
    uint64_t lost;           /* by this reader */
    int64_t last_ns;
    int32_t pid, tid;
    uint32_t open_count;
    uint32_t open[JT_DEPTH_MAX]; /* the depth and region bits of their events */
};

struct jt_trace_source {
    struct jt_slot *slot;
    const _Atomic uint64_t *events;
    uint32_t region_count; /* those that have been named */
    const struct jt_region_sink *sink;
};

/* Passes over all that is there. */
void jt_trace_skip(struct jt_trace_reader *reader, struct jt_slot *slot);

/* Gives the sink the events from `from_ns` to `to_ns`; later ones stay. */
void jt_trace_read(struct jt_trace_reader *reader, const struct jt_trace_source *source,
                   int64_t from_ns, int64_t to_ns);

/* Ends the calls that are still open. */
void jt_trace_end_all(struct jt_trace_reader *reader, const struct jt_region_sink *sink,
                      int64_t at_ns);

uint64_t jt_trace_dropped(const struct jt_trace_reader *reader, const struct jt_slot *slot);

#endif
