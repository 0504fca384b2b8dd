/* A meter's lock, and the references that keep its memory. */
#ifndef JT_METER_LOCK_H
#define JT_METER_LOCK_H

#include "library/meter/state.h"

/* An empty meter with one reference, as after jt_meter_enter(). NULL if memory runs out. */
struct jtap_meter *jt_meter_new(void);

/* Takes the lock, or fails if the meter is NULL, closed or inherited through fork(). */
int jt_meter_enter(struct jtap_meter *meter);
/* Ends each successful jt_meter_enter(). In between, the thread cannot be cancelled. */
void jt_meter_leave(struct jtap_meter *meter);
bool jt_meter_is_inherited(const struct jtap_meter *meter);
/* Drops a reference and the lock. The last one frees the meter. */
void jt_meter_release(struct jtap_meter *meter);

/* Calls `last` as between entering and leaving, and then drops the owner's reference. */
void jt_meter_disown(struct jtap_meter *meter, void (*last)(struct jtap_meter *meter));

#endif
