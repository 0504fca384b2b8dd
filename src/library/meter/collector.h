/* The meter's threads: one for all quick sources, and one for each slow source. Called locked. */
#ifndef JT_METER_COLLECTOR_H
#define JT_METER_COLLECTOR_H

#include "library/meter/state.h"

/* The body of the thread for the quick sources. It is given the meter, and takes the lock. */
void *jt_collector_run(void *argument);
/* Opens a slow source on its own thread, which then goes on to read it. */
int jt_collector_open_slow(struct jt_source *source);
/* Waits for that, and abandons the source at its timeout. */
void jt_collector_await_open(struct jt_source *source);
/* Has the source find its remaining channels. False if it does not answer in time. */
bool jt_collector_list(struct jt_source *source);
/* Has the source's requested channels read now: by its own thread if it has one. */
void jt_collector_ask(struct jt_source *source);
/* Waits for the answer. Returns whether it came. */
bool jt_collector_await(struct jt_source *source, int64_t deadline_ns);
/* Lets go of the lock until then. On a virtual clock it returns at once. */
void jt_collector_rest(struct jtap_meter *meter, int64_t deadline_ns);
void jt_collector_stop(struct jtap_meter *meter);

#endif
