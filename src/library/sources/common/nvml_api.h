/* What jouletap uses of NVML. tests/rigs/nvml-header.sh checks all of it against NVIDIA's header.
 */
#ifndef JT_SOURCES_COMMON_NVML_API_H
#define JT_SOURCES_COMMON_NVML_API_H

#include "library/sources/common/vendor_library.h"

#include <stdint.h>

/* X(NVML's name without its prefix, value) */
#define JT_NVML_CONSTANTS(X)             \
    X(SUCCESS, 0)                        \
    X(ERROR_UNINITIALIZED, 1)            \
    X(ERROR_INVALID_ARGUMENT, 2)         \
    X(ERROR_NOT_SUPPORTED, 3)            \
    X(ERROR_NO_PERMISSION, 4)            \
    X(ERROR_NOT_FOUND, 6)                \
    X(ERROR_DRIVER_NOT_LOADED, 9)        \
    X(ERROR_TIMEOUT, 10)                 \
    X(ERROR_FUNCTION_NOT_FOUND, 13)      \
    X(ERROR_GPU_IS_LOST, 15)             \
    X(ERROR_RESET_REQUIRED, 16)          \
    X(ERROR_OPERATING_SYSTEM, 17)        \
    X(ERROR_LIB_RM_VERSION_MISMATCH, 18) \
    X(ERROR_NO_DATA, 21)                 \
    X(ERROR_NOT_READY, 27)               \
    X(ERROR_UNKNOWN, 999)                \
    X(FI_DEV_POWER_AVERAGE, 185)         \
    X(FI_DEV_POWER_INSTANT, 186)         \
    X(FI_DEV_POWER_MAX_LIMIT, 188)       \
    X(POWER_SCOPE_GPU, 0)                \
    X(POWER_SCOPE_MODULE, 1)             \
    X(VALUE_TYPE_UNSIGNED_INT, 1)        \
    X(VALUE_TYPE_UNSIGNED_LONG, 2)       \
    X(VALUE_TYPE_UNSIGNED_LONG_LONG, 3)  \
    X(CLOCK_GRAPHICS, 0)                 \
    X(CLOCK_MEM, 2)                      \
    X(TEMPERATURE_GPU, 0)                \
    X(DEVICE_MIG_ENABLE, 1)              \
    X(DEVICE_UUID_V2_BUFFER_SIZE, 96)    \
    X(DEVICE_NAME_V2_BUFFER_SIZE, 96)

#define JT_NVML_ENUMERATOR(name, value) JT_NVML_##name = (value),
enum {
    JT_NVML_CONSTANTS(JT_NVML_ENUMERATOR)
};

struct jt_nvml_device;

struct jt_nvml_pci {
    char short_address[16];
    unsigned domain, bus, device;
    unsigned model, subsystem;
    char address[32];
};

struct jt_nvml_field {
    unsigned id, scope;
    long long timestamp_us, latency_us;
    unsigned type, status;
    union {
        unsigned as_int;
        unsigned long as_long;
        unsigned long long as_long_long;
    } value;
};

/* In per cent of the time. */
struct jt_nvml_utilisation {
    unsigned compute, memory;
};

struct jt_nvml_process {
    unsigned pid;
    unsigned long long timestamp_us;
    unsigned compute, memory, encoder, decoder;
};

struct jt_nvml_context {
    unsigned pid;
    unsigned long long memory_bytes;
    unsigned gpu_instance, compute_instance;
};

/* X(member, NVML's name, whether it is required, parameters...). Each returns a status. */
/* clang-format off */
#define JT_NVML_FUNCTIONS(X) \
    X(init, nvmlInit_v2, true, void) \
    X(shutdown, nvmlShutdown, false, void) \
    X(count, nvmlDeviceGetCount_v2, true, unsigned *) \
    X(by_index, nvmlDeviceGetHandleByIndex_v2, true, unsigned, struct jt_nvml_device **) \
    X(by_address, nvmlDeviceGetHandleByPciBusId_v2, false, const char *, struct jt_nvml_device **) \
    X(by_uuid, nvmlDeviceGetHandleByUUID, false, const char *, struct jt_nvml_device **) \
    X(uuid, nvmlDeviceGetUUID, false, struct jt_nvml_device *, char *, unsigned) \
    X(name, nvmlDeviceGetName, false, struct jt_nvml_device *, char *, unsigned) \
    X(pci, nvmlDeviceGetPciInfo_v3, false, struct jt_nvml_device *, struct jt_nvml_pci *) \
    X(capability, nvmlDeviceGetCudaComputeCapability, false, \
      struct jt_nvml_device *, int *, int *) \
    X(energy, nvmlDeviceGetTotalEnergyConsumption, false, \
      struct jt_nvml_device *, unsigned long long *) \
    X(power, nvmlDeviceGetPowerUsage, false, struct jt_nvml_device *, unsigned *) \
    X(fields, nvmlDeviceGetFieldValues, false, \
      struct jt_nvml_device *, int, struct jt_nvml_field *) \
    X(power_limit, nvmlDeviceGetEnforcedPowerLimit, false, struct jt_nvml_device *, unsigned *) \
    X(limit_range, nvmlDeviceGetPowerManagementLimitConstraints, false, \
      struct jt_nvml_device *, unsigned *, unsigned *) \
    X(default_limit, nvmlDeviceGetPowerManagementDefaultLimit, false, \
      struct jt_nvml_device *, unsigned *) \
    X(clock, nvmlDeviceGetClockInfo, false, struct jt_nvml_device *, unsigned, unsigned *) \
    X(highest_clock, nvmlDeviceGetMaxClockInfo, false, \
      struct jt_nvml_device *, unsigned, unsigned *) \
    X(clock_steps, nvmlDeviceGetSupportedGraphicsClocks, false, \
      struct jt_nvml_device *, unsigned, unsigned *, unsigned *) \
    X(temperature, nvmlDeviceGetTemperature, false, struct jt_nvml_device *, unsigned, unsigned *) \
    X(utilisation, nvmlDeviceGetUtilizationRates, false, \
      struct jt_nvml_device *, struct jt_nvml_utilisation *) \
    X(processes, nvmlDeviceGetProcessUtilization, false, \
      struct jt_nvml_device *, struct jt_nvml_process *, unsigned *, unsigned long long) \
    X(compute_contexts, nvmlDeviceGetComputeRunningProcesses_v3, false, \
      struct jt_nvml_device *, unsigned *, struct jt_nvml_context *) \
    X(graphics_contexts, nvmlDeviceGetGraphicsRunningProcesses_v3, false, \
      struct jt_nvml_device *, unsigned *, struct jt_nvml_context *) \
    X(mig_mode, nvmlDeviceGetMigMode, false, struct jt_nvml_device *, unsigned *, unsigned *) \
    X(mig_slots, nvmlDeviceGetMaxMigDeviceCount, false, struct jt_nvml_device *, unsigned *) \
    X(mig_by_index, nvmlDeviceGetMigDeviceHandleByIndex, false, \
      struct jt_nvml_device *, unsigned, struct jt_nvml_device **) \
    X(mig_parent, nvmlDeviceGetDeviceHandleFromMigDeviceHandle, false, \
      struct jt_nvml_device *, struct jt_nvml_device **)
/* clang-format on */

#define JT_NVML_MEMBER(member, name, required, ...) unsigned (*(member))(__VA_ARGS__);
struct jt_nvml {
    JT_NVML_FUNCTIONS(JT_NVML_MEMBER)
};

/* Calls a function that the library may lack. */
#define JT_NVML_CALL(nvml, member, ...) \
    ((nvml)->member ? (nvml)->member(__VA_ARGS__) : JT_NVML_ERROR_FUNCTION_NOT_FOUND)

extern const struct jt_vendor_library jt_nvml_library;

/* Reads one whole-number field, and returns its status. */
unsigned jt_nvml_read_field(const struct jt_nvml *nvml, struct jt_nvml_device *device, unsigned id,
                            unsigned scope, uint64_t *value);

/* A status as 0 or a negative errno value. -EAGAIN is an error that may pass. */
int jt_nvml_errno(unsigned status);
const char *jt_nvml_text(unsigned status);

#endif
