/* What the kernel tells of one process. Never under the sysroot. */
#ifndef JT_ATTRIBUTION_PROCESS_H
#define JT_ATTRIBUTION_PROCESS_H

#include "analysis/attribution/cpus.h"

enum {
    JT_PROCESS_NAME_SIZE = 64
};

struct jt_process {
    char name[JT_PROCESS_NAME_SIZE];
    uint64_t start;      /* in ticks since boot: tells apart processes that had the same id */
    int64_t children_ns; /* CPU time of the descendants that it has waited for */
    int parent;
    int threads;
    unsigned last_cpu;
    bool ended; /* and not yet waited for */
};

/* From the text of /proc/PID/stat. */
bool jt_process_parse(struct jt_process *process, const char *text);

bool jt_process_read(struct jt_process *process, int pid);

/* Its own CPU time, that of ended threads included, or -1. Far cheaper than any file. */
int64_t jt_process_cpu_ns(int pid);

/* Where it runs, or JT_ANYWHERE. */
int jt_process_socket(const struct jt_process *process, int pid, const struct jt_cpus *cpus);

#endif
