/*
 * The machine as named 64-bit events, such as cpu.0.energy_uj, for PAPI and Score-P. The process
 * has one list of them and one meter. Any thread may call any of this.
 */
#ifndef JT_INTEGRATIONS_EVENTS_H
#define JT_INTEGRATIONS_EVENTS_H

#include <stdbool.h>
#include <stddef.h>

enum jt_event_kind {
    JT_EVENT_ENERGY, /* microjoules since the start */
    JT_EVENT_POWER,  /* microwatts */
    JT_EVENT_COUNT,  /* activity since the start */
    JT_EVENT_LEVEL,  /* activity as it stands */
};

struct jt_tool_event {
    const char *name;
    const char *description;
    const char *subject; /* the domain, "total" or the channel */
    const char *unit;    /* "J", "W", "s", "B" or "" */
    int exponent;        /* a count is this power of ten of the unit */
    enum jt_event_kind kind;
    bool estimated;
    bool partial;    /* a sum that lacks a part */
    bool once;       /* 0 for all but one of the job's threads on this node */
    bool per_thread; /* describes the thread that reads it */
};

/* Lists the events, the first time by opening the meter. NULL on failure. */
const struct jt_tool_event *jt_events_list(size_t *count);

/* For a name that is not listed: says so on standard error if its sum has only `partial_` names. */
void jt_events_explain_absence(const char *name);

/*
 * Closes the meter and its threads, unless a living thread has started an event.
 * The next start opens it again.
 */
void jt_events_rest(void);

/*
 * For the calling thread, the event at `index` counts from now, or from its reading if that has
 * only just been made. A thread starts all its events together, and from then on reads them all
 * together: that costs one reading of the sensors. Fails if the event has no value now.
 */
int jt_event_start(size_t index);

/*
 * A thread that has started nothing reads for the one that did so last. Energy never falls. On
 * failure `value` is the latest that was read, or 0.
 */
int jt_event_read(size_t index, long long *value);

#endif
