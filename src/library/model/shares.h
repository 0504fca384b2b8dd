/*
 * Who gets what part of one step of time. Every process that marks or is a rank gets an equal part.
 * Within it, each thread's innermost region gets its time over the longer of the step and all
 * threads' time.
 *
 * Here and in apportion.h, region 0 is the root of the tree, and a parent is a lower number.
 */
#ifndef JT_MODEL_SHARES_H
#define JT_MODEL_SHARES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct jt_region_use {
    int64_t self_ns;
    uint64_t calls;
    double work;
};

/* What one thread did in the step. */
struct jt_thread_step {
    uint32_t process;
    bool throughout; /* it was there from the beginning of the step to its end */
    bool backdrop;   /* a script's: it takes only what the processes leave */
    uint64_t absent; /* a bit for each audience that its process is not in */
    const struct jt_region_use *uses;
    uint32_t region_limit;
};

struct jt_marked_step {
    int64_t from_ns, to_ns;
    bool at_edge; /* it ends where a region began or ended */
    const uint32_t *parents;
    uint32_t region_count;
    struct jt_thread_step *threads;
    size_t thread_count;
    uint32_t ranks;                 /* there are at least so many processes, marking or not */
    const uint32_t *audience_ranks; /* the same for each audience */
};

struct jt_portion {
    uint32_t region;
    struct jt_region_use use; /* summed over threads */
    int64_t open_ns;
    double own, whole; /* from 0 to 1: without its descendants, and with them */
};

/* Fills in a portion for each region, among one audience or JT_EVERYBODY. Reorders the threads. */
void jt_share_out(const struct jt_marked_step *step, int audience, struct jt_portion *portions);

#endif
