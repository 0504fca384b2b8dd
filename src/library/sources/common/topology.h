/* Which package and die a CPU is on. Failures are negative errno values. */
#ifndef JT_SOURCES_COMMON_TOPOLOGY_H
#define JT_SOURCES_COMMON_TOPOLOGY_H

#include "library/base/arena.h"

#include <stdbool.h>

enum {
    JT_MOST_CPUS = 8192 /* as in Linux */
};

struct jt_cpu_set {
    bool has[JT_MOST_CPUS];
};

/* Sets each CPU of a list such as "0-3,8" to `member`. False if the list is malformed. */
bool jt_cpu_set_mark(struct jt_cpu_set *set, const char *list, bool member);

struct jt_cpu_place {
    unsigned cpu;
    unsigned package, die; /* hardware ids */
};

enum jt_pick_flag {
    /* Take no notice of dies: `die` is always 0. */
    JT_PICK_PACKAGES = 1 << 0,
    /* Where nothing tells, each CPU is a package; otherwise all are one. */
    JT_PICK_ALL_IF_UNKNOWN = 1 << 1,
};

/*
 * Picks the lowest of `cpus` on each die, by sysfs or else /proc/cpuinfo, and uses the set up.
 * The places are allocated in `arena`. Returns how many.
 */
int jt_pick_cpus(struct jt_cpu_place **places, struct jt_arena *arena, const char *sysroot,
                 struct jt_cpu_set *cpus, unsigned flags);

/* Whether any two of the places are in one package. */
bool jt_several_dies(const struct jt_cpu_place *places, size_t count);

#endif
