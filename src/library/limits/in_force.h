/* The limits that a result was measured under, whoever set them. */
#ifndef JT_LIMITS_IN_FORCE_H
#define JT_LIMITS_IN_FORCE_H

#include "library/model/limit.h"

#include <jouletap/jouletap.h>

/* Without those of other jobs' GPUs. They are not known if memory or descriptors run out. */
struct jt_limits jt_limits_read(struct jtap_meter *meter, struct jt_arena *arena);

/*
 * Marks those that are no longer as they were, and reads the clocks that this process has capped.
 * Returns whether there was any of either.
 */
bool jt_limits_note_changes(struct jt_limits *limits, struct jtap_meter *meter);

/* The same, and adds those that have been set since, as partial. `arena` has the list. */
bool jt_limits_conclude(struct jt_limits *limits, struct jtap_meter *meter, struct jt_arena *arena);

#endif
