/*
 * Separates parts that take turns within a sensor's update: regions, functions or kernels. Each
 * update is one equation, in which the energy is the sum of each part's power times its time.
 *
 * Divide by time first (divide.h), and give a fit the same activity and readings. At the end it
 * replaces the shares that it can better. Pure. Its memory is bounded: of a long run it keeps an
 * evenly spread selection. docs/regions.md has the method.
 */
#ifndef JT_MODEL_FIT_H
#define JT_MODEL_FIT_H

#include "library/model/accumulator.h"

#include <stddef.h>

/* How a figure came about, or else why it is still a share by time. In order of concern. */
enum jt_separation {
    JT_READ_APART, /* its share by time was sharp enough */
    JT_FITTED,
    JT_SAME_POWER,      /* the readings do not follow the parts */
    JT_SAME_MIX,        /* the updates do not tell it from other parts */
    JT_TOO_FEW_UPDATES, /* or too few turns, in the whole run */
    JT_UNSTEADY_POWER,  /* the readings contradict one power for each part */
};

struct jt_fit_figure {
    double joules, plus_minus;
    enum jt_separation separation;
};

/* Part 0 is the root of the tree: its own figure is the rest, and its whole is everything. */
struct jt_fit_part {
    uint32_t parent;                 /* a lower number */
    struct jt_fit_figure own, whole; /* the same, if it has no descendants */
    /*
     * Parts whose own figures were not separated may have a sum that was. They then have the same
     * `group`, which is the number of one of them, and this bound on that sum. Otherwise 0.
     */
    uint32_t group;
    double group_plus_minus;
};

struct jt_fit_options {
    int64_t from_ns, to_ns; /* what is divided; the end may be INT64_MAX until it is known */
    int64_t offset_ns;      /* by how much the readings' clock may differ from the activity's */
};

struct jt_fit;

/* For one track. NULL if memory runs out. If it does so later, the fit changes nothing. */
struct jt_fit *jt_fit_new(const struct jt_sensor *sensor, const struct jt_fit_options *options);

/*
 * Every reading in order, also those that have not moved, since they date the next update. A row of
 * a log has no `blur_ns`.
 */
void jt_fit_add_reading(struct jt_fit *fit, const struct jt_tally *tally);

/*
 * An actor had this weight between two times, as for jt_divide(). Actors are small numbers from 1.
 * Any order will do, but one near that of time takes less room. What the weights leave of 1 is the
 * rest's.
 */
void jt_fit_add_activity(struct jt_fit *fit, uint32_t actor, int64_t from_ns, int64_t to_ns,
                         double weight);

/* Of activity that was added: it had so many calls, which took `call_ns` in all. */
void jt_fit_note_calls(struct jt_fit *fit, uint32_t actor, int64_t length_ns, double weight,
                       double calls, double call_ns);

/* Some of the activity's times are rounded to steps of this length. */
void jt_fit_note_grain(struct jt_fit *fit, double grain_ns);

struct jt_fit_question {
    int64_t to_ns;
    struct jt_fit_part *parts; /* with the shares by time, which add up */
    size_t part_count;
    const uint32_t *part_of; /* by actor; NULL if each actor is the part of its number */
    /* By part, if activity is only sampled: a share p of t ns has the variance p (1 - p) this / t.
     */
    const double *noise_ns;
    int64_t sampling_ns; /* an edge may then lie anywhere in so long a time */
    bool may_alias;      /* the samples' pattern may be false, so flat readings prove nothing */
};

/*
 * Changes the parts in place. They still add up, and the root's whole stays. It takes from
 * a tenth of a second to about one with many parts, so hold no lock.
 */
void jt_fit_solve(const struct jt_fit *fit, const struct jt_fit_question *question);

/* Accepts NULL. */
void jt_fit_free(struct jt_fit *fit);

#endif
