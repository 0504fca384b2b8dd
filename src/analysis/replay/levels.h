/* Follows one recorded channel through a window. */
#ifndef JT_REPLAY_LEVELS_H
#define JT_REPLAY_LEVELS_H

#include "analysis/replay/walk.h"

struct jt_level_state {
    const struct jt_series *series;
    const struct jt_input *input; /* for energy and power */

    /* The latest value, in the window or before it. */
    int64_t at_ns;
    double value;

    /* Within the window. */
    size_t count;
    double last, min, max, sum; /* a counter's sum is its rise */
    struct jt_tally first_tally, last_tally;
    int64_t first_ns, last_ns; /* `first_ns` is 0 before the first */
    int64_t first_asleep_ns, last_asleep_ns;

    struct jt_power power; /* of the input as a track by itself, if its levels are wanted */
    int64_t step_ns;
};

/* Takes a gauge's or counter's value. True with a level if that touches the window. */
bool jt_levels_add_value(struct jt_level_state *state, int64_t at_ns, double value,
                         int64_t window_from_ns, int64_t window_to_ns, struct jt_level *level);

/* Has the input's power given as levels, of `least_ns` at least. False if memory runs out. */
bool jt_levels_want_power(struct jt_level_state *state, int64_t least_ns, struct jt_arena *arena);

/* Takes the input's tally at a tick within the window. */
void jt_levels_add_tally(struct jt_level_state *state, int64_t at_ns, int64_t asleep_ns);

/* True with the input's next level. With `all`, no more tallies will come. */
bool jt_levels_take_power(struct jt_level_state *state, bool all, struct jt_level *level);

struct jt_channel_result jt_levels_result(const struct jt_level_state *state);

#endif
