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
    struct jt_tally tally; /* the counts and times of the latest that was believed */
    bool failing, was_cut;
    bool starved; /* for lack of memory, it has fewer points than it should */

    bool knows_gap_watts; /* if not, a gap counts at the mean power so far */
    double gap_watts;

    struct jt_point *points;
    size_t count, capacity;
    size_t cursor;    /* the last point that is not after the latest cut, or 0 */
    int64_t final_ns; /* later readings move no date that is before this, or at it */
    double measured_joules, measured_seconds, highest_watts;
    struct jt_cut last_cut, last_edge;
};

/*
 * The tally may be one that it has seen, or come from another sensor when the last has failed.
 * Returns whether it made a new point.
 */
bool jt_series_add(struct jt_energy_series *series, const struct jt_sensor *sensor,
                   const struct jt_tally *tally);

static inline void jt_series_add_relay(struct jt_energy_series *series,
                                       const struct jt_relay *relay)
{
    const struct jt_input *input = jt_relay_input(relay);

    jt_series_add(series, input->sensor, &input->accumulator->tally);
}

/* Whether the readings that say most about `at_ns` are in, or are overdue by `now_ns`. */
bool jt_series_is_ready(const struct jt_energy_series *series, int64_t at_ns, int64_t now_ns);

/* The likely date of its first point from `at_ns` on, where a cut is surest; or else `at_ns`. */
int64_t jt_series_next_update(const struct jt_energy_series *series, int64_t at_ns);

/* Call it for moments in order. At an edge, power may have changed abruptly. */
struct jt_cut jt_series_cut(struct jt_energy_series *series, int64_t at_ns, bool at_edge);

/* For jt_series_estimate(), outside its points. */
void jt_series_extrapolate(const struct jt_energy_series *series, struct jt_cut *cut);

/*
 * The quick part of a cut, for a series that has points: fills it in at its `at_ns`, with no error
 * and whatever earlier cuts have guessed. Returns the point before, if it lies between two.
 */
static inline const struct jt_point *jt_series_estimate(struct jt_energy_series *series,
                                                        struct jt_cut *cut)
{
    size_t next = series->cursor + 1;

    while (next < series->count && series->points[next].likely_ns <= cut->at_ns)
        next++;
    series->cursor = next - 1;

    const struct jt_point *before = &series->points[next - 1];

    if (JT_UNLIKELY(next == series->count || cut->at_ns < before->likely_ns)) {
        jt_series_extrapolate(series, cut);
        return NULL;
    }

    const struct jt_point *after = before + 1;

    cut->joules = before->joules;
    cut->doubt = before->doubt;
    cut->lost_ns = before->lost_ns;
    cut->flags = before->flags | after->flags;
    if (cut->at_ns == before->likely_ns)
        return before;

    double part =
        (double)(cut->at_ns - before->likely_ns) / (double)(after->likely_ns - before->likely_ns);

    cut->joules += part * (after->joules - before->joules);
    cut->doubt += part * (after->doubt - before->doubt);
    if (JT_UNLIKELY(after->flags))
        cut->lost_ns += (int64_t)(part * (double)(after->lost_ns - before->lost_ns));
    return before;
}

/* Leaves it zeroed. */
void jt_series_free(struct jt_energy_series *series);

#endif
