#include "library/base/text.h"
#include "output/html/sections.h"
#include "output/tree.h"

enum {
    SHADES = 4,
    REGION_COLOURS = 7
};

const char *jt_html_domain_hue(const char *name)
{
    static const char *const hues[] = {"cpu", "mem", "gpu", "module", "estimate", "other"};

    for (size_t i = 0; i < JT_COUNT(hues); i++)
        if (jt_equal(name, hues[i]) || jt_tree_is_under(name, hues[i]))
            return hues[i];
    return "whole";
}

const char *jt_html_stack_colour(const struct jt_html *html, const char *name)
{
    const struct jt_timeline *stack = &html->history->stack;
    const char *hue = jt_html_domain_hue(name);
    unsigned shade = 0;

    for (size_t i = 0; i + 1 < stack->strand_count; i++) {
        const char *stacked = html->summary->domains[stack->strands[i].index].info.name;
        const char *below = html->summary->merge ? jt_after(name, stacked) : NULL;

        /* A job's stack has "cpu" for all of its sockets. */
        if (jt_equal(stacked, name) || (below && strrchr(below, '/') == below))
            return jt_text(html->page.arena, "%s shade-%u", hue, shade % SHADES);
        shade += jt_html_domain_hue(stacked) == hue;
    }
    return NULL;
}

const char *jt_html_region_colour(const struct jt_html *html, int row)
{
    return jt_text(html->page.arena, "region-%d", row % REGION_COLOURS);
}
