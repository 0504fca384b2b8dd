/* The counters of the domains and of the total. They outlive the trees that feed them. */
#ifndef JT_SERVE_METRICS_COUNTERS_H
#define JT_SERVE_METRICS_COUNTERS_H

#include "commands/serve/metrics/exposition.h"
#include "library/model/tree.h"

/* What one track has measured since it was last asked. Bridges over gaps are no part of it. */
struct jt_increment {
    double joules;
    double lost_seconds; /* time that will never be measured */
    bool live;
};

/* Starts zeroed. */
struct jt_counters {
    const struct jt_tree *tree;
    struct jt_counter *all;
    struct jt_counter **domains; /* by the tree's domain, then by term of its total */
};

/* Carries on with another tree, which must last until the next call. With NULL, all is unknown. */
int jt_counters_follow(struct jt_counters *counters, const struct jt_tree *tree);

/* `increments` is by track. */
void jt_counters_add(struct jt_counters *counters, const struct jt_increment *increments);

void jt_counters_expose(const struct jt_counters *counters, struct jt_exposition *exposition);

void jt_counters_free(struct jt_counters *counters);

#endif
