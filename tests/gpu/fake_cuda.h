/*
 * Between the stand-ins for CUDA's driver and for CUPTI. The driver runs each stream's kernels in
 * turn, on the live simulated machine's gpu0 and gpu1. A kernel's second parameter is its length in
 * nanoseconds, and its name sets its power: see fake_cuda.c.
 */
#ifndef TESTS_GPU_FAKE_CUDA_H
#define TESTS_GPU_FAKE_CUDA_H

#include "gpu/fake.h"

struct fake_kernel {
    const char *name;
    uint32_t device, stream;
    int64_t from_ns, to_ns; /* by CLOCK_MONOTONIC, once it has run */
    void *record;           /* CUPTI's */
};

/* Both are called as a real driver would: on the launching thread, and later on another. */
struct fake_cuda_hooks {
    void (*launch)(struct fake_kernel *kernel);
    void (*ended)(const struct fake_kernel *kernel);
};

FAKE_API fake_cuda_hook(const struct fake_cuda_hooks *hooks);

#endif
