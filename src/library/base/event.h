/*
 * An event count: take its value, check your condition, then wait for the value to change.
 * Unlike a condition variable it costs one system call a wait, as a bare timer does.
 */
#ifndef JT_BASE_EVENT_H
#define JT_BASE_EVENT_H

#include <stdatomic.h>
#include <stdint.h>

struct jt_event {
    _Atomic uint32_t count;
};

uint32_t jt_event_peek(struct jt_event *event);

/* Returns once the count is not `seen`, at the CLOCK_MONOTONIC deadline, or for no reason. */
void jt_event_wait(struct jt_event *event, uint32_t seen, int64_t deadline_ns);

void jt_event_signal(struct jt_event *event);

/* The same, for an event in memory that processes share. */
void jt_event_wait_shared(struct jt_event *event, uint32_t seen, int64_t deadline_ns);
void jt_event_signal_shared(struct jt_event *event);

#endif
