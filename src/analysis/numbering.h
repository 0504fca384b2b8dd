/* Numbers keys in the order in which they are first seen. A zeroed one is empty. */
#ifndef JT_ANALYSIS_NUMBERING_H
#define JT_ANALYSIS_NUMBERING_H

#include "library/base/arena.h"

#define JT_NO_NUMBER UINT32_MAX

struct jt_key {
    uint64_t high, low;
};

struct jt_numbering {
    void *tree;
    uint32_t count;
};

/*
 * Gives the key's number, and returns whether that is new: then the array that `items` points to
 * has room for it. The number is JT_NO_NUMBER, and the arena exhausted, if memory runs out.
 */
bool jt_number_is_new(struct jt_numbering *numbering, struct jt_arena *arena, struct jt_key key,
                      void *items, size_t item_size, uint32_t *number);

/* Before the arena is freed. */
void jt_numbering_free(struct jt_numbering *numbering);

#endif
