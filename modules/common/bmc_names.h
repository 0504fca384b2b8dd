/* Neither IPMI nor Redfish makes a BMC say which sensor is the whole machine. Its name may. */
#ifndef JT_COMMON_BMC_NAMES_H
#define JT_COMMON_BMC_NAMES_H

#include "common/remote.h"

/* HPE's schema says that a supply's watts are a mean of this time; the machine's are their sum. */
#define JT_ILO_UPDATE_NS (10 * JT_SECOND)

bool jt_names_the_whole(const char *name);

/* For a sensor on a power supply: whether it is on the mains side. */
bool jt_names_an_input(const char *name);

/* Declares a lesser sensor, whose overlap with the others is unknown. */
struct jt_device_input *jt_bmc_sensor(struct jt_remote *remote, const char *name,
                                      struct jt_input_spec spec);

#endif
