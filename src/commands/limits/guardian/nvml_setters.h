/* The functions of NVML that only the guardian has. tests/rigs/nvml-header.sh checks them. */
#ifndef JT_GUARDIAN_NVML_SETTERS_H
#define JT_GUARDIAN_NVML_SETTERS_H

#include "library/sources/common/nvml_api.h"

/* As JT_NVML_FUNCTIONS. */
/* clang-format off */
#define JT_NVML_SETTERS(X) \
    X(asked_limit, nvmlDeviceGetPowerManagementLimit, false, struct jt_nvml_device *, unsigned *) \
    X(set_limit, nvmlDeviceSetPowerManagementLimit, false, struct jt_nvml_device *, unsigned) \
    X(lock_clocks, nvmlDeviceSetGpuLockedClocks, false, \
      struct jt_nvml_device *, unsigned, unsigned) \
    X(unlock_clocks, nvmlDeviceResetGpuLockedClocks, false, struct jt_nvml_device *)
/* clang-format on */

#endif
