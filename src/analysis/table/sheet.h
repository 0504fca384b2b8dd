/* A table with its header and its times, among title rows: a meter's log, or a series of rates. */
#ifndef JT_TABLE_SHEET_H
#define JT_TABLE_SHEET_H

#include "analysis/table/notation.h"
#include "library/base/arena.h"

/* ---- What a title says: titles.c ------------------------------------------------------------ */

enum jt_quantity {
    JT_NO_QUANTITY,
    JT_WATTS,
    JT_JOULES,
    JT_VOLTS,
    JT_AMPERES,
    JT_POWER_FACTOR,
};

struct jt_unit {
    enum jt_quantity quantity;
    double scale; /* to the quantity's own unit; 0 if it is not known */
};

/* "MW" and its kin, which may be mega, or milli in capitals, have no scale. */
struct jt_unit jt_unit_named(const char *written, size_t written_length);

/* A unit, or a multiple of one, as "0.1W". */
struct jt_unit jt_unit_given(const char *text);

/* A title such as "Power" has a quantity, and no scale. */
struct jt_unit jt_title_unit(const char *title);

int64_t jt_title_time_unit(const char *title);

/* Whether one of the title's words is among these. */
bool jt_title_has(const char *title, const char *words);

/* The `patterns` are the shell's, in any letter case, with a '|' between each two. */
bool jt_title_matches(const char *title, const char *patterns);

/* But for letter case, and the kind and number of spaces. */
bool jt_are_alike(const char *a, const char *b);

/* Whether names differ only in a number or a phase's letter, as "outlet-1" and "outlet-12" do. */
bool jt_are_siblings(const char *a, const char *b);

/* "psu-1" for "PSU 1 Power (W)"; "" if nothing is left. With `whole`, every word is kept. */
const char *jt_title_name(struct jt_arena *arena, const char *title, bool whole);

/* ---- The table: sheet.c --------------------------------------------------------------------- */

/* What the user has said of it. All may be zero. */
struct jt_sheet_hints {
    const char *time, *time_format, *encoding;
    int64_t time_unit_ns;
    unsigned date_order;
    char separator, decimal;
};

struct jt_sheet {
    /* Set by the caller, who also opens and closes `csv`. */
    struct jt_csv csv;
    struct jt_arena *arena;
    struct jt_sheet_hints hints;
    bool headless;   /* it has no header, and '#' begins no comment */
    bool wants_date; /* so that any large number may be the time */

    const char **titles; /* NULL if it has no header */
    size_t width;
    struct jt_time_column time; /* its column may be JT_NO_COLUMN */
    size_t milliseconds_column; /* or JT_NO_COLUMN */
    const char *start;          /* from a title row; or NULL */
    int64_t first_line;         /* under the header, if there is one */
    bool header_recurs;         /* near the start */
    int64_t skipped;            /* rows from there on that made no sense */
};

/*
 * Reads on until `interpret` makes sense of a row of data under the latest row of words, and leaves
 * that row as the latest. `interpret` fails with -EINVAL to see more.
 */
int jt_sheet_find(struct jt_sheet *sheet, int (*interpret)(void *context), void *context);

/* Takes the latest row for the header, and sets `first_line`. */
void jt_sheet_take_titles(struct jt_sheet *sheet);

static inline const char *jt_sheet_title(const struct jt_sheet *sheet, size_t column)
{
    return sheet->titles && column < sheet->width ? sheet->titles[column] : "";
}

/* For a message. Without a header, the cells stand for the titles. */
const char *jt_sheet_list(const struct jt_sheet *sheet);

/* By its title, with or without the unit, or else by its number from 1. */
int jt_sheet_column(const struct jt_sheet *sheet, const char *option, const char *name,
                    size_t *column);

bool jt_sheet_is_time(const struct jt_sheet *sheet, size_t column);

/* Whether the cell is a number or a time, as a title seldom is. */
bool jt_is_datum(const char *cell);

#endif
