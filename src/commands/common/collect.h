/* Copies what a meter knows into the plain structures. Their strings still belong to the meter. */
#ifndef JT_COMMON_COLLECT_H
#define JT_COMMON_COLLECT_H

#include "analysis/inventory.h"
#include "library/base/arena.h"
#include "library/meter/meter.h"

/* The sources, the basis and the domains. */
int jt_collect_inventory(struct jt_inventory *inventory, struct jtap_meter *meter,
                         struct jt_arena *arena);

/* The channels that the patterns name, or all if there are none, as yet without values. */
int jt_collect_channels(struct jt_inventory *inventory, struct jtap_meter *meter,
                        const char *const *patterns, size_t count, struct jt_arena *arena);

/* Reads those channels; unless `all`, only the ones that can stand for a domain. */
int jt_collect_values(struct jt_inventory *inventory, struct jtap_meter *meter, bool all,
                      struct jt_arena *arena);

#endif
