/* The check of the sensors, on the real clock and the real CPUs. */
#ifndef JT_DOCTOR_LIVE_CHECK_H
#define JT_DOCTOR_LIVE_CHECK_H

#include "commands/doctor/check.h"

/* Shows its progress on standard error, if that is a terminal. */
int jt_live_check(struct jt_check *check, struct jtap_meter *meter, struct jt_arena *arena);

#endif
