/* Reduces any number of steps to a fixed number of bins, and keeps their sums, peaks and gaps. */
#ifndef JT_ANALYSIS_TIMELINE_H
#define JT_ANALYSIS_TIMELINE_H

#include "analysis/axis.h"
#include "library/base/arena.h"

/* One of the amounts that each step brings, such as a domain's joules. */
struct jt_strand {
    size_t index;    /* in a step's amounts */
    int64_t blur_ns; /* an amount may really be of this much more time than its step */
    int64_t lag_ns;  /* or belong this much before or after it */
};

struct jt_timeline {
    struct jt_axis axis;
    struct jt_strand *strands;
    size_t strand_count;
    struct jt_bin *bins;
    int64_t longest_step_ns;
};

/* One strand over some bins, as amounts per second. */
struct jt_rate {
    double mean;     /* over the time that was measured; NaN if none was */
    double peak;     /* its highest step is sure to have reached this; at least the mean */
    double coverage; /* the part of the time that was measured */
};

/* Copies `strands`. Returns false if memory runs out. */
bool jt_timeline_init(struct jt_timeline *timeline, struct jt_arena *arena,
                      const struct jt_strand *strands, size_t strand_count, size_t most_bins);

/* An amount that was not measured is NaN. A step that begins before the last one ended is ignored.
 */
void jt_timeline_add(struct jt_timeline *timeline, int64_t from_ns, int64_t to_ns,
                     const double *amounts);

/* Over the bins from `first` to before `end`. */
struct jt_rate jt_timeline_rate(const struct jt_timeline *timeline, size_t strand, size_t first,
                                size_t end);

#endif
