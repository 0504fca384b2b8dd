/* A node's energy from a start onwards, for a daemon that asks now and then and outlives faults. */
#ifndef JT_SLURM_ODOMETER_H
#define JT_SLURM_ODOMETER_H

#include "node.h"

/* Slurm asks whenever a task ends. A lap between two of the table's updates would show nothing. */
#define JT_SHORTEST_LAP_SECONDS 1.0

/* Energy, and the time in which it was measured. */
struct jt_mileage {
    double joules, seconds;
};

/* A figure that is not known is NaN. */
struct jt_odometer_reading {
    double joules;     /* since the start */
    double mean_watts; /* over the time that was measured */
    double watts;      /* since the previous reading, or up to a second longer */
    struct jt_mileage measured;
    const char *trouble; /* why `watts` is not known, or NULL */
    bool needs_notice;   /* so much of `joules` is bridged */
};

struct jt_odometer {
    struct jt_slurm_node node;
    int64_t started_ns;
    struct jtap_meter *meter; /* NULL until the service is first found */
    struct jtap_span *lap;
    struct jt_mileage earlier; /* of the laps before */
};

void jt_odometer_start(struct jt_odometer *odometer, struct jt_slurm_node node);

struct jt_odometer_reading jt_odometer_read(struct jt_odometer *odometer);

/* Accepts a zeroed one. */
void jt_odometer_stop(struct jt_odometer *odometer);

/* The joules of a stretch, bridged at its mean power. NaN if too little of it was measured. */
double jt_mileage_joules(struct jt_mileage measured, double seconds);

#endif
