/* Turns a stretch's weights and energy into charges: a run's own energy, or a log's laid over it.
 */
#ifndef JT_MODEL_APPORTION_H
#define JT_MODEL_APPORTION_H

#include "library/model/series.h"
#include "library/model/weights.h"

struct jt_apportioner;

/*
 * Charges the regions below `region_limit`, from so many further views. NULL if memory runs out. It
 * calls only the sink's `charge`.
 */
struct jt_apportioner *jt_apportioner_new(size_t track_count, uint32_t region_limit,
                                          size_t further_views, const struct jt_region_sink *sink);

/* One that carries on from here with another sink, and leaves this as it is. NULL as above. */
struct jt_apportioner *jt_apportioner_copy(const struct jt_apportioner *apportioner,
                                           const struct jt_region_sink *sink);

/*
 * The cuts are by track. The stretch begins where the last one ended, unless that was closed. A
 * view whose track is `track_count` serves none.
 */
void jt_apportion(struct jt_apportioner *apportioner, const struct jt_weights *weights,
                  const struct jt_cut *begins, const struct jt_cut *ends);

/* No stretch follows on from the last, which had these `ends`: their errors count in full. */
void jt_apportion_close(struct jt_apportioner *apportioner, const struct jt_cut *ends);

/* Accepts NULL. */
void jt_apportioner_free(struct jt_apportioner *apportioner);

#endif
