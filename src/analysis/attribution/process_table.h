/* Finds the processes that have run since the previous scan. */
#ifndef JT_ATTRIBUTION_PROCESS_TABLE_H
#define JT_ATTRIBUTION_PROCESS_TABLE_H

#include "analysis/attribution/gpu_users.h"
#include "analysis/attribution/process.h"

#include <dirent.h>

struct jt_listed_process {
    int pid;
    int64_t cpu_ns;
    uint64_t start; /* 0 until it is seen to run */
    double joules;  /* the caller's: kept for as long as this is the same process */
};

struct jt_runner {
    size_t index; /* in `listed` */
    char name[JT_PROCESS_NAME_SIZE];
    int socket;
    double cpu_seconds;
};

/* Zeroed to start. */
struct jt_process_table {
    DIR *folder;
    uint64_t scanned;                         /* in ticks since boot; 0 before the first scan */
    struct jt_listed_process *listed, *spare; /* by rising id */
    size_t count, capacity, spare_capacity;
    struct jt_runner *runners;
    size_t runner_count, runner_capacity;
};

/* The first scan finds no runners. Those of `users` are runners even if they had no CPU time. */
int jt_process_table_scan(struct jt_process_table *table, const struct jt_cpus *cpus,
                          const struct jt_gpu_users *users);

void jt_process_table_free(struct jt_process_table *table);

#endif
