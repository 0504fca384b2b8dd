/* What is known about each driver's sensors: where they belong, and how fresh they are. */
#ifndef JT_SOURCES_COMMON_DRIVERS_H
#define JT_SOURCES_COMMON_DRIVERS_H

#include "library/sources/common/sensors.h"

enum jt_placement {
    JT_PLACE_UNKNOWN,  /* sensor/CHIP.LABEL */
    JT_PLACE_NOWHERE,  /* out of the tree: read only if somebody names it */
    JT_PLACE_BY_LABEL, /* sensor/LABEL */
    JT_PLACE_FIXED,    /* `domain` and `covers`, with the number that was matched for '#' */
    JT_PLACE_IF_ALONE, /* the same, if the driver has no other chip */
    JT_PLACE_BY_ORDER, /* the same, with the chip's rank among the driver's devices */
    JT_PLACE_SOCKET,   /* as JT_PLACE_BY_ORDER, or the module that is in that socket */
    JT_PLACE_BY_NODE,  /* the same, with the socket of the NUMA node that was matched */
    JT_PLACE_MODULE,   /* as JT_PLACE_FIXED, and it also covers that socket's GPUs */
    JT_PLACE_GPU,      /* the device's GPU, or `domain` under it if an earlier sensor has that */
    JT_PLACE_IN_GPU,   /* `domain` under the device's GPU */
    JT_PLACE_POWER9,   /* see power9.h */
};

enum {
    JT_WHOLE_PERIOD = -1
};

struct jt_driver_rule {
    /* Patterns for jt_match(), with at most one number among them. NULL matches anything. */
    const char *driver, *label, *file;

    enum jt_placement placement;
    const char *domain, *covers;

    int period_ms;    /* unless the chip states it */
    int window_ms;    /* unless the sensor states it; may be JT_WHOLE_PERIOD */
    uint64_t modulus; /* of its energy files */
    double min_watts, max_watts;
    unsigned power_step; /* the resolution of its power files, if that is coarse */
    uint8_t point;       /* enum jtap_point */
    uint8_t traits;
};

/* The first rule that fits; there always is one. `number` gets what its '#' matched. */
const struct jt_driver_rule *jt_driver_rule(const struct jt_chip_sensor *sensor, unsigned *number);

/* Rails that add up to a domain, if all are there. Those of one socket have the same number. */
struct jt_rail_sum {
    const char *driver;
    const char *name; /* of the channel, after the chip's */
    const char *domain;
    double min_watts;
    const char *labels[JT_MOST_TERMS + 1];
};

/* Ends with a NULL driver. */
extern const struct jt_rail_sum jt_rail_sums[];

#endif
