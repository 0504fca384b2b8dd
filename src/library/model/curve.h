/*
 * A track's energy so far, at any moment near its latest readings.
 *
 * A reading says what the sensor held at some time within the last update period. Two readings
 * close together, of which the second has moved, date that update and so the one before it.
 */
#ifndef JT_MODEL_CURVE_H
#define JT_MODEL_CURVE_H

#include "library/model/accumulator.h"

#include <stddef.h>

/* The energy up to a moment. */
struct jt_cut {
    int64_t at_ns;
    double joules;
    double error;   /* from not having a reading of just that moment */
    double doubt;   /* what gaps, sampling and models have added to the bound so far */
    unsigned flags; /* of the readings around it */
};

struct jt_point {
    double joules, doubt;
    int64_t earliest_ns, latest_ns; /* it was the truth at some time between these */
    int64_t likely_ns;
    unsigned flags; /* of the time since the point before */
};

/* Starts zeroed. */
struct jt_curve {
    const struct jt_sensor *sensor;
    struct jt_tally tally; /* the latest that was believed */
    bool failing;
    struct jt_point points[3]; /* the latest, in order */
    size_t count;
    double measured_joules, measured_seconds, highest_watts;
    struct jt_cut last_cut, last_edge;
};

/* The tally may be one that it has seen, or come from another sensor when the last has failed. */
void jt_curve_add(struct jt_curve *curve, const struct jt_sensor *sensor,
                  const struct jt_tally *tally);

/* Whether the readings that say most about `at_ns` are in, or are overdue by `now_ns`. */
bool jt_curve_is_ready(const struct jt_curve *curve, int64_t at_ns, int64_t now_ns);

/* Call it for moments in order. At an edge, power may have changed abruptly. */
struct jt_cut jt_curve_cut(struct jt_curve *curve, int64_t at_ns, bool at_edge);

#endif
