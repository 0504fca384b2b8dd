#include "commands/capture/scrub.h"

/* '%' is a hexadecimal digit. */
static const char *const shapes[] = {
    "%%%%%%%%-%%%%-%%%%-%%%%-%%%%%%%%%%%%",
    "%%:%%:%%:%%:%%:%%",
    "%%-%%-%%-%%-%%-%%",
    "%%_%%_%%_%%_%%_%%",
    "enx%%%%%%%%%%%%", /* network interfaces that are named after their addresses */
    "wlx%%%%%%%%%%%%",
    "%%-%%%%%%%%%%%%", /* 1-Wire */
};

static const char digits[] = "0123456789abcdefABCDEF";

static bool starts_with_shape(const char *text, const char *shape)
{
    for (; *shape; shape++, text++)
        if (!*text || (*shape == '%' ? !strchr(digits, *text) : *text != *shape))
            return false;
    return true;
}

/* From 1, in the order of first sight. */
static size_t number_of(struct jt_scrubber *scrubber, const char *address, size_t length)
{
    for (size_t i = 0; i < scrubber->count; i++)
        if (strncmp(scrubber->seen[i], address, length) == 0)
            return i + 1;

    const char *copy = jt_arena_print(scrubber->arena, "%.*s", (int)length, address);

    return copy && JT_APPEND(scrubber->arena, scrubber->seen, scrubber->count, copy)
               ? scrubber->count
               : 0;
}

/* Of a longer run, as in "pad-11-22-33-44-55-66", the address is the end. */
static const char *shape_at(const char *text)
{
    for (size_t i = 0; i < JT_COUNT(shapes); i++)
        if (starts_with_shape(text, shapes[i]))
            return starts_with_shape(text + 3, shapes[i]) ? NULL : shapes[i];
    return NULL;
}

/* Returns how much of `text` is dealt with. */
static size_t scrub_start(struct jt_scrubber *scrubber, char *text)
{
    const char *shape = shape_at(text);

    if (!shape)
        return 1;

    size_t length = strlen(shape), number = number_of(scrubber, text, length);

    for (size_t i = length; i-- > 0;) {
        if (shape[i] == '%') {
            text[i] = digits[number % 16];
            number /= 16;
        }
    }
    return length;
}

void jt_scrub_addresses(struct jt_scrubber *scrubber, char *text)
{
    while (*text)
        text += scrub_start(scrubber, text);
}

static bool has_key(const char *line, const char *keys)
{
    for (const char *key = keys; *key; key += *key == '|') {
        size_t length = strcspn(key, "|");

        if (strncmp(line, key, length) == 0) {
            const char *rest = line + length, *value = rest + strspn(rest, " \t");

            if (*value == ':' || (value > rest && value[strspn(value, "0123456789")] == '\n'))
                return true;
        }
        key += length;
    }
    return false;
}

size_t jt_scrub_lines(char *text, const char *keys)
{
    char *end = text;

    for (const char *line = text; *line;) {
        size_t length = strcspn(line, "\n");

        length += line[length] == '\n';
        if (*line == '\n' || has_key(line, keys)) {
            memmove(end, line, length);
            end += length;
        }
        line += length;
    }
    *end = '\0';
    return (size_t)(end - text);
}
