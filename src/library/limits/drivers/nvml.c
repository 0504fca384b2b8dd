/* NVIDIA's GPUs. */
#include "library/limits/driver.h"
#include "library/sources/common/nvml_api.h"

enum {
    MOST_CLOCKS = 1024
};

/* What is enforced includes a BMC's limit. */
static void add_power(struct jt_control_search *search, const struct jt_nvml *nvml,
                      struct jt_nvml_device *device, int number)
{
    unsigned enforced, usual = 0, lowest = 0, highest;

    if (JT_NVML_CALL(nvml, power_limit, device, &enforced) != JT_NVML_SUCCESS)
        return;
    (void)JT_NVML_CALL(nvml, default_limit, device, &usual);
    if (!search->gentle)
        (void)JT_NVML_CALL(nvml, limit_range, device, &lowest, &highest);

    struct jt_control part = {.found = {JT_LIMIT_GPU, number, enforced / 1e3},
                              .usual = usual / 1e3,
                              .lowest = lowest / 1e3,
                              .step = 1,
                              .driver = "nvml"};

    jt_search_add_knob(search, jt_search_add(search, part), "",
                       (struct jt_knob){search->gpus[number].address, .unit = 1e-3});
}

/* NVML does not tell whether clocks are locked, so they are taken not to be. */
static void add_clock(struct jt_control_search *search, const struct jt_nvml *nvml,
                      struct jt_nvml_device *device, int number)
{
    unsigned memory_mhz, mhz[MOST_CLOCKS], count = MOST_CLOCKS;
    struct jt_control part = {.found = {JT_LIMIT_GPU_CLOCK, number, 0},
                              .lowest = NAN,
                              .step = 1e6,
                              .driver = "nvml",
                              .blind = true};

    if (JT_NVML_CALL(nvml, highest_clock, device, JT_NVML_CLOCK_MEM, &memory_mhz) ||
        JT_NVML_CALL(nvml, clock_steps, device, memory_mhz, &count, mhz))
        return;
    for (unsigned i = 0; i < JT_MIN(count, (unsigned)MOST_CLOCKS); i++) {
        part.usual = part.found.value = fmax(part.found.value, mhz[i] * 1e6);
        part.lowest = fmin(part.lowest, mhz[i] * 1e6);
    }
    jt_search_add_knob(
        search, jt_search_add(search, part), "",
        (struct jt_knob){search->gpus[number].address, .unit = 1e6, .dormant = true});
}

/* A sysroot never takes in the GPUs of the machine that it is on: only a stand-in's. */
static bool start(const struct jt_control_search *search, struct jt_nvml *nvml)
{
    char why[256];

    return !search->without_nvml &&
           (!*search->root || jt_vendor_library_supplied(&jt_nvml_library)) &&
           jt_vendor_library_load(&jt_nvml_library, nvml, why, sizeof why) == 0 &&
           nvml->init() == JT_NVML_SUCCESS;
}

void jt_find_nvml_controls(struct jt_control_search *search)
{
    const struct jt_gpu *gpu;
    struct jt_nvml nvml;
    bool started = false;

    for (int number = 0; (gpu = jt_search_gpu(search, number)); number++) {
        struct jt_nvml_device *device;

        if (!jt_search_reaches(search, gpu, "nvidia"))
            continue;
        if (!started && !(started = start(search, &nvml)))
            return;
        if (JT_NVML_CALL(&nvml, by_address, gpu->address, &device) != JT_NVML_SUCCESS)
            continue;
        if (jt_search_wants(search, JT_LIMIT_GPU))
            add_power(search, &nvml, device, number);
        if (jt_search_wants(search, JT_LIMIT_GPU_CLOCK) && !search->gentle)
            add_clock(search, &nvml, device, number);
    }
    /* The guardian stays a client: the driver may unload after its last one, and lose the limits.
     */
    if (started && search->gentle && nvml.shutdown)
        nvml.shutdown();
}

double jt_read_nvml_clock(struct jt_control_search *search, int device)
{
    const struct jt_gpu *gpu = jt_search_gpu(search, device);
    struct jt_nvml_device *handle;
    struct jt_nvml nvml;
    unsigned mhz;

    if (!gpu || !jt_search_reaches(search, gpu, "nvidia") || !start(search, &nvml))
        return NAN;

    bool read = JT_NVML_CALL(&nvml, by_address, gpu->address, &handle) == JT_NVML_SUCCESS &&
                JT_NVML_CALL(&nvml, clock, handle, JT_NVML_CLOCK_GRAPHICS, &mhz) == JT_NVML_SUCCESS;

    if (nvml.shutdown)
        nvml.shutdown();
    return read ? mhz * 1e6 : (double)NAN;
}
