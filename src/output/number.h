/* Numbers for people: in a unit that suits them, with no more digits than are known. */
#ifndef JT_OUTPUT_NUMBER_H
#define JT_OUTPUT_NUMBER_H

#include "library/base/arena.h"
#include "library/model/amount.h"

/* A multiple of a unit, such as "k" and 1000. */
struct jt_prefix {
    const char *symbol;
    double factor;
};

/* The one for a column of joules or watts whose largest figure this is. */
struct jt_prefix jt_prefix_for(double largest);

/* The same for any unit, down to the smallest figures. Seconds get no kilo. */
struct jt_prefix jt_prefix_in(const char *unit, double largest, bool unicode);

/*
 * `value`, ending at the same place as its bound does: the bound's first digit, or its second
 * after a 1. It has `most_digits` significant digits at most, also if the bound is 0 or NaN.
 */
const char *jt_number_within(struct jt_arena *arena, double value, double bound, int most_digits);

/* The bound that goes with that, rounded up. */
const char *jt_number_bound(struct jt_arena *arena, double value, double bound, int most_digits);

/* What to give jt_number_within() as the bound, so that both ends of the interval show. */
double jt_number_grain(struct jt_amount amount);

/* The interval's ends, rounded outwards: "(20 to 540)". */
const char *jt_number_range(struct jt_arena *arena, struct jt_amount amount, int most_digits);

/* `sign` and the bound, as "+/- 0.3"; or if it is skewed, its range. */
const char *jt_number_interval(struct jt_arena *arena, struct jt_amount amount, int most_digits,
                               const char *sign);

/* The value, then that. */
const char *jt_number_amount(struct jt_arena *arena, struct jt_amount amount, int most_digits,
                             const char *sign);

/* Whether the bound is wider than the value, so that only the upper end tells anything. */
bool jt_is_dwarfed(struct jt_amount amount);

/* That end, as "< 30". NULL unless the value is dwarfed. */
const char *jt_number_ceiling(struct jt_arena *arena, struct jt_amount amount);

/* A reading, without needless zeros: "12", "0.25", "262143.3". */
const char *jt_number_plain(struct jt_arena *arena, double value);

/* "412 ms", "8.003 s", "2 h 05 min 09 s". */
const char *jt_number_seconds(struct jt_arena *arena, double seconds, int digits);

/* "512 B", "1.50 MiB". */
const char *jt_number_bytes(struct jt_arena *arena, double bytes);

#endif
