/* Finds and loads the module NAME.so. Modules are never unloaded. */
#ifndef JT_METER_MODULES_H
#define JT_METER_MODULES_H

#include "library/meter/settings.h"

/* Returns -ENOENT, with no message, if there is no module of that name. */
int jt_module_load(const struct jtap_source **definition, const char *name,
                   const struct jt_settings *settings);

#endif
