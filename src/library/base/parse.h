/* Numbers from text, whatever the locale. */
#ifndef JT_BASE_PARSE_H
#define JT_BASE_PARSE_H

#include <locale.h>
#include <stdbool.h>
#include <stdint.h>

/*
 * Each skips blanks, reads one number and returns what follows it. NULL means that there is no
 * number or that it does not fit. A NULL `text` gives NULL, so calls can be chained.
 */
const char *jt_parse_u64(const char *text, uint64_t *value);
const char *jt_parse_i64(const char *text, int64_t *value);
const char *jt_parse_hex(const char *text, uint64_t *value);  /* with or without "0x" */
const char *jt_parse_double(const char *text, double *value); /* finite values only */

extern const struct jt_time_unit {
    const char *name; /* NULL after the last */
    double per_second;
} jt_time_units[];

/* All of `text` is a time, such as "100ms". If it `may_be_bare`, a number alone is in seconds. */
bool jt_parse_time(const char *text, bool may_be_bare, double *seconds);

locale_t jt_c_locale(void);

#endif
