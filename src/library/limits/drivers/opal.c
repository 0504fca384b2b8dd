/* POWER9's cap on the whole node, in watts. */
#include "library/limits/driver.h"

#define FOLDER "/sys/firmware/opal/powercap/system-powercap"

void jt_find_opal_controls(struct jt_control_search *search)
{
    double cap = jt_search_read(search, FOLDER, "powercap-current", 1);

    if (isnan(cap))
        return;

    struct jt_control part = {.found = {JT_LIMIT_NODE, JT_EACH_DEVICE, cap},
                              .usual = jt_search_read(search, FOLDER, "powercap-max", 1),
                              .lowest = jt_search_read(search, FOLDER, "powercap-min", 1),
                              .step = 1,
                              .driver = "opal"};

    jt_search_add_knob(search, jt_search_add(search, part), FOLDER,
                       (struct jt_knob){"powercap-current", .unit = 1});
}
