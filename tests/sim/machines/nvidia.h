/*
 * NVIDIA GPUs for the fake library in tests/gpu, which answers from the files in /nvml/INDEX under
 * JOULETAP_SYSROOT. A command finds it with LD_LIBRARY_PATH=build/tests/gpu/fakes.
 *
 *   eight_gpus     cpu0, cpu1 at 200 W; mem0, mem1 at 20 W; gpuN at 300 + 10 N W. 3,120 W
 *   grace_hopper   the machine "grace", with NVML beside its ACPI meters
 *   power9_nvml    the machine "power9", with NVML beside its sensors for three GPUs each
 */
#ifndef SIM_MACHINES_NVIDIA_H
#define SIM_MACHINES_NVIDIA_H

#include "sim/machine.h"

enum sim_nvidia_model {
    SIM_H100,
    SIM_GH200,
    SIM_GB200,
    SIM_LAPTOP_RTX, /* limited to 80 W, and to 95 W at most */
    SIM_V100,
    SIM_P100, /* no energy counter */
};

struct sim_nvidia {
    enum sim_nvidia_model model;
    const char *address; /* its device in /sys is not added here */
    struct sim_part *part;
    struct sim_part *module[4]; /* GH200, GB200: the rest of its module */
    bool old_driver;            /* no field values */
};

/* Its UUID is "GPU-c0ffee0INDEX-...". Indices must run from 0 without a hole. */
void sim_nvml_gpu(struct sim_machine *machine, unsigned index, const struct sim_nvidia *gpu);

/* Adds the part gpuINDEX, its device in /sys, and its files for NVML. Returns its address. */
const char *sim_nvidia_card(struct sim_machine *machine, unsigned index,
                            enum sim_nvidia_model model, double watts);

/*
 * Makes `what` fail with NVML's `status`, or work again with 0: "init", "0/handle", "0/energy",
 * "0/instant", "0/power", or "0/reads" for all values. Every `except`th call still works.
 */
void sim_nvml_fail(struct sim_machine *machine, const char *what, unsigned status, unsigned except);

enum sim_nvml_reading {
    SIM_NVML_COUNTER,
    SIM_NVML_POWER, /* instantaneous and plain */
};

/* From now on, that reading shows `watts` more than the truth, or less if they are negative. */
void sim_nvml_misreport(struct sim_machine *machine, unsigned index, enum sim_nvml_reading reading,
                        double watts);

#endif
