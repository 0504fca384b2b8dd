/* What commands that describe the machine have in common: a meter, a page, and perhaps JSON. */
#ifndef JT_COMMON_LISTING_H
#define JT_COMMON_LISTING_H

#include "analysis/inventory.h"
#include "commands/common/meter_options.h"
#include "output/destination.h"

struct jt_listing {
    struct jtap_meter *meter;
    struct jt_inventory inventory; /* without channels */
    struct jt_page page;           /* for standard output, unless JSON goes there */
    struct jt_destination text;
    struct jt_destination json; /* closed without --json */
};

/* Follows JT_METER_OPTIONS and --json, and writes out what `describe` prints unless that fails. */
int jt_listing_show(struct jt_call *call,
                    int (*describe)(struct jt_listing *listing, struct jt_call *call));

#endif
