/* What walk.c, walk_summary.c and walk_wholes.c share. */
#ifndef JT_REPLAY_WALK_STATE_H
#define JT_REPLAY_WALK_STATE_H

#include "analysis/replay/levels.h"
#include "analysis/replay/walk.h"
#include "library/record/reader.h"
#include "library/result/gpu_ledger.h"
#include "library/result/ledger.h"

enum phase {
    BEFORE_WINDOW,
    IN_WINDOW,
    AFTER_WINDOW,
};

/* A track, held against the parts within it. */
struct jt_whole {
    double shortfall_joules; /* so far, beyond the tolerance */
    bool contradicted;       /* in the window's summary */
};

/* Its times are the recording's own. */
struct jt_walk {
    struct jt_reader reader;
    struct jt_arena arena;
    const char *path;
    struct jt_walk_options options;
    int64_t origin_ns, from_ns, to_ns;
    bool from_start; /* the window has the recording's beginning */

    enum phase phase;
    int status; /* 1 while there is more to read */
    int64_t latest_ns;
    bool ticked, cut_short, has_steps;
    bool between_readings;   /* an edge of the window is */
    bool looked_ahead;       /* to learn which wholes are contradicted */
    struct jt_whole *wholes; /* by track */
    struct jt_stretch stretch;
    struct jt_edge edge; /* room for the latest tick */

    struct jt_power power;
    struct jt_cut *cuts; /* by track at the window's beginning, and then at its end */
    struct jt_level_state *series;
    bool has_powers;
    size_t next_power;                    /* the series to ask for a level before reading on */
    double *track_joules, *domain_joules; /* for the item at hand */

    struct jt_given_energy *portions; /* by track, if there are fractions */
    float *charge_floats;

    struct jt_ledger *ledger;
    struct jt_gpu_ledger *gpu_ledger; /* or NULL */
    struct jt_summary summary;
    bool summed;
};

static inline const struct jt_tree *tree_of(const struct jt_walk *walk)
{
    return &walk->reader.description.tree;
}

static inline bool wants(const struct jt_walk *walk, enum jt_item_kind kind)
{
    return walk->options.wanted & kind;
}

/* No other recording has a part of the track's sensor. */
static inline bool jt_walk_has_track_alone(const struct jt_walk *walk, size_t track)
{
    return !walk->options.fractions || !walk->options.fractions[track];
}

/* These return whether they made an item. */
bool jt_walk_give_event(const struct jt_walk *walk, const struct jt_trace_event *event,
                        struct jt_item *item);
bool jt_walk_take_gpu_record(struct jt_walk *walk, const struct jt_gpu_record *record,
                             struct jt_item *item);

/* For a window, or what is left of a recording: the stored fits are of the whole run. */
int jt_walk_fit_anew(struct jt_walk *walk);

/* An item's joules by track, with the parts in place of each whole that they contradict. */
const double *jt_walk_believed_joules(struct jt_walk *walk, const double *tracks);

/* Sets the summary of a walk that has ended. */
int jt_walk_sum_up(struct jt_walk *walk);

#endif
