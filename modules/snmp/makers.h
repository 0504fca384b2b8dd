/* Where the makers of rack PDUs keep their watts. */
#ifndef JT_SNMP_MAKERS_H
#define JT_SNMP_MAKERS_H

#include "snmp/values.h"

enum jt_rows {
    JT_OUTLETS, /* each is an input, named by its index */
    JT_DEVICES, /* those with the same first index are the phases or inlets of one device */
    JT_PHASES,  /* all together are the whole */
};

/* Each text is an OID with a '*' for each part of the index. All but `values` may be NULL. */
struct jt_mib_column {
    const char *values;
    enum jt_rows rows;
    double scale;          /* watts in one count */
    const char *digits;    /* how many of a value's digits are decimals */
    const char *available; /* 1 while the value is valid */
    const char *labels;
    const char *ratings;
    double rating_scale;
};

struct jt_maker {
    struct jt_mib_column totals[3]; /* the first that has a value is used */
    struct jt_mib_column outlets;
};

#define JT_MAKER_NAMES "APC, Eaton, Raritan, Schleifenbauer and ServerTech"

/* NULL after the last. */
const struct jt_maker *jt_maker(size_t index);

/* The column that `name` is, or lies in; else NULL. */
const struct jt_mib_column *jt_column_around(const struct jt_oid *name);

#endif
