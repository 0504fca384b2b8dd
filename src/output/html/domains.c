/* The tables of domains and of named channels. */
#include "library/base/text.h"
#include "output/html/table.h"
#include "output/notes.h"
#include "output/tree.h"

static size_t depth_of(const struct jt_energy_rows *rows, size_t index)
{
    size_t depth = 0;

    for (size_t i = 0; i < index; i++)
        depth += jt_tree_is_under(rows->rows[index].name, rows->rows[i].name);
    return depth;
}

static void write_bar(const struct jt_html *html, const struct jt_energy_row *row,
                      const char *colour)
{
    if (row->headline)
        jt_html_bar_by_hue(html, NULL);
    else
        jt_html_bar(html, colour ? colour : jt_html_domain_hue(row->name), 0, row->energy->joules);
}

static void add_row(struct jt_html_table *table, const struct jt_energy_rows *rows, size_t index,
                    bool with_percent)
{
    struct jt_html *html = table->html;
    const struct jtap_energy *total = &html->summary->total.energy;
    const struct jt_energy_row *row = &rows->rows[index];
    const char *colour = jt_html_stack_colour(html, row->name);
    struct jt_units units = jt_units_for(rows);
    struct jt_digits digits = jt_digits_of(html->page.arena, row->energy, units);
    const char *style = jt_text_join(html->page.arena, row->headline ? "total" : "", " ",
                                     digits.flags & JTAP_FLAG_ESTIMATED ? "estimated" : "");
    /* The peaks of a job's nodes do not add up. */
    const char *peak = html->summary->merge ? NULL : digits.peak;
    bool is_part = with_percent && !row->apart;

    jt_html_row(table,
                (struct jt_html_row){row->name, colour, style, depth_of(rows, index), false});
    jt_html_energy_cells(table, "Energy", row->energy, units);
    jt_html_watts_cell(table, "Mean", digits.watts, row->energy->watts, units);
    jt_html_watts_cell(table, "Peak", peak, row->energy->peak_watts, units);
    html->has_peak |= peak != NULL;
    jt_html_percent_cell(table, "Of total", is_part ? row->energy : NULL, total->joules);
    jt_html_cell(table, JT_HTML_BAR, "");
    if (is_part)
        write_bar(html, row, colour);
    jt_html_cell(table, JT_HTML_WORDS, "");
    /* What a job lacks, every row lacks. */
    jt_html_flags(html, html->summary->merge && !row->headline ? digits.flags & ~total->flags
                                                               : digits.flags);
    jt_html_print(html, "%s", row->remark);
}

static void write_table(struct jt_html *html, const struct jt_energy_rows *rows,
                        const char *subject, bool with_percent)
{
    struct jt_html_table table;

    jt_html_table_begin(&table, html);
    for (size_t i = 0; i < rows->count; i++)
        add_row(&table, rows, i, with_percent);
    jt_html_table_end(&table, subject, "", 0);
}

void jt_html_domains(struct jt_html *html)
{
    struct jt_energy_rows rows =
        jt_domain_rows(html->page.arena, html->summary, html->all ? JT_ROWS_ALL : JT_ROWS_DISTINCT);

    write_table(html, &rows, "Domain", true);
}

void jt_html_channels(struct jt_html *html)
{
    struct jt_energy_rows rows = jt_channel_rows(html->page.arena, html->summary);
    struct jt_table others = {.page = &html->page};

    if (html->summary->channel_count == 0)
        return;
    jt_html_print(html, "<section id=\"channels\">\n<h2>Channels</h2>\n");
    write_table(html, &rows, "Channel", false);
    jt_channel_notes(&others, html->summary);
    jt_html_print(html, "<dl class=\"facts\">\n");
    for (size_t i = 0; i < others.row_count; i++)
        jt_html_print(html, "<dt>%s</dt><dd>%s %s <span class=\"faint\">%s</span></dd>\n",
                      jt_table_text(&others, i, 0, NULL), jt_table_text(&others, i, 1, NULL),
                      jt_table_text(&others, i, 2, NULL), jt_table_text(&others, i, 3, NULL));
    jt_html_print(html, "</dl>\n</section>");
}
