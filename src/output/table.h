/* Rows of cells, printed in aligned columns. */
#ifndef JT_OUTPUT_TABLE_H
#define JT_OUTPUT_TABLE_H

#include "output/page.h"

/*
 * Set `page` and `layout`, and zero the rest. The layout has a character for each column: '<'
 * aligns left, '>' right and '.' on the decimal point. Spaces are the gaps. A column that is empty
 * in every row vanishes with the gap before it, and a row's last cell may run over if it is '<'.
 * A cell that would pass the terminal's edge begins a new line, if it fits there.
 */
struct jt_table {
    const struct jt_page *page;
    const char *layout;
    struct jt_table_row *rows;
    size_t row_count;
};

/* Starts a row. */
void jt_table_row(struct jt_table *table);

/* Fills the row's next cell. A row may stop early. */
void jt_table_cell(struct jt_table *table, enum jt_style style, const char *format, ...)
    JT_PRINTF(3, 4);

/* A whole row: a subject in `style`, and what there is to say of it. */
void jt_table_pair(struct jt_table *table, enum jt_style style, const char *subject,
                   const char *text);

/* Leaves the next `count` cells empty. */
void jt_table_skip(struct jt_table *table, size_t count);

/* A cell's printable text, or "". `style` may be NULL. */
const char *jt_table_text(const struct jt_table *table, size_t row, size_t column,
                          enum jt_style *style);

void jt_table_print(const struct jt_table *table);

/* The same after an empty line, unless it has no rows. */
void jt_table_print_paragraph(const struct jt_table *table);

#endif
