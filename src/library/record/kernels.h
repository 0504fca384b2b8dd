/* The bytes of a record in the chunk KERN. */
#ifndef JT_RECORD_KERNELS_H
#define JT_RECORD_KERNELS_H

#include "library/model/kernels.h"
#include "library/record/wire.h"

/* `previous` is the chunk's previous kernel, and starts zeroed. Kernels' regions are not kept. */
void jt_wire_gpu_record(struct jt_wire *wire, struct jt_gpu_record *record,
                        struct jt_kernel *previous, size_t track_count);

#endif
