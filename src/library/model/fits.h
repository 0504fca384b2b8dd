/* The fits of a run's tracks, whose actors are the regions of its weights. */
#ifndef JT_MODEL_FITS_H
#define JT_MODEL_FITS_H

#include "library/model/fit.h"
#include "library/model/weights.h"

struct jt_fits;

/* What a fit made of one region's part of one track. With JT_NO_REGION, of what lies outside. */
struct jt_fitted {
    uint32_t region, track;
    struct jt_fit_part part;
};

/* NULL if memory runs out. */
struct jt_fits *jt_fits_new(size_t track_count);

/* Before the track's readings and any weights. A model gets no fit: it knows no more than time. */
void jt_fits_begin(struct jt_fits *fits, size_t track, const struct jt_sensor *sensor,
                   const struct jt_fit_options *options);

/* Passes over those of any other sensor than the track began with. */
void jt_fits_add_reading(struct jt_fits *fits, size_t track, const struct jt_sensor *sensor,
                         const struct jt_tally *tally);

void jt_fits_add_weights(struct jt_fits *fits, const struct jt_weights *weights);

/* Call it for each stretch as it ends. Whether calls have of late been brief for the track. */
bool jt_fits_want_dates(struct jt_fits *fits, size_t track, const struct jt_weights *weights);

/* NULL if the track has none, or there were no regions. */
const struct jt_fit *jt_fits_of(const struct jt_fits *fits, size_t track);

/* Accepts NULL. */
void jt_fits_free(struct jt_fits *fits);

#endif
