/* For the commands that show regions: --domain. */
#ifndef JT_COMMON_REGION_OPTIONS_H
#define JT_COMMON_REGION_OPTIONS_H

#include "commands/common/command.h"
#include "library/model/tree.h"
#include "library/result/summary.h"

extern const struct jt_option jt_domain_option;

/* Fails, with a suggestion, if --domain names one that the tree lacks. */
int jt_call_check_domains(struct jt_call *call, const struct jt_tree *tree);

/* Prints a table of regions for each domain that was named. */
void jt_call_show_domains(struct jt_call *call, const struct jt_page *page,
                          const struct jt_summary *summary);

/* The table of a run, with those, on standard error. */
int jt_call_show_summary(struct jt_call *call, const struct jt_summary *summary);

#endif
