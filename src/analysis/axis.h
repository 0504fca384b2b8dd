/*
 * A time axis with a fixed number of bins, for a stream whose length is not known. It begins where
 * the stream does, and its bins double in width whenever the stream outgrows it.
 */
#ifndef JT_ANALYSIS_AXIS_H
#define JT_ANALYSIS_AXIS_H

#include "library/base/util.h"

/* Set `capacity`, which is even, and zero the rest. */
struct jt_axis {
    size_t capacity;
    int64_t from_ns;
    int64_t length_ns; /* 0 until the first stretch is added */
    unsigned shift;    /* a bin is 2^shift ns wide */
};

/* A stretch of time from the start of an axis. */
struct jt_extent {
    int64_t from_ns, to_ns;
};

static inline int64_t jt_axis_bin_ns(const struct jt_axis *axis)
{
    return INT64_C(1) << axis->shift;
}

static inline size_t jt_axis_bin(const struct jt_axis *axis, int64_t offset_ns)
{
    return (size_t)(offset_ns >> axis->shift);
}

/* How many bins are in use. */
static inline size_t jt_axis_bins(const struct jt_axis *axis)
{
    return axis->length_ns > 0 ? jt_axis_bin(axis, axis->length_ns - 1) + 1 : 0;
}

/* How much of the extent lies in a bin that it touches. */
static inline int64_t jt_axis_overlap(const struct jt_axis *axis, size_t bin,
                                      struct jt_extent extent)
{
    int64_t from_ns = (int64_t)bin << axis->shift;

    return JT_MIN(extent.to_ns - from_ns, jt_axis_bin_ns(axis)) -
           JT_MAX(extent.from_ns - from_ns, 0);
}

/* Returns false for a stretch that is empty, or begins before the axis does. */
static inline bool jt_axis_place(struct jt_axis *axis, int64_t from_ns, int64_t to_ns,
                                 struct jt_extent *extent)
{
    if (JT_UNLIKELY(axis->length_ns == 0))
        axis->from_ns = JT_MAX(from_ns, 0);
    if (JT_UNLIKELY(from_ns < axis->from_ns || to_ns <= from_ns))
        return false;
    *extent = (struct jt_extent){from_ns - axis->from_ns, to_ns - axis->from_ns};
    return true;
}

/*
 * Lengthens the axis to hold the extent. For as long as it returns true, the bins have doubled
 * instead: the caller joins its own in pairs, and calls again.
 */
static inline bool jt_axis_outgrown(struct jt_axis *axis, struct jt_extent extent)
{
    while (JT_UNLIKELY((uint64_t)(extent.to_ns - 1) >> axis->shift >= axis->capacity)) {
        axis->shift++;
        if (axis->length_ns > 0)
            return true;
    }
    axis->length_ns = JT_MAX(axis->length_ns, extent.to_ns);
    return false;
}

#endif
