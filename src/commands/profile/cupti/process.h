/* This process's place in its run, and where a launch comes from. */
#ifndef JT_PROFILE_CUPTI_PROCESS_H
#define JT_PROFILE_CUPTI_PROCESS_H

#include "library/base/ancestry.h"
#include "library/shm/kernels.h"

struct jt_traced_process {
    struct jt_mapping mapping;
    struct jt_kernel_tables *kernels;
};

/* NULL unless a run wants this process's kernels. */
const struct jt_traced_process *jt_traced_process(void);

/* These are for a process that is traced. */
struct jt_ids jt_calling_thread(void);

/* The calling thread's innermost, or else the main thread's, since workers launch on its behalf. */
uint16_t jt_launching_region(void);
uint16_t jt_launching_range(void);

#endif
