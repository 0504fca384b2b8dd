#include "library/base/parse.h"

#include "library/base/util.h"

#include <math.h>
#include <stdbool.h>
#include <stdlib.h>

static const char *skip_blanks(const char *text)
{
    while (*text == ' ' || *text == '\t')
        text++;
    return text;
}

/* More than any base for a character that is no digit. */
static unsigned digit_value(char c)
{
    if (c >= '0' && c <= '9')
        return (unsigned)(c - '0');
    c |= 0x20;
    return c >= 'a' && c <= 'f' ? (unsigned)(c - 'a' + 10) : 99;
}

static inline const char *parse_digits(const char *text, unsigned base, uint64_t *value)
{
    const char *end = text;
    uint64_t sum = 0;

    for (unsigned digit; (digit = digit_value(*end)) < base; end++)
        if (__builtin_mul_overflow(sum, base, &sum) || __builtin_add_overflow(sum, digit, &sum))
            return NULL;
    if (end == text)
        return NULL;
    *value = sum;
    return end;
}

const char *jt_parse_u64(const char *text, uint64_t *value)
{
    return text ? parse_digits(skip_blanks(text), 10, value) : NULL;
}

const char *jt_parse_i64(const char *text, int64_t *value)
{
    if (!text)
        return NULL;
    text = skip_blanks(text);

    bool negative = *text == '-';
    uint64_t magnitude;
    const char *end = parse_digits(text + negative, 10, &magnitude);

    if (!end || magnitude > (uint64_t)INT64_MAX + negative)
        return NULL;
    *value = (int64_t)(negative ? 0 - magnitude : magnitude);
    return end;
}

const char *jt_parse_hex(const char *text, uint64_t *value)
{
    if (!text)
        return NULL;
    text = skip_blanks(text);
    if (text[0] == '0' && (text[1] | 0x20) == 'x')
        text += 2;
    return parse_digits(text, 16, value);
}

const char *jt_parse_double(const char *text, double *value)
{
    if (!text)
        return NULL;

    char *end;
    double parsed = strtod_l(text, &end, jt_c_locale());

    if (end == text || !isfinite(parsed))
        return NULL;
    *value = parsed;
    return end;
}

const struct jt_time_unit jt_time_units[] = {{"ms", 1e3},       {"s", 1},          {"us", 1e6},
                                             {"min", 1.0 / 60}, {"h", 1.0 / 3600}, {0}};

bool jt_parse_time(const char *text, bool may_be_bare, double *seconds)
{
    double count;
    const char *name = jt_parse_double(text, &count);

    if (!name)
        return false;
    name = skip_blanks(name);
    if (!*name && may_be_bare)
        name = "s";
    for (const struct jt_time_unit *unit = jt_time_units; unit->name; unit++) {
        if (jt_equal(name, unit->name)) {
            *seconds = count / unit->per_second;
            return true;
        }
    }
    return false;
}

locale_t jt_c_locale(void)
{
    /* glibc and musl return a static object for "C": nothing to fail, nothing to free. */
    return newlocale(LC_ALL_MASK, "C", (locale_t)0);
}
