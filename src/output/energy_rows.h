/* Which rows a table of joules has, on the terminal and the HTML page alike. */
#ifndef JT_OUTPUT_ENERGY_ROWS_H
#define JT_OUTPUT_ENERGY_ROWS_H

#include "library/base/arena.h"
#include "library/result/summary.h"

struct jt_energy_row {
    const char *name;
    const struct jtap_energy *energy; /* NULL for a row that has only a remark */
    const char *remark;
    const struct jtap_energy *whole; /* if a model gave the row its joules, and no bound */
    bool headline;
    bool apart; /* no part of the total */
};

struct jt_energy_rows {
    struct jt_arena *arena;
    struct jt_energy_row *rows;
    size_t count;
};

void jt_energy_rows_add(struct jt_energy_rows *rows, struct jt_energy_row row);

enum jt_row_choice {
    JT_ROWS_TOP,      /* the top level, the largest of many, and any that are troubled */
    JT_ROWS_DISTINCT, /* all but those that repeat another row */
    JT_ROWS_ALL,
};

/* The total and the tree of domains. */
struct jt_energy_rows jt_domain_rows(struct jt_arena *arena, const struct jt_summary *summary,
                                     enum jt_row_choice choice);

/* The energy and power channels that were asked for by name. */
struct jt_energy_rows jt_channel_rows(struct jt_arena *arena, const struct jt_summary *summary);

#endif
