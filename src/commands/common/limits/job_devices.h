/* Which devices a limit for "each" applies to. */
#ifndef JT_COMMON_LIMITS_JOB_DEVICES_H
#define JT_COMMON_LIMITS_JOB_DEVICES_H

#include "library/limits/control.h"

#include <jouletap/jouletap.h>

/* Sets `others` for GPUs that the meter does not count, and for sockets outside our cpuset. */
void jt_mark_others_devices(struct jt_control *controls, size_t count, struct jtap_meter *meter);

#endif
