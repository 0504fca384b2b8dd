/*
 * How RAPL's registers differ between CPUs. The facts are those of Linux's two drivers,
 * drivers/powercap/intel_rapl_msr.c and arch/x86/events/rapl.c, and of its tool turbostat for the
 * Xeons that those leave to TPMI.
 */
#ifndef JT_SOURCES_COMMON_RAPL_MODELS_H
#define JT_SOURCES_COMMON_RAPL_MODELS_H

#include "library/sources/common/cpuinfo.h"

enum jt_rapl_model {
    JT_RAPL_UNKNOWN_MODEL,    /* Intel's registers, but DRAM and psys could count in any unit */
    JT_RAPL_CLIENT,           /* the unit register holds for everything */
    JT_RAPL_SERVER,           /* the same, and always has a DRAM counter, as do all servers */
    JT_RAPL_FIXED_DRAM_UNIT,  /* a server whose DRAM counts 2^-16 J */
    JT_RAPL_FIXED_PSYS_UNIT,  /* a server whose psys counts whole joules */
    JT_RAPL_MULTIPLYING_ATOM, /* units are 2^x microjoules and milliwatts, not 2^-x */
    JT_RAPL_AMD,              /* other registers; one counter a package, however many dies */
};

enum jt_rapl_model jt_rapl_model_of(const struct jt_cpuinfo *cpu);

/* The same for the CPU under a sysroot. Without a cpuinfo it is unknown. */
enum jt_rapl_model jt_rapl_model_under(const char *sysroot);

#endif
