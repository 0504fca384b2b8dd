/* Numbers keys in the order in which they are first seen. A zeroed one is empty. */
#ifndef JT_PROFILE_NUMBERING_H
#define JT_PROFILE_NUMBERING_H

#include "library/base/arena.h"

#define JT_NO_NUMBER UINT32_MAX

struct jt_key {
    uint64_t high, low;
};

struct jt_numbering {
    void *tree;
    uint32_t count;
};

/* JT_NO_NUMBER if the key has none. */
uint32_t jt_number_find(const struct jt_numbering *numbering, struct jt_key key);

/* Gives a new key the number `count`. False, and an exhausted arena, if memory runs out. */
bool jt_number_add(struct jt_numbering *numbering, struct jt_arena *arena, struct jt_key key);

/* Before the arena is freed. */
void jt_numbering_free(struct jt_numbering *numbering);

#endif
