/* The tools whose logs are known: which of their columns is which domain. */
#ifndef JT_IMPORT_FORMATS_H
#define JT_IMPORT_FORMATS_H

#include "analysis/table/sheet.h"

/* Of two columns of one kind for one domain, that of the earlier rule is read. */
struct jt_rule {
    const char
        *titles; /* for jt_title_matches(), without a unit in brackets; NULL after the last */
    /*
     * '#' is the device's number, or else that in the title, or else counts the columns. '@' is a
     * name from the title. After a '+', it is added to its like if there is no better total.
     */
    const char *domain;
    const char *unit; /* unless the title or the cell has one */
    int interval_ms;  /* between its rows, which have no times */
    int window_ms;    /* that a value is the mean of */
};

/* Names of the columns and devices that are the sum of the others. */
#define JT_WHOLES "total|sum|sigma|Σ|node|system|total-system|system-total|l123"

enum {
    JT_ROWS_ARE_MEANS = 1 << 0,      /* of the time since the row before */
    JT_ROWS_ARE_INCREMENTS = 1 << 1, /* since the row before, however long ago */
    JT_ROWS_LOOK_AHEAD = 1 << 2,     /* an increment is of one interval, which begins at its row */
    JT_ROWS_HOLD = 1 << 3,           /* they are written only on change */
    JT_ROWS_IN_SECTIONS = 1 << 4,    /* each with a header of its own */
};

struct jt_log_format {
    const char *name;      /* NULL after the last */
    const char *signature; /* for jt_title_matches(), of a line near the start */
    const struct jt_rule *rules;
    const char *devices[6]; /* titles of the column that tells them apart, the surest first */
    unsigned traits, usual_order;
    char separator; /* if it cannot be found out */
    /* If not 0, there is no header: a reading stands this many cells after its title. */
    int value_offset;
    const char *time;
    /* The latest row: 1 or 0, or -1 if it is only taken to be a part. NULL wants all. */
    int (*wants)(const struct jt_sheet *sheet);
    const char *caveat;
};

extern const struct jt_log_format jt_formats[], jt_any_table;

/* By the beginning of the text. With a `name` that is not NULL, only among those of that name. */
const struct jt_log_format *jt_format_for(char *text, const char *name);

#endif
