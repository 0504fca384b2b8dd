#include "analysis/words.h"
#include "library/base/text.h"
#include "output/date.h"
#include "output/html/sections.h"
#include "output/job_rows.h"
#include "output/notes.h"

#include <limits.h>
#include <time.h>

enum {
    LONGEST_TITLE = 60,
    LONGEST_COMMAND = 240
};

void jt_html_title(struct jt_html *html)
{
    jt_html_print(html, "%s · jouletap",
                  jt_subject_words(html->page.arena, html->summary, LONGEST_TITLE));
}

static const char *place_of(const struct jt_html *html)
{
    const struct jt_summary *summary = html->summary;
    const char *host = jt_or_empty(summary->host);
    size_t ranks = (size_t)summary->ranks;

    if (summary->merge)
        return jt_job_size_words(html->page.arena, summary->merge);
    return ranks ? jt_text(html->page.arena, "%s (%zu rank%s)", host, ranks, jt_plural(ranks))
                 : host;
}

static void write_subject(struct jt_html *html)
{
    const char *subject = jt_subject_words(html->page.arena, html->summary, LONGEST_COMMAND);
    const char *whole = jt_subject_words(html->page.arena, html->summary, INT_MAX);

    if (html->all || strlen(whole) <= LONGEST_COMMAND)
        jt_html_print(html, "<h1>%s</h1>\n", whole);
    else
        jt_html_print(html,
                      "<h1>%s</h1>\n<details><summary>The whole command</summary><code>%s</code>"
                      "</details>\n",
                      subject, jt_html_name(html, whole));
}

static void write_run(const struct jt_html *html)
{
    const struct jt_summary *summary = html->summary;
    struct jt_arena *arena = html->page.arena;
    const char *ending = jt_ending_words(arena, summary);
    const char *date = jt_or_empty(jt_date_words(arena, summary->began_unix_ns));

    jt_html_print(html, "<p class=\"faint\">%s", jt_text_join(arena, place_of(html), " · ", date));
    if (summary->excerpt.windowed || summary->excerpt.truncated)
        jt_html_print(html, " · <strong>the command %s</strong>",
                      jt_duration_words(arena, summary));
    if (ending)
        jt_html_print(html, " · <strong class=\"caution\">%s</strong>", ending);
    jt_html_print(html, "</p>\n");
}

static void write_total(const struct jt_html *html, const struct jt_digits *digits,
                        const char *prefix)
{
    const struct jtap_energy *total = &html->summary->total.energy;

    jt_html_print(html, "<div><dt>%s</dt><dd id=\"total\">",
                  total->flags & JTAP_FLAG_ESTIMATED ? "Estimated energy" : "Energy");
    if (digits->joules) {
        jt_html_figure(html, digits->joules, total->joules);
        jt_html_print(html, " <span class=\"bound\">");
        jt_html_interval(html, digits, total);
        jt_html_print(html, "</span> %sJ", prefix);
    } else {
        jt_html_print(html, "<span class=\"caution\">unknown</span>");
    }
    jt_html_print(html, "</dd></div>\n");
}

static void write_fact(const struct jt_html *html, const char *subject, const char *text,
                       double value)
{
    jt_html_print(html, "<div><dt>%s</dt><dd>", subject);
    jt_html_figure(html, text, value);
    jt_html_print(html, "</dd></div>\n");
}

static void write_estimate(const struct jt_html *html, struct jt_units units)
{
    const struct jtap_energy *total = &html->summary->total.energy;
    double modelled = total->estimated_joules / units.energy.factor;

    jt_html_print(html, "<p id=\"estimate\"><strong>");
    if (total->estimated_joules < total->joules)
        jt_html_print(html, "About %s %sJ of this is an estimate:",
                      jt_number_within(html->page.arena, modelled,
                                       jt_number_grain(jt_amount_of(total)) / units.energy.factor,
                                       3),
                      units.energy.symbol);
    else
        jt_html_print(html, "This is an estimate:");
    jt_html_print(html, "</strong> %s.</p>\n", jt_flag_meaning(JTAP_FLAG_ESTIMATED));
}

void jt_html_headline(struct jt_html *html)
{
    const struct jt_summary *summary = html->summary;
    const struct jtap_energy *total = &summary->total.energy;
    struct jt_arena *arena = html->page.arena;
    struct jt_energy_rows rows = jt_domain_rows(arena, summary, JT_ROWS_DISTINCT);
    struct jt_units units = jt_units_for(&rows);
    struct jt_digits digits = jt_digits_of(arena, total, units);
    const char *basis = jt_basis_words(arena, &summary->total.info);
    bool estimated = digits.joules && total->flags & JTAP_FLAG_ESTIMATED;

    write_subject(html);
    write_run(html);
    jt_html_print(html, "<dl id=\"figures\" class=\"%s\">\n", estimated ? "estimated" : "");
    write_total(html, &digits, units.energy.symbol);
    write_fact(html, "Time", jt_number_seconds(arena, summary->seconds, 4), summary->seconds);
    if (digits.watts)
        write_fact(html, "Mean power", jt_text(arena, "%s %sW", digits.watts, units.power.symbol),
                   total->watts);
    html->has_peak |= digits.peak != NULL;
    if (digits.peak)
        write_fact(html, "Sustained peak",
                   jt_text(arena, "%s %sW", digits.peak, units.power.symbol), total->peak_watts);
    jt_html_print(html, "</dl>\n<p id=\"basis\">");
    jt_html_flags(html, digits.flags);
    if (jt_equal(summary->total.info.name, "none"))
        jt_html_print(html, "No total, since %s.</p>\n", basis);
    else
        jt_html_print(html, "%s <strong>%s</strong>. <span class=\"faint\">%s.</span></p>\n",
                      !digits.joules || estimated ? "Basis:" : "Measured as", basis,
                      jt_scope_words(summary));
    for (size_t i = 0; i < summary->caveat_count; i++)
        if (jt_equal(summary->caveats[i].subject, "missing") ||
            jt_equal(summary->caveats[i].subject, "bases"))
            jt_html_print(html, "<p class=\"alarm\"><strong>%s:</strong> %s.</p>\n",
                          summary->caveats[i].subject, summary->caveats[i].text);
    if (estimated)
        write_estimate(html, units);
}
