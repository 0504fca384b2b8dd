/* NVIDIA's GPUs: which there are, what the tree calls them, and which are this job's. */
#ifndef JT_SOURCES_COMMON_NVIDIA_H
#define JT_SOURCES_COMMON_NVIDIA_H

#include "library/sources/common/gpus.h"
#include "library/sources/common/nvml_api.h"

struct jt_nvidia_gpu {
    struct jt_nvml_device *handle; /* NULL while it cannot be reached */
    unsigned status;               /* NVML's reason for that */
    unsigned index;                /* NVML's */
    unsigned number;               /* the N of gpu/N */
    const struct jt_gpu *device;   /* NULL if /sys does not show it */

    /* Empty or 0 where unknown. */
    char uuid[JT_NVML_DEVICE_UUID_V2_BUFFER_SIZE];
    char name[JT_NVML_DEVICE_NAME_V2_BUFFER_SIZE];
    char address[32];
    unsigned model;
    int capability; /* CUDA's, times ten */
    double rated_watts, module_rated_watts;

    bool on_module; /* it reads the power of a module that it shares with a CPU */
    bool deferred;  /* it was asleep, and NVML has not been asked about it yet */
    bool fenced;    /* a cgroup or container keeps it from this process */
    bool hidden;
    bool shared;
};

struct jt_nvidia {
    struct jt_nvml nvml;
    bool started;
    int failure;   /* why NVML cannot be used at all, as a negative errno value... */
    char why[256]; /* ...and in words */
    struct jt_nvidia_gpu *gpus;
    size_t count;
};

/* Whether NVML is worth loading. Quick. */
bool jt_nvidia_driver_present(struct jtap_probe *probe);

/* Fills in `nvidia`, waking no GPU. Fails only for lack of memory. */
int jt_nvidia_find(struct jt_nvidia *nvidia, struct jtap_probe *probe);

/* Reaches a deferred GPU that has woken. */
void jt_nvidia_attach(struct jt_nvidia *nvidia, struct jt_nvidia_gpu *gpu);

/* Where the readings of a GPU's module belong in the tree. */
struct jt_nvidia_module {
    char domain[24], covers[96];
    bool hidden; /* all its GPUs are */
};

/* Whether its energy counter measures its whole module, which NVML does not tell. */
bool jt_nvidia_counts_module(const struct jt_nvidia_gpu *gpu);

/* False if the GPU is on no module, or if it is not known which other GPUs are on the same. */
bool jt_nvidia_module_of(const struct jt_nvidia *nvidia, const struct jt_nvidia_gpu *gpu,
                         struct jt_nvidia_module *module);

/* Sets `hidden` and `shared` by CUDA_VISIBLE_DEVICES. Fails only for lack of memory. */
int jt_nvidia_choose(struct jt_nvidia *nvidia, struct jtap_probe *probe);

#endif
