#include "output/html/html.h"

#include "library/base/error.h"
#include "output/html/sections.h"

static const unsigned char template[] = {
#include "template.inc"
};

/* In the order of the page, on which the caveats come after all flags. */
static const struct {
    const char *slot;
    void (*fill)(struct jt_html *html);
} sections[] = {
    {"{{title}}", jt_html_title},       {"{{headline}}", jt_html_headline},
    {"{{domains}}", jt_html_domains},   {"{{green500}}", jt_html_green500},
    {"{{cost}}", jt_html_cost},         {"{{regions}}", jt_html_regions},
    {"{{kernels}}", jt_html_kernels},   {"{{profile}}", jt_html_flames},
    {"{{job}}", jt_html_job},           {"{{channels}}", jt_html_channels},
    {"{{activity}}", jt_html_activity}, {"{{caveats}}", jt_html_caveats},
    {"{{data}}", jt_html_chart_data},   {"{{shortened}}", jt_html_shortened},
};

int jt_summary_html(FILE *stream, const struct jt_summary *summary,
                    const struct jt_history *history, bool all)
{
    JT_SCRATCH(arena);
    struct jt_html html = {.page = {.stream = stream, .arena = &arena, .unicode = true},
                           .summary = summary,
                           .history = history,
                           .all = all};
    const char *rest = (const char *)template;

    if (jt_html_choose_regions(&html)) {
        for (size_t i = 0; i < JT_COUNT(sections); i++) {
            const char *slot = strstr(rest, sections[i].slot);

            fwrite(rest, 1, (size_t)(slot - rest), stream);
            sections[i].fill(&html);
            rest = slot + strlen(sections[i].slot);
        }
        fputs(rest, stream);
    }

    return arena.exhausted ? jt_fail_memory() : 0;
}
