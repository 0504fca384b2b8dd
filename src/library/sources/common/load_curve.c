#include "library/sources/common/load_curve_table.h"

#include "library/base/parse.h"

#include <math.h>
#include <stdio.h>

static bool is_of_kind(const struct jt_cpuinfo *cpu, const struct jt_cpu_kind *kind)
{
    if (*kind->vendor && !jt_equal(kind->vendor, cpu->vendor))
        return false;
    return kind->family == 0 ||
           (kind->family == cpu->family && kind->first_model <= cpu->model &&
            cpu->model <= kind->last_model && kind->first_stepping <= cpu->stepping &&
            cpu->stepping <= kind->last_stepping);
}

/* Laptops and desktops share their model numbers with servers. Clouds mask all but these words. */
static bool is_for_servers(const struct jt_cpuinfo *cpu)
{
    return strcasestr(cpu->name, "Xeon") || strstr(cpu->name, "EPYC") ||
           strstr(cpu->name, "Opteron");
}

/* Not so in a guest, nor in a container that is shown some of the CPUs, nor if cpuinfo is silent.
 */
static bool sees_whole_host(const struct jt_cpuinfo *cpu, unsigned threads)
{
    return !cpu->hypervisor && cpu->cores > 0 && cpu->siblings > 0 && threads % cpu->siblings == 0;
}

static double nominal_mhz(const struct jt_cpuinfo *cpu)
{
    const char *at = strchr(cpu->name, '@');
    double ghz;

    if (at && jt_parse_double(at + 1, &ghz))
        return 1000 * ghz;
    return cpu->hypervisor && cpu->mhz > 0 ? cpu->mhz : jt_curve_reference_mhz;
}

static void describe(struct jt_load_curve *curve, const struct jt_cpu_kind *kind,
                     enum jt_curve_match match, enum jt_curve_view view, unsigned units)
{
    char size[48];

    snprintf(size, sizeof size, view == JT_CURVE_HOST ? "a %u-core host" : "a %u-thread slice",
             units);
    if (match == JT_CURVE_FITTED)
        snprintf(curve->label, sizeof curve->label, "%s curve, for %s", kind->name, size);
    else if (match == JT_CURVE_OTHER_GENERATION)
        snprintf(curve->label, sizeof curve->label, "fallback curve (no data on %s), for %s",
                 kind->name, size);
    else
        snprintf(curve->label, sizeof curve->label, "fallback curve (CPU unlike the data), for %s",
                 size);
}

void jt_load_curve_choose(struct jt_load_curve *curve, const struct jt_cpuinfo *cpu,
                          unsigned threads, double memory_gib)
{
    const struct jt_cpu_kind *kind = jt_cpu_kinds;

    while (!is_of_kind(cpu, kind))
        kind++;

    enum jt_curve_match match = is_for_servers(cpu) ? kind->match : JT_CURVE_UNLIKE;
    enum jt_curve_view view = sees_whole_host(cpu, threads) ? JT_CURVE_HOST : JT_CURVE_SHARE;
    const struct jt_curve_fit *fit = &jt_curve_fits[view];
    /* Linux counts a Bulldozer module as one core with two threads; the data counts two cores. */
    unsigned cores = cpu->family == 0x15 ? cpu->siblings : cpu->cores;
    unsigned packages = view == JT_CURVE_HOST ? threads / cpu->siblings : 1;
    unsigned units = view == JT_CURVE_HOST ? packages * cores : threads;
    const double typical_gib_per_unit = 2;
    const double features[JT_CURVE_FEATURES] = {
        [JT_CURVE_CLOCK] = nominal_mhz(cpu) / jt_curve_reference_mhz,
        [JT_CURVE_GIB_PER_UNIT] = memory_gib > 0 ? memory_gib / units : typical_gib_per_unit,
        [JT_CURVE_CORES_PER_PACKAGE] = cores,
        [JT_CURVE_PACKAGES] = packages,
    };
    double logs[JT_CURVE_FEATURES], highest = 0;

    for (size_t f = 0; f < JT_CURVE_FEATURES; f++)
        logs[f] = log(JT_MIN(JT_MAX(features[f], fit->terms[f].least), fit->terms[f].most));
    for (size_t i = 0; i < JT_CURVE_POINTS; i++) {
        double sum = kind->base[view][i];

        for (size_t f = 0; f < JT_CURVE_FEATURES; f++)
            sum += fit->terms[f].exponents[i] * logs[f];

        double watts = units * exp(sum);

        curve->watts[i] = highest = JT_MAX(highest, watts);
    }
    curve->bound = fit->intervals[match].above;
    curve->below = fit->intervals[match].below;
    curve->point = JTAP_POINT_AC;
    describe(curve, kind, match, view, units);
}

double jt_load_curve_watts(const struct jt_load_curve *curve, double utilisation)
{
    double place = utilisation * (JT_CURVE_POINTS - 1);
    int below = JT_MIN((int)place, JT_CURVE_POINTS - 2);

    return curve->watts[below] + (place - below) * (curve->watts[below + 1] - curve->watts[below]);
}
