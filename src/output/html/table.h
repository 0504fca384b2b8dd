/*
 * A table that fits any page. Columns that stay empty are left out, and where the others have no
 * room, page.css turns each row into a paragraph of labelled figures.
 */
#ifndef JT_OUTPUT_HTML_TABLE_H
#define JT_OUTPUT_HTML_TABLE_H

#include "output/html/sections.h"

enum jt_html_kind {
    JT_HTML_FIGURE,
    JT_HTML_BOUND, /* of the figure before it */
    JT_HTML_BAR,   /* the pieces that jt_html_bar() writes */
    JT_HTML_WORDS,
};

struct jt_html_row {
    const char *name;
    const char *colour, *style; /* class names, or NULL */
    size_t depth;
    bool folded; /* hidden until the reader asks, unless the page shows all */
};

struct jt_html_table {
    struct jt_html *html;

    /* Private. */
    FILE *page;
    char *cells; /* the markup of each, after a zero byte */
    size_t size;
    struct jt_html_row *rows;
    struct jt_html_column *columns;
    size_t row_count, column_count;
};

/* Until the table ends, whatever is printed on the page goes into the latest cell. */
void jt_html_table_begin(struct jt_html_table *table, struct jt_html *html);

/* Each row must get the same cells. */
void jt_html_row(struct jt_html_table *table, struct jt_html_row row);
void jt_html_cell(struct jt_html_table *table, enum jt_html_kind kind, const char *heading);

/* A cell with `text`, which may be NULL. */
void jt_html_text_cell(struct jt_html_table *table, enum jt_html_kind kind, const char *heading,
                       const char *text);

/* Two cells: joules and their bound. They are empty if `energy` is NULL. */
void jt_html_energy_cells(struct jt_html_table *table, const char *heading,
                          const struct jtap_energy *energy, struct jt_units units);

/* `digits` may be NULL. */
void jt_html_watts_cell(struct jt_html_table *table, const char *heading, const char *digits,
                        double watts, struct jt_units units);

/* Empty unless both are known. `part` may be NULL. */
void jt_html_percent_cell(struct jt_html_table *table, const char *heading,
                          const struct jtap_energy *part, double whole_joules);

/* `folded` describes those rows, as in "smaller regions". `left_out` more of them were not added.
 */
void jt_html_table_end(struct jt_html_table *table, const char *subject, const char *folded,
                       size_t left_out);

/* How many rows a table may have. */
static inline size_t jt_html_most_rows(const struct jt_html *html)
{
    return html->all ? SIZE_MAX : 2000;
}

#endif
