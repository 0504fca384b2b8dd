/* Which marking processes use which GPUs. The drivers are asked on a thread, since they can hang.
 */
#ifndef JT_REGIONS_GPU_USE_H
#define JT_REGIONS_GPU_USE_H

#include "library/model/weights.h"

struct jt_gpu_use;

/* `parts` has the GPU of each audience, or NULL. All text is copied. NULL if memory runs out. */
struct jt_gpu_use *jt_gpu_use_new(const char *sysroot, const char *const parts[JT_AUDIENCES_MAX]);

/* Where some process is known to use a GPU, takes the others out of its audience. Never waits. */
void jt_gpu_use_narrow(struct jt_gpu_use *use, struct jt_marked_stretch *stretch);

/* Accepts NULL. */
void jt_gpu_use_free(struct jt_gpu_use *use);

#endif
