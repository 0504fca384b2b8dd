/* What the files of drivers/ share. Each tells which controls one interface has. */
#ifndef JT_LIMITS_DRIVER_H
#define JT_LIMITS_DRIVER_H

#include "library/base/sysroot.h"
#include "library/base/text.h"
#include "library/limits/control.h"
#include "library/sources/common/gpus.h"

#include <math.h>

typedef void jt_control_finder(struct jt_control_search *search);

jt_control_finder jt_find_powercap_controls, jt_find_cpufreq_controls, jt_find_uncore_controls,
    jt_find_hsmp_controls, jt_find_hwmon_gpu_controls, jt_find_nvml_controls, jt_find_opal_controls,
    jt_find_cray_controls;

/* The clock of that socket or GPU now, or NaN. */
typedef double jt_clock_reader(struct jt_control_search *search, int device);

jt_clock_reader jt_read_cpufreq_clock, jt_read_uncore_clock, jt_read_nvml_clock;

static inline bool jt_search_wants(const struct jt_control_search *search, enum jt_limit_kind kind)
{
    return search->kinds & 1U << kind;
}

/* The number in FOLDER/FILE times `unit`. NaN if there is none, or it is no limit. */
double jt_search_read(const struct jt_control_search *search, const char *folder, const char *file,
                      double unit);

/*
 * Adds a control, or a further part of one: a socket's clock has a policy for each CPU. Returns the
 * whole, or NULL. `highest` may be 0 unless the cap is off, and `lowest` NaN.
 */
struct jt_control *jt_search_add(struct jt_control_search *search, struct jt_control part);

/* Gives a control, which may be NULL, a knob whose place is in FOLDER. */
void jt_search_add_knob(struct jt_control_search *search, struct jt_control *control,
                        const char *folder, struct jt_knob knob);

/* GPU N of the machine, or NULL past the last. */
const struct jt_gpu *jt_search_gpu(struct jt_control_search *search, int number);

/* Whether it is this driver's, and may be asked. */
bool jt_search_reaches(const struct jt_control_search *search, const struct jt_gpu *gpu,
                       const char *driver);

#endif
