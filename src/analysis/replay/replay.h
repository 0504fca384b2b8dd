/* One track of a recording, as a tally at any moment: between two readings it is interpolated. */
#ifndef JT_REPLAY_REPLAY_H
#define JT_REPLAY_REPLAY_H

#include "library/record/reader.h"

/* Must not move while it is open. */
struct jt_replay {
    struct jt_reader reader;
    const struct jt_input *input;
    unsigned flags;
    struct jt_sensor sensor;
    int64_t shift_ns; /* from the caller's times to the recording's */
    int64_t blur_ns;  /* how far the shift may be off */
    struct jt_tally before, after;
    bool has_before;
    int status; /* 1 while there is more to read */
};

/*
 * The recording is taken to have begun at `begin_ns`. `whole` is the track's figure over all of it,
 * which tells the channel that was believed. Close it whatever the result.
 */
int jt_replay_open(struct jt_replay *replay, const char *path, size_t track,
                   const struct jtap_energy *whole, int64_t begin_ns, int64_t blur_ns);

/* For moments in order. Time before the first reading and after the last is not measured. */
struct jt_tally jt_replay_at(struct jt_replay *replay, int64_t at_ns);

/* Between two such tallies. */
struct jtap_energy jt_replay_energy(const struct jt_replay *replay, const struct jt_tally *from,
                                    const struct jt_tally *to);

#endif
