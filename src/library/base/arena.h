/* Memory that is freed all at once. A zeroed arena is empty. Not thread-safe. */
#ifndef JT_BASE_ARENA_H
#define JT_BASE_ARENA_H

#include "library/base/util.h"

#include <stdarg.h>
#include <stddef.h>

struct jt_arena {
    struct jt_arena_block *newest;
    size_t left;
    bool exhausted; /* some allocation failed: lets a caller check once after many */
};

/* Declares an arena that is freed when its block is left. */
#define JT_SCRATCH(name) struct jt_arena name __attribute__((cleanup(jt_arena_free))) = {0}

/* Each returns NULL when memory runs out. */
void *jt_arena_alloc(struct jt_arena *arena, size_t size);                   /* zeroed */
char *jt_arena_copy(struct jt_arena *arena, const char *text);               /* NULL stays NULL */
void *jt_arena_keep(struct jt_arena *arena, const void *bytes, size_t size); /* a copy */
char *jt_arena_print(struct jt_arena *arena, const char *format, ...) JT_PRINTF(2, 3);
char *jt_arena_vprint(struct jt_arena *arena, const char *format, va_list arguments)
    JT_PRINTF(2, 0);

/*
 * Makes room for one more item in an array of `count` that only this function has grown, and
 * returns the array, which may have moved.
 */
void *jt_arena_grow(struct jt_arena *arena, void *items, size_t count, size_t item_size);

/* Adds an item to such an array, and counts it. If memory runs out: false, and nothing changes. */
#define JT_APPEND(arena, items, count, ...)                                                     \
    jt_arena_append((arena), (void *)&(items), &(count), (__typeof__(*(items))[]){__VA_ARGS__}, \
                    sizeof(__typeof__(*(items))))
bool jt_arena_append(struct jt_arena *arena, void *array, size_t *count, const void *item,
                     size_t item_size);

void jt_arena_free(struct jt_arena *arena);

#endif
