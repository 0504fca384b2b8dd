/* The records of a chunk of weights. */
#ifndef JT_RECORD_WEIGHTS_H
#define JT_RECORD_WEIGHTS_H

#include "library/model/fits.h"
#include "library/record/wire.h"

/* Writes or reads one stretch. `previous_ns` is where the chunk's last one ended, or 0. */
void jt_wire_weights(struct jt_wire *wire, struct jt_weights *weights, int64_t *previous_ns,
                     size_t track_count);

/* A record of a chunk of marks. */
void jt_wire_fitted(struct jt_wire *wire, struct jt_fitted *fitted, size_t track_count);

#endif
