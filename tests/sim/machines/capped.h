/*
 * Machines with limits that can be set, and jobs whose power and speed follow them.
 *
 *   capped_cpu    cpu0 with a RAPL cap of 150 W and a clock of 1 to 3 GHz; mem0 at 20 W
 *   capped_gpu    the same, and gpu0, a V100 with a limit of 100 to 300 W. Locking its clock
 *                 has no effect
 *   capped_deaf   as capped_cpu, but what is set has no effect
 *
 * A part's power above idle goes with the cube of its clock, and a cap lowers the clock until the
 * power fits. The limits are plain files. Live, `work` runs a job.
 */
#ifndef SIM_MACHINES_CAPPED_H
#define SIM_MACHINES_CAPPED_H

#include "sim/machine.h"

#define SIM_CAPPED_ZONE "/sys/class/powercap/intel-rapl:0"
#define SIM_CAPPED_POLICY "/sys/devices/system/cpu/cpufreq/policy0"
#define SIM_CPU_IDLE_WATTS 30.0
#define SIM_GPU_IDLE_WATTS 50.0

/* The CPU works, then spins while the GPU works. Times are without limits. */
struct sim_job {
    double cpu_seconds, gpu_seconds;
    double clocked; /* the part of each that stretches as the clock falls; the rest awaits memory */
};

struct sim_caps {
    double cpu_watts, cpu_hertz, gpu_watts;
};

#define SIM_NO_CAPS ((struct sim_caps){150, 3e9, 300})

struct sim_phases {
    struct sim_phase {
        double seconds, cpu_watts, gpu_watts;
    } of[2];
};

/* What the files of such a machine say now. */
struct sim_caps sim_caps_in_force(const char *sysroot);

/* The truth about a job under those caps. */
struct sim_phases sim_job_phases(struct sim_job job, struct sim_caps caps);

#endif
