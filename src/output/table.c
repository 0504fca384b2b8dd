#include "output/table.h"

#include "library/base/text.h"

enum {
    MOST_COLUMNS = 12,
    OVERFLOW_INDENT = 6,
};

struct cell {
    const char *text; /* printable; NULL if empty */
    enum jt_style style;
};

struct jt_table_row {
    struct cell cells[MOST_COLUMNS];
    size_t next;
    size_t length; /* up to the last cell that is not empty */
};

/* Widths on either side of the place that is lined up. */
struct extent {
    size_t before, after;
};

struct column {
    size_t gap;
    char alignment;
    bool used;
    struct extent extent;
};

void jt_table_row(struct jt_table *table)
{
    JT_APPEND(table->page->arena, table->rows, table->row_count, {.length = 0});
}

static struct jt_table_row *latest_row(const struct jt_table *table)
{
    return table->rows ? &table->rows[table->row_count - 1] : NULL;
}

const char *jt_table_text(const struct jt_table *table, size_t row, size_t column,
                          enum jt_style *style)
{
    const struct cell *cell = &table->rows[row].cells[column];

    if (style)
        *style = cell->style;
    return jt_or_empty(cell->text);
}

void jt_table_skip(struct jt_table *table, size_t count)
{
    struct jt_table_row *row = latest_row(table);

    if (row)
        row->next += count;
}

void jt_table_cell(struct jt_table *table, enum jt_style style, const char *format, ...)
{
    const struct jt_page *page = table->page;
    struct jt_table_row *row = latest_row(table);
    va_list arguments;

    va_start(arguments, format);

    const char *text = jt_arena_vprint(page->arena, format, arguments);

    va_end(arguments);
    if (row && row->next < MOST_COLUMNS && text && *text) {
        row->cells[row->next] =
            (struct cell){jt_text_printable(page->arena, text, page->unicode), style};
        row->length = row->next + 1;
    }
    jt_table_skip(table, 1);
}

void jt_table_pair(struct jt_table *table, enum jt_style style, const char *subject,
                   const char *text)
{
    jt_table_row(table);
    jt_table_cell(table, style, "%s", subject);
    jt_table_cell(table, JT_PLAIN, "%s", text);
}

static struct extent measure(const char *text, char alignment)
{
    if (!text)
        return (struct extent){0};

    size_t length = strlen(text);
    size_t split = alignment == '<' ? 0 : alignment == '>' ? length : strcspn(text, ".");

    return (struct extent){jt_text_width(text, split), jt_text_width(text + split, length - split)};
}

static void plan_columns(const struct jt_table *table, struct column *columns)
{
    const char *layout = table->layout;

    for (size_t i = 0; i < MOST_COLUMNS && *layout; i++) {
        columns[i].gap = strspn(layout, " ");
        layout += columns[i].gap;
        columns[i].alignment = *layout++;
    }
    for (size_t r = 0; r < table->row_count; r++) {
        const struct jt_table_row *row = &table->rows[r];

        for (size_t i = 0; i < row->length; i++) {
            struct column *column = &columns[i];
            struct extent extent = measure(row->cells[i].text, column->alignment);

            column->used |= row->cells[i].text != NULL;
            if (i + 1 == row->length && column->alignment == '<')
                break;
            column->extent.before = JT_MAX(column->extent.before, extent.before);
            column->extent.after = JT_MAX(column->extent.after, extent.after);
        }
    }
}

static void print_row(const struct jt_page *page, const struct column *columns,
                      const struct jt_table_row *row)
{
    size_t owed = 0; /* spaces are held back, so that no line ends in them */
    size_t used = 0;
    bool overflowed = false;

    for (size_t i = 0; i < row->length; i++) {
        const struct cell *cell = &row->cells[i];
        struct extent extent = measure(cell->text, columns[i].alignment);

        if (!columns[i].used)
            continue;
        /* On a further line there is nothing to line up with. */
        owed = overflowed ? columns[i].gap
                          : owed + columns[i].gap + columns[i].extent.before - extent.before;
        if (cell->text) {
            size_t width = extent.before + extent.after;

            /* A cell is never broken, since it may hold something to paste. */
            if (used && used + owed + width > page->columns &&
                OVERFLOW_INDENT + width <= page->columns) {
                jt_print(page, JT_PLAIN, "\n");
                used = 0;
                owed = OVERFLOW_INDENT;
                overflowed = true;
            }
            used += owed + width;
            jt_print(page, JT_PLAIN, "%*s", (int)owed, "");
            jt_print(page, cell->style, "%s", cell->text);
            owed = 0;
        }
        owed += columns[i].extent.after - JT_MIN(extent.after, columns[i].extent.after);
    }
    jt_print(page, JT_PLAIN, "\n");
}

void jt_table_print(const struct jt_table *table)
{
    struct column columns[MOST_COLUMNS] = {0};

    plan_columns(table, columns);
    for (size_t r = 0; r < table->row_count; r++)
        print_row(table->page, columns, &table->rows[r]);
}

void jt_table_print_paragraph(const struct jt_table *table)
{
    if (table->row_count > 0)
        jt_print(table->page, JT_PLAIN, "\n");
    jt_table_print(table);
}
