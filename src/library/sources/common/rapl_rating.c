#include "library/sources/common/rapl_rating.h"

#include "library/base/sysroot.h"

#include <stdio.h>

enum {
    /* Firmware lifts a limit by setting it to 4095 W, or to a round number beyond any CPU. */
    NO_LIMIT_WATTS = 999,
};

/*
 * The TDP itself is no rating: turbo draws up to four times as much. A limit that is not above it
 * was lowered by somebody who may raise it again.
 */
static bool is_rating(double limit, double tdp)
{
    return tdp > 0 && limit > tdp && limit < NO_LIMIT_WATTS;
}

double jt_rapl_rating(struct jt_rapl_limits limits)
{
    if (is_rating(limits.turbo_limit, limits.tdp))
        return limits.turbo_limit;
    return is_rating(limits.highest_limit, limits.tdp) ? limits.highest_limit : 0;
}

static double watts_in(const char *root, const char *zone, const char *constraint)
{
    uint64_t microwatts = 0;

    jt_path_u64(&microwatts, root, JT_POWERCAP "/%s/constraint_%s_uw", zone, constraint);
    return (double)microwatts / 1e6;
}

/* A package's constraints are in the order long-term, short-term. Each read interrupts a CPU. */
double jt_rapl_zone_rating(const char *root, const char *zone)
{
    struct jt_rapl_limits limits = {.tdp = watts_in(root, zone, "0_max_power")};

    if (limits.tdp == 0)
        return 0;
    limits.turbo_limit = watts_in(root, zone, "1_power_limit");
    if (jt_rapl_rating(limits) == 0)
        limits.highest_limit = watts_in(root, zone, "1_max_power");
    return jt_rapl_rating(limits);
}

double jt_rapl_package_rating(const char *root, const char *name)
{
    for (unsigned number = 0;; number++) {
        char zone[32], its_name[64];

        snprintf(zone, sizeof zone, "intel-rapl:%x", number);
        if (jt_path_text(its_name, sizeof its_name, root, JT_POWERCAP "/%s/name", zone) < 0)
            return 0;
        if (jt_equal(its_name, name))
            return jt_rapl_zone_rating(root, zone);
    }
}
