/* The tables of a job's steps and nodes. */
#include "library/base/text.h"
#include "output/html/sections.h"
#include "output/job_rows.h"

enum {
    MOST_STEPS = 100,
    MOST_NODES = 32,
};

/* The longest bar is full, since one node among thousands would have none. */
static void write_row(struct jt_html *html, const struct jt_energy_row *row, struct jt_units units,
                      double most_joules)
{
    const struct jtap_energy *energy = row->energy;
    struct jt_digits digits = jt_digits_of(html->page.arena, energy, units);

    jt_html_print(html, "<tr class=\"%s\"><th scope=\"row\">%s</th>",
                  digits.flags & JTAP_FLAG_ESTIMATED ? "estimated" : "",
                  jt_html_short_name(html, row->name));
    jt_html_joules(html, energy, units, "");
    jt_html_print(html, "<td>%s</td>", jt_or_empty(digits.watts));
    jt_html_percent(html, energy->joules);
    jt_html_print(html, "<td class=\"gauge\"><svg class=\"bar\">");
    jt_html_bar(html, "whole", 0,
                energy->joules / most_joules * html->summary->total.energy.joules);
    jt_html_print(html, "</svg></td><td class=\"remark\">");
    jt_html_flags(html, digits.flags);
    jt_html_print(html, "<span class=\"wide\">%s</span></td></tr>\n",
                  jt_html_short_name(html, row->remark));
}

static void write_section(struct jt_html *html, const char *id, const char *subject,
                          const struct jt_energy_rows *rows, const char *note)
{
    struct jt_units units = jt_units_for(rows);
    double most_joules = 0;

    for (size_t i = 0; i < rows->count; i++)
        if (rows->rows[i].energy)
            most_joules = JT_MAX(rows->rows[i].energy->joules, most_joules);
    jt_html_print(html,
                  "<section id=\"%ss\">\n<h2>Energy by %s</h2>\n<div class=\"scroll\"><table>\n"
                  "<thead><tr><th>%s</th><th>Energy (%sJ)</th><th></th><th>Mean (%sW)</th>"
                  "<th>Share</th><th class=\"gauge\"></th><th></th></tr></thead>\n<tbody>\n",
                  id, id, subject, units.energy.symbol, units.power.symbol);
    for (const struct jt_energy_row *row = rows->rows; row < rows->rows + rows->count; row++) {
        if (row->energy)
            write_row(html, row, units, most_joules);
        else
            jt_html_print(html, "<tr class=\"faint\"><th colspan=\"7\">%s</th></tr>\n",
                          row->remark);
    }
    jt_html_print(html, "</tbody></table></div>\n");
    if (*note)
        jt_html_print(html, "<p class=\"note\">Imbalance: %s.</p>\n", note);
    jt_html_print(html, "</section>\n");
}

void jt_html_job(struct jt_html *html)
{
    const struct jt_merge *job = html->summary->merge;
    struct jt_arena *arena = html->page.arena;

    if (!job)
        return;

    struct jt_energy_rows steps = jt_step_rows(arena, job, MOST_STEPS, "(see --json)");
    struct jt_energy_rows nodes = jt_node_rows(arena, job, MOST_NODES, "(see --json)");

    if (steps.count > 1)
        write_section(html, "step", "Step", &steps, "");
    write_section(html, "node", "Node", &nodes, jt_imbalance_words(arena, job));
}
