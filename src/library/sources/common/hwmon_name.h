/* The name that lm-sensors gives a hwmon chip, which is the one that users and scripts know. */
#ifndef JT_SOURCES_COMMON_HWMON_NAME_H
#define JT_SOURCES_COMMON_HWMON_NAME_H

#include "library/base/arena.h"

/* For the chip `driver` whose class folder is `entry`: "ina3221-i2c-1-40". Not always unique. */
const char *jt_hwmon_name(struct jt_arena *arena, const char *root, const char *entry,
                          const char *driver);

#endif
