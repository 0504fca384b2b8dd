/*
 * Measuring begins before a command does and ends after it: as a rule by microseconds, but by any
 * time if the process that measures is stopped or starved. This allows for that time.
 */
#ifndef JT_MODEL_LIFETIME_H
#define JT_MODEL_LIFETIME_H

#include "library/model/figures.h"

/* Something happened between these two times. Zeroed if it is the edge of measuring itself. */
struct jt_moment {
    int64_t earliest_ns, latest_ns;
};

struct jt_lifetime {
    struct jt_moment began, ended;
};

/* How much of the measured time lay outside the command's. Zeroed if next to none did. */
struct jt_excess {
    int64_t least_ns, most_ns;
};

/* Makes `all` run from the first beginning to the last end. */
void jt_lifetime_join(struct jt_lifetime *all, const struct jt_lifetime *one);

struct jt_excess jt_excess_of(const struct jt_lifetime *lifetime, const struct jt_stretch *stretch);

/* The time that is taken off the figures. A short excess only widens their bounds. */
int64_t jt_excess_taken_off(struct jt_excess excess);

/*
 * Changes the figures of a stretch that has been evaluated. `missed_ns` is
 * the command's time that lay outside the stretch, and only widens the bounds.
 */
void jt_stretch_allow_for(struct jt_stretch *stretch, const struct jt_tree *tree,
                          struct jt_excess excess, int64_t missed_ns);

#endif
