/* One page that needs no other file, and no script. */
#include "commands/compare/output/compare.h"
#include "library/base/text.h"
#include "output/html/plot.h"
#include "output/html/sections.h"

#define SLOT "{{content}}"

static const unsigned char template[] = {
#include "compare_page.inc"
};

static void write_headline(const struct jt_html *html, const struct jt_comparison *comparison)
{
    struct jt_table verdicts = jt_comparison_verdicts(&html->page, comparison);

    jt_html_print(html, "<header>\n<h1>jouletap compare</h1>\n<p class=\"faint\">%s · %s</p>\n",
                  comparison->setting.host, jt_comparison_extent(&html->page, comparison));
    for (size_t i = 0; i < verdicts.row_count; i++) {
        enum jt_style style;
        const char *text = jt_table_text(&verdicts, i, 0, &style);

        jt_html_print(html, "<p class=\"verdict %s\">%s</p>\n", style == JT_BAD ? "caution" : "",
                      text);
    }
    if (comparison->warning_count > 0)
        jt_html_print(html, "<dl id=\"warnings\" class=\"facts\">\n");
    for (size_t i = 0; i < comparison->warning_count; i++)
        jt_html_print(html, "<dt><span class=\"flag\">%s</span></dt><dd>%s</dd>\n",
                      comparison->warnings[i].kind, comparison->warnings[i].text);
    if (comparison->warning_count > 0)
        jt_html_print(html, "</dl>\n");
    jt_html_print(html, "</header>\n");
}

static void write_plots(const struct jt_html *html, const struct jt_comparison *comparison)
{
    jt_html_print(html, "<section>\n<div id=\"plots\">\n");
    if (comparison->candidates->parameter_count > 0)
        jt_comparison_plot(&html->page, comparison, true);
    jt_comparison_plot(&html->page, comparison, false);
    jt_html_print(html, "</div>\n<p class=\"note\">A small dot is one measurement; a large mark is "
                        "the mean, with its intervals. The axes need not start at zero.</p>\n"
                        "</section>\n");
}

static void write_table(const struct jt_html *html, const struct jt_comparison *comparison)
{
    struct jt_table table = jt_comparison_table(&html->page, comparison);
    const size_t runs = 1 + 2 * JT_COMPARISON_FIGURES;

    if (html->page.arena->exhausted)
        return;
    jt_html_print(html,
                  "<section>\n<h2>%s</h2>\n<div class=\"scroll\"><table>\n<thead><tr><th></th>",
                  jt_comparison_scope(&html->page, comparison));
    for (size_t cell = 1; cell < runs; cell += 2)
        if (*jt_table_text(&table, 0, cell, NULL))
            jt_html_print(html, "<th>%s</th><th class=\"unit\">%s</th>",
                          jt_table_text(&table, 0, cell, NULL),
                          jt_table_text(&table, 0, cell + 1, NULL));
    jt_html_print(html, "<th>runs</th><th class=\"command\">command</th></tr></thead>\n<tbody>\n");
    for (size_t row = 1; row < table.row_count; row++) {
        const struct jt_candidate *candidate = &comparison->candidates[row - 1];
        size_t colour = jt_candidate_series(comparison, candidate) % JT_PLOT_COLOURS;

        jt_html_print(html, "<tr class=\"%s\">", candidate == comparison->best ? "total" : "");
        jt_html_row_head(html, 0, jt_text(html->page.arena, "series-%zu", colour),
                         jt_html_short_name(html, candidate->label));
        for (size_t cell = 1; cell < runs; cell += 2)
            if (*jt_table_text(&table, 0, cell, NULL))
                jt_html_print(html, "<td>%s</td><td class=\"bound\">%s</td>",
                              jt_table_text(&table, row, cell, NULL),
                              jt_table_text(&table, row, cell + 1, NULL));
        jt_html_print(html, "<td>%s</td><td class=\"remark\"><code>%s</code></td></tr>\n",
                      jt_table_text(&table, row, runs, NULL),
                      jt_candidate_line(html->page.arena, candidate));
    }
    jt_html_print(html, "</tbody></table></div>\n<p class=\"note\">Intervals hold the scatter "
                        "between rounds and the bound on measuring, but not the sensor's "
                        "calibration. EDP is energy × time.</p>\n</section>\n");
}

void jt_comparison_html(const struct jt_page *page, const struct jt_comparison *comparison)
{
    const struct jt_html html = {.page = *page};
    const struct jt_table costs = jt_comparison_costs(page, comparison);
    const char *text = (const char *)template, *slot = strstr(text, SLOT);

    fwrite(text, 1, (size_t)(slot - text), page->stream);
    write_headline(&html, comparison);
    jt_html_print(&html, "<main>\n");
    write_plots(&html, comparison);
    write_table(&html, comparison);
    jt_html_cost_section(&html, &costs);
    jt_html_print(&html, "</main>");
    fputs(slot + strlen(SLOT), page->stream);
}
