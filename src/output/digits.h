/* An energy's figures as text, with no more digits than its bound allows. */
#ifndef JT_OUTPUT_DIGITS_H
#define JT_OUTPUT_DIGITS_H

#include "output/energy_rows.h"
#include "output/number.h"
#include "output/table.h"

struct jt_units {
    struct jt_prefix energy, power;
    bool ranges; /* some interval is given by its ends, so the bounds cannot be aligned */
};

/* One unit for each column, so that rows can be compared at a glance. */
struct jt_units jt_units_for(const struct jt_energy_rows *rows);

/* Without units. An estimate starts with "~". NULL for what is unknown or not worth showing. */
struct jt_digits {
    const char *joules, *bound, *watts, *peak;
    const char *range; /* in place of the bound, if the interval is skewed: "(20 to 540)" */
    unsigned flags;    /* those to show */
};

struct jt_digits jt_digits_of(struct jt_arena *arena, const struct jtap_energy *energy,
                              struct jt_units units);

/* Two cells: the sign and the bound, or the range and nothing. */
void jt_interval_cells(struct jt_table *table, const struct jt_digits *digits,
                       struct jt_units units);

#endif
