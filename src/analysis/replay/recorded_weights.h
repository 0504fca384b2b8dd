/* A recording's weights, stretch by stretch, for dividing other energy than its own. */
#ifndef JT_REPLAY_RECORDED_WEIGHTS_H
#define JT_REPLAY_RECORDED_WEIGHTS_H

#include "library/record/reader.h"

/*
 * Reads a reader that has just been opened to its end. Times count from the run's beginning.
 * `ranks` and `region_limit` are a walk's. Returns 0 or a negative errno value.
 */
int jt_visit_weights(struct jt_reader *reader, int ranks, uint32_t region_limit,
                     void (*visit)(void *context, struct jt_weights *weights), void *context);

#endif
