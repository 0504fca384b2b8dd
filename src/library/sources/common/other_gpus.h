/* The GPUs and accelerators on the PCI bus that jt_gpus_list() leaves out for their driver. */
#ifndef JT_SOURCES_COMMON_OTHER_GPUS_H
#define JT_SOURCES_COMMON_OTHER_GPUS_H

#include "library/sources/common/gpus.h"

/* Returns how many. They are numbered after the others, whose numbers so do not depend on them. */
int jt_other_gpus_list(struct jtap_probe *probe, struct jt_gpu **gpus);

#endif
