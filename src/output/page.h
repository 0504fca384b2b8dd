/* Text for people. All that goes through here is made printable first. */
#ifndef JT_OUTPUT_PAGE_H
#define JT_OUTPUT_PAGE_H

#include "library/base/arena.h"

#include <stdio.h>

struct jt_page {
    FILE *stream;
    struct jt_arena *arena; /* for the pieces of text */
    bool colour;
    bool unicode;
    size_t columns; /* of the terminal; 0 if there is no limit */
};

enum jt_style {
    JT_PLAIN,
    JT_BOLD,
    JT_FAINT,
    JT_GOOD,
    JT_CAUTION,
    JT_BAD,
    JT_LITERAL, /* something to type */
};

/* The columns that the first `length` bytes of printable text take on a terminal. */
size_t jt_text_width(const char *text, size_t length);

/* Whether it is a terminal that takes escape sequences. */
bool jt_is_screen(int fd);

/* A page on `stream`, in the manner that suits the descriptor on which it will be seen. */
struct jt_page jt_page_for(int fd, FILE *stream, struct jt_arena *arena);

/* The only line break that gets through is one that ends `format`. */
void jt_print(const struct jt_page *page, enum jt_style style, const char *format, ...)
    JT_PRINTF(3, 4);

/* A title, after an empty line. */
void jt_print_heading(const struct jt_page *page, const char *title);

#endif
