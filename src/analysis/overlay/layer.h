/* One log, while it is being laid. Private to this folder. */
#ifndef JT_OVERLAY_LAYER_H
#define JT_OVERLAY_LAYER_H

#include "analysis/overlay/alignment.h"
#include "analysis/overlay/log_series.h"
#include "analysis/overlay/overlay.h"

enum {
    JT_CURVE_BINS = 2048
};

struct jt_layer {
    /* Set by the caller. */
    struct jt_overlay *overlay;
    struct jt_arena *arena;
    struct jt_laid_log *laid;
    const char *label;             /* sets its domains apart from other logs'; or NULL */
    const struct jt_extent *times; /* in which the run was measured, in order */
    size_t time_count;
    struct jt_extent window; /* from the first to the last of those */
    double *watts;           /* gets the log's, in equal bins of the window; or NULL */

    struct jt_reader log;         /* for its description */
    const struct jt_summary *own; /* the log's */
    const struct jt_tree *tree;
    struct jt_alignment place;
    struct jt_log_series *logs; /* by track */
    size_t open_count;
    struct jt_stretch stretch;
    size_t *shown; /* the log's domains that join the summary, as for jt_domain_at() */
    size_t shown_count;
};

/* layer.c: adds the log's domains and caveats to the overlay's summary. */
int jt_layer_lay(struct jt_layer *layer);

/* layer.c: opens its `logs` anew, at their beginning. */
int jt_layer_rewind(struct jt_layer *layer);

/* layer.c: appends domains, in which the regions are unknown so far. */
int jt_overlay_add_domains(struct jt_summary *summary, struct jt_arena *arena,
                           const struct jt_domain_result *domains, size_t count);

/* layer_regions.c: divides the log among a run's regions, by the run's weights. */
int jt_layer_divide(struct jt_layer *layer);

#endif
