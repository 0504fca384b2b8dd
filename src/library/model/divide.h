/*
 * Divides a series' energy by weights. Regions, a profile's functions, windows and the periods of a
 * tariff are all parts of this kind. Pure, and without state: a part is a sum over stretches.
 *
 * Where a stretch's own weights add up to 1, the parts add up to its energy. What they leave is the
 * rest, which is a part like any other.
 */
#ifndef JT_MODEL_DIVIDE_H
#define JT_MODEL_DIVIDE_H

#include "library/model/series.h"

/* A part's claim on one stretch, from 0 to 1. */
struct jt_weight {
    double own;    /* gives its joules */
    double whole;  /* with the parts inside it: gives its bound */
    double before; /* `whole` in the stretch before */
};

/* Starts zeroed. */
struct jt_divided {
    double joules, plus_minus;
    unsigned flags;
};

/*
 * Adds the stretch between two cuts to a part. The error of a cut counts in the stretch that it
 * begins, so after a part's last stretch add one more with only `before` set. That may be empty.
 */
void jt_divide(struct jt_divided *part, const struct jt_cut *begin, const struct jt_cut *end,
               struct jt_weight weight);

/* The part that has all of one stretch and nothing else. */
struct jt_divided jt_divide_alone(const struct jt_cut *begin, const struct jt_cut *end);

/* The same as a figure of the series' sensor, but for its method and channel. Unknown if all is a
 * gap. */
struct jtap_energy jt_divide_energy(const struct jt_sensor *sensor, const struct jt_cut *begin,
                                    const struct jt_cut *end);

#endif
