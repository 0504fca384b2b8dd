/* The options and operands of `compare`. */
#ifndef JT_COMPARE_ARGUMENTS_H
#define JT_COMPARE_ARGUMENTS_H

#include "commands/common/command.h"
#include "commands/compare/comparison.h"

extern const struct jt_option jt_markdown_option, jt_page_option, jt_csv_option,
    jt_save_baseline_option, jt_baseline_option;

extern const struct jt_option *const jt_compare_options[];

/* Sets the plan and the candidates. */
int jt_call_comparison(struct jt_call *call, struct jt_comparison *comparison);

/* Whether some candidate is measured by this process's own meter. */
bool jt_comparison_needs_meter(const struct jt_comparison *comparison);

#endif
