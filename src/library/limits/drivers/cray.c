/* The cap on a Cray's node, which can only be read from there. 0 is none. */
#include "library/limits/driver.h"

void jt_find_cray_controls(struct jt_control_search *search)
{
    double cap = jt_search_read(search, "/sys/cray/pm_counters", "power_cap", 1);

    jt_search_add(search,
                  (struct jt_control){
                      .found = {JT_LIMIT_NODE, JT_EACH_DEVICE, cap == 0 ? (double)INFINITY : cap},
                      .step = 1,
                      .driver = "cray",
                      .refusal = "a Cray's caps are set by its management system"});
}
