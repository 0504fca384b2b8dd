/* Stands before fake_nvml.c, and makes its reads take the CPU time that they took on an H200. */
#include "gpu/fake.h"
#include "library/base/clock.h"
#include "library/sources/common/nvml_api.h"

#include <dlfcn.h>

#define COUNTER_NS (3100 * JT_MICROSECOND)
#define POWER_NS (26 * JT_MICROSECOND)

#define DECLARE(member, name, required, ...) FAKE_API name(__VA_ARGS__);
JT_NVML_FUNCTIONS(DECLARE)

static void spin_until(int64_t used_ns)
{
    while (jt_clock_read(CLOCK_THREAD_CPUTIME_ID) < used_ns)
        continue;
}

FAKE_API nvmlDeviceGetTotalEnergyConsumption(struct jt_nvml_device *device,
                                             unsigned long long *millijoules)
{
    int64_t used_ns = jt_clock_read(CLOCK_THREAD_CPUTIME_ID);
    __typeof__(nvmlDeviceGetTotalEnergyConsumption) *cheap;

    *(void **)&cheap = dlsym(RTLD_NEXT, __func__);

    unsigned status = cheap(device, millijoules);

    spin_until(used_ns + COUNTER_NS);
    return status;
}

/* The fake's files take longer than the real call, so the power is read once: keep it steady. */
FAKE_API nvmlDeviceGetFieldValues(struct jt_nvml_device *device, int count,
                                  struct jt_nvml_field *fields)
{
    static struct jt_nvml_field power;
    int64_t used_ns = jt_clock_read(CLOCK_THREAD_CPUTIME_ID);
    __typeof__(nvmlDeviceGetFieldValues) *cheap;

    if (fields->id != JT_NVML_FI_DEV_POWER_INSTANT || !power.id) {
        *(void **)&cheap = dlsym(RTLD_NEXT, __func__);
        cheap(device, count, fields);
    }
    if (fields->id == JT_NVML_FI_DEV_POWER_INSTANT)
        *fields = power = power.id ? power : *fields;
    spin_until(used_ns + POWER_NS);
    return JT_NVML_SUCCESS;
}
