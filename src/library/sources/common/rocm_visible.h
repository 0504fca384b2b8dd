/* Which of AMD's GPUs are this job's. */
#ifndef JT_SOURCES_COMMON_ROCM_VISIBLE_H
#define JT_SOURCES_COMMON_ROCM_VISIBLE_H

#include "library/sources/common/gpus.h"

/* Sets the access to each of the machine's `gpus`. Other vendors' are left as they are. */
void jt_rocm_visible(struct jtap_probe *probe, const struct jt_gpu *gpus, size_t count,
                     enum jt_gpu_access *access);

enum {
    JT_PCI_SLOT_SIZE = 32
};

/* The start of the address, such as "0000:3b:00.", of the GPU that KFD knows by that id. */
bool jt_rocm_slot_of(char slot[JT_PCI_SLOT_SIZE], const char *root, uint64_t gpu_id);

#endif
