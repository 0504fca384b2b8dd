/*
 * The fitted model. At each tenth of full load,
 * log(watts per unit) = the CPU kind's base + the sum of each exponent times log(its feature).
 */
#ifndef JT_SOURCES_COMMON_LOAD_CURVE_TABLE_H
#define JT_SOURCES_COMMON_LOAD_CURVE_TABLE_H

#include "library/sources/common/load_curve.h"

enum jt_curve_view {
    JT_CURVE_HOST,  /* the whole machine is visible; the unit is a core */
    JT_CURVE_SHARE, /* a part of it is; the unit is a thread */
    JT_CURVE_VIEWS
};

enum jt_curve_match {
    JT_CURVE_FITTED,
    JT_CURVE_OTHER_GENERATION,
    JT_CURVE_UNLIKE,
    JT_CURVE_MATCHES
};

enum jt_curve_feature {
    JT_CURVE_CLOCK, /* over jt_curve_reference_mhz */
    JT_CURVE_GIB_PER_UNIT,
    JT_CURVE_CORES_PER_PACKAGE,
    JT_CURVE_PACKAGES,
    JT_CURVE_FEATURES
};

struct jt_curve_fit {
    struct {
        double below, above;
    } intervals[JT_CURVE_MATCHES];
    struct jt_curve_term {
        double least, most; /* in the data; the model is not trusted outside */
        double exponents[JT_CURVE_POINTS];
    } terms[JT_CURVE_FEATURES];
};

struct jt_cpu_kind {
    char name[16];
    char vendor[16]; /* "" for any */
    unsigned family; /* 0 for any */
    unsigned first_model, last_model;
    unsigned first_stepping, last_stepping;
    enum jt_curve_match match;
    double base[JT_CURVE_VIEWS][JT_CURVE_POINTS];
};

extern const double jt_curve_reference_mhz;
extern const struct jt_curve_fit jt_curve_fits[JT_CURVE_VIEWS];
/* The first that matches applies. The last matches every CPU. */
extern const struct jt_cpu_kind jt_cpu_kinds[];

#endif
