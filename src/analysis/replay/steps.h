/*
 * Energy per step of time. A sensor tells of the time since its last update, so steps wait in a
 * ring until every track has told of them, or until the ring is full.
 */
#ifndef JT_REPLAY_STEPS_H
#define JT_REPLAY_STEPS_H

#include "library/model/figures.h"

struct jt_steps {
    const struct jt_tree *tree;
    const struct jt_relay *relays;
    struct jt_step_cursor *cursors; /* by track */
    size_t capacity;                /* a power of two */
    int64_t *ends;                  /* by step */
    double *joules;                 /* by step, then track */
    bool *bridged;                  /* by step */
    uint64_t first, next;           /* the waiting steps' numbers */
    int64_t from_ns, to_ns;         /* the time that they cover */
    int64_t latest_from_ns;         /* where the newest of them begins */
};

/* False if memory runs out. */
bool jt_steps_init(struct jt_steps *steps, const struct jt_tree *tree,
                   const struct jt_relay *relays, struct jt_arena *arena);

void jt_steps_begin(struct jt_steps *steps, const struct jt_edge *begin);

/* Ends a step at the relays' present tallies. Take all that are ready before adding another. */
void jt_steps_add(struct jt_steps *steps, int64_t at_ns);

/* Adds the last one, which makes all of them ready. */
void jt_steps_end(struct jt_steps *steps, const struct jt_edge *end);

/* The oldest step if it is ready, else NULL. Its joules are by track, and last until the next add.
 */
const double *jt_steps_take(struct jt_steps *steps, int64_t *from_ns, int64_t *to_ns,
                            bool *incomplete);

#endif
