/* Arrays on the heap that are reused from step to step. */
#ifndef JT_BASE_GROW_H
#define JT_BASE_GROW_H

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

/* Makes the array that `array` points to hold at least `count` items. False if it cannot. */
static inline bool jt_grow(void *array, size_t *capacity, size_t count, size_t item_size)
{
    void *items;

    if (count <= *capacity)
        return true;
    memcpy(&items, array, sizeof items);
    items = reallocarray(items, 2 * count, item_size);
    if (!items)
        return false;
    memcpy(array, &items, sizeof items);
    *capacity = 2 * count;
    return true;
}

#endif
