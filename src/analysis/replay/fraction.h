/* One recording's part of a sensor that others read too: at each moment, they get equal parts. */
#ifndef JT_REPLAY_FRACTION_H
#define JT_REPLAY_FRACTION_H

#include <jouletap/jouletap.h>

#include <stdint.h>

struct jt_turn {
    int64_t from_ns; /* it lasts until the next; the last is for ever */
    double part;
    double earned_ns; /* the integral of `part` up to `from_ns` */
};

struct jt_fraction {
    struct jt_turn *turns;
    size_t count; /* at least 1 */
};

/* The mean part over a stretch. `swing`, if not NULL, gets how far its ends are from that. */
double jt_fraction_mean(const struct jt_fraction *fraction, int64_t from_ns, int64_t to_ns,
                        double *swing);

/* What a fraction has given of a track so far. Starts zeroed. */
struct jt_given_energy {
    double whole_joules, joules;
    double doubt_joules; /* from steps within which the part changed */
    double largest_part;
};

/* Takes a step's joules, which may be NaN, and returns the recording's part of them. */
double jt_portion_add(struct jt_given_energy *portion, const struct jt_fraction *fraction,
                      int64_t from_ns, int64_t to_ns, double joules);

/* Cuts the track's energy over those steps down to the portion. */
void jt_portion_apply(const struct jt_given_energy *portion, struct jtap_energy *energy);

#endif
