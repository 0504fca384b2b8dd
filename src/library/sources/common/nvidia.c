#include "library/sources/common/nvidia.h"

#include "library/base/sysroot.h"

#include <errno.h>
#include <stdio.h>

enum {
    MOST_GPUS = 1024,
    MOST_GPUS_ON_MODULE = 2,
};

bool jt_nvidia_driver_present(struct jtap_probe *probe)
{
    /* WSL has /dev/dxg. On the real root, NVML makes the device files if nobody has yet. */
    return jt_path_exists(probe->sysroot, "/dev/nvidiactl") ||
           jt_path_exists(probe->sysroot, "/dev/dxg") ||
           (!*probe->sysroot && jt_path_exists("", "/proc/driver/nvidia")) ||
           jt_vendor_library_supplied(&jt_nvml_library);
}

static void fail(struct jt_nvidia *nvidia, const char *doing, unsigned status)
{
    nvidia->failure = jt_nvml_errno(status);
    snprintf(nvidia->why, sizeof nvidia->why, "NVML cannot %s: %s", doing, jt_nvml_text(status));
}

static bool start(struct jt_nvidia *nvidia)
{
    if (!nvidia->started && !nvidia->failure) {
        unsigned status = nvidia->nvml.init();

        nvidia->started = status == JT_NVML_SUCCESS;
        if (!nvidia->started)
            fail(nvidia, "start", status);
    }
    return nvidia->started;
}

static void read_ratings(const struct jt_nvml *nvml, struct jt_nvidia_gpu *gpu)
{
    unsigned lowest, highest = 0;
    uint64_t milliwatts = 0;

    if (!JT_NVML_CALL(nvml, limit_range, gpu->handle, &lowest, &highest) ||
        !JT_NVML_CALL(nvml, default_limit, gpu->handle, &highest))
        gpu->rated_watts = highest / 1e3;
    gpu->on_module = !jt_nvml_read_field(nvml, gpu->handle, JT_NVML_FI_DEV_POWER_AVERAGE,
                                         JT_NVML_POWER_SCOPE_MODULE, &milliwatts) &&
                     milliwatts > 0;
    if (gpu->on_module && !jt_nvml_read_field(nvml, gpu->handle, JT_NVML_FI_DEV_POWER_MAX_LIMIT,
                                              JT_NVML_POWER_SCOPE_MODULE, &milliwatts))
        gpu->module_rated_watts = (double)milliwatts / 1e3;
}

static void identify(const struct jt_nvml *nvml, struct jt_nvidia_gpu *gpu)
{
    struct jt_nvml_pci pci = {0};
    int major = 0, minor = 0;
    unsigned mode = 0, pending;

    if (gpu->status != JT_NVML_SUCCESS) {
        gpu->handle = NULL;
        gpu->fenced = jt_nvml_errno(gpu->status) == -EACCES;
        return;
    }
    if (JT_NVML_CALL(nvml, uuid, gpu->handle, gpu->uuid, sizeof gpu->uuid))
        gpu->uuid[0] = '\0';
    if (JT_NVML_CALL(nvml, name, gpu->handle, gpu->name, sizeof gpu->name))
        gpu->name[0] = '\0';
    gpu->uuid[sizeof gpu->uuid - 1] = gpu->name[sizeof gpu->name - 1] = '\0';
    if (!JT_NVML_CALL(nvml, pci, gpu->handle, &pci)) {
        snprintf(gpu->address, sizeof gpu->address, "%04x:%02x:%02x.", pci.domain, pci.bus,
                 pci.device);
        gpu->model = pci.model;
    }
    if (!JT_NVML_CALL(nvml, capability, gpu->handle, &major, &minor))
        gpu->capability = major * 10 + minor;
    if (!JT_NVML_CALL(nvml, mig_mode, gpu->handle, &mode, &pending))
        gpu->shared = mode == JT_NVML_DEVICE_MIG_ENABLE;
    read_ratings(nvml, gpu);
}

void jt_nvidia_attach(struct jt_nvidia *nvidia, struct jt_nvidia_gpu *gpu)
{
    gpu->deferred = false;
    gpu->status = start(nvidia)
                      ? JT_NVML_CALL(&nvidia->nvml, by_address, gpu->device->address, &gpu->handle)
                      : JT_NVML_ERROR_UNINITIALIZED;
    identify(&nvidia->nvml, gpu);
}

static bool is_free(const struct jt_nvidia *nvidia, const struct jt_gpu *device)
{
    for (size_t i = 0; i < nvidia->count; i++)
        if (nvidia->gpus[i].device == device)
            return false;
    return jt_equal(device->driver, "nvidia");
}

/* The first of NVIDIA's devices whose address starts so, and that no GPU has taken. */
static const struct jt_gpu *take(const struct jt_nvidia *nvidia, const struct jt_gpu *devices,
                                 int count, const char *address)
{
    for (int i = 0; i < count; i++)
        if (jt_after(devices[i].address, address) && is_free(nvidia, &devices[i]))
            return &devices[i];
    return NULL;
}

static void enumerate(struct jt_nvidia *nvidia, unsigned known, const struct jt_gpu *devices,
                      int count)
{
    for (unsigned i = 0; i < known; i++) {
        struct jt_nvidia_gpu *gpu = &nvidia->gpus[nvidia->count++];

        gpu->status = nvidia->nvml.by_index(i, &gpu->handle);
        identify(&nvidia->nvml, gpu);
        if (*gpu->address)
            gpu->device = take(nvidia, devices, count, gpu->address);
    }
    /* A lost GPU tells no address. NVML's order is that of the bus, so it is the next one left. */
    for (unsigned i = 0; i < known; i++)
        if (!nvidia->gpus[i].device)
            nvidia->gpus[i].device = take(nvidia, devices, count, "");
}

static bool any_asleep(struct jtap_probe *probe, const struct jt_gpu *devices, int count)
{
    for (int i = 0; i < count; i++)
        if (jt_equal(devices[i].driver, "nvidia") && jt_gpu_asleep(probe, &devices[i]))
            return true;
    return false;
}

static unsigned count_known(struct jt_nvidia *nvidia)
{
    unsigned known = 0;
    unsigned status = start(nvidia) ? nvidia->nvml.count(&known) : JT_NVML_SUCCESS;

    if (status != JT_NVML_SUCCESS)
        fail(nvidia, "count the GPUs", status);
    return nvidia->failure ? 0 : JT_MIN(known, (unsigned)MOST_GPUS);
}

static void load(struct jt_nvidia *nvidia, struct jtap_probe *probe)
{
    if (jt_nvidia_driver_present(probe)) {
        nvidia->failure = jt_vendor_library_load(&jt_nvml_library, &nvidia->nvml, nvidia->why,
                                                 sizeof nvidia->why);
    } else {
        nvidia->failure = -ENXIO;
        snprintf(nvidia->why, sizeof nvidia->why, "there is an NVIDIA GPU, but no /dev/nvidiactl");
    }
}

int jt_nvidia_find(struct jt_nvidia *nvidia, struct jtap_probe *probe)
{
    struct jt_gpu *devices;
    int count = jt_gpus_list(probe, &devices);

    if (count < 0)
        return count;
    load(nvidia, probe);

    /* Going through NVML's list wakes every GPU on it. Then /sys must serve as the list. */
    bool by_address = any_asleep(probe, devices, count);
    unsigned known = by_address ? 0 : count_known(nvidia);

    nvidia->gpus = probe->alloc(probe, (known + (size_t)count + 1) * sizeof *nvidia->gpus);
    if (!nvidia->gpus)
        return -ENOMEM;
    enumerate(nvidia, known, devices, count);

    for (const struct jt_gpu *device; (device = take(nvidia, devices, count, ""));) {
        struct jt_nvidia_gpu *gpu = &nvidia->gpus[nvidia->count++];

        *gpu = (struct jt_nvidia_gpu){.device = device, .status = JT_NVML_ERROR_NOT_FOUND};
        if (nvidia->failure)
            continue;
        if (!by_address)
            gpu->fenced = known < MOST_GPUS;
        else if (jt_gpu_asleep(probe, device))
            gpu->deferred = true;
        else
            jt_nvidia_attach(nvidia, gpu);
    }

    unsigned unlisted = (unsigned)count;

    for (unsigned i = 0; i < nvidia->count; i++) {
        struct jt_nvidia_gpu *gpu = &nvidia->gpus[i];

        gpu->index = i;
        gpu->number = gpu->device ? (unsigned)(gpu->device - devices) : unlisted++;
    }
    return 0;
}

bool jt_nvidia_counts_module(const struct jt_nvidia_gpu *gpu)
{
    return strstr(gpu->name, "GH200");
}

/* A module's CPU is a NUMA node, with the number of its socket. Negative if it is not known. */
static int socket_of(const struct jt_nvidia_gpu *gpu)
{
    return gpu->device ? gpu->device->numa_node : -1;
}

/*
 * A Grace Hopper has one GPU. The two of a Grace Blackwell each read the whole module, as NVIDIA
 * measured for its srt-slurm.
 */
bool jt_nvidia_module_of(const struct jt_nvidia *nvidia, const struct jt_nvidia_gpu *gpu,
                         struct jt_nvidia_module *module)
{
    bool alone = jt_nvidia_counts_module(gpu);
    int socket = alone ? (int)gpu->number : socket_of(gpu);
    unsigned members = 0;

    if (!(alone || gpu->on_module) || socket < 0)
        return false;
    snprintf(module->domain, sizeof module->domain, "module/%d", socket);

    int length = snprintf(module->covers, sizeof module->covers, "cpu/%d,mem/%d", socket, socket);

    module->hidden = true;
    for (const struct jt_nvidia_gpu *other = nvidia->gpus; other < nvidia->gpus + nvidia->count;
         other++) {
        if (other != gpu &&
            (alone || socket_of(other) != socket || other->device->model != gpu->device->model))
            continue;
        if (++members > MOST_GPUS_ON_MODULE)
            return false;
        length += snprintf(module->covers + length, sizeof module->covers - (size_t)length,
                           ",gpu/%u", other->number);
        module->hidden &= other->hidden;
    }
    return true;
}
