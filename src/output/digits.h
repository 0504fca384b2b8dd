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

/* Whether its interval is shown by its ends, as an estimate's always is. */
bool jt_has_range(const struct jtap_energy *energy);

/* One unit for each column, so that rows can be compared at a glance. */
struct jt_units jt_units_for(const struct jt_energy_rows *rows);

/* Without units. An estimate starts with "~". NULL for what is unknown or not worth showing. */
struct jt_digits {
    const char *joules, *bound, *watts, *peak;
    const char *range;   /* in place of the bound: "(20 to 540)" */
    const char *ceiling; /* in place of both in text, if the bound dwarfs the figure: "< 30" */
    unsigned flags;      /* those to show */
};

struct jt_digits jt_digits_of(struct jt_arena *arena, const struct jtap_energy *energy,
                              struct jt_units units);

/* Four cells for known joules: the figure, two for its interval, and the unit. */
void jt_joule_cells(struct jt_table *table, enum jt_style style, const struct jt_digits *digits,
                    struct jt_units units);

/* "~12", for a modelled part of `whole`. It has no more digits than that. */
const char *jt_part_digits(struct jt_arena *arena, double joules, const struct jtap_energy *whole,
                           struct jt_units units);

/* "37 %", with a decimal only if the bound allows one. "" if it is not known. */
const char *jt_percent_words(struct jt_arena *arena, const struct jtap_energy *part, double whole);

#endif
