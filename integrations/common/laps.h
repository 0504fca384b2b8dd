/*
 * Energy since a restart, for tools that read and restart at any pace and add up what they get.
 *
 * Spans that are shorter than a sensor's update do not add up: each is an extrapolation, cut off at
 * zero. So each domain has one reading that never falls, and a restart only moves its zero.
 */
#ifndef JT_INTEGRATIONS_LAPS_H
#define JT_INTEGRATIONS_LAPS_H

#include "library/meter/observer.h"

/* Zeroed at first. Figures are joules. */
struct jt_lap {
    const struct jt_domain *domain; /* NULL while it is not in use */
    double reading, zero;
    double before_span, in_span, watts;
    uint64_t update; /* the one that `in_span` and `watts` are from */
    uint64_t round;  /* the last in which it was read */
};

/* Domains that are read together and restarted together. Set the first three, and zero the rest. */
struct jt_laps {
    struct jtap_meter *meter;
    struct jt_lap *each;
    size_t count;

    int64_t begin_ns, now_ns; /* of the laps, as of the latest round */
    struct jtap_span *span;
    bool continues; /* this round of restarting comes straight after one of reading */

    /* Private. */
    uint64_t update, round;
    int64_t reuse_ns;
    int64_t read_ns; /* when the round of reading last did any work; 0 in one of restarting */
    bool looked;
    int habit;
    struct jt_thread_effort {
        int64_t cpu_ns;
        long sleeps;
    } effort; /* until the span's latest update, while the habit is firm */
};

/* Each begins a round, in which any of the laps are then read, or restarted. */
void jt_laps_begin_reading(struct jt_laps *laps);
void jt_laps_begin_restarting(struct jt_laps *laps);

/* Brings `span` up to the round's time, once a round. Returns whether it could. */
bool jt_laps_look(struct jt_laps *laps);

/* Tells of slow work within a round of reading, which is then no pause before a restart. */
void jt_laps_note_work(struct jt_laps *laps);

/* Joules since its restart, or NaN where jt_readout_energy() has none. They never fall. */
double jt_lap_read(struct jt_laps *laps, struct jt_lap *lap);

/*
 * Straight after a round of reading, the new lap begins where that reading ended the last one.
 * Returns 0, -ENODATA if a sensor is not answering, or another negative errno value.
 */
int jt_lap_restart(struct jt_laps *laps, struct jt_lap *lap);

void jt_laps_free(struct jt_laps *laps);

#endif
