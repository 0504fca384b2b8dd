/* What the three routes to RAPL share, so that each gives a counter the same place in the tree. */
#ifndef JT_SOURCES_COMMON_RAPL_H
#define JT_SOURCES_COMMON_RAPL_H

#include "library/sources/common/built_in.h"

#include <stdbool.h>

enum jt_rapl_zone {
    JT_RAPL_PACKAGE,
    JT_RAPL_CORES,
    JT_RAPL_UNCORE,
    JT_RAPL_DRAM,
    JT_RAPL_PSYS,
    JT_RAPL_ONE_CORE, /* AMD's "core" */
    JT_RAPL_OTHER,
};

struct jt_rapl_counter {
    /* The route sets name, label, handle, scale, modulus, step, traits and rating. */
    struct jtap_channel_spec spec;
    enum jt_rapl_zone zone;
    unsigned package, die;  /* hardware ids */
    const char *unreadable; /* why, if so. Such a counter needs no name, and then has no channel. */

    unsigned die_number; /* for jt_rapl_add(): from 0 in the package, and equal among mirrors */
};

/* The raw value of the counter with this handle. */
typedef int jt_rapl_read(struct jtap_probe *probe, void *handle, uint64_t *value);

/*
 * Adds a channel for each counter, earlier ones ranking first within a domain, and declares the
 * parts whose counters are unreadable. `read` finds the dies that mirror one counter; with NULL
 * all dies are independent.
 */
void jt_rapl_add(struct jtap_probe *probe, struct jt_rapl_counter *counters, size_t count,
                 jt_rapl_read *read);

/* The zone that powercap calls "core", "uncore" or "dram"; else JT_RAPL_OTHER. */
enum jt_rapl_zone jt_rapl_subzone_named(const char *name);

/* "package-1" or "package-1-die-1", as powercap has it. */
const char *jt_rapl_package_name(struct jtap_probe *probe, unsigned package, unsigned die,
                                 bool several_dies);

#endif
