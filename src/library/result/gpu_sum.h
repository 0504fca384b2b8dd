/* Adds up the energy by kernel and by NVTX range of several GPUs, or recordings, by name. */
#ifndef JT_RESULT_GPU_SUM_H
#define JT_RESULT_GPU_SUM_H

#include "library/base/arena.h"
#include "library/model/kernels.h"

/* Set `arena`, and zero the rest. */
struct jt_gpu_sum {
    struct jt_arena *arena;
    struct jt_gpu_work work;
    void *indexes[JT_GPU_VIEWS];
};

/* Parts that ran no kernel are left out. */
void jt_gpu_sum_add(struct jt_gpu_sum *sum, const struct jt_gpu_work *term);

/* The result is in the arena. NULL if nothing was added, or memory ran out. */
struct jt_gpu_work *jt_gpu_sum_close(struct jt_gpu_sum *sum);

#endif
