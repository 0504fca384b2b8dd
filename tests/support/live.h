/* Sources on the real clock, for tests of threads and processes. */
#ifndef TESTS_SUPPORT_LIVE_H
#define TESTS_SUPPORT_LIVE_H

#include "library/meter/meter.h"

#include <stdatomic.h>

/* What the source "steady" measures, as "cpu/0". Its counter follows the clock exactly. */
#define STEADY_WATTS 100.0

extern const struct jtap_source steady_source;
/* How often this process has read it. */
extern atomic_uint steady_reads;

/* With the given sources alone, and none of the settings of whoever runs the tests. */
struct jt_meter_config live_config(const struct jtap_source *const *sources);

/* Waits for the count to reach `least`. A minute without that is a failure, not a slow machine. */
void await_count(atomic_uint *count, unsigned least);

#endif
