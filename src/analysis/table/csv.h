/*
 * Rows of cells from a text file as people save it, in constant memory. It is UTF-8 unless a
 * byte-order mark or the caller says otherwise. notation.h reads what is in the cells.
 * Failures are negative errno values with a line in jtap_last_error().
 */
#ifndef JT_TABLE_CSV_H
#define JT_TABLE_CSV_H

#include "library/base/util.h"

#include <iconv.h>

#define JT_NO_COLUMN SIZE_MAX
#define JT_DIGITS "0123456789"
#define JT_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

enum {
    JT_CELLS_MAX = 1024
};

struct jt_csv {
    const char *name;
    char separator;       /* a space stands for any run of blanks */
    bool has_options;     /* a message may suggest those of `import` */
    bool ignores_quotes;  /* they are just characters */
    int64_t offset, size; /* what a logger appends after the opening is left out */
    char *buffer;         /* before the first row, the beginning of the text */
    int64_t nuls;

    /* The latest row, without quotes, padding or empty cells at its end. */
    char **cells;
    size_t count;
    int64_t line;
    bool unfinished; /* the file ends within its line */

    /* Private. */
    int fd;
    bool borrowed, has_quotes;
    const char *encoding;
    iconv_t decoder;
    char line_end;
    size_t at, filled;
    int64_t lines;
};

/* "-" is standard input. `encoding` may be NULL. Close it whatever the result. */
int jt_csv_open(struct jt_csv *csv, const char *path, const char *encoding);

/* A second reader from the file's start, which must be closed before the first. */
int jt_csv_branch(struct jt_csv *branch, const struct jt_csv *csv);

int jt_csv_rewind(struct jt_csv *csv);

/* Returns 1 with the next row that is not empty, or 0 at the end. */
int jt_csv_next(struct jt_csv *csv);

/* Whether the latest row's last cell comes again soon. */
bool jt_csv_recurs(const struct jt_csv *csv);

static inline const char *jt_csv_cell(const struct jt_csv *csv, size_t column)
{
    return column < csv->count ? csv->cells[column] : "";
}

/* Fails with -EINVAL, and a message that starts with the file's name and the row's line. */
int jt_csv_fail(const struct jt_csv *csv, const char *format, ...) JT_PRINTF(2, 3);

/* Accepts a zeroed one. */
void jt_csv_close(struct jt_csv *csv);

/* Returns the descriptor of a new file that has no name. */
int jt_scratch_file(const char *folder);

static inline bool jt_is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static inline bool jt_is_letter(char c)
{
    return (c | 0x20) >= 'a' && (c | 0x20) <= 'z';
}

/* Whether the first `length` bytes are one of the `words`, which spaces separate, in any case. */
bool jt_is_among(const char *text, size_t length, const char *words);

#endif
