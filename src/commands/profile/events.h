/* The kernel's stack samples of a process and its descendants, and what it tells of their code. */
#ifndef JT_PROFILE_EVENTS_H
#define JT_PROFILE_EVENTS_H

#include "commands/profile/code.h"

enum {
    JT_STACK_COPY_BYTES = 16 << 10
};

enum jt_perf_kind {
    JT_PERF_SAMPLE,
    JT_PERF_MAP,
    JT_PERF_EXEC,
    JT_PERF_START, /* of a thread; a process's first has another `parent` than `pid` */
    JT_PERF_EXIT,  /* of a thread */
};

/* Its pointers last for the call that is given it. */
struct jt_perf_event {
    enum jt_perf_kind kind;
    int64_t at_ns;
    uint32_t pid, parent;
    const char *name; /* of the new program, or of the mapped file */
    uint64_t start, length, offset, inode;
    struct jt_snapshot snapshot; /* without registers if they are not this architecture's */
    bool in_kernel;
};

/* Zeroed, it is closed. */
struct jt_perf_events {
    struct jt_ring *rings;
    size_t ring_count;
    struct jt_ring_entry *entries;
    size_t entry_capacity;
    uint64_t told_lost;
    bool user_only, old_kernel;
};

/*
 * Sampling starts when the process next calls exec(). `ranks` is how many do so on this node, or 0.
 * Close them whatever the result.
 */
int jt_perf_events_open(struct jt_perf_events *events, int pid, int64_t period_ns, int ranks);

/* Hands over all that happened until then, in order of time. False if memory runs out. */
bool jt_perf_events_drain(struct jt_perf_events *events, int64_t until_ns,
                          void (*take)(void *context, const struct jt_perf_event *event),
                          void *context);

/* How many found their buffer full. */
uint64_t jt_perf_events_lost(const struct jt_perf_events *events);

void jt_perf_events_close(struct jt_perf_events *events);

#endif
