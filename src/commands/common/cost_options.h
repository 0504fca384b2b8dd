/* The options that add cost and carbon to a report. */
#ifndef JT_COMMON_COST_OPTIONS_H
#define JT_COMMON_COST_OPTIONS_H

#include "analysis/cost/cost.h"
#include "commands/common/command.h"

extern const struct jt_option jt_price_option, jt_price_column_option, jt_price_unit_option,
    jt_grid_option, jt_grid_column_option, jt_pue_option;

#define JT_COST_OPTIONS                                                                \
    &jt_price_option, &jt_price_column_option, &jt_price_unit_option, &jt_grid_option, \
        &jt_grid_column_option, &jt_pue_option

/* Sets `rates` to what they give, or to NULL if none was given. */
int jt_call_rates(struct jt_call *call, const struct jt_rates **rates);

#endif
