/* Has CUDA and NVTX load cupti/ into the command. */
#ifndef JT_PROFILE_INJECTION_H
#define JT_PROFILE_INJECTION_H

#include "library/base/arena.h"

/* Before the command is forked. Returns NULL, or why its kernels will not be traced. */
const char *jt_injection_prepare(struct jt_arena *arena);

#endif
