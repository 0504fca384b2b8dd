/* Which regions had the time, bin by bin, in constant memory however many regions there are. */
#ifndef JT_REPLAY_SHARES_H
#define JT_REPLAY_SHARES_H

#include "analysis/axis.h"
#include "library/base/arena.h"

/* A region that has more than one in so many of a bin's time is sure to be named in it. */
#define JT_SHARES_PER_BIN 12

struct jt_region_bins {
    struct jt_axis axis;
    struct jt_share_bin *bins;
};

struct jt_time_share {
    uint32_t region; /* JT_NO_REGION for all that are not named */
    double part;     /* of the bin, or of all threads' time in regions if that is more */
};

/* Returns false if memory runs out. */
bool jt_shares_init(struct jt_region_bins *shares, struct jt_arena *arena, size_t most_bins);

/* Between these times, the region was some thread's innermost for `self_ns`. */
void jt_shares_add(struct jt_region_bins *shares, int64_t from_ns, int64_t to_ns, uint32_t region,
                   int64_t self_ns);

/* Gives a bin's shares, with those under `least` among the unnamed, and returns how many. */
size_t jt_shares_of_bin(const struct jt_region_bins *shares, size_t bin, double least,
                        struct jt_time_share result[JT_SHARES_PER_BIN + 1]);

#endif
