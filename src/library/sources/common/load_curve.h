/* Modelled wall power against CPU utilisation. docs/estimate.md describes the method. */
#ifndef JT_SOURCES_COMMON_LOAD_CURVE_H
#define JT_SOURCES_COMMON_LOAD_CURVE_H

#include "library/sources/common/cpuinfo.h"

#include <jouletap/jouletap.h>

enum {
    JT_CURVE_POINTS = 11
};

/* The `max_watts` of the estimate, over its power at full load. */
#define JT_CURVE_HEADROOM 1.1

struct jt_load_curve {
    double watts[JT_CURVE_POINTS]; /* from idle to full load in tenths; never falls */
    double bound;                  /* how far the 90 % interval reaches up, as a fraction */
    double below;                  /* and down; 0 for as far as up */
    enum jtap_point point;
    char label[640]; /* which curve this is, for the user */
};

/* `threads` is at least 1. `memory_gib` is 0 if unknown. */
void jt_load_curve_choose(struct jt_load_curve *curve, const struct jt_cpuinfo *cpu,
                          unsigned threads, double memory_gib);

/* `utilisation` is from 0 to 1. */
double jt_load_curve_watts(const struct jt_load_curve *curve, double utilisation);

#endif
