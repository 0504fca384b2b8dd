#include "output/html/table.h"

#include "library/base/text.h"

#include <math.h>
#include <stdlib.h>

/* Widths are in characters, and agree with page.css. */
enum {
    DEEPEST_INDENT = 6,
    LEAST_NAME = 16,
    ENOUGH_FOR_NAMES = 26, /* longer ones wrap */
    WIDEST_FIGURE = 30,
    LEAST_WORDS = 9,
    ENOUGH_FOR_WORDS = 13, /* and for any flag */
    BAR_WIDTH = 6,
    GAP = 2,
};

struct jt_html_column {
    enum jt_html_kind kind;
    const char *heading;
    bool used;
    size_t width;
};

/* ---- Filling -------------------------------------------------------------------------------- */

void jt_html_table_begin(struct jt_html_table *table, struct jt_html *html)
{
    *table = (struct jt_html_table){.html = html, .page = html->page.stream};

    FILE *cells = open_memstream(&table->cells, &table->size);

    if (cells)
        html->page.stream = cells;
    else
        html->page.arena->exhausted = true;
}

void jt_html_row(struct jt_html_table *table, struct jt_html_row row)
{
    row.folded &= !table->html->all;
    JT_APPEND(table->html->page.arena, table->rows, table->row_count, row);
}

void jt_html_cell(struct jt_html_table *table, enum jt_html_kind kind, const char *heading)
{
    if (table->row_count == 1)
        JT_APPEND(table->html->page.arena, table->columns, table->column_count,
                  {.kind = kind, .heading = heading});
    if (fputc('\0', table->html->page.stream) == EOF)
        table->html->page.arena->exhausted = true;
}

void jt_html_text_cell(struct jt_html_table *table, enum jt_html_kind kind, const char *heading,
                       const char *text)
{
    jt_html_cell(table, kind, heading);
    jt_html_print(table->html, "%s", jt_html_name(table->html, jt_or_empty(text)));
}

void jt_html_energy_cells(struct jt_html_table *table, const char *heading,
                          const struct jtap_energy *energy, struct jt_units units)
{
    struct jt_html *html = table->html;
    struct jt_arena *arena = html->page.arena;
    struct jt_digits digits = energy ? jt_digits_of(arena, energy, units) : (struct jt_digits){0};

    jt_html_cell(table, JT_HTML_FIGURE, jt_text(arena, "%s (%sJ)", heading, units.energy.symbol));
    if (digits.joules)
        jt_html_figure(html, digits.joules, energy->joules);
    else if (energy)
        jt_html_print(html, "<span class=\"caution\">unknown</span>");
    jt_html_cell(table, JT_HTML_BOUND, "");
    if (digits.joules)
        jt_html_interval(html, &digits, energy);
}

void jt_html_watts_cell(struct jt_html_table *table, const char *heading, const char *digits,
                        double watts, struct jt_units units)
{
    jt_html_cell(table, JT_HTML_FIGURE,
                 jt_text(table->html->page.arena, "%s (%sW)", heading, units.power.symbol));
    if (digits)
        jt_html_figure(table->html, digits, watts);
}

void jt_html_percent_cell(struct jt_html_table *table, const char *heading,
                          const struct jtap_energy *part, double whole_joules)
{
    struct jtap_energy shown = part ? *part : (struct jtap_energy){.joules = NAN};

    /* Sensors lag each other, so a remainder can be a little below zero. */
    if (shown.joules < 0)
        shown.joules = 0;
    jt_html_text_cell(table, JT_HTML_FIGURE, heading,
                      jt_percent_words(table->html->page.arena, &shown, whole_joules));
}

/* ---- Measuring ------------------------------------------------------------------------------ */

static const char *next_cell(const char *cell)
{
    return cell + strlen(cell) + 1;
}

static size_t width_of_markup(const char *markup)
{
    size_t width = 0;

    while (*markup) {
        size_t length = strcspn(markup, "<");

        width += jt_text_width(markup, length);
        markup += length + strcspn(markup + length, ">");
        markup += *markup == '>';
    }
    return width;
}

/* Headings wrap between words. */
static size_t longest_word(const char *text)
{
    size_t longest = 0;

    for (size_t length; (length = strcspn(text, " ")); text += length + strspn(text + length, " "))
        longest = JT_MAX(longest, length);
    return longest;
}

static size_t room_for(struct jt_html_column *column)
{
    column->width = JT_MAX(column->width, longest_word(column->heading));
    if (column->width > WIDEST_FIGURE)
        column->kind = JT_HTML_WORDS;
    if (column->kind == JT_HTML_BOUND)
        return column->width + 1;
    if (column->kind == JT_HTML_WORDS)
        return JT_MIN(JT_MAX(column->width, LEAST_WORDS), ENOUGH_FOR_WORDS) + GAP;
    return (column->kind == JT_HTML_BAR ? BAR_WIDTH : column->width) + GAP;
}

/* Returns the width that the table needs, rounded up to one for which page.css has a class. */
static size_t measure(struct jt_html_table *table)
{
    static const size_t classes[] = {45, 60, 75, 90, 100, 105, 115, 999};
    const char *cell = table->cells;
    size_t width = LEAST_NAME, class = 0;

    for (const struct jt_html_row *row = table->rows; row < table->rows + table->row_count; row++) {
        width = JT_MAX(width, JT_MIN(strlen(row->name) + GAP * row->depth, ENOUGH_FOR_NAMES));
        for (size_t i = 0; i < table->column_count; i++) {
            cell = next_cell(cell);
            table->columns[i].used |= *cell != '\0';
            table->columns[i].width = JT_MAX(table->columns[i].width, width_of_markup(cell));
        }
    }
    for (size_t i = 0; i < table->column_count; i++)
        width += table->columns[i].used ? room_for(&table->columns[i]) : 0;
    while (class + 1 < JT_COUNT(classes) && classes[class] < width)
        class ++;
    return classes[class];
}

/* ---- Writing -------------------------------------------------------------------------------- */

static const char *const kind_classes[] = {
    [JT_HTML_FIGURE] = "",
    [JT_HTML_BOUND] = " class=\"bound\"",
    [JT_HTML_BAR] = " class=\"gauge\"",
    [JT_HTML_WORDS] = " class=\"remark\"",
};

static void write_headings(const struct jt_html_table *table, const char *subject)
{
    jt_html_print(table->html, "<thead><tr><th>%s</th>", subject);
    for (size_t i = 0; i < table->column_count; i++) {
        if (!table->columns[i].used)
            continue;
        fprintf(table->page, "<th%s>", kind_classes[table->columns[i].kind]);
        jt_html_print(table->html, "%s</th>", table->columns[i].heading);
    }
    jt_html_print(table->html, "</tr></thead>\n");
}

static void write_cell(const struct jt_html_table *table, const struct jt_html_column *column,
                       const char *markup)
{
    bool bar = column->kind == JT_HTML_BAR && *markup;

    fprintf(table->page, "<td%s", kind_classes[column->kind]);
    if (*markup && *column->heading)
        jt_html_print(table->html, " data-label=\"%s\"", column->heading);
    fprintf(table->page, bar ? "><svg class=\"bar\">%s</svg></td>" : ">%s</td>", markup);
}

static void write_name(struct jt_html *html, const struct jt_html_row *row)
{
    jt_html_print(
        html, "<tr class=\"%s\"><th scope=\"row\">",
        jt_text_join(html->page.arena, jt_or_empty(row->style), " ", row->folded ? "folded" : ""));
    for (size_t i = 0; i < JT_MIN(row->depth, DEEPEST_INDENT); i++)
        jt_html_print(html, "<i class=\"indent\"></i>");
    jt_html_print(html, "<div><i class=\"swatch %s\"></i>%s</div></th>", jt_or_empty(row->colour),
                  jt_html_name(html, row->name));
}

/* Returns how many are folded. */
static size_t write_rows(const struct jt_html_table *table)
{
    const char *cell = table->cells;
    size_t folded = 0;

    for (const struct jt_html_row *row = table->rows; row < table->rows + table->row_count; row++) {
        write_name(table->html, row);
        for (size_t i = 0; i < table->column_count; i++) {
            cell = next_cell(cell);
            if (table->columns[i].used)
                write_cell(table, &table->columns[i], cell);
        }
        fputs("</tr>\n", table->page);
        folded += row->folded;
    }
    return folded;
}

static void write_table(struct jt_html_table *table, const char *subject, const char *folded_words,
                        size_t left_out)
{
    struct jt_html *html = table->html;

    fprintf(table->page, "<div class=\"table needs-%zu\"><table>\n", measure(table));
    write_headings(table, subject);
    jt_html_print(html, "<tbody>\n");

    size_t folded = write_rows(table);

    jt_html_print(html, "</tbody></table>\n");
    if (folded)
        jt_html_print(html, "<details><summary>%s</summary></details>\n",
                      jt_text(html->page.arena, "%zu more: %s", folded, folded_words));
    jt_html_print(html, "</div>\n");
    if (left_out)
        jt_html_print(html, "<p class=\"note\">%s; <code>--all</code> puts them on it.</p>\n",
                      jt_text(html->page.arena, "The page has no room for another %zu", left_out));
}

void jt_html_table_end(struct jt_html_table *table, const char *subject, const char *folded,
                       size_t left_out)
{
    struct jt_page *page = &table->html->page;

    if (page->stream != table->page) {
        page->arena->exhausted |= ferror(page->stream) != 0;
        page->arena->exhausted |= fclose(page->stream) != 0 || !table->cells;
        page->stream = table->page;
    }
    if (!page->arena->exhausted && table->row_count > 0)
        write_table(table, subject, folded, left_out);
    free(table->cells);
}
