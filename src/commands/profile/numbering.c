#include "commands/profile/numbering.h"

#include <search.h>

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

uint32_t jt_number_find(const struct jt_numbering *numbering, struct jt_key key)
{
    struct numbered **found = tfind(&key, &numbering->tree, compare);

    return found ? (*found)->number : JT_NO_NUMBER;
}

bool jt_number_add(struct jt_numbering *numbering, struct jt_arena *arena, struct jt_key key)
{
    struct numbered *entry = jt_arena_alloc(arena, sizeof *entry);

    if (entry)
        *entry = (struct numbered){key, numbering->count};
    if (!entry || !tsearch(entry, &numbering->tree, compare)) {
        arena->exhausted = true;
        return false;
    }
    numbering->count++;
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
