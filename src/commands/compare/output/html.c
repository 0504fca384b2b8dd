/* One page that needs no other file, and no script. */
#include "commands/compare/output/compare.h"
#include "library/base/text.h"
#include "output/html/plot.h"
#include "output/html/table.h"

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

static void add_row(struct jt_html_table *table, const struct jt_comparison *comparison,
                    const struct jt_table *texts, size_t row)
{
    struct jt_arena *arena = table->html->page.arena;
    const struct jt_candidate *candidate = &comparison->candidates[row - 1];
    size_t colour = jt_candidate_series(comparison, candidate) % JT_PLOT_COLOURS;
    const size_t runs = 1 + 2 * JT_COMPARISON_FIGURES;

    jt_html_row(table, (struct jt_html_row){.name = candidate->label,
                                            .colour = jt_text(arena, "series-%zu", colour),
                                            .style = candidate == comparison->best ? "total" : ""});
    for (size_t cell = 1; cell < runs; cell += 2) {
        const char *heading = jt_table_text(texts, 0, cell, NULL);

        if (!*heading)
            continue;
        jt_html_text_cell(
            table, JT_HTML_FIGURE,
            jt_text_join(arena, heading, " ", jt_table_text(texts, 0, cell + 1, NULL)),
            jt_table_text(texts, row, cell, NULL));
        jt_html_text_cell(table, JT_HTML_BOUND, "", jt_table_text(texts, row, cell + 1, NULL));
    }
    jt_html_text_cell(table, JT_HTML_FIGURE, "runs", jt_table_text(texts, row, runs, NULL));
    jt_html_cell(table, JT_HTML_WORDS, "command");
    jt_html_print(table->html, "<code>%s</code>", jt_candidate_line(arena, candidate));
}

static void write_table(struct jt_html *html, const struct jt_comparison *comparison)
{
    struct jt_table texts = jt_comparison_table(&html->page, comparison);
    struct jt_html_table table;

    if (html->page.arena->exhausted)
        return;
    jt_html_print(html, "<section>\n<h2>%s</h2>\n", jt_comparison_scope(&html->page, comparison));
    jt_html_table_begin(&table, html);
    for (size_t row = 1; row < texts.row_count; row++)
        add_row(&table, comparison, &texts, row);
    jt_html_table_end(&table, "", "", 0);
    jt_html_print(html, "<p class=\"note\">Intervals hold the scatter "
                        "between rounds and the bound on measuring, but not the sensor's "
                        "calibration. EDP is energy × time.</p>\n</section>\n");
}

void jt_comparison_html(const struct jt_page *page, const struct jt_comparison *comparison)
{
    struct jt_html html = {.page = *page, .all = true};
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
