/*
 * Holds each channel against what else the machine says: its part's rating, the timing of its own
 * updates, its device's power reading, and the parts within it. docs/model.md has the rules.
 */
#ifndef JT_MODEL_WITNESS_H
#define JT_MODEL_WITNESS_H

#include "library/model/accumulator.h"
#include "library/model/tree.h"

/* ---- The rating ----------------------------------------------------------------------------- */

/* Lowers `max_watts` to what a part with this rating could draw. 0 is no rating. */
void jt_sensor_set_rating(struct jt_sensor *sensor, double rated_watts);

/* The most that the part is taken to draw while nobody measures, given the most that was seen. */
double jt_ceiling_watts(const struct jt_sensor *sensor, const struct jt_tally *tally,
                        double seen_watts);

/* ---- Its own updates: for the accumulator, before it takes a changed value ------------------ */

enum {
    /* Two changes in quick succession show that the period holds; eight slow ones, what it is. */
    JT_ENOUGH_EVIDENCE = 8
};

/* A counter's rise can tell of its period only while that is in question, which is seldom. */
static inline bool jt_period_is_in_question(const struct jt_accumulator *accumulator,
                                            const struct jt_sensor *sensor)
{
    return accumulator->evidence < JT_ENOUGH_EVIDENCE || accumulator->tally.period_us ||
           accumulator->still_ns > 2 * sensor->period_ns;
}

void jt_witness_period(struct jt_accumulator *accumulator, const struct jt_sensor *sensor,
                       double joules, int64_t took_ns);

/* For a rise at over half of `max_watts`, and for the one that follows a leap. */
void jt_witness_leap(struct jt_accumulator *accumulator, const struct jt_sensor *sensor,
                     double joules, int64_t took_ns);
void jt_witness_sample(struct jt_accumulator *accumulator, const struct jt_sensor *sensor,
                       double watts, int64_t now_ns);

/* When a new counter should be read again to show its true update period, or INT64_MAX. */
int64_t jt_witness_next_look_ns(const struct jt_accumulator *accumulator,
                                const struct jt_sensor *sensor);

/* ---- The device's power reading ------------------------------------------------------------- */

/* A trait of a counter that takes milliseconds of CPU time to read, where its power does not. */
#define JT_TRAIT_DEAR (1U << 30)

/* The time over which a counter and a power reading are being compared. Starts zeroed. */
struct jt_cross_check {
    struct jt_tally counter, power; /* at its start */
    double highest_watts;
};

/* Call it when both have been read. Sets or clears `contradicted` in the counter. */
void jt_witness_power(struct jt_cross_check *check, struct jt_accumulator *counter,
                      const struct jt_sensor *counter_sensor, const struct jt_tally *power,
                      const struct jt_sensor *power_sensor);

/* Instead, if only the power has been read: the counter's next rise will not show its bursts. */
void jt_witness_rest(struct jt_cross_check *check, struct jt_tally *counter,
                     const struct jt_tally *power);

/* ---- Over a span ---------------------------------------------------------------------------- */

enum jt_witness {
    JT_UNCONTRADICTED,
    JT_BY_RATING,
    JT_BY_POWER,
    JT_BY_PARTS,
};

/* What spoke against a track's best channel. The watts are NaN where they are not known. */
struct jt_verdict {
    enum jt_witness by;
    double watts, witness_watts;
};

/* What the accumulator found between two tallies. */
struct jt_verdict jt_witness_verdict(const struct jt_sensor *sensor, const struct jt_tally *from,
                                     const struct jt_tally *to);

/* Chooses between a counter that was contradicted and the power reading that did so. */
struct jtap_energy jt_witness_choose(const struct jtap_energy *counter,
                                     const struct jtap_energy *power, struct jt_verdict *verdict);

/* How far a whole may be below its parts: two sensors' calibration, which no bound covers. */
#define JT_PARTS_TOLERANCE 0.15

/* Sets each track's `parts`. */
void jt_witness_find_parts(struct jt_tree *tree, struct jt_arena *arena);

/* Replaces a whole that is less than its parts by them, or widens its bound if it may only lag. */
void jt_witness_parts(struct jtap_energy *whole, const struct jt_sensor *sensor,
                      const struct jtap_energy *parts, struct jt_verdict *verdict);

#endif
