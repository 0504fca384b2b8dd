#include "output/digits.h"

#include "library/base/text.h"

#include <math.h>

enum {
    JOULE_DIGITS = 6,
    UNBOUNDED_DIGITS = 3,
    WATT_DIGITS = 4,
    PEAK_DIGITS = 3,
};

bool jt_has_range(const struct jtap_energy *energy)
{
    return jt_amount_is_skewed(jt_amount_of(energy)) ||
           (energy->flags & JTAP_FLAG_ESTIMATED && isfinite(energy->plus_minus));
}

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
            ranges |= jt_has_range(energy);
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
        .joules = jt_text(
            arena, "%s%s", about,
            jt_number_within(arena, joules, bound, isnan(bound) ? UNBOUNDED_DIGITS : JOULE_DIGITS)),
        .ceiling = jt_number_ceiling(arena, amount),
        .flags = energy->flags,
    };

    if (jt_has_range(energy))
        digits.range = jt_number_range(arena, amount, JOULE_DIGITS);
    else
        digits.bound = jt_number_bound(arena, joules, bound, JOULE_DIGITS);
    /* Under a bound wider than the figure, not one digit of the power is known. */
    if (isnan(watts) || bound > joules || digits.ceiling)
        return digits;
    digits.watts =
        jt_text(arena, "%s%s", about, jt_number_within(arena, watts, watts_bound, WATT_DIGITS));
    /* A steady load needs no second figure. */
    if (!estimated && peak > 1.1 * watts + watts_bound)
        digits.peak = jt_number_within(arena, peak, watts_bound, PEAK_DIGITS);
    return digits;
}

void jt_joule_cells(struct jt_table *table, enum jt_style style, const struct jt_digits *digits,
                    struct jt_units units)
{
    const char *sign = table->page->unicode ? "±" : "+/-";

    jt_table_cell(table, style, "%s", digits->ceiling ? digits->ceiling : digits->joules);
    if (digits->ceiling || !(digits->range || digits->bound)) {
        jt_table_skip(table, 2);
    } else if (digits->range || units.ranges) {
        jt_table_cell(table, JT_FAINT, "%s",
                      digits->range ? digits->range
                                    : jt_text(table->page->arena, "%s %s", sign, digits->bound));
        jt_table_skip(table, 1);
    } else {
        jt_table_cell(table, JT_FAINT, "%s", sign);
        jt_table_cell(table, JT_FAINT, "%s", digits->bound);
    }
    jt_table_cell(table, style, "%sJ", units.energy.symbol);
}

const char *jt_part_digits(struct jt_arena *arena, double joules, const struct jtap_energy *whole,
                           struct jt_units units)
{
    /* A model deserves no more than three digits of the whole. */
    struct jt_amount amount = jt_amount_times(jt_amount_of(whole), 1 / units.energy.factor);
    double part = joules / units.energy.factor;
    double grain = JT_MAX(jt_number_grain(amount), amount.value / 100);

    /* A whole that is shown by its upper end has one digit, or two after a 1. */
    if (jt_is_dwarfed(amount))
        return jt_text(arena, "~%s", jt_number_within(arena, part, jt_amount_high(amount), 1));
    return jt_text(arena, "~%s", jt_number_within(arena, part, grain, 3));
}

const char *jt_percent_words(struct jt_arena *arena, const struct jtap_energy *part, double whole)
{
    double percent = 100 * part->joules / whole;

    if (!isfinite(percent))
        return "";
    return jt_text(arena, "%.*f %%", 100 * part->plus_minus / whole < 2 ? 1 : 0, percent);
}
