/* Which processes have work on which GPUs, as each vendor's driver tells. Wakes no GPU. */
#ifndef JT_SOURCES_COMMON_GPU_CLIENTS_H
#define JT_SOURCES_COMMON_GPU_CLIENTS_H

#include "library/sources/common/gpus.h"
#include "library/sources/common/nvml_api.h"

struct jt_watched_gpu {
    const struct jt_gpu *gpu;
    struct jt_nvml_device *handle;
    bool unreachable; /* by NVML */
    bool used;
};

/* Zeroed but for the first three to start. */
struct jt_gpu_clients {
    const char *sysroot;
    struct jt_watched_gpu *gpus;
    size_t count;
    struct jt_nvml nvml;
    bool nvml_tried, nvml_started;
};

/* Sets `used` for each GPU on which one of the processes has a context, a queue or busy time. */
void jt_gpu_clients_find(struct jt_gpu_clients *clients, const int *pids, size_t count);

void jt_gpu_clients_close(struct jt_gpu_clients *clients);

#endif
