/* Puts hwmon and IIO sensors in the domain tree, as their drivers' rules say. */
#ifndef JT_SOURCES_COMMON_PLACEMENT_H
#define JT_SOURCES_COMMON_PLACEMENT_H

#include "library/sources/common/sensors.h"

/* Finds the GPU of each chip that is on one. Reads no sensor. */
void jt_sensors_find_gpus(struct jtap_probe *probe);

/* Gives each sensor, once it has been tried, its domain. May add sensors that are sums. */
void jt_sensors_place(struct jtap_probe *probe);

#endif
