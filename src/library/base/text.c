#include "library/base/text.h"

#include <stdio.h>

struct range {
    uint32_t first, last;
};

static bool is_in(const struct range *ranges, size_t count, uint32_t character)
{
    for (size_t i = 0; i < count; i++)
        if (character >= ranges[i].first && character <= ranges[i].last)
            return true;
    return false;
}

uint32_t jt_text_next(const char **text)
{
    static const uint32_t least[] = {0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)(*text)++;

    if (bytes[0] < 0x80)
        return bytes[0];
    if (bytes[0] < 0xc0 || bytes[0] > 0xf4)
        return JT_NOT_UTF8;

    unsigned more = bytes[0] >= 0xf0 ? 3 : bytes[0] >= 0xe0 ? 2 : 1;
    uint32_t character = bytes[0] & (0x3fU >> more);

    for (unsigned i = 1; i <= more; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return JT_NOT_UTF8;
        character = character << 6 | (bytes[i] & 0x3fU);
    }

    bool surrogate = character >= 0xd800 && character <= 0xdfff;

    if (character < least[more] || character > 0x10ffff || surrogate)
        return JT_NOT_UTF8;
    *text += more;
    return character;
}

bool jt_text_is_control(uint32_t character)
{
    /* C0, C1, and Unicode's line separators and changes of direction. */
    static const struct range controls[] = {{0, 0x1f},        {0x7f, 0x9f},     {0x61c, 0x61c},
                                            {0x200e, 0x200f}, {0x2028, 0x202e}, {0x2066, 0x2069}};

    return is_in(controls, JT_COUNT(controls), character);
}

const char *jt_text_printable(struct jt_arena *arena, const char *text, bool unicode)
{
    char *copy = jt_arena_alloc(arena, strlen(text) * strlen("\\xNN") + 1), *end = copy;

    if (!copy)
        return "";
    while (*text) {
        const char *byte = text;
        uint32_t character = jt_text_next(&text);
        bool drawn = character <= (unicode ? 0x10ffff : 0x7f) && !jt_text_is_control(character);

        for (; byte < text; byte++) {
            if (drawn)
                *end++ = *byte;
            else
                end += snprintf(end, sizeof "\\xNN", "\\x%02x", (unsigned char)*byte);
        }
    }
    return copy;
}

size_t jt_text_width(const char *text, size_t length)
{
    /* The main blocks only: wcwidth() would cost every run the loading of a locale. */
    static const struct range combining[] = {{0x300, 0x36f}, {0x200b, 0x200d}, {0xfe00, 0xfe0f}};
    static const struct range wide[] = {{0x1100, 0x115f},  {0x2e80, 0xa4cf}, {0xac00, 0xd7a3},
                                        {0xf900, 0xfaff},  {0xff01, 0xff60}, {0x1f300, 0x1faff},
                                        {0x20000, 0x3fffd}};
    size_t width = 0;

    for (const char *end = text + length; text < end;) {
        uint32_t character = jt_text_next(&text);

        if (!is_in(combining, JT_COUNT(combining), character))
            width += is_in(wide, JT_COUNT(wide), character) ? 2 : 1;
    }
    return width;
}

static const char *quoted(struct jt_arena *arena, const char *word, size_t most)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                                "0123456789%+,-./:=@_";

    if (*word && !word[strspn(word, plain)])
        return word;

    size_t length = strnlen(word, most);
    char *copy = jt_arena_alloc(arena, length * strlen("'\\''") + 1), *end = copy;

    if (!copy)
        return "";
    for (size_t i = 0; i < length; i++) {
        if (word[i] == '\'')
            end = stpcpy(end, "'\\'");
        *end++ = word[i];
    }
    return jt_text(arena, "'%s'", copy);
}

const char *jt_text_command(struct jt_arena *arena, char *const *words, size_t most)
{
    const char *line = "";

    for (; *words && strlen(line) <= most; words++)
        line = jt_text_join(arena, line, " ", quoted(arena, *words, most));
    if (strlen(line) <= most)
        return line;
    while (most > 0 && (line[most] & 0xc0) == 0x80) /* not in the middle of a character */
        most--;
    return jt_text(arena, "%.*s...", (int)most, line);
}

const char *jt_text(struct jt_arena *arena, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);

    const char *text = jt_arena_vprint(arena, format, arguments);

    va_end(arguments);
    return text ? text : "";
}

const char *jt_text_join(struct jt_arena *arena, const char *list, const char *separator,
                         const char *item)
{
    return jt_text(arena, "%s%s%s", list, *list && *item ? separator : "", item);
}

const char *jt_text_list(struct jt_arena *arena, const char *list, const char *separator)
{
    const char *joined = "";

    while (list && *list) {
        size_t length = strcspn(list, ",");

        joined = jt_text_join(arena, joined, separator, jt_text(arena, "%.*s", (int)length, list));
        list += length + (list[length] == ',');
    }
    return joined;
}
