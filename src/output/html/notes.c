/* The cost, the activity and the caveats. */
#include "output/notes.h"
#include "output/cost.h"
#include "output/green500.h"
#include "output/html/sections.h"
#include "output/share.h"

#include <math.h>

static void write_note(const struct jt_html *html, const char *style, const char *subject,
                       const char *text)
{
    jt_html_print(html, "<dt><span class=\"%s\">%s</span></dt><dd>%s</dd>\n", style, subject, text);
}

static void write_notes(const struct jt_html *html, const struct jt_table *notes)
{
    for (size_t i = 0; i < notes->row_count; i++) {
        enum jt_style style;
        const char *subject = jt_table_text(notes, i, 0, &style);

        write_note(html, style == JT_CAUTION ? "flag" : "", subject,
                   jt_table_text(notes, i, 1, NULL));
    }
}

static void write_section(const struct jt_html *html, const char *id, const char *title,
                          const struct jt_table *notes)
{
    if (notes->row_count == 0)
        return;
    jt_html_print(html, "<section id=\"%s\">\n<h2>%s</h2>\n<dl class=\"facts\">\n", id, title);
    write_notes(html, notes);
    jt_html_print(html, "</dl>\n</section>\n");
}

void jt_html_cost_section(const struct jt_html *html, const struct jt_table *notes)
{
    write_section(html, "cost", "Cost and carbon", notes);
}

void jt_html_cost(struct jt_html *html)
{
    struct jt_table notes = {.page = &html->page};

    jt_bill_row(&notes, "total", html->summary->cost);
    jt_bill_notes(&notes, html->summary->cost, &html->summary->total.info);
    jt_html_cost_section(html, &notes);
}

void jt_html_green500(struct jt_html *html)
{
    struct jt_table notes = {.page = &html->page};

    jt_green500_notes(&notes, html->summary->green500);
    write_section(html, "green500", "HPL's efficiency", &notes);
}

void jt_html_activity(struct jt_html *html)
{
    struct jt_table notes = {.page = &html->page};

    jt_share_notes(&notes, html->summary);
    jt_activity_notes(&notes, html->summary);
    if (notes.row_count == 0)
        write_note(html, "", "CPU time, I/O", "known only for a whole run");
    write_notes(html, &notes);
}

void jt_html_caveats(struct jt_html *html)
{
    const struct jtap_energy *total = &html->summary->total.energy;
    bool measured = !isnan(total->joules) && !(total->flags & JTAP_FLAG_ESTIMATED);
    struct jt_table notes = {.page = &html->page};

    jt_caveat_notes(&notes, html->summary, html->flags);
    write_notes(html, &notes);
    if (measured)
        write_note(html, "", "±",
                   "bounds the error of measuring (timing, sampling, gaps), but not the sensor's "
                   "own calibration");
    if (html->has_peak)
        write_note(html, "", "peak",
                   "the highest mean over ten sensor updates and at least 50 ms; single readings "
                   "in the chart can be higher");
    if (html->summary->regions.count > 0)
        write_note(html, "", "region",
                   "gets what the machine used while it ran, divided by time with regions that ran "
                   "beside it");
}

void jt_html_shortened(struct jt_html *html)
{
    if (html->shortened)
        jt_html_print(html, "<p class=\"note\">The page has no room for all names, so some have … "
                            "for their middle; <code>--all</code> keeps them whole.</p>\n");
}
