/*
 * Power over time, for a live run and a recording alike: each track's series, cut into steps. A
 * sensor tells of the time since its last update, so steps wait in a ring until every track has
 * told of them, or until the ring is full.
 */
#ifndef JT_ANALYSIS_POWER_H
#define JT_ANALYSIS_POWER_H

#include "library/model/series.h"

struct jt_power_track {
    struct jt_energy_series series;
    size_t undated;      /* so many of its last points */
    struct jt_cut taken; /* at the end of the last step, unless that had to be guessed */
    int64_t lag_ns;      /* the longest that a reading has reached back before its own step */
};

struct jt_power {
    const struct jt_tree *tree;
    struct jt_arena *arena;
    struct jt_power_track *tracks;
    double *joules;         /* by track, of the last step that was taken */
    int64_t *ends;          /* the ring */
    size_t capacity;        /* a power of two */
    uint64_t first, next;   /* the waiting steps' numbers */
    int64_t from_ns, to_ns; /* the time that they cover */
    int64_t ready_until_ns;
    int64_t resolution_ns; /* may be set: nothing shorter is shown, but for peaks */
};

/*
 * Steps follow one another with no gap. Where nothing is lost they add up to the summary, within
 * its bound. A remainder can be negative, since its sensors do not update together.
 */
struct jt_step {
    int64_t from_ns, to_ns;
    const double *joules; /* NaN where not measured */
    bool incomplete;      /* something was not measured, and sums leave it out */
};

/* False if memory runs out. The first step begins at `from_ns`. */
bool jt_power_init(struct jt_power *power, const struct jt_tree *tree, int64_t from_ns,
                   struct jt_arena *arena);

/* These take in tallies: the relays' present ones, or those at an edge. */
void jt_power_read(struct jt_power *power, const struct jt_relay *relays);
void jt_power_read_edge(struct jt_power *power, const struct jt_relay *relays,
                        const struct jt_edge *edge);

/* Ends a step, which may be empty. Add at most three before taking all that are ready. */
void jt_power_add_step(struct jt_power *power, int64_t at_ns);

/* No more readings will come, so all steps are ready. The arena tells if they lacked memory. */
void jt_power_finish(struct jt_power *power);

/* Gives the oldest step if it is ready. Its joules are by track, and last until the next. */
bool jt_power_take(struct jt_power *power, struct jt_step *step);

/* How far from its true time the steps may put some of the total's energy. */
int64_t jt_power_blur_ns(const struct jt_tree *tree, int64_t interval_ns);

/* How far outside its step any of the domain's energy so far may have been drawn. */
int64_t jt_power_lag_ns(const struct jt_power *power, const struct jt_domain *domain);
/* Where the steps so far are not shown. */
void jt_power_forget_lags(struct jt_power *power);

/* Accepts a zeroed one. */
void jt_power_free(struct jt_power *power);

#endif
