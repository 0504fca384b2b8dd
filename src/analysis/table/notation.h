/*
 * Numbers and times in the cells of a table, however they are written.
 *
 * A cell that can be read in two ways, such as 1,234 or 01/02/2024, is settled by the other cells
 * of its column. If none tells, reading fails, and names the line, the value and the option.
 */
#ifndef JT_TABLE_NOTATION_H
#define JT_TABLE_NOTATION_H

#include "analysis/table/csv.h"
#include "library/base/clock.h"

#include <math.h>
#include <stdlib.h>

#define JT_MINUTE (60 * JT_SECOND)
#define JT_HOUR (60 * JT_MINUTE)
#define JT_DAY (24 * JT_HOUR)

/* ---- Numbers: number.c ---------------------------------------------------------------------- */

/* Exactly as written: the exponent is the place of its last digit. */
struct jt_numeral {
    int64_t digits;
    int exponent;
    char decimal;     /* the mark that it shows to be the decimal one, or 0 */
    bool doubtful;    /* that mark may also part thousands */
    const char *rest; /* what follows it and any spaces: a unit, or "" */
};

/* Set `column`. The decimal mark is '.' or ',', or 0 until it is needed. */
struct jt_number_column {
    size_t column;
    char decimal;
};

/* Returns 1, or 0 if the row's cell does not start with a number, or a negative errno value. */
int jt_cell_number(const struct jt_csv *csv, struct jt_number_column *column,
                   struct jt_numeral *numeral);

/* For a first look: whether the text starts with a number. In doubt, its mark is a decimal one. */
bool jt_text_number(const char *text, struct jt_numeral *numeral);

/* In a cell that is no number, a digit shows one gone wrong, unless it is a spreadsheet's error. */
static inline bool jt_is_garbled(const char *text)
{
    return *text != '#' && (strpbrk(text, JT_DIGITS) || strstr(text, "\xef\xbc"));
}

/* Every cell needs one, and pow() takes longer than the rest of reading it. */
static inline double jt_power_of_ten(int exponent)
{
    static const double small[] = {1e-9, 1e-8, 1e-7, 1e-6, 1e-5, 1e-4, 1e-3, 1e-2, 1e-1, 1,
                                   1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9};

    return abs(exponent) <= 9 ? small[exponent + 9] : pow(10, exponent);
}

static inline double jt_numeral_value(const struct jt_numeral *numeral)
{
    return numeral->exponent < 0 ? (double)numeral->digits / jt_power_of_ten(-numeral->exponent)
                                 : (double)numeral->digits * jt_power_of_ten(numeral->exponent);
}

/* ---- Times: calendar.c and stamp.c ---------------------------------------------------------- */

enum jt_stamp_kind {
    JT_STAMP_NONE,
    JT_STAMP_NUMBER, /* time that has passed */
    JT_STAMP_CLOCK,  /* a time of day; it runs on past midnight */
    JT_STAMP_DATE,   /* a day alone; jt_cell_time() makes it the moment when that begins */
    JT_STAMP_MOMENT, /* since 1970 */
};

enum {
    JT_DAY_FIRST = 1,
    JT_MONTH_FIRST = 2,
    JT_YEAR_FIRST = 4,
    JT_ANY_ORDER = 7,
    JT_STAMP_MAX = 128,
};

/* The parts of one date or time, as written. */
struct jt_stamp {
    unsigned orders;              /* in which its date can be read */
    bool unclear;                 /* they give different days */
    int64_t day;                  /* seconds since 1970, as if the zone were UTC */
    int64_t minute_ns, second_ns; /* since midnight, and since that minute */
    bool two_part_clock;          /* "1:30", which is taken for hours and minutes */
    bool has_zone;
    int zone_seconds;
    char zone_name[6]; /* one that only the local zone can explain */
    const char *seconds, *after_seconds;
};

/* `pattern` is for strptime(), or NULL. A date may be in one of the `orders`, or with 0 in any. */
enum jt_stamp_kind jt_stamp_split(const char *text, const char *pattern, unsigned orders,
                                  struct jt_stamp *stamp);

/* strptime() knows no fractions. Inline, since most rows need no more than their seconds read. */
static inline const char *jt_take_seconds(const char *at, int64_t *ns)
{
    *ns = (*at++ - '0') * JT_SECOND;
    if (jt_is_digit(*at))
        *ns = *ns * 10 + (*at++ - '0') * JT_SECOND;
    if ((*at != '.' && *at != ',' && *at != ':') || !jt_is_digit(at[1]))
        return at;
    at++;
    for (int place = JT_SECOND / 10; jt_is_digit(*at); place /= 10)
        *ns += (int64_t)place * (*at++ - '0');
    return at;
}

/* Set what is known of the first part, and zero the rest. Times without a zone are local. */
struct jt_time_column {
    struct jt_number_column number;
    bool has_clock; /* the time of day is in a column of its own: */
    size_t clock_column;
    /* Of numbers. If 0: seconds, or what makes it a time since 1970. In seconds, "1:30" is 90. */
    int64_t unit_ns;
    const char *pattern;  /* for strptime(); or NULL */
    unsigned orders;      /* that its dates may be in; 0 is any */
    unsigned usual_order; /* if no date tells; or 0 */

    bool has_zone; /* from a title, for times without their own: */
    int zone_seconds;
    bool took_seconds; /* numbers without a unit have counted as seconds */
    bool took_hours;   /* a time such as "1:30" has counted as hours and minutes */

    /* Private: most rows differ from the one before only in their seconds. */
    enum jt_stamp_kind kind;
    bool numeric, falling;
    int64_t latest_ns, minute_ns;
    char before[48], after[24];
    size_t before_length;
};

/* Takes the zone that the column's title names, if any: "UTC", "GMT+02:00". */
void jt_time_column_take_zone(struct jt_time_column *column, const char *title);

/* Returns the kind of the row's time, which may be JT_STAMP_NONE, or a negative errno value. */
int jt_cell_time(const struct jt_csv *csv, struct jt_time_column *column, int64_t *ns);

/* For a first look. Every plain number is JT_STAMP_NUMBER. */
enum jt_stamp_kind jt_text_time_kind(const char *text, const char *pattern);

/* A date, with or without a time, outside any table. Returns its kind; a failure tells `name`. */
int jt_text_moment(const char *name, const char *text, int64_t *ns);

/* The length of "ms", "min", "hours" and their kin, or 0. */
int64_t jt_time_unit_ns(const char *text, size_t length);

#endif
