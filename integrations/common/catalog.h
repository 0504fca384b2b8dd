/* Names and describes the events that a meter offers. */
#ifndef JT_INTEGRATIONS_CATALOG_H
#define JT_INTEGRATIONS_CATALOG_H

#include "common/events.h"
#include "library/base/arena.h"
#include "library/meter/observer.h"

/* It outlives the meter. Zeroed, it is empty. */
struct jt_catalog {
    struct jt_arena arena;
    struct jt_tool_event *events;
    size_t count;
};

int jt_catalog_fill(struct jt_catalog *catalog, struct jtap_meter *meter);

/* The domain of an energy or power event in any meter's tree, or NULL if that has none like it. */
const struct jt_domain *jt_catalog_domain(const struct jt_tool_event *event,
                                          const struct jt_tree *tree);

#endif
