/* Tables of joules: a name, the energy with its bound, mean and peak power, flags, a remark. */
#ifndef JT_OUTPUT_ENERGY_TABLE_H
#define JT_OUTPUT_ENERGY_TABLE_H

#include "output/energy_rows.h"
#include "output/page.h"

/* Prints the rows as a tree or, under a `title`, as a list. Returns the flags that it showed. */
unsigned jt_energy_table(const struct jt_page *page, const char *title, struct jt_energy_rows rows);

#endif
