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

/* Follows JT_METER_OPTIONS and --json. Call jt_listing_end() even if it fails. */
int jt_listing_begin(struct jt_listing *listing, struct jt_call *call);

/* Writes out what was printed, unless `status` is a failure, and frees all. Returns the status. */
int jt_listing_end(struct jt_listing *listing, int status);

#endif
