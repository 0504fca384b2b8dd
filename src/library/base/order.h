/* Comparing and sorting. */
#ifndef JT_BASE_ORDER_H
#define JT_BASE_ORDER_H

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

/* -1, 0 or 1, as qsort() wants it. */
#define JT_ORDER(a, b) (((a) > (b)) - ((a) < (b)))

static inline int jt_order_times(const void *a, const void *b)
{
    return JT_ORDER(*(const int64_t *)a, *(const int64_t *)b);
}

/* Of pointers to text: "n2" before "n10". */
static inline int jt_order_names(const void *a, const void *b)
{
    return strverscmp(*(const char *const *)a, *(const char *const *)b);
}

static inline void jt_sort_times(int64_t *times, size_t count)
{
    qsort(times, count, sizeof *times, jt_order_times);
}

#endif
