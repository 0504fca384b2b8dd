#include "output/digits.h"

#include "library/base/text.h"

#include <math.h>

enum {
    JOULE_DIGITS = 6,
    WATT_DIGITS = 4,
    PEAK_DIGITS = 3,
};

struct jt_units jt_units_for(const struct jt_energy_rows *rows)
{
    double joules = 0, bound = 0, watts = 0;
    bool ranges = false;

    for (size_t i = 0; i < rows->count; i++) {
        const struct jtap_energy *energy = rows->rows[i].energy;

        if (energy && !isnan(energy->joules)) {
            joules = JT_MAX(energy->joules, joules);
            bound = JT_MAX(energy->plus_minus, bound);
            watts = JT_MAX(energy->watts, watts);
            ranges |= jt_amount_is_skewed(jt_amount_of(energy));
        }
    }
    /* A wide bound rules out a small unit, but is no reason for a large one. */
    return (struct jt_units){jt_prefix_for(JT_MAX(joules, JT_MIN(bound, 1))), jt_prefix_for(watts),
                             ranges};
}

struct jt_digits jt_digits_of(struct jt_arena *arena, const struct jtap_energy *energy,
                              struct jt_units units)
{
    /* A figure that is missing altogether is not "partial" to a reader. */
    if (isnan(energy->joules))
        return (struct jt_digits){.flags = energy->flags & ~(unsigned)JTAP_FLAG_PARTIAL};

    bool estimated = energy->flags & JTAP_FLAG_ESTIMATED;
    const char *about = estimated ? "~" : "";
    struct jt_amount amount = jt_amount_times(jt_amount_of(energy), 1 / units.energy.factor);
    double joules = amount.value, bound = jt_number_grain(amount);
    double watts = energy->watts / units.power.factor;
    double peak = energy->peak_watts / units.power.factor;
    double watts_bound =
        jt_number_grain(jt_amount_of(energy)) / energy->seconds / units.power.factor;
    struct jt_digits digits = {
        .joules =
            jt_text(arena, "%s%s", about, jt_number_within(arena, joules, bound, JOULE_DIGITS)),
        .flags = energy->flags,
    };

    if (jt_amount_is_skewed(amount))
        digits.range = jt_number_interval(arena, amount, JOULE_DIGITS, "");
    else
        digits.bound = jt_number_bound(arena, joules, bound, JOULE_DIGITS);
    /* Under a bound wider than the figure, not one digit of the power is known. */
    if (isnan(watts) || bound > joules)
        return digits;
    digits.watts =
        jt_text(arena, "%s%s", about, jt_number_within(arena, watts, watts_bound, WATT_DIGITS));
    /* A steady load needs no second figure. */
    if (!estimated && peak > 1.1 * watts + watts_bound)
        digits.peak = jt_number_within(arena, peak, watts_bound, PEAK_DIGITS);
    return digits;
}

void jt_interval_cells(struct jt_table *table, const struct jt_digits *digits,
                       struct jt_units units)
{
    const char *sign = table->page->unicode ? "±" : "+/-";

    if (digits->range)
        jt_table_cell(table, JT_FAINT, "%s", digits->range);
    else if (units.ranges)
        jt_table_cell(table, JT_FAINT, "%s %s", sign, digits->bound);
    else
        jt_table_cell(table, JT_FAINT, "%s", sign);
    jt_table_cell(table, JT_FAINT, "%s", digits->range || units.ranges ? "" : digits->bound);
}
