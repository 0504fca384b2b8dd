/* Text of unknown origin: arguments, labels and names may hold any bytes. */
#ifndef JT_BASE_TEXT_H
#define JT_BASE_TEXT_H

#include "library/base/arena.h"

#include <stdint.h>

#define JT_NOT_UTF8 UINT32_MAX

static inline const char *jt_or_empty(const char *text)
{
    return text ? text : "";
}

/* The ending of a noun that follows this number. */
static inline const char *jt_plural(size_t count)
{
    return count == 1 ? "" : "s";
}

static inline bool jt_text_ends_with(const char *text, const char *ending)
{
    size_t length = strlen(text), ending_length = strlen(ending);

    return length >= ending_length && jt_equal(text + length - ending_length, ending);
}

/* Returns the character at `*text` and steps past it. A stray byte gives JT_NOT_UTF8. */
uint32_t jt_text_next(const char **text);

/* The start of the character that holds this byte of valid UTF-8. */
static inline const char *jt_text_character_at(const char *byte)
{
    while ((*byte & 0xc0) == 0x80)
        byte--;
    return byte;
}

/* The length of the text's first `most` bytes, less a character that their end would split. */
size_t jt_text_length_within(const char *text, size_t most);

/* Whether a terminal might act on the character, or reorder the line, instead of drawing it. */
bool jt_text_is_control(uint32_t c);

/* A copy in which controls, stray bytes and, unless `unicode`, all but ASCII are \xNN. */
const char *jt_text_printable(struct jt_arena *arena, const char *text, bool unicode);

/* The words as a shell would need them, cut short with "..." after `most` bytes. */
const char *jt_text_command(struct jt_arena *arena, char *const *words, size_t most);

/* Like jt_arena_print(), but "" when memory runs out, so that results can be nested. */
const char *jt_text(struct jt_arena *arena, const char *format, ...) JT_PRINTF(2, 3);

/* `list`, `separator` and `item`, without the separator if either is empty. */
const char *jt_text_join(struct jt_arena *arena, const char *list, const char *separator,
                         const char *item);

/* A comma-separated `list`, which may be NULL, with another separator. */
const char *jt_text_list(struct jt_arena *arena, const char *list, const char *separator);

#endif
