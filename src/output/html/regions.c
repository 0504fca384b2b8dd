/* The table of regions, and which of them the page has room for. */
#include "analysis/overlay/overlay.h"
#include "library/base/text.h"
#include "output/html/sections.h"
#include "output/region_rows.h"

#include <math.h>

enum {
    MOST_ROWS = 300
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
            &all->list[i], jt_region_is_kept(all, i, MOST_ROWS) ? rows++ : JT_HTML_NO_ROW};
    return html->regions;
}

struct columns {
    struct jt_units units;
    bool own, work;
};

static struct columns choose_columns(const struct jt_html *html)
{
    const struct jt_regions *all = &html->summary->regions;
    struct jt_energy_rows rows = jt_domain_rows(html->page.arena, html->summary, JT_ROWS_DISTINCT);
    struct columns columns = {.units = jt_units_for(&rows)};

    for (size_t i = 0; i < all->count; i++) {
        columns.own |= all->list[i].depth > 0;
        columns.work |= all->list[i].unit != NULL;
    }
    return columns;
}

static void write_own(const struct jt_html *html, const struct jt_region_energy *total,
                      struct jt_units units)
{
    struct jtap_energy own = total->energy;

    own.joules = total->self_joules;
    own.plus_minus = total->self_plus_minus;
    own.skew = total->self_skew;
    if (own.joules == total->energy.joules || isnan(own.joules))
        jt_html_print(html, "<td class=\"wide\" colspan=\"2\"></td>");
    else
        jt_html_joules(html, &own, units, "wide");
}

static void write_row(struct jt_html *html, const struct jt_region_result *region,
                      const char *colour, struct columns columns)
{
    struct jt_arena *arena = html->page.arena;
    const struct jtap_energy *energy = &region->total.energy;
    struct jt_digits digits = jt_digits_of(arena, energy, columns.units);
    bool outside = !colour;

    jt_html_print(html, "<tr class=\"%s%s\">", outside ? "faint" : "",
                  digits.flags & JTAP_FLAG_ESTIMATED ? " estimated" : "");
    jt_html_row_head(html, region->depth, colour,
                     outside ? "outside regions" : jt_html_short_name(html, region->name));
    jt_html_print(html, "<td class=\"wide\">%s</td><td>%s</td>",
                  outside ? "" : jt_number_plain(arena, (double)region->calls),
                  jt_number_seconds(arena, region->seconds, 3));
    jt_html_joules(html, energy, columns.units, "");
    if (columns.own)
        write_own(html, &region->total, columns.units);
    jt_html_print(html, "<td class=\"wide\">%s</td>", jt_or_empty(digits.watts));
    jt_html_percent(html, energy->joules);
    jt_html_print(html, "<td class=\"gauge\"><svg class=\"bar\">");
    jt_html_bar_by_hue(html, region);
    jt_html_print(html, "</svg></td>");
    if (jt_logged_domain(html->summary)) {
        const struct jtap_energy *logged = &region->domains[html->summary->overlay->domain].energy;

        jt_html_joules(html, logged, columns.units, "");
        digits.flags |= logged->flags;
    }
    if (columns.work)
        jt_html_print(html, "<td>%s</td>",
                      jt_html_short_name(html, jt_per_unit_words(arena, region, energy, true)));
    jt_html_print(html, "<td class=\"remark\">");
    /* Every row has the total's flags. */
    jt_html_flags(html, digits.flags & ~html->summary->total.energy.flags);
    jt_html_print(html, "</td></tr>\n");
}

void jt_html_regions(struct jt_html *html)
{
    const struct jt_regions *all = &html->summary->regions;
    struct columns columns = choose_columns(html);
    const char *prefix = columns.units.energy.symbol;

    if (all->count == 0)
        return;
    jt_html_print(
        html,
        "<section id=\"regions\">\n<h2>Energy by region</h2>\n<div class=\"scroll\"><table>\n"
        "<thead><tr><th>Region</th><th class=\"wide\">Calls</th><th>Time</th><th>Energy (%sJ)</th>"
        "<th></th>",
        prefix);
    if (columns.own)
        jt_html_print(html, "<th class=\"wide\">Self (%sJ)</th><th class=\"wide\"></th>", prefix);
    jt_html_print(html, "<th class=\"wide\">Mean (%sW)</th><th>Share</th><th class=\"gauge\"></th>",
                  columns.units.power.symbol);
    if (jt_logged_domain(html->summary))
        jt_html_print(html, "<th>%s (%sJ)</th><th></th>",
                      html->summary->domains[html->summary->overlay->domain].info.name, prefix);
    if (columns.work)
        jt_html_print(html, "<th>Per unit of work</th>");
    jt_html_print(html, "<th></th></tr></thead>\n<tbody>\n");
    for (size_t i = 0; i < all->count; i++) {
        int row = html->regions[all->list[i].number].row;

        if (row != JT_HTML_NO_ROW)
            write_row(html, &all->list[i], jt_html_region_colour(html, row), columns);
    }
    write_row(html, &all->outside, NULL, columns);
    jt_html_print(html, "</tbody></table></div>\n");
    if (all->count > MOST_ROWS)
        jt_html_print(html, "<p class=\"note\">%s; <code>--json</code> gives them all.</p>\n",
                      jt_text(html->page.arena, "These are the %d largest of %zu regions",
                              MOST_ROWS, all->count));
    jt_html_print(html, "</section>");
}
