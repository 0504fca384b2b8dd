/*
 * Turns steps and readings into charges. A step waits until every track has been read after its
 * end; then each region gets its share of the energy between the step's two cuts.
 */
#ifndef JT_MODEL_APPORTION_H
#define JT_MODEL_APPORTION_H

#include "library/model/accumulator.h"
#include "library/model/charge.h"
#include "library/model/shares.h"

struct jt_apportioner;

/* NULL if memory runs out. It calls only the sink's `charge`. */
struct jt_apportioner *jt_apportioner_new(size_t track_count, const struct jt_region_sink *sink);

/* Before the first step. A track is otherwise everybody's, as it is if memory runs out. */
void jt_apportioner_set_audience(struct jt_apportioner *apportioner, size_t track, int audience);

/* Steps follow one another with no gap; the first has no length. */
void jt_apportioner_add_step(struct jt_apportioner *apportioner, const struct jt_marked_step *step);

/* A track's tally as it stands at `now_ns`, whether or not it has changed. */
void jt_apportioner_add_reading(struct jt_apportioner *apportioner, size_t track,
                                const struct jt_sensor *sensor, const struct jt_tally *tally,
                                int64_t now_ns);

/* Charges the steps whose readings are in; with `all`, the others too. */
void jt_apportioner_settle(struct jt_apportioner *apportioner, bool all);

/* Accepts NULL. */
void jt_apportioner_free(struct jt_apportioner *apportioner);

#endif
