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
    uint64_t bits; /* what it adds to `uses` */
};

/* Zeroed but for the first four to start. */
struct jt_gpu_clients {
    const char *sysroot;
    struct jt_watched_gpu *gpus;
    size_t count;
    uint64_t *uses; /* NULL, or by process: gets the `bits` of each GPU that it uses */
    struct jt_nvml nvml;
    bool nvml_tried, nvml_started;
};

/* Notes, in `uses` or else `used`, each GPU where a process has a context, a queue or busy time. */
void jt_gpu_clients_find(struct jt_gpu_clients *clients, const int *pids, size_t count);

void jt_gpu_clients_close(struct jt_gpu_clients *clients);

#endif
