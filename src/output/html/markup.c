#include "library/base/text.h"
#include "output/html/sections.h"

#include <math.h>

enum {
    DEEPEST_INDENT = 6,
    LONGEST_NAME = 80
};

static void write_text(const struct jt_html *html, const char *text)
{
    for (text = jt_text_printable(html->page.arena, text, true); *text; text++) {
        if (strchr("<>&\"'", *text))
            fprintf(html->page.stream, "&#%d;", *text);
        else
            fputc(*text, html->page.stream);
    }
}

void jt_html_print(const struct jt_html *html, const char *markup, ...)
{
    va_list texts;

    va_start(texts, markup);
    for (const char *hole; (hole = strstr(markup, "%s")); markup = hole + strlen("%s")) {
        fwrite(markup, 1, (size_t)(hole - markup), html->page.stream);
        write_text(html, va_arg(texts, const char *));
    }
    fputs(markup, html->page.stream);
    va_end(texts);
}

void jt_html_figure(const struct jt_html *html, const char *text, double value)
{
    jt_html_print(html, "<data value=\"%s\">%s</data>", jt_text(html->page.arena, "%.15g", value),
                  text);
}

void jt_html_flags(struct jt_html *html, unsigned flags)
{
    for (unsigned flag = 1; jtap_flag_name(flag); flag <<= 1)
        if (flags & flag)
            jt_html_print(html, "<span class=\"flag\">%s</span> ", jtap_flag_name(flag));
    html->flags |= flags;
}

void jt_html_row_head(const struct jt_html *html, size_t depth, const char *colour,
                      const char *name)
{
    jt_html_print(html, "<th scope=\"row\">");
    for (size_t i = 0; i < JT_MIN(depth, DEEPEST_INDENT); i++)
        jt_html_print(html, "<i class=\"indent\"></i>");
    jt_html_print(html, "<i class=\"swatch %s\"></i>%s</th>", jt_or_empty(colour), name);
}

void jt_html_interval(const struct jt_html *html, const struct jt_digits *digits,
                      const struct jtap_energy *energy)
{
    if (digits->range) {
        jt_html_print(html, "%s", digits->range);
        return;
    }
    jt_html_print(html, "± ");
    jt_html_figure(html, digits->bound, energy->plus_minus);
}

void jt_html_joules(const struct jt_html *html, const struct jtap_energy *energy,
                    struct jt_units units, const char *style)
{
    struct jt_digits digits = jt_digits_of(html->page.arena, energy, units);

    if (!digits.joules) {
        jt_html_print(html, "<td class=\"caution %s\">unknown</td><td class=\"%s\"></td>", style,
                      style);
        return;
    }
    jt_html_print(html, "<td class=\"%s\">", style);
    jt_html_figure(html, digits.joules, energy->joules);
    jt_html_print(html, "</td><td class=\"bound %s\">", style);
    jt_html_interval(html, &digits, energy);
    jt_html_print(html, "</td>");
}

static double percent_of_total(const struct jt_html *html, double joules)
{
    return 100 * joules / html->summary->total.energy.joules;
}

void jt_html_percent(const struct jt_html *html, double joules)
{
    double percent = percent_of_total(html, joules);

    jt_html_print(html, "<td>%s</td>",
                  isfinite(percent) ? jt_text(html->page.arena, "%.1f %%", JT_MAX(percent, 0))
                                    : "");
}

void jt_html_bar(const struct jt_html *html, const char *colour, double from_joules, double joules)
{
    struct jt_arena *arena = html->page.arena;
    double width = percent_of_total(html, joules);

    if (isfinite(width) && width >= 0.05)
        jt_html_print(html, "<rect class=\"%s\" x=\"%s\" width=\"%s\" height=\"8\"/>", colour,
                      jt_text(arena, "%.3g%%", percent_of_total(html, from_joules)),
                      jt_text(arena, "%.3g%%", width));
}

/* Domains of one kind are neighbours in the stack, and share a piece. */
void jt_html_bar_by_hue(const struct jt_html *html, const struct jt_region_result *region)
{
    const struct jt_timeline *stack = &html->history->stack;
    const char *hue = "";
    double drawn = 0, joules = 0;

    for (size_t i = 0; i + 1 < stack->strand_count; i++) {
        size_t index = stack->strands[i].index;
        const struct jt_domain_result *domain = &html->summary->domains[index];
        const struct jtap_energy *energy =
            region ? &region->domains[index].energy : &domain->energy;

        if (jt_html_domain_hue(domain->info.name) != hue) {
            jt_html_bar(html, hue, drawn, joules);
            hue = jt_html_domain_hue(domain->info.name);
            drawn += joules;
            joules = 0;
        }
        joules += JT_MAX(energy->joules, 0);
    }
    jt_html_bar(html, hue, drawn, joules);
}

const char *jt_html_short_name(const struct jt_html *html, const char *name)
{
    const char *printable = jt_text_printable(html->page.arena, name, true), *end = printable;

    while (*end && end - printable < LONGEST_NAME)
        jt_text_next(&end);
    return *end ? jt_text(html->page.arena, "%.*s…", (int)(end - printable), printable) : printable;
}
