/* What libc lacks, or has only in libm. */
#ifndef JT_BASE_ARITHMETIC_H
#define JT_BASE_ARITHMETIC_H

#include "library/base/util.h"

#include <math.h>
#include <stdlib.h>

/* -1, 0 or 1, as qsort() wants it. */
#define JT_ORDER(a, b) (((a) > (b)) - ((a) < (b)))

static inline int jt_order_times(const void *a, const void *b)
{
    return JT_ORDER(*(const int64_t *)a, *(const int64_t *)b);
}

static inline void jt_sort_times(int64_t *times, size_t count)
{
    qsort(times, count, sizeof *times, jt_order_times);
}

/* Newton's method. From above, it falls until it is exact. */
static inline double jt_square_root(double square)
{
    if (!(square > 0) || isinf(square))
        return square;

    double root = JT_MAX(square, 1), next = (root + square / root) / 2;

    while (next < root) {
        root = next;
        next = (root + square / root) / 2;
    }
    return root;
}

#endif
