/* Pairs trace events into slices, one for each call, for as long as they are few enough to draw. */
#ifndef JT_REPLAY_SLICES_H
#define JT_REPLAY_SLICES_H

#include "library/base/arena.h"
#include "library/model/charge.h"

#define JT_DRAWN_SLICES_MAX 10000
#define JT_SLICE_THREADS_MAX 16

/* An end that was not seen lies beyond the time that was asked for. */
#define JT_SLICE_BEFORE INT64_MIN
#define JT_SLICE_AFTER INT64_MAX

struct jt_slice {
    int64_t from_ns, to_ns;
    uint32_t region;
    uint32_t thread;
    struct jt_slice *outer; /* the call that was open when this one began */
};

struct jt_slice_thread {
    int32_t pid, tid;
    struct jt_slice *open; /* the innermost */
};

struct jt_slices {
    struct jt_slice *list;
    size_t count;
    struct jt_slice_thread threads[JT_SLICE_THREADS_MAX];
    size_t thread_count;
    bool overflowed; /* there were more calls or threads, and the list is of no use */
};

/* Returns false if memory runs out. */
bool jt_slices_init(struct jt_slices *slices, struct jt_arena *arena);

void jt_slices_add(struct jt_slices *slices, const struct jt_trace_event *event);

#endif
