/* What the readings of one sensor show: how often it updates, and the power that it sees. */
#ifndef JT_DOCTOR_CADENCE_H
#define JT_DOCTOR_CADENCE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    JT_ENOUGH_INTERVALS = 16
};

/* A value, read between two times. */
struct jt_look {
    double value;
    int64_t before_ns, after_ns;
};

/* The times between changes of the value. Zeroed is empty. */
struct jt_cadence {
    struct jt_look latest;
    size_t looks, changes;
    struct jt_look change; /* the latest: it came between those two times */
    int64_t blind_ns;      /* the longest time without a reading, from that change on */
    int64_t ceiling_ns;    /* the period is no longer than this */
    int64_t intervals[JT_ENOUGH_INTERVALS]; /* those in which no update can have been missed */
    size_t interval_count;
};

struct jt_period {
    double seconds; /* NaN if the value changed too seldom */
    bool at_most;   /* the readings were too far apart to tell more */
};

void jt_cadence_add(struct jt_cadence *cadence, const struct jt_look *look);
struct jt_period jt_cadence_period(const struct jt_cadence *cadence);

/* Mean power over a stretch of readings. Set the first two members and zero the rest. */
struct jt_plateau {
    bool counter;      /* the values are joules, not watts */
    int64_t period_ns; /* as its source expects it */
    struct jt_look latest;
    size_t looks, changes;
    double sum;
    /* A counter's first and last updates: each came between those two times. */
    struct jt_look first, last;
};

struct jt_mean_power {
    double watts; /* NaN if the readings do not tell */
    double plus_minus;
};

void jt_plateau_add(struct jt_plateau *plateau, const struct jt_look *look);
struct jt_mean_power jt_plateau_level(const struct jt_plateau *plateau);

#endif
