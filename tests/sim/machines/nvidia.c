#include "sim/machines/nvidia.h"

#include "sim/machines/gpus.h"
#include "sim/machines/rapl.h"

static const struct {
    const char *name;
    unsigned pci_id, capability;
    int period_ms, instant_window_ms, plain_window_ms;
    int limit_watts, highest_limit_watts, module_limit_watts;
} models[] = {
    [SIM_H100] = {"NVIDIA H100 80GB HBM3", 0x2330, 90, 100, 25, 1000, 700, 700, 0},
    [SIM_GH200] = {"NVIDIA GH200 480GB", 0x2342, 90, 100, 25, 1000, 900, 900, 1000},
    [SIM_GB200] = {"NVIDIA GB200", 0x2941, 100, 100, 25, 1000, 1200, 1200, 2700},
    [SIM_LAPTOP_RTX] = {"NVIDIA GeForce RTX 4060 Laptop GPU", 0x28e0, 89, 100, 100, 1000, 80, 95,
                        0},
    [SIM_V100] = {"Tesla V100-SXM2-16GB", 0x1db1, 70, 20, 10, 10, 300, 300, 0},
    [SIM_P100] = {"Tesla P100-SXM2-16GB", 0x15f9, 60, 20, 10, 10, 300, 300, 0},
};

static const char *file_of(struct sim_machine *machine, unsigned index, const char *name)
{
    return sim_path(machine, "/nvml/%u/%s", index, name);
}

static void add_sensor(struct sim_machine *machine, const char *path, struct sim_sensor_spec spec,
                       int window_ms)
{
    spec.unit = 1e-3;
    spec.power = window_ms > 0;
    spec.window_ns = window_ms * JT_MILLISECOND;
    spec.start = spec.power ? 0 : (uint64_t)sim_random(machine, 1e9, 1e12);
    sim_sensor_file(machine, path, sim_sensor_new(machine, &spec), 1);
}

/* The name of a part that draws nothing real: only that reading sees it. */
static const char *error_of(struct sim_machine *machine, unsigned index,
                            enum sim_nvml_reading reading)
{
    return sim_path(machine, "nvml%u_%s_error", index,
                    reading == SIM_NVML_COUNTER ? "counter" : "power");
}

void sim_nvml_misreport(struct sim_machine *machine, unsigned index, enum sim_nvml_reading reading,
                        double watts)
{
    sim_part_set_watts(sim_part(machine, error_of(machine, index, reading)), watts);
}

void sim_nvml_gpu(struct sim_machine *machine, unsigned index, const struct sim_nvidia *gpu)
{
    int instant_ms = models[gpu->model].instant_window_ms;
    const struct sim_sensor_spec alone = {
        .parts = {sim_part_new(machine, error_of(machine, index, SIM_NVML_POWER), 0), gpu->part},
        .period_ns = models[gpu->model].period_ms * JT_MILLISECOND,
    };
    struct sim_sensor_spec module = alone;

    memcpy(module.parts + 2, gpu->module, sizeof gpu->module);

    struct sim_sensor_spec counter = gpu->model == SIM_GH200 ? module : alone;

    counter.parts[0] = sim_part_new(machine, error_of(machine, index, SIM_NVML_COUNTER), 0);
    sim_write(machine, file_of(machine, index, "uuid"),
              "GPU-c0ffee%02x-1111-2222-3333-444455556666", index);
    sim_write(machine, file_of(machine, index, "name"), "%s", models[gpu->model].name);
    sim_write(machine, file_of(machine, index, "address"), "%s", gpu->address);
    sim_write(machine, file_of(machine, index, "model"), "%u",
              models[gpu->model].pci_id << 16 | 0x10de);
    sim_write(machine, file_of(machine, index, "capability"), "%u", models[gpu->model].capability);
    sim_write(machine, file_of(machine, index, "limit"), "%d000", models[gpu->model].limit_watts);
    sim_write(machine, file_of(machine, index, "highest_limit"), "%d000",
              models[gpu->model].highest_limit_watts);
    sim_write(machine, file_of(machine, index, "temperature"), "61");

    add_sensor(machine, file_of(machine, index, "power"), alone,
               models[gpu->model].plain_window_ms);
    if (gpu->model != SIM_P100)
        add_sensor(machine, file_of(machine, index, "energy"), counter, 0);
    if (!gpu->old_driver)
        add_sensor(machine, file_of(machine, index, "instant"), alone, instant_ms);
    if (models[gpu->model].module_limit_watts && !gpu->old_driver) {
        add_sensor(machine, file_of(machine, index, "module"), module, 1000);
        sim_write(machine, file_of(machine, index, "module_limit"), "%d000",
                  models[gpu->model].module_limit_watts);
    }
}

const char *sim_nvidia_card(struct sim_machine *machine, unsigned index,
                            enum sim_nvidia_model model, double watts)
{
    const struct sim_nvidia gpu = {
        .model = model,
        .address = sim_path(machine, "0000:%02x:00.0", 0x18 + 0x13 * index),
        .part = sim_part_new(machine, sim_path(machine, "gpu%u", index), watts),
    };

    sim_gpu_device(machine, SIM_GPU_NVIDIA, gpu.address);
    sim_nvml_gpu(machine, index, &gpu);
    return gpu.address;
}

void sim_nvml_fail(struct sim_machine *machine, const char *what, unsigned status, unsigned except)
{
    sim_write(machine, sim_path(machine, "/nvml/%s.error", what), "%u %u", status, except);
}

SIM_MACHINE(eight_gpus)
{
    for (unsigned socket = 0; socket < 2; socket++)
        sim_rapl_socket(machine, socket, 200, 20);
    for (unsigned i = 0; i < 8; i++)
        sim_nvidia_card(machine, i, SIM_H100, 300 + 10 * i);
}

SIM_MACHINE(grace_hopper)
{
    sim_build(machine, "grace");

    const struct sim_nvidia gpu = {
        .model = SIM_GH200,
        .address = "0009:01:00.0",
        .part = sim_part(machine, "gpu0"),
        .module = {sim_part(machine, "cores"), sim_part(machine, "sysio"),
                   sim_part(machine, "memory")},
    };

    sim_nvml_gpu(machine, 0, &gpu);
}

SIM_MACHINE(power9_nvml)
{
    sim_build(machine, "power9");
    for (unsigned i = 0; i < 6; i++) {
        const struct sim_nvidia gpu = {
            .model = SIM_V100,
            .address = sim_path(machine, "00%s:%02u:00.0", i < 3 ? "04" : "35", i < 3 ? i + 4 : i),
            .part = sim_part(machine, sim_path(machine, "gpu%u", i)),
        };

        sim_nvml_gpu(machine, i, &gpu);
    }
}
