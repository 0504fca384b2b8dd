/* The tables of a job's steps and nodes. */
#include "library/base/text.h"
#include "output/html/table.h"
#include "output/job_rows.h"

#include <limits.h>

enum {
    SHOWN_STEPS = 100,
    SHOWN_NODES = 32,
};

struct list {
    const char *id, *subject;
    struct jt_energy_rows rows;
    size_t count;                /* before any were left out of `rows` */
    struct jt_energy_rows shown; /* the others are folded */
    const char *folded;
};

static bool is_shown(const struct list *list, const struct jt_energy_row *row)
{
    for (size_t i = 0; i < list->shown.count; i++)
        if (list->shown.rows[i].energy == row->energy)
            return true;
    return false;
}

/* The longest bar is full, since one node among thousands would have none. */
static void add_row(struct jt_html_table *table, const struct list *list,
                    const struct jt_energy_row *row, struct jt_units units, double most_joules)
{
    struct jt_html *html = table->html;
    const struct jtap_energy *energy = row->energy;
    struct jt_digits digits = jt_digits_of(html->page.arena, energy, units);
    double total_joules = html->summary->total.energy.joules;

    jt_html_row(table,
                (struct jt_html_row){.name = row->name,
                                     .style = digits.flags & JTAP_FLAG_ESTIMATED ? "estimated" : "",
                                     .folded = !is_shown(list, row)});
    jt_html_energy_cells(table, "Energy", energy, units);
    jt_html_watts_cell(table, "Mean", digits.watts, energy->watts, units);
    jt_html_percent_cell(table, "Of total", energy, total_joules);
    jt_html_cell(table, JT_HTML_BAR, "");
    jt_html_bar(html, "whole", 0, energy->joules / most_joules * total_joules);
    jt_html_cell(table, JT_HTML_WORDS, "");
    jt_html_flags(html, digits.flags);
    jt_html_print(html, "%s", jt_html_name(html, row->remark));
}

static void write_section(struct jt_html *html, const struct list *list, const char *note)
{
    const struct jt_energy_row *rows = list->rows.rows;
    struct jt_units units = jt_units_for(&list->rows);
    struct jt_html_table table;
    double most_joules = 0;

    for (size_t i = 0; i < list->rows.count; i++)
        if (rows[i].energy)
            most_joules = JT_MAX(rows[i].energy->joules, most_joules);
    jt_html_print(html, "<section id=\"%ss\">\n<h2>Energy by %s</h2>\n", list->id, list->id);
    jt_html_table_begin(&table, html);
    for (size_t i = 0; i < list->rows.count; i++)
        if (rows[i].energy)
            add_row(&table, list, &rows[i], units, most_joules);
    jt_html_table_end(&table, list->subject, list->folded, list->count - table.row_count);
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

    struct list steps = {.id = "step",
                         .subject = "Step",
                         .rows = jt_step_rows(arena, job, jt_html_most_rows(html), INT_MAX),
                         .shown = jt_step_rows(arena, job, SHOWN_STEPS, 0),
                         .folded = "the smaller steps"};
    struct list nodes = {.id = "node",
                         .subject = "Node",
                         .rows = jt_node_rows(arena, job, jt_html_most_rows(html)),
                         .shown = jt_node_rows(arena, job, SHOWN_NODES),
                         .folded = "the nodes between the ten highest and the ten lowest"};

    for (size_t i = 0; i < job->step_count; i++)
        steps.count += job->steps[i].is_counted;
    for (size_t i = 0; i < job->node_count; i++)
        nodes.count += job->nodes[i].is_counted;
    if (nodes.count > SHOWN_NODES && nodes.count <= jt_html_most_rows(html))
        jt_put_largest_first(&nodes.rows);
    if (steps.count > 1)
        write_section(html, &steps, "");
    write_section(html, &nodes, jt_imbalance_words(arena, job));
}
