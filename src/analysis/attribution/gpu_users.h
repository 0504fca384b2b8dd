/* Which processes use the GPUs, as NVML tells. */
#ifndef JT_ATTRIBUTION_GPU_USERS_H
#define JT_ATTRIBUTION_GPU_USERS_H

#include "analysis/attribution/use.h"
#include "library/sources/common/nvml_api.h"

enum {
    JT_MOST_GPU_USERS = 1024
};

struct jt_gpu_user {
    int pid;
    unsigned gpu;
    double busy; /* the part of the time, from 0 to 1 */
};

/* Zeroed to start. NVML is loaded when it is first needed. */
struct jt_gpu_users {
    struct jt_nvml nvml;
    bool tried, started;
    struct jt_nvml_device *devices[JT_MOST_GPUS];
    struct jt_nvml_process *samples;
    struct jt_gpu_user *list;
    size_t count;
};

/*
 * Adds one GPU's users since that time of CLOCK_REALTIME to the list. Returns the part of the time
 * that it was busy, or NaN if that or its users are unknown.
 */
double jt_gpu_users_read(struct jt_gpu_users *users, unsigned gpu, const char *uuid,
                         int64_t since_ns);

void jt_gpu_users_close(struct jt_gpu_users *users);

#endif
