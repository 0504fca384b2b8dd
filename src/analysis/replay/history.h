/* A recording over time, reduced to what one chart can show. Its size has a fixed limit. */
#ifndef JT_REPLAY_HISTORY_H
#define JT_REPLAY_HISTORY_H

#include "analysis/replay/shares.h"
#include "analysis/replay/slices.h"
#include "analysis/replay/streams.h"
#include "analysis/replay/walk.h"
#include "analysis/timeline.h"

/* What a walk must give. */
#define JT_HISTORY_ITEMS (JT_STEP | JT_LEVEL | JT_SHARE | JT_TRACE | JT_KERNEL)

#define JT_HISTORY_LEVELS_MAX 8

/* The strands of `stack` and `lines` are indexed as for jt_domain_at(). */
struct jt_history {
    const struct jt_description *description;
    struct jt_timeline stack; /* disjoint domains that add up to the total, and last the total */
    struct jt_timeline lines; /* the other domains */
    struct jt_timeline levels[JT_HISTORY_LEVELS_MAX]; /* the description's first series */
    size_t level_count;
    struct jt_region_bins shares;
    struct jt_slices slices;
    struct jt_streams streams;
    const struct jt_heat *heat; /* for a job, which has only that and `stack`; else NULL */
};

/* Marks domains that add up to the total. `stacked` has room for one more than there are. */
void jt_choose_stack(const struct jt_tree *tree, bool *stacked);

/* These return 0 or a negative errno value. The description must outlive the history. */
int jt_history_init(struct jt_history *history, struct jt_arena *arena,
                    const struct jt_description *description);

void jt_history_add(struct jt_history *history, const struct jt_item *item);

/* Begins a history, and adds all that is left of the walk. */
int jt_history_read(struct jt_history *history, struct jt_arena *arena, struct jt_walk *walk);

#endif
