#include "library/base/text.h"
#include "output/html/sections.h"

#include <math.h>

enum {
    MOST_NAME_BYTES = 2000000, /* of a page's long names together */
    SHORT_NAME = 60,
};

#define SPECIAL "<>&\"'"

static void write_text(const struct jt_html *html, const char *text)
{
    for (text = jt_text_printable(html->page.arena, text, true); *text; text++) {
        if (strchr(SPECIAL, *text))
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

void jt_html_interval(const struct jt_html *html, const struct jt_digits *digits,
                      const struct jtap_energy *energy)
{
    if (isnan(energy->plus_minus)) /* in a profile of release 1.0 */
        return;
    if (digits->range) {
        jt_html_print(html, "%s", digits->range);
        return;
    }
    jt_html_print(html, "± ");
    jt_html_figure(html, digits->bound, energy->plus_minus);
}

static double percent_of_total(const struct jt_html *html, double joules)
{
    return 100 * joules / html->summary->total.energy.joules;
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

const char *jt_html_name(struct jt_html *html, const char *name)
{
    const char *text = jt_text_printable(html->page.arena, name, true);
    size_t length = strlen(text), bytes = length;

    if (html->all || length <= SHORT_NAME)
        return text;
    for (size_t i = 0; i < length; i++)
        bytes += strchr(SPECIAL, text[i]) ? strlen("#60;") : 0;
    if (html->name_bytes + bytes <= MOST_NAME_BYTES) {
        html->name_bytes += bytes;
        return text;
    }
    html->shortened = true;
    return jt_text(html->page.arena, "%.*s…%s",
                   (int)(jt_text_character_at(text + SHORT_NAME / 3) - text), text,
                   jt_text_character_at(text + length - 2 * SHORT_NAME / 3));
}
