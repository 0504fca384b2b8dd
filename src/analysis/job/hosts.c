/* Lists of hosts, in the notation of Slurm and pdsh. */
#include "analysis/job/merge_stages.h"

#include "library/base/order.h"
#include "library/base/parse.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    MOST_HOSTS = 1 << 20,
    MOST_RANGES_SHOWN = 12,
    MOST_DIGITS = 18,
    NAME_BYTES = 256,
};

static const char digits[] = "0123456789";

void jt_hosts_add(struct jt_hosts *hosts, struct jt_arena *arena, const char *name)
{
    if (name)
        JT_APPEND(arena, hosts->names, hosts->count, name);
}

void jt_hosts_sort(struct jt_hosts *hosts)
{
    size_t kept = 0;

    if (hosts->count > 0)
        qsort(hosts->names, hosts->count, sizeof *hosts->names, jt_order_names);
    for (size_t i = 0; i < hosts->count; i++)
        if (kept == 0 || !jt_equal(hosts->names[kept - 1], hosts->names[i]))
            hosts->names[kept++] = hosts->names[i];
    hosts->count = kept;
}

/* ---- Writing -------------------------------------------------------------------------------- */

/* The length of "n" in "n07". */
static int stem_length(const char *name)
{
    size_t length = strlen(name), stem = length;

    while (stem > 0 && length - stem < MOST_DIGITS && strchr(digits, name[stem - 1]))
        stem--;
    return (int)stem;
}

static bool are_akin(const char *a, const char *b)
{
    int stem = stem_length(a);

    return a[stem] && stem == stem_length(b) && b[stem] && strncmp(a, b, (size_t)stem) == 0;
}

static bool follows(const char *previous, const char *name)
{
    int stem = stem_length(name);
    char next[NAME_BYTES];
    uint64_t number;

    if (!are_akin(previous, name) || !jt_parse_u64(previous + stem, &number))
        return false;
    snprintf(next, sizeof next, "%0*" PRIu64, (int)strlen(previous + stem), number + 1);
    return jt_equal(next, name + stem);
}

const char *jt_hosts_words(struct jt_hosts *hosts, struct jt_arena *arena)
{
    jt_hosts_sort(hosts);

    const char **names = hosts->names, *text = "";
    size_t first = 0;
    bool open = false; /* a bracket */

    for (int ranges = 1; text && first < hosts->count && ranges <= MOST_RANGES_SHOWN; ranges++) {
        size_t end = first + 1;
        int stem = stem_length(names[first]);

        while (end < hosts->count && follows(names[end - 1], names[end]))
            end++;

        bool range = end - first > 1;
        bool more =
            ranges < MOST_RANGES_SHOWN && end < hosts->count && are_akin(names[first], names[end]);
        const char *opening = !open && (range || more) ? "[" : "";

        text = jt_arena_print(arena, "%s%s%.*s%s%s%s%s%s", text,
                              open    ? ","
                              : first ? ", "
                                      : "",
                              open ? 0 : stem, names[first], opening, names[first] + stem,
                              range ? "-" : "", range ? names[end - 1] + stem : "",
                              !more && (open || range) ? "]" : "");
        open = more;
        first = end;
    }
    if (text && first < hosts->count)
        text = jt_arena_print(arena, "%s and %zu more", text, hosts->count - first);
    return text ? text : "";
}

/* ---- Reading -------------------------------------------------------------------------------- */

struct expansion {
    struct jt_hosts *hosts;
    struct jt_arena *arena;
    char name[NAME_BYTES];
};

/*
 * Adds the hosts of one entry, of which `length` bytes are in the name already. Returns its end.
 * Each call is deeper by a digit of the name at least, which bounds the recursion.
 */
/* NOLINTNEXTLINE(misc-no-recursion) */
static const char *expand(struct expansion *out, size_t length, const char *text)
{
    size_t plain = strcspn(text, "[,");
    const char *after = strchr(text + plain, ']'), *end = NULL;

    if (length + plain + MOST_DIGITS + 3 >= NAME_BYTES || out->hosts->count >= MOST_HOSTS ||
        out->arena->exhausted)
        return NULL;
    *(char *)mempcpy(out->name + length, text, plain) = '\0';
    length += plain;
    text += plain;
    if (*text != '[') {
        if (length > 0)
            jt_hosts_add(out->hosts, out->arena, jt_arena_copy(out->arena, out->name));
        return text;
    }
    while (after && text != after) {
        int width = (int)strspn(++text, digits);
        uint64_t number, last;

        text = width && width <= MOST_DIGITS ? jt_parse_u64(text, &number) : NULL;
        if (!text)
            return NULL;
        last = number;
        if (*text == '-')
            text = jt_parse_u64(text + 1, &last);
        if (!text || last < number || (*text != ',' && text != after))
            return NULL;
        for (; number <= last; number++) {
            int added = sprintf(out->name + length, "%0*" PRIu64, width, number);

            end = expand(out, length + (size_t)added, after + 1);
            if (!end)
                return NULL;
        }
    }
    return end;
}

bool jt_hosts_expand(struct jt_hosts *hosts, struct jt_arena *arena, const char *list)
{
    struct expansion expansion = {.hosts = hosts, .arena = arena};

    while ((list = expand(&expansion, 0, list)) && *list)
        list++;
    return list;
}
