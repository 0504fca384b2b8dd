#include "analysis/numbering.h"

#include <search.h>
#include <string.h>

struct numbered {
    struct jt_key key;
    uint32_t number;
};

static int compare(const void *left, const void *right)
{
    const struct jt_key *a = left, *b = right;

    if (a->high != b->high)
        return a->high < b->high ? -1 : 1;
    return (a->low > b->low) - (a->low < b->low);
}

bool jt_number_is_new(struct jt_numbering *numbering, struct jt_arena *arena, struct jt_key key,
                      void *items, size_t item_size, uint32_t *number)
{
    struct numbered **found = tfind(&key, &numbering->tree, compare);
    void *array;

    *number = found ? (*found)->number : JT_NO_NUMBER;
    if (found || arena->exhausted)
        return false;

    struct numbered *entry = jt_arena_alloc(arena, sizeof *entry);

    memcpy(&array, items, sizeof array);
    array = jt_arena_grow(arena, array, numbering->count, item_size);
    if (entry)
        *entry = (struct numbered){key, numbering->count};
    if (!entry || !array || !tsearch(entry, &numbering->tree, compare)) {
        arena->exhausted = true;
        return false;
    }
    memcpy(items, &array, sizeof array);
    *number = numbering->count++;
    return true;
}

static void leave_to_arena(void *entry)
{
    (void)entry;
}

void jt_numbering_free(struct jt_numbering *numbering)
{
    tdestroy(numbering->tree, leave_to_arena);
    *numbering = (struct jt_numbering){0};
}
