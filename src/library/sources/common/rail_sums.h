/* Sockets and boards that have a sensor on each of their rails, and none on the whole. */
#ifndef JT_SOURCES_COMMON_RAIL_SUMS_H
#define JT_SOURCES_COMMON_RAIL_SUMS_H

#include "library/sources/common/sensors.h"

/* Adds a sensor for each sum in drivers.c whose rails are all there. They have been placed. */
void jt_sensors_add_rail_sums(struct jtap_probe *probe);

#endif
