#include "sim/machines/gpus.h"

#define DEVICES "/devices/pci0000:00"

static const struct {
    const char *driver;
    unsigned vendor, device;
} models[] = {
    [SIM_GPU_NVIDIA] = {"nvidia", 0x10de, 0x2330}, [SIM_GPU_RADEON] = {"amdgpu", 0x1002, 0x73bf},
    [SIM_GPU_MI250X] = {"amdgpu", 0x1002, 0x7408}, [SIM_GPU_MI300A] = {"amdgpu", 0x1002, 0x74a0},
    [SIM_GPU_I915] = {"i915", 0x8086, 0x0bd5},     [SIM_GPU_XE] = {"xe", 0x8086, 0xe20b},
};

static const char *file_of(struct sim_machine *machine, const char *address, const char *name)
{
    return sim_path(machine, "/sys" DEVICES "/%s/%s", address, name);
}

const char *sim_pci_device(struct sim_machine *machine, const char *address, unsigned pci_class,
                           unsigned vendor, unsigned device, const char *driver)
{
    sim_write(machine, file_of(machine, address, "class"), "0x%06x\n", pci_class);
    sim_write(machine, file_of(machine, address, "vendor"), "0x%04x\n", vendor);
    sim_write(machine, file_of(machine, address, "device"), "0x%04x\n", device);
    sim_write(machine, file_of(machine, address, "power/control"), "on\n");
    sim_write(machine, file_of(machine, address, "power/runtime_status"), "active\n");
    sim_symlink(machine, file_of(machine, address, "subsystem"), "../../../bus/pci");
    sim_symlink(machine, sim_path(machine, "/sys/bus/pci/devices/%s", address),
                sim_path(machine, "../../.." DEVICES "/%s", address));
    if (driver) {
        sim_symlink(machine, file_of(machine, address, "driver"),
                    sim_path(machine, "../../../bus/pci/drivers/%s", driver));
        sim_symlink(machine, sim_path(machine, "/sys/bus/pci/drivers/%s/%s", driver, address),
                    sim_path(machine, "../../../.." DEVICES "/%s", address));
    }
    return sim_path(machine, "/sys" DEVICES "/%s", address);
}

const char *sim_gpu_device(struct sim_machine *machine, enum sim_gpu_model model,
                           const char *address)
{
    return sim_pci_device(machine, address, 0x030000, models[model].vendor, models[model].device,
                          models[model].driver);
}

void sim_gpu_set_asleep(struct sim_machine *machine, const char *address, bool asleep)
{
    sim_write(machine, file_of(machine, address, "power/control"), "auto\n");
    sim_write(machine, file_of(machine, address, "power/runtime_status"), "%s\n",
              asleep ? "suspended" : "active");
}
