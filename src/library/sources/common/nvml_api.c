#include "library/sources/common/nvml_api.h"

#include "library/base/util.h"

#include <errno.h>

#define FUNCTION(member, name, required, ...) {#name, offsetof(struct jt_nvml, member), required},
static const struct jt_vendor_function functions[] = {JT_NVML_FUNCTIONS(FUNCTION)};

const struct jt_vendor_library jt_nvml_library = {
    .file = "libnvidia-ml.so.1",
    .companion = "libcuda.so.1",
    .functions = functions,
    .count = JT_COUNT(functions),
};

static const struct meaning {
    unsigned status;
    int error;
    const char *text;
} meanings[] = {
    {JT_NVML_SUCCESS, 0, "success"},
    {JT_NVML_ERROR_UNINITIALIZED, EIO, "NVML is not initialised"},
    {JT_NVML_ERROR_INVALID_ARGUMENT, ENOTSUP, "invalid argument"},
    {JT_NVML_ERROR_NOT_SUPPORTED, ENOTSUP, "not supported"},
    {JT_NVML_ERROR_NO_PERMISSION, EACCES, "no permission"},
    {JT_NVML_ERROR_NOT_FOUND, ENODEV, "not found"},
    {JT_NVML_ERROR_DRIVER_NOT_LOADED, ENODEV, "the driver is not loaded"},
    {JT_NVML_ERROR_TIMEOUT, EAGAIN, "timed out"},
    {JT_NVML_ERROR_FUNCTION_NOT_FOUND, ENOTSUP, "not supported by this driver"},
    {JT_NVML_ERROR_GPU_IS_LOST, EIO, "the GPU is lost"},
    {JT_NVML_ERROR_RESET_REQUIRED, EIO, "the GPU needs a reset"},
    {JT_NVML_ERROR_OPERATING_SYSTEM, EACCES, "blocked by the operating system"},
    {JT_NVML_ERROR_LIB_RM_VERSION_MISMATCH, EPROTO, "the driver and library differ in version"},
    {JT_NVML_ERROR_NO_DATA, EAGAIN, "no data"},
    {JT_NVML_ERROR_NOT_READY, EAGAIN, "not ready"},
    {JT_NVML_ERROR_UNKNOWN, EAGAIN, "an error in the driver"}, /* also for any other status */
};

static const struct meaning *meaning_of(unsigned status)
{
    const struct meaning *meaning = meanings;

    while (meaning->status != status && meaning->status != JT_NVML_ERROR_UNKNOWN)
        meaning++;
    return meaning;
}

unsigned jt_nvml_read_field(const struct jt_nvml *nvml, struct jt_nvml_device *device, unsigned id,
                            unsigned scope, uint64_t *value)
{
    struct jt_nvml_field field = {.id = id, .scope = scope};
    unsigned status = JT_NVML_CALL(nvml, fields, device, 1, &field);

    if (status || field.status)
        return status ? status : field.status;
    if (field.type == JT_NVML_VALUE_TYPE_UNSIGNED_INT)
        *value = field.value.as_int;
    else if (field.type == JT_NVML_VALUE_TYPE_UNSIGNED_LONG)
        *value = field.value.as_long;
    else if (field.type == JT_NVML_VALUE_TYPE_UNSIGNED_LONG_LONG)
        *value = field.value.as_long_long;
    else
        return JT_NVML_ERROR_NOT_SUPPORTED;
    return JT_NVML_SUCCESS;
}

int jt_nvml_errno(unsigned status)
{
    return -meaning_of(status)->error;
}

const char *jt_nvml_text(unsigned status)
{
    return meaning_of(status)->text;
}
