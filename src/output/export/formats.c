#include "output/export/formats.h"

#include "library/base/error.h"
#include "library/base/suggest.h"
#include "library/base/text.h"

#include <errno.h>

static const struct jt_export_format *const formats[] = {
    &jt_csv_format, &jt_sqlite_format, &jt_perfetto_format, &jt_otf2_format, &jt_paraver_format,
};

static bool has_extension(const struct jt_export_format *format, const char *out)
{
    const char *const *extension = format->extensions;

    while (*extension && !jt_text_ends_with(out, *extension))
        extension++;
    return *extension;
}

const struct jt_export_format *jt_format_find(const char *name, const char *out)
{
    struct jt_suggestion suggestion = {.typed = name};

    for (size_t i = 0; i < JT_COUNT(formats); i++) {
        if (name ? jt_equal(formats[i]->name, name) : has_extension(formats[i], out))
            return formats[i];
        if (name)
            jt_suggestion_offer(&suggestion, formats[i]->name);
    }
    if (name)
        jt_suggestion_fail(&suggestion, "format");
    else
        jt_fail(-EINVAL,
                "the name '%.400s' implies no format: add --format csv, sqlite, perfetto, otf2 or "
                "paraver",
                out);
    return NULL;
}

/* Writes the last `count` digits of `value` before `end`, and returns the others. */
static uint64_t put_digits_before(char *end, uint64_t value, int count)
{
    for (; count >= 2; count -= 2, value /= 100) {
        unsigned pair = (unsigned)(value % 100);

        *--end = (char)('0' + pair % 10);
        *--end = (char)('0' + pair / 10);
    }
    if (count == 0)
        return value;
    *--end = (char)('0' + value % 10);
    return value / 10;
}

/* Many times faster than printf(), which would set the pace of a long export. */
char *jt_put_decimal(char *text, int64_t value, int decimals)
{
    uint64_t rest = value < 0 ? -(uint64_t)value : (uint64_t)value;
    int digits = 1;

    for (; decimals >= 3 && rest % 1000 == 0; decimals -= 3)
        rest /= 1000;
    for (; decimals > 0 && rest % 10 == 0; decimals--)
        rest /= 10;
    for (uint64_t limit = 10; limit <= rest; limit *= 10)
        digits++;
    if (value < 0)
        *text++ = '-';

    int whole = JT_MAX(digits - decimals, 1);
    char *point = text + whole, *end = point + (decimals ? 1 + decimals : 0);

    put_digits_before(point, put_digits_before(end, rest, decimals), whole);
    if (decimals)
        *point = '.';
    return end;
}
