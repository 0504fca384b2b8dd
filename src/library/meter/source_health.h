#ifndef JT_METER_SOURCE_HEALTH_H
#define JT_METER_SOURCE_HEALTH_H

#include <jouletap/jouletap.h>

#include <stdbool.h>

/* Whether that source is open, and not stuck in a call: then its library is safe to ask. */
bool jt_meter_source_answers(struct jtap_meter *meter, const char *name);

#endif
