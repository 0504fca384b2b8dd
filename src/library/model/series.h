/*
 * A series: a track's energy so far at any moment, with its error. A live run, a recording and an
 * imported log all feed one with tallies.
 *
 * A reading says what the sensor held at some time within the last update period. Two readings
 * close together, of which the second has moved, date that update and so the one before it.
 */
#ifndef JT_MODEL_SERIES_H
#define JT_MODEL_SERIES_H

#include "library/model/figures.h"

#include <stddef.h>

/* An update of a counter, or a sample of power. Amounts count from the first point. */
struct jt_point {
    double joules, doubt;
    int64_t lost_ns;
    int64_t earliest_ns, latest_ns; /* it was the truth at some time between these */
    int64_t likely_ns;
    unsigned flags; /* of the time since the point before */
};

/* The energy up to a moment. */
struct jt_cut {
    int64_t at_ns;
    double joules;
    double error;     /* from not having a reading of just that moment */
    double doubt;     /* what gaps, sampling and models have added to the bound so far */
    int64_t lost_ns;  /* the time so far whose joules are a guess */
    double max_watts; /* the most that the part can draw */
    unsigned flags;   /* of the readings around it */
};

/*
 * Starts zeroed. It keeps its points until a later moment is cut. If they grow too many it drops
 * every other one, which widens errors and loses no energy.
 */
struct jt_energy_series {
    const struct jt_sensor *sensor;
    struct jt_tally tally; /* the latest that was believed */
    bool failing, was_cut;

    bool knows_gap_watts; /* if not, a gap counts at the mean power so far */
    double gap_watts;

    struct jt_point *points;
    size_t count, capacity;
    size_t cursor; /* the last point that is not after the latest cut, or 0 */
    double measured_joules, measured_seconds, highest_watts;
    struct jt_cut last_cut, last_edge;
};

/* The tally may be one that it has seen, or come from another sensor when the last has failed. */
void jt_series_add(struct jt_energy_series *series, const struct jt_sensor *sensor,
                   const struct jt_tally *tally);

static inline void jt_series_add_relay(struct jt_energy_series *series,
                                       const struct jt_relay *relay)
{
    const struct jt_input *input = jt_relay_input(relay);

    jt_series_add(series, input->sensor, &input->accumulator->tally);
}

/* Whether the readings that say most about `at_ns` are in, or are overdue by `now_ns`. */
bool jt_series_is_ready(const struct jt_energy_series *series, int64_t at_ns, int64_t now_ns);

/* Call it for moments in order. At an edge, power may have changed abruptly. */
struct jt_cut jt_series_cut(struct jt_energy_series *series, int64_t at_ns, bool at_edge);

/* Leaves it zeroed. */
void jt_series_free(struct jt_energy_series *series);

#endif
