/* Lets other processes have a meter's collector take readings at moments of their choosing. */
#ifndef JT_METER_LISTENER_H
#define JT_METER_LISTENER_H

#include "library/base/event.h"
#include "library/meter/observer.h"

struct jt_listener {
    struct jt_event *bell; /* in shared memory */
    /*
     * Called as observers are: once at the start, then before each tick and each answer to the
     * bell. The batch has no new readings.
     */
    void (*turn)(void *context, const struct jt_batch *batch, bool rung);
    void *context;
};

/*
 * The collector answers the bell by reading the quick energy channels, and goes on reading those
 * that update within milliseconds until they have moved. A meter has one listener.
 */
void jt_meter_listen(struct jtap_meter *meter, const struct jt_listener *listener);

/* Once this returns, neither the listener nor its bell is used again. */
void jt_meter_stop_listening(struct jtap_meter *meter);

/* For the collector, which holds the lock: how it sleeps, and what it does on waking. */
void jt_listener_wait(struct jtap_meter *meter, int64_t deadline_ns);
void jt_listener_serve(struct jtap_meter *meter, int64_t now_ns, bool tick_is_due);

#endif
