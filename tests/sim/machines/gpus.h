/* GPUs as /sys shows them. */
#ifndef SIM_MACHINES_GPUS_H
#define SIM_MACHINES_GPUS_H

#include "sim/machine.h"

enum sim_gpu_model {
    SIM_GPU_NVIDIA,
    SIM_GPU_RADEON,
    SIM_GPU_MI250X, /* one die: a card is two of these, at neighbouring addresses */
    SIM_GPU_MI300A,
    SIM_GPU_I915,
    SIM_GPU_XE,
};

/*
 * Adds the PCI device at `address` ("0000:3b:00.0"), bound to its driver, and returns its folder:
 * "/sys/devices/pci0000:00/ADDRESS". A Radeon whose hwmon/hwmonN/in1_label is "vddnb" is an APU.
 */
const char *sim_gpu_device(struct sim_machine *machine, enum sim_gpu_model model,
                           const char *address);

/* Any PCI device, with its class as /sys gives it: 0x030000. `driver` may be NULL. */
const char *sim_pci_device(struct sim_machine *machine, const char *address, unsigned pci_class,
                           unsigned vendor, unsigned device, const char *driver);

/* Lets it suspend at run time, and says whether it is suspended now. */
void sim_gpu_set_asleep(struct sim_machine *machine, const char *address, bool asleep);

#endif
