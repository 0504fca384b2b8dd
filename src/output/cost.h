/* Cost and carbon, for every output. Each does nothing with a NULL cost. */
#ifndef JT_OUTPUT_COST_H
#define JT_OUTPUT_COST_H

#include "analysis/cost/cost.h"
#include "output/json.h"
#include "output/table.h"

/* "0.171 ± 0.002 kWh, 0.0513 ± 0.0006 EUR, 59.9 ± 0.7 gCO2e", or "". */
const char *jt_bill_words(const struct jt_page *page, const struct jt_bill *cost);

/* "0.3 EUR/kWh, 350 gCO2e/kWh, PUE 1.4", or "". */
const char *jt_bill_input_words(struct jt_arena *arena, const struct jt_bill *cost);

/* These add rows of a subject and a text: the figures, then the inputs and what they leave out. */
void jt_bill_row(struct jt_table *table, const char *subject, const struct jt_bill *cost);
void jt_bill_notes(struct jt_table *table, const struct jt_bill *cost,
                   const struct jtap_domain_info *basis);

/* Adds "cost". */
void jt_bill_json(struct jt_json *json, const struct jt_bill *cost);

#endif
