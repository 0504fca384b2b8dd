/* The tables of domains and of named channels. */
#include "output/html/sections.h"
#include "output/notes.h"
#include "output/tree.h"

#include <math.h>

static size_t depth_of(const struct jt_energy_rows *rows, size_t index)
{
    size_t depth = 0;

    for (size_t i = 0; i < index; i++)
        depth += jt_tree_is_under(rows->rows[index].name, rows->rows[i].name);
    return depth;
}

static void write_watts(const struct jt_html *html, const char *style, const char *digits,
                        double watts)
{
    jt_html_print(html, "<td class=\"%s\">", style);
    if (digits)
        jt_html_figure(html, digits, watts);
    jt_html_print(html, "</td>");
}

static void write_row(struct jt_html *html, const struct jt_energy_rows *rows, size_t index,
                      bool with_share)
{
    const struct jt_energy_row *row = &rows->rows[index];
    const char *colour = jt_html_stack_colour(html, row->name);
    struct jt_units units = jt_units_for(rows);
    struct jt_digits digits = jt_digits_of(html->page.arena, row->energy, units);

    jt_html_print(html, "<tr class=\"%s%s\">", row->headline ? "total" : "",
                  digits.flags & JTAP_FLAG_ESTIMATED ? " estimated" : "");
    jt_html_row_head(html, depth_of(rows, index), colour, row->name);
    jt_html_joules(html, row->energy, units, "");
    write_watts(html, "", digits.watts, row->energy->watts);
    if (!html->summary->merge)
        write_watts(html, "wide", digits.peak, row->energy->peak_watts);
    if (with_share && row->apart) {
        jt_html_print(html, "<td></td><td class=\"gauge\"></td>");
    } else if (with_share) {
        jt_html_percent(html, row->energy->joules);
        jt_html_print(html, "<td class=\"gauge\"><svg class=\"bar\">");
        if (row->headline)
            jt_html_bar_by_hue(html, NULL);
        else
            jt_html_bar(html, colour ? colour : jt_html_domain_hue(row->name), 0,
                        row->energy->joules);
        jt_html_print(html, "</svg></td>");
    }
    jt_html_print(html, "<td class=\"remark\">");
    /* What a job lacks, every row lacks. */
    jt_html_flags(html, html->summary->merge && !row->headline
                            ? digits.flags & ~html->summary->total.energy.flags
                            : digits.flags);
    jt_html_print(html, "<span class=\"wide\">%s</span></td></tr>\n", row->remark);
}

static void write_table(struct jt_html *html, const struct jt_energy_rows *rows,
                        const char *subject, bool with_share)
{
    struct jt_units units = jt_units_for(rows);

    jt_html_print(html,
                  "<div class=\"scroll\"><table>\n<thead><tr><th>%s</th><th>Energy (%sJ)</th>"
                  "<th></th><th>Mean (%sW)</th>",
                  subject, units.energy.symbol, units.power.symbol);
    if (!html->summary->merge) /* its nodes' peaks do not add up */
        jt_html_print(html, "<th class=\"wide\">Peak (%sW)</th>", units.power.symbol);
    if (with_share)
        jt_html_print(html, "<th>Share</th><th class=\"gauge\"></th>");
    jt_html_print(html, "<th></th></tr></thead>\n<tbody>\n");
    for (size_t i = 0; i < rows->count; i++)
        write_row(html, rows, i, with_share);
    jt_html_print(html, "</tbody></table></div>\n");
}

void jt_html_domains(struct jt_html *html)
{
    struct jt_energy_rows rows = jt_domain_rows(html->page.arena, html->summary, JT_ROWS_DISTINCT);

    write_table(html, &rows, "Domain", !isnan(html->summary->total.energy.joules));
}

void jt_html_channels(struct jt_html *html)
{
    struct jt_energy_rows rows = jt_channel_rows(html->page.arena, html->summary);
    struct jt_table others = {.page = &html->page};

    if (html->summary->channel_count == 0)
        return;
    jt_html_print(html, "<section id=\"channels\">\n<h2>Channels</h2>\n");
    if (rows.count > 0)
        write_table(html, &rows, "Channel", false);
    jt_channel_notes(&others, html->summary);
    jt_html_print(html, "<dl class=\"facts\">\n");
    for (size_t i = 0; i < others.row_count; i++)
        jt_html_print(html, "<dt>%s</dt><dd>%s %s <span class=\"faint\">%s</span></dd>\n",
                      jt_table_text(&others, i, 0, NULL), jt_table_text(&others, i, 1, NULL),
                      jt_table_text(&others, i, 2, NULL), jt_table_text(&others, i, 3, NULL));
    jt_html_print(html, "</dl>\n</section>");
}
