/* The parts of the page, and what they share. */
#ifndef JT_OUTPUT_HTML_SECTIONS_H
#define JT_OUTPUT_HTML_SECTIONS_H

#include "analysis/replay/history.h"
#include "output/digits.h"
#include "output/table.h"

#define JT_HTML_NO_ROW (-1)

struct jt_html_region {
    const struct jt_region_result *result; /* NULL for a number that the summary lacks */
    int row;                               /* among the regions that the page has room for */
};

struct jt_html {
    struct jt_page page;
    const struct jt_summary *summary;
    const struct jt_history *history;
    struct jt_html_region *regions; /* by number */
    size_t region_limit;
    unsigned flags; /* all that have been shown so far */
    bool has_peak;  /* one has been shown */
    bool all;       /* nothing is folded, left out or shortened */
    size_t name_bytes;
    bool shortened; /* some name has been */
};

/* ---- markup.c ---- */

/* `markup` is copied as it is. Its only conversion is %s, for text, which stays text. */
void jt_html_print(const struct jt_html *html, const char *markup, ...) JT_PRINTF(2, 3);

/* Printable. It is whole until the page's names have used up their room, and then loses its middle.
 */
const char *jt_html_name(struct jt_html *html, const char *name);

/* A figure as people read it, with its exact value in base units for programs. */
void jt_html_figure(const struct jt_html *html, const char *text, double value);

/* A badge for each flag. */
void jt_html_flags(struct jt_html *html, unsigned flags);

/* The bound with its sign, or the range. */
void jt_html_interval(const struct jt_html *html, const struct jt_digits *digits,
                      const struct jtap_energy *energy);

/* A piece of a bar, whose full width is the total. */
void jt_html_bar(const struct jt_html *html, const char *colour, double from_joules, double joules);

/* A whole bar for the region, or if that is NULL for the total, split by the kind of domain. */
void jt_html_bar_by_hue(const struct jt_html *html, const struct jt_region_result *region);

/* ---- colours.c: class names from chart.css ---- */

const char *jt_html_domain_hue(const char *name);
/* NULL unless the domain is in the chart's stack. */
const char *jt_html_stack_colour(const struct jt_html *html, const char *name);
const char *jt_html_region_colour(const struct jt_html *html, int row);

/* ---- The sections: headline.c, domains.c, regions.c, job.c, notes.c, chart_data.c ---- */

void jt_html_title(struct jt_html *html);
void jt_html_headline(struct jt_html *html);

void jt_html_domains(struct jt_html *html);
void jt_html_channels(struct jt_html *html);

/* Sets `regions`. Returns false if memory runs out. */
bool jt_html_choose_regions(struct jt_html *html);
void jt_html_regions(struct jt_html *html);

void jt_html_job(struct jt_html *html);

void jt_html_kernels(struct jt_html *html);
void jt_html_flames(struct jt_html *html);

void jt_html_cost(struct jt_html *html);
/* From rows of a subject and a text, if there are any. */
void jt_html_cost_section(const struct jt_html *html, const struct jt_table *notes);
void jt_html_green500(struct jt_html *html);
void jt_html_activity(struct jt_html *html);
void jt_html_caveats(struct jt_html *html);
void jt_html_shortened(struct jt_html *html);

/* The JSON that page/data.js reads. */
void jt_html_chart_data(struct jt_html *html);
/* Parts of that. */
void jt_html_data_string(struct jt_html *html, const char *text);
void jt_html_data_axis(FILE *stream, const struct jt_axis *axis);
void jt_html_streams(struct jt_html *html);

#endif
