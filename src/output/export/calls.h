/*
 * The trace as calls that nest properly and lie within the window, whatever the recording lacks.
 * A call that is open at the window's edge is cut there. One whose end is lost is cut by the first
 * event that shows it to be over. An end whose begin is lost is left out.
 */
#ifndef JT_EXPORT_CALLS_H
#define JT_EXPORT_CALLS_H

#include "output/export/export.h"

struct jt_call_edge {
    int64_t at_ns;
    int64_t begin_ns; /* of its call */
    size_t thread;    /* in the export's list */
    uint32_t region;
    unsigned depth;
    bool begins;
    bool cut; /* the call is not whole; known at its end */
};

struct jt_call_sink {
    void *context;
    int (*edge)(void *context, const struct jt_call_edge *edge);
};

struct jt_calls {
    struct jt_pass pass;
    struct jt_call_sink sink; /* zeroed in the scan */
    int64_t at_ns;            /* of the latest event */
};

/* Fills in the export's threads. */
int jt_calls_scan(struct jt_export *export);

/* Needs jt_calls_close() even if it fails. */
int jt_calls_open(struct jt_calls *calls, const struct jt_export *export, const char *task,
                  struct jt_call_sink sink);

/* Takes in one event and returns 1, or ends all calls and returns 0. */
int jt_calls_advance(struct jt_calls *calls);

void jt_calls_close(struct jt_calls *calls);

/* All of that. No thread gets more edges than the scan counted. */
int jt_calls_write(const struct jt_export *export, struct jt_call_sink sink);

#endif
