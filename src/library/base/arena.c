#include "library/base/arena.h"

#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>

/* Tests set 0: each allocation is then malloc()'s own, which they can guard and can make fail. */
#ifndef JT_ARENA_BLOCK_BYTES
#define JT_ARENA_BLOCK_BYTES 4000
#endif

enum {
    FIRST_BLOCK_BYTES = 240, /* many hold one message, and a page for each costs a fault */
    FIRST_CAPACITY = 8
};

struct jt_arena_block {
    struct jt_arena_block *older;
    alignas(max_align_t) char bytes[];
};

void *jt_arena_alloc(struct jt_arena *arena, size_t size)
{
    if (size > SIZE_MAX / 2)
        goto exhausted;
    size = (size + alignof(max_align_t) - 1) & ~(alignof(max_align_t) - 1);
    if (!arena->newest || size > arena->left) {
        size_t later = JT_ARENA_BLOCK_BYTES, first = JT_MIN(later, (size_t)FIRST_BLOCK_BYTES);
        size_t usual = arena->newest ? later : first, capacity = JT_MAX(size, usual);
        struct jt_arena_block *block = malloc(sizeof *block + capacity);

        if (!block)
            goto exhausted;
        block->older = arena->newest;
        arena->newest = block;
        arena->left = capacity;
    }
    arena->left -= size;
    return memset(arena->newest->bytes + arena->left, 0, size);

exhausted:
    arena->exhausted = true;
    return NULL;
}

void *jt_arena_keep(struct jt_arena *arena, const void *bytes, size_t size)
{
    void *copy = jt_arena_alloc(arena, size);

    return copy ? memcpy(copy, bytes, size) : NULL;
}

char *jt_arena_copy(struct jt_arena *arena, const char *text)
{
    return text ? jt_arena_keep(arena, text, strlen(text) + 1) : NULL;
}

char *jt_arena_vprint(struct jt_arena *arena, const char *format, va_list arguments)
{
    char usual[256];
    va_list again;

    va_copy(again, arguments);

    size_t length = (size_t)vsnprintf(usual, sizeof usual, format, arguments);
    char *text = jt_arena_alloc(arena, JT_MAX(length, length + 1));

    if (text && length < sizeof usual)
        memcpy(text, usual, length);
    else if (text)
        vsnprintf(text, length + 1, format, again);
    va_end(again);
    return text;
}

char *jt_arena_print(struct jt_arena *arena, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);

    char *text = jt_arena_vprint(arena, format, arguments);

    va_end(arguments);
    return text;
}

void *jt_arena_grow(struct jt_arena *arena, void *items, size_t count, size_t item_size)
{
    /* Capacities are powers of two, so the count alone says when the array is full. */
    bool full = count == 0 || (count >= FIRST_CAPACITY && (count & (count - 1)) == 0);

    if (!full)
        return items;

    void *grown = jt_arena_alloc(arena, JT_MAX(2 * count, (size_t)FIRST_CAPACITY) * item_size);

    return grown && count ? memcpy(grown, items, count * item_size) : grown;
}

bool jt_arena_append(struct jt_arena *arena, void *array, size_t *count, const void *item,
                     size_t item_size)
{
    char *items;

    memcpy((void *)&items, array, sizeof items);
    items = jt_arena_grow(arena, items, *count, item_size);
    if (!items)
        return false;
    memcpy(items + (*count)++ * item_size, item, item_size);
    memcpy(array, (void *)&items, sizeof items);
    return true;
}

void jt_arena_free(struct jt_arena *arena)
{
    for (struct jt_arena_block *block = arena->newest, *older; block; block = older) {
        older = block->older;
        free(block);
    }
    *arena = (struct jt_arena){0};
}
