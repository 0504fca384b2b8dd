/* Where the total is an estimate beside a sensor of unknown reach, the line that would use that. */
#ifndef JT_COMMON_TOTAL_ADVICE_H
#define JT_COMMON_TOTAL_ADVICE_H

#include "commands/common/command.h"
#include "library/result/summary.h"

/* Offers the same call again. */
void jt_advise_total_of_run(const struct jt_page *page, struct jt_call *call,
                            const struct jt_summary *summary);

/* Offers a short run with the call's sources. */
void jt_advise_total_of_meter(const struct jt_page *page, struct jt_call *call,
                              struct jtap_meter *meter);

#endif
