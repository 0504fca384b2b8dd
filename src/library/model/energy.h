/* From two tallies to a figure: joules with their bound, coverage and flags. */
#ifndef JT_MODEL_ENERGY_H
#define JT_MODEL_ENERGY_H

#include "library/model/accumulator.h"

#include <jouletap/jouletap.h>

/* A tally as it stood at one moment. */
struct jt_mark {
    const struct jt_tally *tally;
    int64_t at_ns;
};

/* The skew of a figure that is all from this sensor, given its joules and its whole bound. */
double jt_skew_of(const struct jt_sensor *sensor, const struct jtap_energy *energy);

/* The energy between two marks. Leaves the channel and the peak unknown. */
struct jtap_energy jt_energy_between(const struct jt_sensor *sensor, struct jt_mark begin,
                                     struct jt_mark end);

/* A stretch that was not measured at all, bridged at `watts`. */
struct jtap_energy jt_energy_bridged(const struct jt_sensor *sensor, const struct jt_tally *tally,
                                     double seconds, double watts);

/* The energy over two stretches in a row, measured by different sensors. */
struct jtap_energy jt_energy_joined(const struct jtap_energy *first,
                                    const struct jtap_energy *second);

enum jt_bridging {
    JT_SILENTLY,
    JT_WITH_NOTICE,
};

/* Whether enough was measured to bridge the rest. Less will do if the user is told of the gap. */
static inline bool jt_is_covered(double coverage, enum jt_bridging bridging)
{
    return coverage >= (bridging == JT_WITH_NOTICE ? 0.9 : 0.99);
}

/* A sum with no terms yet, whose joules are unknown. */
struct jtap_energy jt_energy_unknown(double seconds, enum jtap_method method);

/* Adds a term over the same time. One that is unknown is left out, and makes the sum partial. */
void jt_energy_add(struct jtap_energy *sum, const struct jtap_energy *term);

/* What is left of a whole without its parts. Unknown if any of them is. */
struct jtap_energy jt_energy_remainder(const struct jtap_energy *whole,
                                       const struct jtap_energy *parts);

/* Accounts for time that the machine slept through, which is never bridged. */
void jt_energy_note_suspend(struct jtap_energy *energy, int64_t asleep_ns);

#endif
