/* AMD GPUs, from the driver's gpu_metrics file. Also says which of them are not this job's. */
#include "library/base/clock.h"
#include "library/sources/common/built_in.h"
#include "library/sources/common/gpu_metrics.h"
#include "library/sources/common/rocm_visible.h"

#include <errno.h>
#include <stdio.h>

enum {
    FIRST_MI200_MODEL = 0x7408,
    LAST_MI200_MODEL = 0x7410,
    FIRST_MI300_REVISION = 4,
};

struct amdgpu_sensor {
    const struct jt_gpu *gpu; /* whose file it is */
    struct jtap_file *file;
    bool energy;
    uint64_t last;
};

static int read_metrics(struct jtap_probe *probe, const struct amdgpu_sensor *sensor,
                        struct jt_gpu_metrics *metrics)
{
    unsigned char bytes[JT_GPU_METRICS_LARGEST];
    long length = probe->read_bytes(sensor->file, bytes, sizeof bytes, 0);

    *metrics = (struct jt_gpu_metrics){0};
    return length < 0 ? (int)length : jt_gpu_metrics_parse(metrics, bytes, (size_t)length);
}

static int read_sensor(struct jtap_probe *probe, struct amdgpu_sensor *sensor, uint64_t *value)
{
    struct jt_gpu_metrics metrics;

    if (jt_gpu_asleep(probe, sensor->gpu)) {
        *value = sensor->energy ? sensor->last : 0;
        return 0;
    }

    int status = read_metrics(probe, sensor, &metrics);

    if (status < 0)
        return status;
    if (!(sensor->energy ? metrics.has_energy : metrics.has_power))
        return -ENODATA;
    *value = sensor->last = sensor->energy ? metrics.energy : metrics.watts;
    return 0;
}

static void amdgpu_read(struct jtap_probe *probe, struct jtap_reading *readings, size_t count)
{
    for (size_t i = 0; i < count; i++)
        readings[i].status = read_sensor(probe, readings[i].handle, &readings[i].value);
}

/* Before the MI200 the firmware's counter has 32 bits, no stated unit, and is known to stall. */
static bool trusts_counter(const struct jt_gpu *gpu, const struct jt_gpu_metrics *metrics)
{
    return metrics->revision >= FIRST_MI300_REVISION || gpu->model == 0 ||
           (gpu->model >= FIRST_MI200_MODEL && gpu->model <= LAST_MI200_MODEL);
}

static void add_channel(struct jtap_probe *probe, struct jtap_channel_spec spec, unsigned index,
                        struct amdgpu_sensor sensor, const struct jt_gpu_metrics *metrics)
{
    spec.name = JT_WORDS(probe, "%u.%s", index, sensor.energy ? "energy" : "power");
    spec.handle = JT_KEPT(probe, sensor);
    if (sensor.energy) {
        spec.kind = JTAP_KIND_ENERGY;
        spec.scale_den = 1 << 16;
        spec.modulus = metrics->revision == 0 ? UINT64_C(1) << 32 : 0;
        spec.period_ns = JT_MILLISECOND;
    } else {
        /* AMD states neither figure. Older GPUs give a slow average. */
        spec.kind = JTAP_KIND_POWER;
        spec.period_ns = 50 * JT_MILLISECOND;
        spec.window_ns = metrics->revision < FIRST_MI300_REVISION ? JT_SECOND : 0;
    }
    jt_add_channel(probe, spec);
}

/* The highest limit that can be set, or else the default one. Asking wakes the GPU. */
static double rating_of(const char *root, const struct jt_gpu *gpu)
{
    JT_SCRATCH(arena);
    uint64_t highest = 0, usual = 0;
    char **chips;

    if (jt_path_list(&chips, &arena, root, "%s/hwmon", gpu->folder) > 0) {
        jt_path_u64(&highest, root, "%s/hwmon/%s/power1_cap_max", gpu->folder, chips[0]);
        jt_path_u64(&usual, root, "%s/hwmon/%s/power1_cap_default", gpu->folder, chips[0]);
    }
    return (double)JT_MAX(highest, usual) / 1e6;
}

static int name_unreadable(struct jtap_probe *probe, const struct jt_gpu *gpu,
                           const struct amdgpu_sensor *sensor, int status,
                           const struct jt_gpu_metrics *metrics)
{
    const char *cause = status == -EPROTONOSUPPORT ? JT_WORDS(probe, "unknown revision %u.%u",
                                                              metrics->format, metrics->revision)
                        : status == -EBADMSG       ? "the table is cut short"
                        : status == -ENODATA       ? "the firmware gives neither energy nor power"
                                                   : jt_status_text(status);
    const char *why =
        JT_WORDS(probe, "%s%s/gpu_metrics: %s", probe->sysroot, sensor->gpu->folder, cause);
    probe->add_part(probe, gpu->part, 0, why);
    return probe->explain(probe, status, NULL, "%s", why);
}

static int add_gpu(struct jtap_probe *probe, const struct jt_gpu *gpu, unsigned index, bool shared)
{
    const struct jt_gpu *owner = gpu->form == JT_GPU_SECOND_DIE ? gpu - 1 : gpu;
    struct amdgpu_sensor sensor = {owner, probe->file(probe, "%s/gpu_metrics", owner->folder),
                                   false, 0};
    struct jt_gpu_metrics metrics = {.has_power = true}; /* all that is known of one asleep */
    struct jtap_channel_spec spec = {
        .identity = owner->address,
        .domain = gpu->domain,
        .covers = gpu->covers,
        .traits = gpu->traits | (shared ? JTAP_TRAIT_SHARED : 0),
        .point = JTAP_POINT_DC,
        .min_watts = owner->runtime_status ? 0 : 1,
    };
    int status = sensor.file ? 0 : -ENOMEM;

    if (status == 0 && !jt_gpu_asleep(probe, owner)) {
        status = read_metrics(probe, &sensor, &metrics);
        /* A die without a sensor says 0 for both. */
        if (metrics.energy == 0 && metrics.watts == 0)
            metrics.has_energy = metrics.has_power = false;
        metrics.has_energy &= trusts_counter(owner, &metrics);
        spec.rated_watts = rating_of(probe->sysroot, owner);
    }
    if (status == 0 && !metrics.has_energy && !metrics.has_power)
        status = -ENODATA;
    if (status < 0)
        return name_unreadable(probe, gpu, &sensor, status, &metrics);

    if (metrics.has_energy)
        add_channel(probe, spec, index,
                    (struct amdgpu_sensor){owner, sensor.file, true, metrics.energy}, &metrics);
    else if (metrics.format && trusts_counter(owner, &metrics))
        probe->explain(probe, -ENODATA, NULL, "%s%s/gpu_metrics: the firmware gives no energy",
                       probe->sysroot, owner->folder);
    if (metrics.has_power)
        add_channel(probe, spec, index, sensor, &metrics);
    return 0;
}

/* An MI300A takes its module and memory along. Its CPU stays, for RAPL to measure. */
static void hide(struct jtap_probe *probe, const struct jt_gpu *gpu)
{
    const char *socket = jt_after(gpu->domain, "module/");

    probe->add_part(probe, gpu->part, JTAP_PART_HIDDEN, NULL);
    if (!socket)
        return;
    probe->add_part(probe, JT_WORDS(probe, "mem/%s", socket), JTAP_PART_HIDDEN, NULL);
    probe->add_part(probe, gpu->domain, JTAP_PART_HIDDEN, NULL);
}

static int amdgpu_detect(struct jtap_probe *probe)
{
    if (jt_gpus_include(probe, "amdgpu"))
        return 0;
    return probe->explain(probe, -ENOENT, NULL, "no GPU in %s/sys/bus/pci/drivers/amdgpu",
                          probe->sysroot);
}

static int amdgpu_open(struct jtap_probe *probe)
{
    struct jt_gpu *gpus;
    int count = jt_gpus_list(probe, &gpus), status = -ENODEV;
    enum jt_gpu_access *access = probe->alloc(probe, (size_t)count * sizeof *access);
    unsigned index = 0;

    if (!access)
        return -ENOMEM;
    jt_rocm_visible(probe, gpus, (size_t)count, access);
    for (int i = 0; i < count; i++) {
        const struct jt_gpu *gpu = &gpus[i];

        if (!jt_equal(gpu->driver, "amdgpu"))
            continue;
        index++;
        /* A Ryzen's graphics have no counter, and are measured with the CPU, whoever uses them. */
        if (gpu->form == JT_GPU_APU)
            continue;
        if (access[i] == JT_GPU_NONE)
            hide(probe, gpu);

        bool shared = access[i] == JT_GPU_SOME ||
                      (gpu->form == JT_GPU_FIRST_DIE && access[i + 1] == JT_GPU_NONE);
        int failure = add_gpu(probe, gpu, index - 1, shared);

        status = status == 0 ? 0 : failure;
    }
    return status ? probe->explain(probe, status, NULL, "an APU has no energy counter of its own")
                  : 0;
}

/* A read is a message to the GPU's firmware, and waits while the GPU is being reset. */
JTAP_SOURCE(amdgpu, .summary = "AMD GPUs, from the driver's gpu_metrics", .priority = 20,
            .timeout_ns = 2 * JT_SECOND, .detect = amdgpu_detect, .open = amdgpu_open,
            .read = amdgpu_read);
