/* Gives each GPU's time to the regions that launched what it ran, wherever the host was by then. */
#ifndef JT_MODEL_GPU_WEIGHTS_H
#define JT_MODEL_GPU_WEIGHTS_H

#include "library/model/kernels.h"
#include "library/model/weights.h"

struct jt_gpu_weigher;

/* NULL if memory runs out. */
struct jt_gpu_weigher *jt_gpu_weigher_new(size_t track_count);

/* For each stretch in order, with the weights that the host's threads gave it. */
void jt_gpu_weigher_begin(struct jt_gpu_weigher *weigher, const struct jt_weights *host);

/* Each kernel that begins in it, in that order. */
void jt_gpu_weigher_add(struct jt_gpu_weigher *weigher, const struct jt_kernel *kernel);

/*
 * Those weights, with other views of the GPUs that have run any kernel so far. One block, to
 * free(), or NULL if memory has run out.
 */
struct jt_weights *jt_gpu_weigher_end(struct jt_gpu_weigher *weigher, const uint32_t *parents,
                                      uint32_t region_count);

/* Accepts NULL. */
void jt_gpu_weigher_free(struct jt_gpu_weigher *weigher);

#endif
