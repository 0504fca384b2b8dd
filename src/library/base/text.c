#include "library/base/text.h"

#include <stdio.h>

/* Not mbrtowc(), which needs a UTF-8 locale: JSON must be valid on a machine that has none. */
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

size_t jt_text_length_within(const char *text, size_t most)
{
    size_t length = strnlen(text, most);

    for (size_t back = 1; length == most && back <= JT_MIN(length, 3); back++) {
        unsigned char byte = (unsigned char)text[length - back];
        size_t bytes = byte >= 0xf0 ? 4 : byte >= 0xe0 ? 3 : byte >= 0xc0 ? 2 : 1;

        if ((byte & 0xc0) != 0x80)
            return bytes > back ? length - back : length;
    }
    return length;
}

/* C0, C1, and Unicode's line separators and changes of direction, which iswprint() lets through. */
bool jt_text_is_control(uint32_t c)
{
    return c < 0x20 || (c >= 0x7f && c <= 0x9f) || c == 0x61c || c == 0x200e || c == 0x200f ||
           (c >= 0x2028 && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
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
    const char **pieces = NULL;
    size_t count = 0, length = 0;

    for (; words[count] && length <= most; length += strlen(pieces[count - 1]) + (count > 1)) {
        const char *piece = quoted(arena, words[count], most);

        if (!JT_APPEND(arena, pieces, count, piece))
            return "";
    }

    char *line = jt_arena_alloc(arena, length + 1), *end = line;

    if (!line)
        return "";
    for (size_t i = 0; i < count; i++)
        end = stpcpy(stpcpy(end, i ? " " : ""), pieces[i]);
    if (length <= most)
        return line;
    return jt_text(arena, "%.*s...", (int)jt_text_length_within(line, most), line);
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
