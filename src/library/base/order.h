/* Comparing and sorting. */
#ifndef JT_BASE_ORDER_H
#define JT_BASE_ORDER_H

#include <stdint.h>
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

#endif
