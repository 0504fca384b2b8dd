/* What /proc/cpuinfo under the sysroot says about the CPUs. Failures are negative errno values. */
#ifndef JT_SOURCES_COMMON_CPUINFO_H
#define JT_SOURCES_COMMON_CPUINFO_H

#include "library/base/arena.h"

#include <stdbool.h>

/* What the file does not give is "" or 0. */
struct jt_cpuinfo {
    char vendor[16]; /* x86: "GenuineIntel", "AuthenticAMD", "HygonGenuine" */
    char name[96];   /* "model name", or POWER's "cpu": "POWER9, altivec supported" */
    unsigned family, model, stepping;
    unsigned siblings, cores;   /* threads and cores in this processor's package */
    unsigned implementer, part; /* Arm */
    double mhz;                 /* the present clock, which in a guest is the nominal one */
    bool hypervisor;            /* x86: this is a guest */
};

/* Describes the first processor, by one short read: the whole file is slow on a large machine. */
int jt_cpuinfo_read(struct jt_cpuinfo *cpu, const char *sysroot);

struct jt_processor {
    unsigned number;  /* as in /dev/cpu/N */
    unsigned package; /* "physical id", which may have holes; 0 if the file gives none */
};

/* The online processors in the file's order, allocated in `arena`. Returns how many. */
int jt_cpuinfo_processors(struct jt_processor **processors, struct jt_arena *arena,
                          const char *sysroot);

#endif
