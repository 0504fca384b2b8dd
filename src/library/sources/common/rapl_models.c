#include "library/sources/common/rapl_models.h"

#include "library/base/util.h"

/* Intel's family 6. Broadwell-D, 0x56, is left out: the two drivers disagree on its DRAM unit. */
static const struct {
    enum jt_rapl_model model;
    uint8_t numbers[12];
} intel_models[] = {
    /* Sandy Bridge to Broadwell */
    {JT_RAPL_CLIENT, {0x2A, 0x3A, 0x3C, 0x45, 0x46, 0x3D, 0x47}},
    /* Skylake to Comet Lake, and Cannon Lake */
    {JT_RAPL_CLIENT, {0x4E, 0x5E, 0x8E, 0x9E, 0xA5, 0xA6, 0x66}},
    /* Ice Lake, Lakefield, Tiger Lake, Rocket Lake */
    {JT_RAPL_CLIENT, {0x7D, 0x7E, 0x9D, 0x8A, 0x8C, 0x8D, 0xA7}},
    /* Alder Lake, Raptor Lake */
    {JT_RAPL_CLIENT, {0x97, 0x9A, 0xBE, 0xB7, 0xBA, 0xBF}},
    /* Meteor, Lunar, Arrow, Panther, Wildcat and Bartlett Lake */
    {JT_RAPL_CLIENT, {0xAA, 0xAC, 0xBD, 0xB5, 0xC5, 0xC6, 0xCC, 0xD5, 0xD7}},
    /* Goldmont, Tremont */
    {JT_RAPL_CLIENT, {0x5C, 0x5F, 0x7A, 0x86, 0x96, 0x9C}},
    /* Sandy Bridge-EP, Ivy Bridge-EP, Sierra Forest, Grand Ridge, Clearwater Forest */
    {JT_RAPL_SERVER, {0x2D, 0x3E, 0xAF, 0xB6, 0xDD}},
    /* Xeons from Haswell to Ice Lake; Knights Landing and Mill */
    {JT_RAPL_FIXED_DRAM_UNIT, {0x3F, 0x4F, 0x55, 0x6A, 0x6C, 0x57, 0x85}},
    /* Sapphire, Emerald and Granite Rapids */
    {JT_RAPL_FIXED_PSYS_UNIT, {0x8F, 0xCF, 0xAD, 0xAE}},
    /* Silvermont, Airmont */
    {JT_RAPL_MULTIPLYING_ATOM, {0x37, 0x4A, 0x4C, 0x5A}},
};

enum jt_rapl_model jt_rapl_model_of(const struct jt_cpuinfo *cpu)
{
    if (jt_equal(cpu->vendor, "AuthenticAMD") || jt_equal(cpu->vendor, "HygonGenuine"))
        return JT_RAPL_AMD;
    if (!jt_equal(cpu->vendor, "GenuineIntel"))
        return JT_RAPL_UNKNOWN_MODEL;
    if (cpu->family == 18 && (cpu->model == 1 || cpu->model == 3)) /* Nova Lake */
        return JT_RAPL_CLIENT;
    if (cpu->family != 6)
        return JT_RAPL_UNKNOWN_MODEL;
    for (size_t row = 0; row < JT_COUNT(intel_models); row++)
        for (const uint8_t *number = intel_models[row].numbers; *number; number++)
            if (*number == cpu->model)
                return intel_models[row].model;
    return JT_RAPL_UNKNOWN_MODEL;
}

enum jt_rapl_model jt_rapl_model_under(const char *sysroot)
{
    struct jt_cpuinfo cpu;

    return jt_cpuinfo_read(&cpu, sysroot) < 0 ? JT_RAPL_UNKNOWN_MODEL : jt_rapl_model_of(&cpu);
}
