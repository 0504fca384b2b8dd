#include "library/base/suggest.h"

#include "library/base/error.h"

#include <errno.h>

enum {
    LONGEST_COMPARED = 128
};

static char folded(char c)
{
    return c >= 'A' && c <= 'Z' ? (char)(c | 0x20) : c;
}

/* Levenshtein's distance, ignoring case. */
static size_t edit_distance(const char *a, const char *b)
{
    size_t a_length = strnlen(a, LONGEST_COMPARED), b_length = strnlen(b, LONGEST_COMPARED);
    size_t row[LONGEST_COMPARED + 1];

    for (size_t j = 0; j <= b_length; j++)
        row[j] = j;
    for (size_t i = 1; i <= a_length; i++) {
        size_t diagonal = row[0];

        row[0] = i;
        for (size_t j = 1; j <= b_length; j++) {
            size_t replaced = diagonal + (folded(a[i - 1]) != folded(b[j - 1]));
            size_t shifted = JT_MIN(row[j], row[j - 1]) + 1;

            diagonal = row[j];
            row[j] = JT_MIN(replaced, shifted);
        }
    }
    return row[b_length];
}

void jt_suggestion_offer(struct jt_suggestion *suggestion, const char *name)
{
    size_t distance = edit_distance(suggestion->typed, name);

    /* Leaving out a prefix or an ending is one mistake, however long it is. */
    if (distance > 1 && strlen(suggestion->typed) > 2 && strstr(name, suggestion->typed))
        distance = 1;
    if (!suggestion->nearest || distance < suggestion->distance) {
        suggestion->nearest = name;
        suggestion->distance = distance;
    }
}

int jt_suggestion_fail(const struct jt_suggestion *suggestion, const char *what)
{
    if (!suggestion->nearest)
        return jt_fail(-ENOENT, "no %s named '%.200s': this machine has none", what,
                       suggestion->typed);
    return jt_fail(-ENOENT, "no %s named '%.200s'; did you mean '%s'?", what, suggestion->typed,
                   suggestion->nearest);
}
