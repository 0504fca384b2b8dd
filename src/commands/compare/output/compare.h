/* The ways to show a comparison, and the words that they share. */
#ifndef JT_COMPARE_OUTPUT_COMPARE_H
#define JT_COMPARE_OUTPUT_COMPARE_H

#include "commands/compare/comparison.h"
#include "library/files/kinds.h"
#include "output/json.h"
#include "output/table.h"

void jt_comparison_text(const struct jt_page *page, const struct jt_comparison *comparison);
void jt_comparison_markdown(const struct jt_page *page, const struct jt_comparison *comparison);
void jt_comparison_html(const struct jt_page *page, const struct jt_comparison *comparison);
void jt_comparison_json(const struct jt_page *page, const struct jt_comparison *comparison);
void jt_comparison_svg(const struct jt_page *page, const struct jt_comparison *comparison);
void jt_comparison_csv(const struct jt_page *page, const struct jt_comparison *comparison);

extern const struct jt_file_kind jt_comparison_csv_kind;

/* The warnings alone: folded beside their kinds, and as the array "warnings". */
struct jt_table jt_comparison_warnings(const struct jt_page *page,
                                       const struct jt_comparison *comparison);
void jt_comparison_json_warnings(struct jt_json *json, const struct jt_comparison *comparison);

void jt_comparison_json_result(struct jt_json *json, const char *key,
                               const struct jt_comparison *comparison,
                               const struct jt_candidate *candidate);
const char *jt_stop_name(enum jt_stop stop);

/* ---- words.c ---- */

enum {
    JT_COMPARISON_FIGURES = 5
};

/*
 * A row of headings, then one for each candidate: its label, two cells for each figure (the value
 * and its interval, or the heading and its unit), and the runs. A figure that no candidate has gets
 * empty cells.
 */
struct jt_table jt_comparison_table(const struct jt_page *page,
                                    const struct jt_comparison *comparison);

/* A row of one sentence for each verdict, the chief first. */
struct jt_table jt_comparison_verdicts(const struct jt_page *page,
                                       const struct jt_comparison *comparison);

/* Rows of a subject and a text, or none if no price, intensity or PUE was given. */
struct jt_table jt_comparison_costs(const struct jt_page *page,
                                    const struct jt_comparison *comparison);

/* Its command, and the limits that were in force. */
const char *jt_candidate_line(struct jt_arena *arena, const struct jt_candidate *candidate);

/* What the figures are of, in one sentence. */
const char *jt_comparison_scope(const struct jt_page *page, const struct jt_comparison *comparison);

/* The rounds and the idle power. */
const char *jt_comparison_extent(const struct jt_page *page,
                                 const struct jt_comparison *comparison);

/* ---- plot.c ---- */

/* Energy against time, or against the values of the last scan. */
void jt_comparison_plot(const struct jt_page *page, const struct jt_comparison *comparison,
                        bool by_scan);

/* Its colour in the plots. */
size_t jt_candidate_series(const struct jt_comparison *comparison,
                           const struct jt_candidate *candidate);

#endif
