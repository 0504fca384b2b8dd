/* libnvidia-ml.so.1 for the GPUs of tests/sim/machines/nvidia.h. */
#include "commands/limits/guardian/nvml_setters.h"
#include "gpu/fake.h"

#include <stdio.h>
#include <stdlib.h>

#define DECLARE(member, name, required, ...) FAKE_API name(__VA_ARGS__);
JT_NVML_FUNCTIONS(DECLARE)
JT_NVML_SETTERS(DECLARE)
FAKE_API fake_nvml_users(void);

struct jt_nvml_device {
    unsigned index;
    bool instance; /* its one MIG instance, whose UUID is in the file `mig` */
};

static struct jt_nvml_device handles[FAKE_MOST_GPUS][2];
static _Atomic unsigned users; /* NVML may be called from any thread */

__attribute__((constructor)) static void make_handles(void)
{
    for (unsigned i = 0; i < FAKE_MOST_GPUS; i++) {
        handles[i][0] = (struct jt_nvml_device){i, false};
        handles[i][1] = (struct jt_nvml_device){i, true};
    }
}

FAKE_API fake_nvml_users(void)
{
    return users;
}

static unsigned planted_error(const char *folder, const char *what)
{
    static _Atomic unsigned calls;
    char text[FAKE_TEXT_SIZE], *rest;

    if (!fake_text(text, "/nvml/%s/%s.error", folder, what))
        return JT_NVML_SUCCESS;

    unsigned long status = strtoul(text, &rest, 10), except = strtoul(rest, NULL, 10);

    return except && ++calls % except == 0 ? JT_NVML_SUCCESS : (unsigned)status;
}

static unsigned check(unsigned index, const char *what)
{
    char folder[16];

    snprintf(folder, sizeof folder, "%u", index);
    fake_touch("/nvml", index);
    return users ? planted_error(folder, what) : JT_NVML_ERROR_UNINITIALIZED;
}

static unsigned read_value(const struct jt_nvml_device *device, const char *file,
                           unsigned long long *value)
{
    unsigned status = check(device->index, "reads");

    if (status || (status = check(device->index, file)))
        return status;
    return !device->instance && fake_number(value, "/nvml/%u/%s", device->index, file)
               ? JT_NVML_SUCCESS
               : JT_NVML_ERROR_NOT_SUPPORTED;
}

static unsigned read_unsigned(const struct jt_nvml_device *device, const char *file,
                              unsigned *value)
{
    unsigned long long wide = 0;
    unsigned status = read_value(device, file, &wide);

    *value = (unsigned)wide;
    return status;
}

static unsigned give_handle(unsigned index, bool instance, struct jt_nvml_device **device)
{
    unsigned address[3];

    if (!fake_address(address, "/nvml", index))
        return JT_NVML_ERROR_NOT_FOUND;
    *device = &handles[index][instance];
    return check(index, "handle");
}

FAKE_API nvmlInit_v2(void)
{
    unsigned status = planted_error(".", "init");

    users += status == JT_NVML_SUCCESS;
    return status;
}

FAKE_API nvmlDeviceGetCount_v2(unsigned *count)
{
    unsigned address[3];

    for (*count = 0; fake_address(address, "/nvml", *count);)
        ++*count;
    return JT_NVML_SUCCESS;
}

FAKE_API nvmlDeviceGetHandleByIndex_v2(unsigned index, struct jt_nvml_device **device)
{
    return give_handle(index, false, device);
}

FAKE_API nvmlDeviceGetPowerUsage(struct jt_nvml_device *device, unsigned *milliwatts)
{
    return read_unsigned(device, "power", milliwatts);
}

#ifndef FAKE_OLDEST

#define MEMORY_MHZ 2619

static unsigned read_string(const struct jt_nvml_device *device, const char *file, char *string,
                            unsigned size)
{
    char text[FAKE_TEXT_SIZE];

    fake_touch("/nvml", device->index);
    fake_text(text, "/nvml/%u/%s", device->index, file);
    snprintf(string, size, "%s", text);
    return *text ? JT_NVML_SUCCESS : JT_NVML_ERROR_NOT_SUPPORTED;
}

static unsigned search(const char *file, const char *wanted, struct jt_nvml_device **device)
{
    char text[FAKE_TEXT_SIZE];

    for (unsigned i = 0; i < FAKE_MOST_GPUS; i++)
        if (fake_text(text, "/nvml/%u/%s", i, file) && jt_equal(text, wanted))
            return give_handle(i, jt_equal(file, "mig"), device);
    return JT_NVML_ERROR_NOT_FOUND;
}

FAKE_API nvmlShutdown(void)
{
    users--;
    return JT_NVML_SUCCESS;
}

FAKE_API nvmlDeviceGetHandleByPciBusId_v2(const char *address, struct jt_nvml_device **device)
{
    return search("address", address, device);
}

FAKE_API nvmlDeviceGetHandleByUUID(const char *uuid, struct jt_nvml_device **device)
{
    return search(jt_after(uuid, "MIG-") ? "mig" : "uuid", uuid, device);
}

FAKE_API nvmlDeviceGetUUID(struct jt_nvml_device *device, char *uuid, unsigned size)
{
    return read_string(device, device->instance ? "mig" : "uuid", uuid, size);
}

FAKE_API nvmlDeviceGetName(struct jt_nvml_device *device, char *name, unsigned size)
{
    return read_string(device, "name", name, size);
}

FAKE_API nvmlDeviceGetPciInfo_v3(struct jt_nvml_device *device, struct jt_nvml_pci *pci)
{
    unsigned address[3] = {0};
    unsigned long long model;

    fake_address(address, "/nvml", device->index);
    fake_number(&model, "/nvml/%u/model", device->index);
    *pci = (struct jt_nvml_pci){
        .domain = address[0], .bus = address[1], .device = address[2], .model = (unsigned)model};
    return JT_NVML_SUCCESS;
}

FAKE_API nvmlDeviceGetCudaComputeCapability(struct jt_nvml_device *device, int *major, int *minor)
{
    unsigned capability;
    unsigned status = read_unsigned(device, "capability", &capability);

    *major = (int)capability / 10;
    *minor = (int)capability % 10;
    return status;
}

FAKE_API nvmlDeviceGetTotalEnergyConsumption(struct jt_nvml_device *device,
                                             unsigned long long *millijoules)
{
    return read_value(device, "energy", millijoules);
}

static const char *file_of_field(const struct jt_nvml_field *field)
{
    if (field->scope == JT_NVML_POWER_SCOPE_GPU)
        return field->id == JT_NVML_FI_DEV_POWER_INSTANT ? "instant" : "unknown";
    return field->id == JT_NVML_FI_DEV_POWER_AVERAGE     ? "module"
           : field->id == JT_NVML_FI_DEV_POWER_MAX_LIMIT ? "module_limit"
                                                         : "unknown";
}

/* As in the real library, the call succeeds and each field has its own status. */
FAKE_API nvmlDeviceGetFieldValues(struct jt_nvml_device *device, int count,
                                  struct jt_nvml_field *fields)
{
    for (struct jt_nvml_field *field = fields; field < fields + count; field++) {
        field->type = JT_NVML_VALUE_TYPE_UNSIGNED_INT;
        field->value.as_long_long = ~0ULL;
        field->status = read_unsigned(device, file_of_field(field), &field->value.as_int);
    }
    return JT_NVML_SUCCESS;
}

FAKE_API nvmlDeviceGetPowerManagementLimitConstraints(struct jt_nvml_device *device,
                                                      unsigned *lowest, unsigned *highest)
{
    if (read_unsigned(device, "lowest_limit", lowest))
        *lowest = 1000;
    return read_unsigned(device, "highest_limit", highest);
}

FAKE_API nvmlDeviceGetPowerManagementDefaultLimit(struct jt_nvml_device *device,
                                                  unsigned *milliwatts)
{
    return read_unsigned(device, "default_limit", milliwatts)
               ? read_unsigned(device, "limit", milliwatts)
               : JT_NVML_SUCCESS;
}

FAKE_API nvmlDeviceGetPowerManagementLimit(struct jt_nvml_device *device, unsigned *milliwatts)
{
    return read_unsigned(device, "limit", milliwatts);
}

FAKE_API nvmlDeviceGetEnforcedPowerLimit(struct jt_nvml_device *device, unsigned *milliwatts)
{
    unsigned status = read_unsigned(device, "limit", milliwatts), by_bmc;

    if (read_unsigned(device, "bmc_limit", &by_bmc) == JT_NVML_SUCCESS)
        *milliwatts = JT_MIN(*milliwatts, by_bmc);
    return status;
}

static unsigned write_value(const struct jt_nvml_device *device, const char *file, unsigned value)
{
    unsigned status = check(device->index, "writes");

    if (status == JT_NVML_SUCCESS && !fake_store(value, "/nvml/%u/%s", device->index, file))
        status = JT_NVML_ERROR_NO_PERMISSION;
    return status;
}

FAKE_API nvmlDeviceSetPowerManagementLimit(struct jt_nvml_device *device, unsigned milliwatts)
{
    unsigned lowest, highest, usual;

    if (nvmlDeviceGetPowerManagementLimitConstraints(device, &lowest, &highest) ||
        nvmlDeviceGetPowerManagementDefaultLimit(device, &usual))
        return JT_NVML_ERROR_NOT_SUPPORTED;
    if (milliwatts < lowest || milliwatts > highest)
        return JT_NVML_ERROR_INVALID_ARGUMENT;
    write_value(device, "default_limit", usual);
    return write_value(device, "limit", milliwatts);
}

FAKE_API nvmlDeviceGetClockInfo(struct jt_nvml_device *device, unsigned type, unsigned *mhz)
{
    return type == JT_NVML_CLOCK_GRAPHICS ? read_unsigned(device, "clock", mhz)
                                          : JT_NVML_ERROR_NOT_SUPPORTED;
}

FAKE_API nvmlDeviceGetMaxClockInfo(struct jt_nvml_device *device, unsigned type, unsigned *mhz)
{
    *mhz = MEMORY_MHZ;
    return type == JT_NVML_CLOCK_MEM ? check(device->index, "reads") : JT_NVML_ERROR_NOT_SUPPORTED;
}

/* The file `clocks` holds the steps in MHz. */
FAKE_API nvmlDeviceGetSupportedGraphicsClocks(struct jt_nvml_device *device, unsigned memory_mhz,
                                              unsigned *count, unsigned *mhz)
{
    char text[FAKE_TEXT_SIZE], *rest = text;
    unsigned room = *count;

    if (memory_mhz != MEMORY_MHZ)
        return JT_NVML_ERROR_NOT_FOUND;
    fake_text(text, "/nvml/%u/clocks", device->index);
    for (*count = 0; *count < room && (mhz[*count] = (unsigned)strtoul(rest, &rest, 10));)
        ++*count;
    return *count ? JT_NVML_SUCCESS : JT_NVML_ERROR_NOT_SUPPORTED;
}

FAKE_API nvmlDeviceSetGpuLockedClocks(struct jt_nvml_device *device, unsigned low, unsigned high)
{
    return low <= high ? write_value(device, "locked_clock", high) : JT_NVML_ERROR_INVALID_ARGUMENT;
}

FAKE_API nvmlDeviceResetGpuLockedClocks(struct jt_nvml_device *device)
{
    return write_value(device, "locked_clock", 0);
}

FAKE_API nvmlDeviceGetTemperature(struct jt_nvml_device *device, unsigned sensor, unsigned *degrees)
{
    return sensor == JT_NVML_TEMPERATURE_GPU ? read_unsigned(device, "temperature", degrees)
                                             : JT_NVML_ERROR_INVALID_ARGUMENT;
}

FAKE_API nvmlDeviceGetUtilizationRates(struct jt_nvml_device *device,
                                       struct jt_nvml_utilisation *utilisation)
{
    return read_unsigned(device, "utilisation", &utilisation->compute);
}

/* The file `processes` holds pairs of a process id and a percentage. */
FAKE_API nvmlDeviceGetProcessUtilization(struct jt_nvml_device *device,
                                         struct jt_nvml_process *samples, unsigned *count,
                                         unsigned long long since_us)
{
    char text[FAKE_TEXT_SIZE], *rest = text;
    unsigned status = check(device->index, "processes"), room = *count;

    if (status || !fake_text(text, "/nvml/%u/processes", device->index))
        return status ? status : JT_NVML_ERROR_NOT_FOUND;
    for (*count = 0; *rest && *count < room; ++*count) {
        samples[*count] = (struct jt_nvml_process){.timestamp_us = since_us + 1};
        samples[*count].pid = (unsigned)strtoul(rest, &rest, 10);
        samples[*count].compute = (unsigned)strtoul(rest, &rest, 10);
    }
    return JT_NVML_SUCCESS;
}

/* The file holds process ids. */
static unsigned list_contexts(const struct jt_nvml_device *device, const char *file,
                              unsigned *count, struct jt_nvml_context *contexts)
{
    char text[FAKE_TEXT_SIZE], *rest = text;
    unsigned room = *count;

    fake_text(text, "/nvml/%u/%s", device->index, file);
    for (*count = 0; *count < room; ++*count)
        if (!(contexts[*count].pid = (unsigned)strtoul(rest, &rest, 10)))
            break;
    return check(device->index, file);
}

FAKE_API nvmlDeviceGetComputeRunningProcesses_v3(struct jt_nvml_device *device, unsigned *count,
                                                 struct jt_nvml_context *contexts)
{
    return list_contexts(device, "compute", count, contexts);
}

FAKE_API nvmlDeviceGetGraphicsRunningProcesses_v3(struct jt_nvml_device *device, unsigned *count,
                                                  struct jt_nvml_context *contexts)
{
    return list_contexts(device, "graphics", count, contexts);
}

/* For tests/gpu/on-device alone: pairs of microseconds and milliwatts, one every 20 ms. */
FAKE_API nvmlDeviceGetSamples(struct jt_nvml_device *device, unsigned kind, uint64_t since_us,
                              unsigned *type, unsigned *count, uint64_t (*samples)[2]);

FAKE_API nvmlDeviceGetSamples(struct jt_nvml_device *device, unsigned kind, uint64_t since_us,
                              unsigned *type, unsigned *count, uint64_t (*samples)[2])
{
    *type = JT_NVML_VALUE_TYPE_UNSIGNED_INT;
    *count = kind ? 0 : JT_MIN(*count, 120);
    for (uint64_t i = 0; i < *count; i++) {
        samples[i][0] = since_us + 20000 * i;
        samples[i][1] = 100000 + i;
    }
    return check(device->index, "samples");
}

FAKE_API nvmlDeviceGetMigMode(struct jt_nvml_device *device, unsigned *mode, unsigned *pending)
{
    char uuid[FAKE_TEXT_SIZE];

    *mode = *pending = fake_text(uuid, "/nvml/%u/mig", device->index);
    return JT_NVML_SUCCESS;
}

FAKE_API nvmlDeviceGetMaxMigDeviceCount(struct jt_nvml_device *device, unsigned *count)
{
    *count = 7;
    return check(device->index, "slots");
}

FAKE_API nvmlDeviceGetMigDeviceHandleByIndex(struct jt_nvml_device *device, unsigned slot,
                                             struct jt_nvml_device **instance)
{
    char uuid[FAKE_TEXT_SIZE];

    return slot == 2 && fake_text(uuid, "/nvml/%u/mig", device->index)
               ? give_handle(device->index, true, instance)
               : JT_NVML_ERROR_NOT_FOUND;
}

FAKE_API nvmlDeviceGetDeviceHandleFromMigDeviceHandle(struct jt_nvml_device *instance,
                                                      struct jt_nvml_device **parent)
{
    return instance->instance ? give_handle(instance->index, false, parent)
                              : JT_NVML_ERROR_INVALID_ARGUMENT;
}

#endif
