/* The regions as a tree, with their calls, time, energy, power, share and energy per unit. */
#ifndef JT_OUTPUT_REGION_TABLE_H
#define JT_OUTPUT_REGION_TABLE_H

#include "library/result/summary.h"
#include "output/page.h"

/*
 * Prints their parts of `whole`, which is the summary's total or one of its domains, and returns
 * the flags that it showed. Unless `all`, of many regions only the largest get a row.
 */
unsigned jt_region_table(const struct jt_page *page, const struct jt_summary *summary,
                         const struct jt_domain_result *whole, bool all);

#endif
