/* The GPUs and accelerators on the PCI bus that jt_gpus_list() leaves out for their driver. */
#ifndef JT_SOURCES_COMMON_OTHER_GPUS_H
#define JT_SOURCES_COMMON_OTHER_GPUS_H

#include "library/base/arena.h"
#include "library/sources/common/gpus.h"

/*
 * Lists them in `arena`, and returns how many. They are numbered after the others, whose numbers
 * then do not depend on them.
 */
int jt_other_gpus_list(struct jtap_probe *probe, struct jt_arena *arena, struct jt_gpu **gpus);

#endif
