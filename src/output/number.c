#include "output/number.h"

#include "library/base/text.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

struct jt_prefix jt_prefix_for(double largest)
{
    if (largest >= 1e11)
        return (struct jt_prefix){"G", 1e9};
    if (largest >= 1e7)
        return (struct jt_prefix){"M", 1e6};
    if (largest >= 1e4)
        return (struct jt_prefix){"k", 1e3};
    if (largest > 0 && largest < 0.1)
        return (struct jt_prefix){"m", 1e-3};
    return (struct jt_prefix){"", 1};
}

struct jt_prefix jt_prefix_in(const char *unit, double largest, bool unicode)
{
    const char *const symbols[] = {"m", unicode ? "µ" : "u", "n", "p", "f", "a"};
    double least = jt_equal(unit, "s") ? 1 : 0.1;
    struct jt_prefix prefix = {"", 1};

    if (largest >= least && least < 1)
        return jt_prefix_for(largest);
    for (size_t i = 0; i < JT_COUNT(symbols) && largest > 0 && largest < least * prefix.factor; i++)
        prefix = (struct jt_prefix){symbols[i], prefix.factor / 1e3};
    return prefix;
}

/* The power of ten of the first digit, once `value` is rounded to `digits`. */
static int first_place(double value, int digits)
{
    char text[40];

    snprintf(text, sizeof text, "%.*e", digits - 1, value);

    const char *exponent = strchr(text, 'e');

    return exponent ? (int)strtol(exponent + 1, NULL, 10) : 0;
}

static int last_place(double value, double bound, int most_digits)
{
    int finest = first_place(value, most_digits) - most_digits + 1;

    if (!(bound > 0) || isinf(bound))
        return value == 0 ? 0 : finest;

    int place = first_place(bound, 12);

    /* Rounded up to one digit, 1.1 would almost double. */
    if (bound <= 1.9 * exp10(place))
        place--;
    return value == 0 ? place : JT_MAX(place, finest);
}

static const char *at_place(struct jt_arena *arena, double value, int place)
{
    const char *text = place > 0 ? jt_text(arena, "%.0f", value / exp10(place))
                                 : jt_text(arena, "%.*f", -place, value);

    if (!text[strspn(text, "-0.")])
        return text + (*text == '-');
    return place > 0 ? jt_text(arena, "%s%0*d", text, place, 0) : text;
}

const char *jt_number_within(struct jt_arena *arena, double value, double bound, int most_digits)
{
    int place = last_place(value, bound, most_digits);

    /*
     * "0 ± 2000" would pass for no reading at all, where "200 ± 2000" has no more digits. Nor is
     * 1400 to lose nearly a third of itself, so it keeps two digits, as such a bound does.
     */
    if (place > 0)
        place = JT_MIN(place, JT_MAX(last_place(value, fabs(value), 12), 0));
    return at_place(arena, value, place);
}

const char *jt_number_bound(struct jt_arena *arena, double value, double bound, int most_digits)
{
    if (!isfinite(bound))
        return "?";

    int place = last_place(value, bound, most_digits);
    double step = exp10(place);

    /* Just under half a step turns rounding to nearest into rounding up. */
    return at_place(arena, bound > 0 ? JT_MAX(bound + 0.499999 * step, step) : 0, place);
}

double jt_number_grain(struct jt_amount amount)
{
    if (!jt_amount_is_skewed(amount))
        return amount.plus_minus;

    double side = JT_MIN(amount.plus_minus - fabs(amount.skew), fabs(amount.value));
    double near_end = fabs(amount.value) - side;

    /* An end near zero needs a finer place, but one at zero must not ask for all digits. */
    return side > 0 ? JT_MAX(JT_MIN(side, near_end), side / 5) : amount.plus_minus;
}

/* An end that lies far from the value needs no more digits than a bound of that size would. */
static const char *end_of_range(struct jt_arena *arena, double end, double value, int place,
                                double outwards)
{
    place = JT_MAX(place, last_place(end, fabs(end - value), 12) - 1);

    const char *text = at_place(arena, end + outwards * 0.499999 * exp10(place), place);

    return text[strspn(text, "0.")] ? text : "0";
}

const char *jt_number_range(struct jt_arena *arena, struct jt_amount amount, int most_digits)
{
    int place = last_place(amount.value, jt_number_grain(amount), most_digits);

    return jt_text(arena, "(%s to %s)",
                   end_of_range(arena, jt_amount_low(amount), amount.value, place, -1),
                   end_of_range(arena, jt_amount_high(amount), amount.value, place, 1));
}

const char *jt_number_interval(struct jt_arena *arena, struct jt_amount amount, int most_digits,
                               const char *sign)
{
    if (jt_amount_is_skewed(amount))
        return jt_number_range(arena, amount, most_digits);
    return jt_text(arena, "%s %s", sign,
                   jt_number_bound(arena, amount.value, amount.plus_minus, most_digits));
}

bool jt_is_dwarfed(struct jt_amount amount)
{
    /* A change of unit may round a lower end of zero to a little more. */
    return fabs(jt_amount_low(amount)) <= 1e-9 * amount.plus_minus &&
           amount.plus_minus > amount.value && isfinite(amount.plus_minus);
}

const char *jt_number_ceiling(struct jt_arena *arena, struct jt_amount amount)
{
    if (!jt_is_dwarfed(amount))
        return NULL;
    return jt_text(arena, "< %s", jt_number_bound(arena, 0, jt_amount_high(amount), 2));
}

const char *jt_number_amount(struct jt_arena *arena, struct jt_amount amount, int most_digits,
                             const char *sign)
{
    const char *size =
        jt_number_within(arena, fabs(amount.value), jt_number_grain(amount), most_digits);

    return jt_text(arena, "%s%s %s", amount.value < 0 ? "-" : "", size,
                   jt_number_interval(arena, amount, most_digits, sign));
}

const char *jt_number_plain(struct jt_arena *arena, double value)
{
    return jt_text(arena, value >= 1e6 || value <= -1e6 ? "%.0f" : "%.7g", value);
}

const char *jt_number_seconds(struct jt_arena *arena, double seconds, int digits)
{
    if (seconds >= 600) {
        long long whole = llround(seconds);

        if (whole < 3600)
            return jt_text(arena, "%lld min %02lld s", whole / 60, whole % 60);
        return jt_text(arena, "%lld h %02lld min %02lld s", whole / 3600, whole / 60 % 60,
                       whole % 60);
    }
    if (seconds == 0 || first_place(seconds, digits) >= 0)
        return jt_text(arena, "%s s", jt_number_within(arena, seconds, 0, digits));
    /* Starting a process takes a varying part of a millisecond, so tenths are the last to count. */
    return jt_text(arena, "%s ms", jt_number_within(arena, seconds * 1e3, 0.5, digits));
}

const char *jt_number_bytes(struct jt_arena *arena, double bytes)
{
    static const char *const units[] = {"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    size_t unit = 0;

    if (bytes < 1024)
        return jt_text(arena, "%.0f B", bytes);
    for (bytes /= 1024; bytes >= 999.5 && unit + 1 < JT_COUNT(units); unit++)
        bytes /= 1024;
    return jt_text(arena, "%s %s", jt_number_within(arena, bytes, 0, 3), units[unit]);
}
