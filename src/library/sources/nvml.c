/* NVIDIA GPUs, through the driver's management library. */
#include "library/base/clock.h"
#include "library/base/util.h"
#include "library/model/witness.h"
#include "library/sources/common/nvidia.h"

#include <errno.h>
#include <stdio.h>

enum quantity {
    ENERGY,
    INSTANT_POWER,
    PLAIN_POWER,  /* older drivers have no other; on newer GPUs it is a mean over one second */
    ANY_POWER,    /* for a GPU that was asleep or not ready, and could not say which it has */
    MODULE_POWER, /* a mean over one second, which misses no part of a load that repeats */
    POWER_LIMIT,
    TEMPERATURE,
};

static const struct {
    const char *name;
    const char *unit;
    enum jtap_kind kind;
    uint64_t counts_per_unit;
} quantities[] = {
    [ENERGY] = {"energy", "J", JTAP_KIND_ENERGY, 1000},
    [INSTANT_POWER] = {"power", "W", JTAP_KIND_POWER, 1000},
    [PLAIN_POWER] = {"power", "W", JTAP_KIND_POWER, 1000},
    [ANY_POWER] = {"power", "W", JTAP_KIND_POWER, 1000},
    [MODULE_POWER] = {"module_power", "W", JTAP_KIND_POWER, 1000},
    [POWER_LIMIT] = {"power_limit", "W", JTAP_KIND_GAUGE, 1000},
    [TEMPERATURE] = {"temperature", "degC", JTAP_KIND_GAUGE, 1},
};

/*
 * How often power is updated and what time each value covers, as Yang et al. measured them
 * (JimZeyuYang/GPU_Power_Benchmark). A row holds from its compute capability up to the row above.
 */
static const struct generation {
    int capability;
    int period_ms, instant_window_ms, plain_window_ms;
} generations[] = {
    {90, 100, 25, 1000},  /* Hopper; later ones are taken to be alike */
    {81, 100, 100, 1000}, /* other Ampere, Ada */
    {80, 100, 25, 25},    /* A100 */
    {75, 100, 100, 100},  /* Turing */
    {60, 20, 10, 10},     /* Pascal, Volta */
    {1, 100, 1000, 1000}, /* Kepler and Maxwell follow a change slowly */
    {0, 100, 25, 1000},   /* unknown */
};

/* Measured on an H200, whose counter also takes in the time between the windows. */
#define ENERGY_PERIOD (100 * JT_MILLISECOND)

struct nvml_sensor {
    struct jt_nvidia_gpu *gpu;
    enum quantity quantity;
    uint64_t last;
    bool unrated; /* its GPU was asleep, so the meter has no rating to hold readings against */
};

/* Laptops' GPUs have said 590 W on waking, with a limit of 80 W. */
#define MOST_TIMES_RATING 2

static unsigned ask_device(const struct jt_nvml *nvml, struct jt_nvml_device *device,
                           enum quantity quantity, uint64_t *value)
{
    unsigned long long energy = 0;
    unsigned status, number = 0;

    switch (quantity) {
    case ENERGY:
        status = JT_NVML_CALL(nvml, energy, device, &energy);
        *value = energy;
        return status;
    case INSTANT_POWER:
        return jt_nvml_read_field(nvml, device, JT_NVML_FI_DEV_POWER_INSTANT,
                                  JT_NVML_POWER_SCOPE_GPU, value);
    case MODULE_POWER:
        return jt_nvml_read_field(nvml, device, JT_NVML_FI_DEV_POWER_AVERAGE,
                                  JT_NVML_POWER_SCOPE_MODULE, value);
    case ANY_POWER:
        status = ask_device(nvml, device, INSTANT_POWER, value);
        return status ? ask_device(nvml, device, PLAIN_POWER, value) : status;
    case PLAIN_POWER:
        status = JT_NVML_CALL(nvml, power, device, &number);
        break;
    case POWER_LIMIT:
        status = JT_NVML_CALL(nvml, power_limit, device, &number);
        break;
    default:
        status = JT_NVML_CALL(nvml, temperature, device, JT_NVML_TEMPERATURE_GPU, &number);
    }
    *value = number;
    return status;
}

static unsigned ask(const struct jt_nvidia *nvidia, const struct jt_nvidia_gpu *gpu,
                    enum quantity quantity, uint64_t *value)
{
    return gpu->handle ? ask_device(&nvidia->nvml, gpu->handle, quantity, value) : gpu->status;
}

static bool is_asleep(struct jtap_probe *probe, const struct jt_nvidia_gpu *gpu)
{
    return gpu->device && jt_gpu_asleep(probe, gpu->device);
}

static int read_sensor(struct jtap_probe *probe, struct nvml_sensor *sensor, uint64_t *value)
{
    enum jtap_kind kind = quantities[sensor->quantity].kind;

    if (is_asleep(probe, sensor->gpu)) {
        *value = kind == JTAP_KIND_ENERGY ? sensor->last : 0;
        return kind == JTAP_KIND_GAUGE ? -ENODATA : 0;
    }
    if (sensor->gpu->deferred)
        jt_nvidia_attach(probe->state, sensor->gpu);

    int status = jt_nvml_errno(ask(probe->state, sensor->gpu, sensor->quantity, value));
    double rated_milliwatts = sensor->unrated ? 1e3 * sensor->gpu->rated_watts : 0;

    if (status == 0 && rated_milliwatts > 0 &&
        (double)*value > MOST_TIMES_RATING * rated_milliwatts)
        return -ERANGE;
    if (status == 0)
        sensor->last = *value;
    return status;
}

static void nvml_read(struct jtap_probe *probe, struct jtap_reading *readings, size_t count)
{
    for (size_t i = 0; i < count; i++)
        readings[i].status = read_sensor(probe, readings[i].handle, &readings[i].value);
}

static void set_timing(struct jtap_channel_spec *spec, const struct nvml_sensor *sensor)
{
    const struct generation *generation = generations;
    bool instant = sensor->quantity == INSTANT_POWER;

    while (generation->capability > JT_MAX(sensor->gpu->capability, 0))
        generation++;
    spec->period_ns =
        sensor->quantity == ENERGY ? ENERGY_PERIOD : generation->period_ms * JT_MILLISECOND;
    if (spec->kind == JTAP_KIND_POWER)
        spec->window_ns = JT_MILLISECOND *
                          (instant ? generation->instant_window_ms : generation->plain_window_ms);
}

static int add_channel(struct jtap_probe *probe, const struct nvml_sensor *model, unsigned traits)
{
    const struct jt_nvidia_gpu *gpu = model->gpu;
    struct nvml_sensor *sensor = probe->alloc(probe, sizeof *sensor);
    struct jt_nvidia_module module;
    char name[32], domain[32];
    struct jtap_channel_spec spec = {
        .size = sizeof spec,
        .name = name,
        .label = *gpu->name ? gpu->name : NULL,
        .identity = *gpu->uuid ? gpu->uuid : NULL,
        .unit = quantities[model->quantity].unit,
        .kind = quantities[model->quantity].kind,
        .scale_den = quantities[model->quantity].counts_per_unit,
        .handle = sensor,
    };

    if (!sensor)
        return -ENOMEM;
    *sensor = *model;
    snprintf(name, sizeof name, "%u.%s", gpu->index, quantities[model->quantity].name);
    set_timing(&spec, sensor);
    if (spec.kind == JTAP_KIND_GAUGE)
        return probe->add_channel(probe, &spec);

    snprintf(domain, sizeof domain, "gpu/%u", gpu->number);
    spec.domain = domain;
    spec.rated_watts = gpu->rated_watts;
    if (model->quantity == MODULE_POWER ||
        (model->quantity == ENERGY && jt_nvidia_counts_module(gpu))) {
        bool placed = jt_nvidia_module_of(probe->state, gpu, &module);

        spec.domain = placed ? module.domain : NULL;
        spec.covers = placed ? module.covers : NULL;
        spec.rated_watts = gpu->module_rated_watts;
    }
    spec.point = JTAP_POINT_DC;
    spec.traits = traits | (gpu->shared ? JTAP_TRAIT_SHARED : 0);
    spec.min_watts = gpu->device && gpu->device->runtime_status ? 0 : 1;
    /* One that can sleep must not rest: what it counted last could no longer be read. */
    if (model->quantity == ENERGY && spec.min_watts > 0)
        spec.traits |= JT_TRAIT_DEAR;
    return probe->add_channel(probe, &spec);
}

/* Adds the channel, or returns the status with which it fails for good. */
static unsigned offer(struct jtap_probe *probe, struct jt_nvidia_gpu *gpu, enum quantity quantity)
{
    struct nvml_sensor sensor = {.gpu = gpu, .quantity = quantity};
    unsigned status = ask(probe->state, gpu, quantity, &sensor.last);

    for (int retry = 0; retry < 2 && status == JT_NVML_ERROR_NOT_READY; retry++)
        status = ask(probe->state, gpu, quantity, &sensor.last);
    if (status != JT_NVML_SUCCESS && (!gpu->handle || jt_nvml_errno(status) != -EAGAIN))
        return status;
    if (status != JT_NVML_SUCCESS && quantity == INSTANT_POWER)
        sensor.quantity = ANY_POWER;
    add_channel(probe, &sensor, status == JT_NVML_ERROR_NOT_READY ? JTAP_TRAIT_INTERMITTENT : 0);
    return JT_NVML_SUCCESS;
}

/* Returns why nothing can be read, or success. */
static unsigned offer_energy_and_power(struct jtap_probe *probe, struct jt_nvidia_gpu *gpu)
{
    /* Where its counter will stand when it wakes is not known, but its power is: none. */
    if (gpu->deferred) {
        add_channel(probe,
                    &(struct nvml_sensor){.gpu = gpu, .quantity = ANY_POWER, .unrated = true}, 0);
        return JT_NVML_SUCCESS;
    }

    unsigned energy = offer(probe, gpu, ENERGY);
    unsigned power = offer(probe, gpu, INSTANT_POWER);

    if (power != JT_NVML_SUCCESS)
        power = offer(probe, gpu, PLAIN_POWER);
    if (gpu->on_module)
        offer(probe, gpu, MODULE_POWER);
    return energy == JT_NVML_SUCCESS || (power && jt_nvml_errno(energy) != -ENOTSUP) ? energy
                                                                                     : power;
}

/* Returns 0 if it can be read. */
static int add_gpu(struct jtap_probe *probe, struct jt_nvidia_gpu *gpu)
{
    struct jt_nvidia *nvidia = probe->state;
    struct jt_nvidia_module module;
    int failure = nvidia->failure;
    char part[16], why[sizeof nvidia->why];

    snprintf(part, sizeof part, "gpu/%u", gpu->number);
    snprintf(why, sizeof why, "%s", nvidia->why);
    if (!failure) {
        unsigned status = offer_energy_and_power(probe, gpu);

        failure = jt_nvml_errno(status);
        snprintf(why, sizeof why, "NVML cannot read %s: %s", part,
                 gpu->fenced ? "this process has no access to it" : jt_nvml_text(status));
    }
    probe->add_part(probe, part, gpu->hidden ? JTAP_PART_HIDDEN : 0, failure ? why : NULL);
    if (jt_nvidia_module_of(nvidia, gpu, &module) && module.hidden)
        probe->add_part(probe, module.domain, JTAP_PART_HIDDEN, NULL);
    if (failure && !gpu->hidden)
        probe->explain(probe, failure, NULL, "%s", why);
    return failure;
}

static int nvml_detect(struct jtap_probe *probe)
{
    if (jt_nvidia_driver_present(probe) || jt_gpus_include(probe, "nvidia"))
        return 0;
    return probe->explain(probe, -ENOENT, NULL, "no NVIDIA driver: there is no /dev/nvidiactl");
}

static int nvml_open(struct jtap_probe *probe)
{
    struct jt_nvidia *nvidia = probe->state = probe->alloc(probe, sizeof *nvidia);

    if (!nvidia || jt_nvidia_find(nvidia, probe) < 0)
        return -ENOMEM;
    if (nvidia->failure)
        probe->explain(probe, nvidia->failure, NULL, "%s", nvidia->why);
    if (jt_nvidia_choose(nvidia, probe) < 0)
        return -ENOMEM;

    int status = nvidia->failure ? nvidia->failure : -ENODEV;

    for (size_t i = 0; i < nvidia->count; i++) {
        int failure = add_gpu(probe, &nvidia->gpus[i]);

        if (!failure || (status != 0 && !nvidia->gpus[i].hidden))
            status = failure;
    }
    return status ? probe->explain(probe, status, NULL, "NVML shows this process no GPU") : 0;
}

static int nvml_list(struct jtap_probe *probe)
{
    struct jt_nvidia *nvidia = probe->state;

    for (size_t i = 0; i < nvidia->count; i++) {
        struct jt_nvidia_gpu *gpu = &nvidia->gpus[i];

        if (gpu->handle && !is_asleep(probe, gpu)) {
            offer(probe, gpu, POWER_LIMIT);
            offer(probe, gpu, TEMPERATURE);
        }
    }
    return 0;
}

static void nvml_close(struct jtap_probe *probe)
{
    struct jt_nvidia *nvidia = probe->state;

    if (nvidia && nvidia->started && nvidia->nvml.shutdown)
        nvidia->nvml.shutdown();
}

/* Without persistence mode, starting NVML takes a second or more for each GPU. */
JTAP_SOURCE(nvml, .summary = "NVIDIA GPUs, through NVML", .priority = 20,
            .timeout_ns = 10 * JT_SECOND, .detect = nvml_detect, .open = nvml_open,
            .list = nvml_list, .read = nvml_read, .close = nvml_close);
