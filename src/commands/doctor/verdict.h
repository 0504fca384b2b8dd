/* What `doctor` says first: the verdict, and the remedies that can work on this machine. */
#ifndef JT_DOCTOR_VERDICT_H
#define JT_DOCTOR_VERDICT_H

#include "analysis/inventory.h"
#include "output/page.h"

/* Unless `all`, the only sources that it lists are those in trouble, and named ones that are off.
 */
void jt_verdict_text(const struct jt_page *page, const struct jt_inventory *inventory,
                     const char *sysroot, bool all);

#endif
