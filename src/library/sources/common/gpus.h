/*
 * The machine's GPUs, numbered once for every source: by PCI address, whatever their vendor.
 * Looking wakes no device.
 */
#ifndef JT_SOURCES_COMMON_GPUS_H
#define JT_SOURCES_COMMON_GPUS_H

#include "library/base/arena.h"

#include <jouletap/source.h>

#include <stdbool.h>

enum jt_gpu_form {
    JT_GPU_CARD,
    JT_GPU_FIRST_DIE,  /* MI250: its sensors measure the next GPU too */
    JT_GPU_SECOND_DIE, /* MI250: it has no power sensor of its own */
    JT_GPU_APU,        /* Ryzen: its sensors measure the CPU too */
    JT_GPU_MODULE,     /* MI300A: its sensors measure a CPU and its memory too */
};

/* How much of a GPU is this job's. */
enum jt_gpu_access {
    JT_GPU_ALL,
    JT_GPU_SOME, /* some of its partitions or tiles */
    JT_GPU_NONE,
};

struct jt_gpu {
    char address[32];   /* "0000:3b:00.0" */
    char part[16];      /* "gpu/0" */
    const char *driver; /* "nvidia", "amdgpu", "i915" or "xe" */
    char folder[96];    /* its folder in /sys, without the sysroot */
    unsigned model;     /* the PCI device id, or 0 */
    int numa_node;      /* negative if it is not known */
    enum jt_gpu_form form;

    /* Where a channel for the whole device belongs: these go straight into its spec. */
    char domain[24]; /* "gpu/0", "module/0" */
    char covers[64]; /* "gpu/0", "gpu/0,gpu/1", "cpu/0,mem/0,gpu/0" */
    unsigned traits;

    struct jtap_file *runtime_status; /* NULL if it never suspends */
};

/* A hexadecimal file of the device in that folder, such as "vendor"; or 0. */
unsigned jt_pci_id(const char *root, const char *folder, const char *file);

/* SR-IOV: it is a part of another device. */
bool jt_pci_is_virtual_function(const char *root, const char *folder);

/* Makes it gpu/N, with sensors that measure nothing else. */
void jt_gpu_number(struct jt_gpu *gpu, unsigned number);
/* Whether Intel's GPU at that address is a part of the CPU package. */
bool jt_is_intel_integrated(const char *address);

/*
 * Lists the GPUs that are bound to one of those drivers, in memory from the probe. Intel's
 * integrated GPUs and virtual functions are left out. Returns how many; none if memory runs out.
 */
int jt_gpus_list(struct jtap_probe *probe, struct jt_gpu **gpus);

/* The same without a probe, and so without `runtime_status`. */
int jt_gpus_find(struct jt_gpu **gpus, struct jt_arena *arena, const char *root);

/* Whether that list has one of this driver's. Quick where it has not. */
bool jt_gpus_include(struct jtap_probe *probe, const char *driver);

/* Whether it is runtime-suspended now. If so it is powered off, and reading it would wake it. */
bool jt_gpu_asleep(struct jtap_probe *probe, const struct jt_gpu *gpu);

#endif
