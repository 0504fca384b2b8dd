/* Holds each sensor of a live table against the parts within it, as a span does. */
#ifndef JT_SERVE_METRICS_WHOLES_H
#define JT_SERVE_METRICS_WHOLES_H

#include "library/model/figures.h"
#include "library/shm/live.h"

struct jt_wholes {
    const struct jt_tree *tree;
    const struct jtap_channel_info *channels; /* by entry */
    struct jt_relay *relays;
    struct jt_stretch stretch; /* the time that is being judged */
    bool *contradicted;        /* by track */
};

/* The tree is made of `channels`, which stand for `entries`. */
int jt_wholes_init(struct jt_wholes *wholes, struct jt_tree *tree,
                   const struct jtap_channel_info *channels, const struct jt_live_entry *entries,
                   struct jt_arena *arena);

/* Brings `contradicted` up to this publication. */
void jt_wholes_judge(struct jt_wholes *wholes, const struct jt_live_snapshot *snapshot);

#endif
