#include "library/sources/common/drivers.h"

#include "library/sources/common/pattern.h"

/* Firmware multiplies a 2 kHz sum by 10^6 in 64 bits before it divides; 1 kHz wraps at twice. */
#define OCC_MODULUS UINT64_C(9223372036854776)

/*
 * Intel's drivers extend a 32-bit count of 2^-14 J only when somebody reads it. Folding it back to
 * that range makes the meter read often enough, and admit it when it could not.
 */
#define INTEL_MODULUS UINT64_C(262144000000)

/* These drivers multiply a count of 2^-16 J by 10^6 in 64 bits. That takes 8 days at 400 W. */
#define ZEN_MODULUS (UINT64_C(1) << 48)

#define DC .point = JTAP_POINT_DC
#define OCC                                                             \
    .period_ms = 41, .modulus = OCC_MODULUS, .power_step = 1000000, DC, \
    .traits = JTAP_TRAIT_SUMS_SAMPLES
#define GRACE .period_ms = 50, .window_ms = JT_WHOLE_PERIOD, DC
#define INTEL .period_ms = 50, .modulus = INTEL_MODULUS, DC
#define ZEN .period_ms = 1, .modulus = ZEN_MODULUS, DC
#define SPARK .period_ms = 100, .modulus = UINT64_C(1000) << 32, DC
#define INA2XX .period_ms = 51, .window_ms = JT_WHOLE_PERIOD, DC
#define AMPERE .period_ms = 100, .power_step = 1000, DC
#define BOARD .min_watts = 0.1, .max_watts = 1000
#define INA3221 .period_ms = 500, .window_ms = JT_WHOLE_PERIOD, DC

/*
 * These periods are assumed, since neither driver nor device states them: those of a lone ACPI
 * meter, aem, macsmc_hwmon, ina3221, Ampere's chips, the GPUs (with amdgpu's window), and AMD's
 * power samples (HSMP, sbrmi, SVI2, fam15h_power).
 */
static const struct jt_driver_rule rules[] = {
    /* clang-format off */
    {"ibmpowernv", "System",   NULL, JT_PLACE_POWER9, OCC},
    {"ibmpowernv", "Chip #*",  NULL, JT_PLACE_POWER9, OCC},
    {"ibmpowernv", "APSS #*",  NULL, JT_PLACE_FIXED, "sensor/apss#", OCC, .max_watts = 10000},

    {"power_meter", "Module Power Socket #", NULL, JT_PLACE_MODULE, "module/#", "cpu/#,mem/#", GRACE, .min_watts = 1},
    {"power_meter", "Grace Power Socket #",  NULL, JT_PLACE_FIXED,  "cpu/#",    "cpu/#,mem/#", GRACE, .min_watts = 1},
    {"power_meter", "CPU Power Socket #",    NULL, JT_PLACE_FIXED,  "cpu/#/cores",  GRACE},
    {"power_meter", "SysIO Power Socket #",  NULL, JT_PLACE_FIXED,  "cpu/#/uncore", GRACE},

    /* Vera's firmware also passes off counts of energy and of throttling as power meters. */
    {"power_meter", "Total Power in uW socket #",          NULL, JT_PLACE_FIXED, "cpu/#", "cpu/#,mem/#", GRACE, .min_watts = 1},
    {"power_meter", "Total Input Power in uW socket #",    NULL, JT_PLACE_FIXED, "cpu/#", "cpu/#,mem/#", GRACE, .min_watts = 1},
    {"power_meter", "CPU Rail Power in uW socket #",       NULL, JT_PLACE_FIXED, "cpu/#/cores",  GRACE},
    {"power_meter", "CPU Rail Input Power in uW socket #", NULL, JT_PLACE_FIXED, "cpu/#/cores",  GRACE},
    {"power_meter", "SOC Rail Power in uW socket #",       NULL, JT_PLACE_FIXED, "cpu/#/uncore", GRACE},
    {"power_meter", "SoC Rail Input Power in uW socket #", NULL, JT_PLACE_FIXED, "cpu/#/uncore", GRACE},
    {"power_meter", "DRAM Power in uW socket #",           NULL, JT_PLACE_FIXED, "mem/#", GRACE},
    {"power_meter", "DRAM Input Power in uW socket #",     NULL, JT_PLACE_FIXED, "mem/#", GRACE},
    {"power_meter", "Total Energy In uJ*",                 NULL, JT_PLACE_NOWHERE, GRACE},
    {"power_meter", "Total CPU Energy In uJ*",             NULL, JT_PLACE_NOWHERE, GRACE},
    {"power_meter", "Chipthrot*",                          NULL, JT_PLACE_NOWHERE, GRACE},

    {"power_meter", NULL,                    NULL, JT_PLACE_IF_ALONE, "node", .period_ms = 1000, .min_watts = 1},

    {"macsmc_hwmon", "Total System Power", NULL, JT_PLACE_FIXED, "node", .period_ms = 1000, .window_ms = JT_WHOLE_PERIOD, BOARD, DC},

    /* DGX Spark's "pl" channels are what its limiters see, not rails. */
    {"spbm", "sys_total", NULL, JT_PLACE_FIXED, "node", SPARK, BOARD},
    {"spbm", "pl#",       NULL, JT_PLACE_NOWHERE, SPARK},
    {"spbm", "syspl#",    NULL, JT_PLACE_NOWHERE, SPARK},
    {"spbm", SPARK},

    /* IBM System x. Its first two averages sleep for a second, and the rest are limits. */
    {"aem#", NULL, "energy1_input",  JT_PLACE_IF_ALONE, "node", .period_ms = 1000, .min_watts = 1},
    {"aem#", NULL, "power#_average", JT_PLACE_NOWHERE, .period_ms = 1000},

    /* Reading this average sleeps for its whole interval. */
    {"fam15h_power", NULL, "power1_average", JT_PLACE_NOWHERE, .period_ms = 10, DC},
    {"fam15h_power", NULL, "power1_input",   JT_PLACE_BY_ORDER, "cpu/#", .period_ms = 10, DC},

    {"amd_energy", "Esocket#", NULL, JT_PLACE_BY_NODE, "cpu/#", ZEN, .min_watts = 1},
    {"amd_energy", NULL,       NULL, JT_PLACE_NOWHERE, ZEN},
    {"zenergy",    "Esocket#", NULL, JT_PLACE_BY_NODE, "cpu/#", ZEN, .min_watts = 0.1},
    {"zenergy",    NULL,       NULL, JT_PLACE_NOWHERE, ZEN},

    {"amd_hsmp_hwmon", NULL, "power1_input", JT_PLACE_SOCKET,   "cpu/#", .period_ms = 50, .power_step = 1000, .min_watts = 1, DC},
    {"sbrmi",          NULL, "power1_input", JT_PLACE_BY_ORDER, "cpu/#", .period_ms = 50, .power_step = 1000, .min_watts = 1, DC},

    /* Uncalibrated, so no witnesses against RAPL: only their sum is in the tree. */
    {"zenpower", "SVI2_P_Core",      NULL, JT_PLACE_UNKNOWN, .period_ms = 50, DC},
    {"zenpower", "SVI2_P_SoC",       NULL, JT_PLACE_UNKNOWN, .period_ms = 50, DC},
    {"zenpower", "cpu# SVI2_P_Core", NULL, JT_PLACE_UNKNOWN, .period_ms = 50, DC},
    {"zenpower", "cpu# SVI2_P_SoC",  NULL, JT_PLACE_UNKNOWN, .period_ms = 50, DC},
    /* The mean since the last read, of whichever socket the reader runs on: so only with one. */
    {"zenpower", "RAPL_P_Package",   NULL, JT_PLACE_IF_ALONE, "cpu/0", .period_ms = 100, .window_ms = JT_WHOLE_PERIOD, .min_watts = 0.1, DC},
    {"zenpower", NULL,               NULL, JT_PLACE_NOWHERE, .period_ms = 100, DC},

    {"apm_xgene",   "CPU power",        NULL, JT_PLACE_BY_ORDER, "cpu/#/cores",  AMPERE},
    {"apm_xgene",   "IO power",         NULL, JT_PLACE_BY_ORDER, "cpu/#/uncore", AMPERE},
    {"smpro_hwmon", "power1 CORE VRD",  NULL, JT_PLACE_BY_ORDER, "cpu/#/cores",  AMPERE},
    {"smpro_hwmon", "power2 SoC",       NULL, JT_PLACE_BY_ORDER, "cpu/#/uncore", AMPERE},
    {"smpro_hwmon", "power3 DIMM VRD1", NULL, JT_PLACE_BY_ORDER, "mem/#/vrd1",   AMPERE},
    {"smpro_hwmon", "power4 DIMM VRD2", NULL, JT_PLACE_BY_ORDER, "mem/#/vrd2",   AMPERE},
    {"smpro_hwmon", "power5 RCA VRD",   NULL, JT_PLACE_BY_ORDER, "cpu/#/pcie",   AMPERE},

    {"amdgpu", NULL, "power1_average", JT_PLACE_GPU, .period_ms = 50, .window_ms = 1000, DC},
    {"amdgpu", NULL, "power1_input",   JT_PLACE_GPU, .period_ms = 50, DC},
    {"amdgpu", NULL, NULL,             JT_PLACE_NOWHERE, .period_ms = 50, DC},

    {"nouveau", NULL, "power1_input", JT_PLACE_GPU, .period_ms = 50, DC},

    {"i915",     NULL,   "energy1_input", JT_PLACE_GPU, INTEL},
    {"i915_gt#", NULL,   "energy1_input", JT_PLACE_IN_GPU, "tile#", INTEL},
    {"xe",       NULL,   "energy1_input", JT_PLACE_GPU, INTEL},
    {"xe",       NULL,   "energy2_input", JT_PLACE_GPU, "pkg", INTEL},

    /* Jetson: the driver is ina3221 from L4T 34 on, and ina3221x, under IIO, before. */
    {"ina3221*", "VDD_IN",    NULL, JT_PLACE_FIXED, "node", INA3221, .min_watts = 0.1, .max_watts = 300},
    {"ina3221*", "POM_5V_IN", NULL, JT_PLACE_FIXED, "node", INA3221, .min_watts = 0.1, .max_watts = 300},
    {"ina3221*", NULL,        NULL, JT_PLACE_BY_LABEL, INA3221, .max_watts = 3000},

    /* The input of a Jetson Thor's carrier board, and of a Kria module. */
    {"ina238",     "VIN",        "power1_input", JT_PLACE_FIXED, "node", INA2XX, BOARD},
    {"ina260",     "ina260-u14", NULL,           JT_PLACE_FIXED, "node", INA2XX, BOARD},
    {"ina260_u14", NULL,         NULL,           JT_PLACE_FIXED, "node", INA2XX, BOARD},

    {"ina219", .period_ms = 2,   .window_ms = 1, DC},
    {"ina220", .period_ms = 2,   .window_ms = 1, DC},
    {"ina2*",  INA2XX},

    /* POWER, seen from its BMC. The average is the mean since the controller started. */
    {"occ", NULL,     "power#_average", JT_PLACE_NOWHERE, .period_ms = 1000},
    {"occ", "system", NULL, JT_PLACE_FIXED,    "node",  .period_ms = 1000, .power_step = 1000000, .min_watts = 10, DC},
    {"occ", "#_proc", NULL, JT_PLACE_BY_ORDER, "cpu/#", .period_ms = 1000, .power_step = 1000000, .min_watts = 1, DC},

    /* All others, PMBus supplies among them, whose inputs and outputs overlap. */
    {.file = "power#_average", .period_ms = 1000, .window_ms = JT_WHOLE_PERIOD},
    {.period_ms = 1000},
    /* clang-format on */
};

const struct jt_rail_sum jt_rail_sums[] = {
    /* clang-format off */
    /* Jetson AGX Orin, AGX Xavier, and a Thor whose carrier board has no sensor. */
    {"ina3221*", "rails", "node", 0.1, {"VDD_GPU_SOC", "VDD_CPU_CV", "VIN_SYS_5V0"}},
    {"ina3221*", "rails", "node", 0.1, {"GPU", "CPU", "SOC", "CV", "VDDRQ", "SYS5V"}},
    {"ina3221*", "rails", "node", 0.1, {"VDD_GPU", "VDD_CPU_SOC_MSS", "VIN_SYS_5V0"}},

    {"apm_xgene",   "cpu", "cpu/#", 1, {"CPU power", "IO power"}},
    {"smpro_hwmon", "cpu", "cpu/#", 1, {"power1 CORE VRD", "power2 SoC", "power5 RCA VRD"}},
    {"smpro_hwmon", "mem", "mem/#", 0, {"power3 DIMM VRD1", "power4 DIMM VRD2"}},
    {"zenpower",    "cpu", "cpu/#", 1, {"SVI2_P_Core", "SVI2_P_SoC"}},
    {"zenpower",    "cpu", "cpu/#", 1, {"cpu# SVI2_P_Core", "cpu# SVI2_P_SoC"}},
    {0},
    /* clang-format on */
};

static bool fits(const char *text, const char *pattern, unsigned *number)
{
    return !pattern || jt_match(text, pattern, number);
}

const struct jt_driver_rule *jt_driver_rule(const struct jt_chip_sensor *sensor, unsigned *number)
{
    const char *label =
        *sensor->label || !sensor->chip->label ? sensor->label : sensor->chip->label;

    for (const struct jt_driver_rule *rule = rules;; rule++) {
        *number = 0;
        if (fits(sensor->chip->driver, rule->driver, number) && fits(label, rule->label, number) &&
            fits(sensor->file_name, rule->file, number))
            return rule;
    }
}
