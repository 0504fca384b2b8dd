/* How busy the machine is, for every recording. */
#ifndef JT_SESSION_ACTIVITY_H
#define JT_SESSION_ACTIVITY_H

#include "library/meter/meter.h"
#include "library/record/recording.h"

enum {
    JT_ACTIVITY_SERIES_MAX = 2
};

struct jt_activity_watch {
    struct jt_watch *cpu, *memory; /* NULL where the machine does not tell */
    double idle_seconds, all_seconds;
};

void jt_activity_begin(struct jt_activity_watch *activity, struct jtap_meter *meter);

/* Fills in the series that it has, and returns how many. */
size_t jt_activity_series(const struct jt_activity_watch *activity, struct jt_series *series);

/* A value for each of those, or NaN. The CPU's is the mean since its last value. */
void jt_activity_read(struct jt_activity_watch *activity, double *values);

void jt_activity_free(struct jt_activity_watch *activity);

#endif
