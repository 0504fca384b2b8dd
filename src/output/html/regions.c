/* The table of regions, and which of them the page has room for. */
#include "analysis/overlay/overlay.h"
#include "library/base/text.h"
#include "output/html/table.h"
#include "output/region_rows.h"

#include <math.h>

enum {
    SHOWN_ROWS = 100
};

bool jt_html_choose_regions(struct jt_html *html)
{
    const struct jt_regions *all = &html->summary->regions;
    int rows = 0;

    for (size_t i = 0; i < all->count; i++)
        html->region_limit = JT_MAX(html->region_limit, (size_t)all->list[i].number + 1);
    html->regions = jt_arena_alloc(html->page.arena, html->region_limit * sizeof *html->regions);
    for (size_t i = 0; html->regions && i < all->count; i++)
        html->regions[all->list[i].number] = (struct jt_html_region){
            &all->list[i],
            jt_region_is_kept(all, i, jt_html_most_rows(html)) ? rows++ : JT_HTML_NO_ROW};
    return html->regions;
}

static void add_own(struct jt_html_table *table, const struct jt_region_energy *total,
                    struct jt_units units)
{
    struct jtap_energy own = total->energy;

    own.joules = total->self_joules;
    own.plus_minus = total->self_plus_minus;
    own.skew = total->self_skew;
    jt_html_energy_cells(table, "Self",
                         own.joules == total->energy.joules || isnan(own.joules) ? NULL : &own,
                         units);
}

static void add_row(struct jt_html_table *table, const struct jt_region_result *region,
                    struct jt_html_row row, struct jt_units units)
{
    struct jt_html *html = table->html;
    const struct jt_summary *summary = html->summary;
    struct jt_arena *arena = html->page.arena;
    const struct jtap_energy *energy = &region->total.energy;
    struct jt_digits digits = jt_digits_of(arena, energy, units);
    bool outside = region == &summary->regions.outside;

    row.style = jt_text_join(arena, outside ? "faint" : "", " ",
                             digits.flags & JTAP_FLAG_ESTIMATED ? "estimated" : "");
    jt_html_row(table, row);
    jt_html_text_cell(table, JT_HTML_FIGURE, "Calls",
                      outside ? "" : jt_number_plain(arena, (double)region->calls));
    jt_html_text_cell(table, JT_HTML_FIGURE, "Time", jt_number_seconds(arena, region->seconds, 3));
    jt_html_energy_cells(table, "Energy", energy, units);
    add_own(table, &region->total, units);
    jt_html_watts_cell(table, "Mean", digits.watts, energy->watts, units);
    if (jt_logged_domain(summary)) {
        size_t domain = summary->overlay->domain;
        const struct jtap_energy *logged = &region->domains[domain].energy;

        jt_html_energy_cells(table, summary->domains[domain].info.name, logged, units);
        digits.flags |= logged->flags;
    }
    jt_html_text_cell(table, JT_HTML_FIGURE, "Per unit of work",
                      jt_per_unit_words(arena, region, energy, true));
    jt_html_percent_cell(table, "Of total", energy, summary->total.energy.joules);
    jt_html_cell(table, JT_HTML_BAR, "");
    jt_html_bar_by_hue(html, region);
    jt_html_cell(table, JT_HTML_WORDS, "");
    /* Every row has the total's flags. */
    jt_html_flags(html, digits.flags & ~summary->total.energy.flags);
}

void jt_html_regions(struct jt_html *html)
{
    const struct jt_regions *all = &html->summary->regions;
    struct jt_energy_rows domains =
        jt_domain_rows(html->page.arena, html->summary, JT_ROWS_DISTINCT);
    struct jt_units units = jt_units_for(&domains);
    struct jt_html_table table;
    size_t left_out = 0;

    if (all->count == 0)
        return;
    jt_html_print(html, "<section id=\"regions\">\n<h2>Energy by region</h2>\n");
    jt_html_table_begin(&table, html);
    for (size_t i = 0; i < all->count; i++) {
        const struct jt_region_result *region = &all->list[i];
        int row = html->regions[region->number].row;

        if (row == JT_HTML_NO_ROW)
            left_out++;
        else
            add_row(&table, region,
                    (struct jt_html_row){.name = region->name,
                                         .colour = jt_html_region_colour(html, row),
                                         .depth = region->depth,
                                         .folded = !jt_region_is_kept(all, i, SHOWN_ROWS)},
                    units);
    }
    add_row(&table, &all->outside, (struct jt_html_row){.name = "outside regions"}, units);
    jt_html_table_end(&table, "Region", "the smaller regions", left_out);
    jt_html_print(html, "</section>");
}
