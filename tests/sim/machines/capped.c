#include "sim/machines/capped.h"

#include "library/base/sysroot.h"
#include "sim/machines/nvidia.h"
#include "sim/machines/rapl.h"

#include <math.h>

#define CPU_BUSY_WATTS 140.0
#define CPU_SPINNING_WATTS 90.0
#define GPU_BUSY_WATTS 290.0
#define SLOWEST (1.0 / 3) /* clock, as a part of the highest. A cap below that is out of reach */
#define DEAF "/deaf"

static double clock_under(double cap, double idle, double busy)
{
    return jt_clamp(cbrt((cap - idle) / (busy - idle)), SLOWEST, 1);
}

static double watts_at(double clock, double idle, double busy)
{
    return idle + (busy - idle) * pow(clock, 3);
}

static double cpu_clock(struct sim_caps caps, double busy)
{
    return fmin(clock_under(caps.cpu_watts, SIM_CPU_IDLE_WATTS, busy),
                caps.cpu_hertz / SIM_NO_CAPS.cpu_hertz);
}

struct sim_phases sim_job_phases(struct sim_job job, struct sim_caps caps)
{
    double cpu = cpu_clock(caps, CPU_BUSY_WATTS), spin = cpu_clock(caps, CPU_SPINNING_WATTS);
    double gpu = clock_under(caps.gpu_watts, SIM_GPU_IDLE_WATTS, GPU_BUSY_WATTS);

    return (struct sim_phases){{
        {job.cpu_seconds * (1 - job.clocked + job.clocked / cpu),
         watts_at(cpu, SIM_CPU_IDLE_WATTS, CPU_BUSY_WATTS), SIM_GPU_IDLE_WATTS},
        {job.gpu_seconds * (1 - job.clocked + job.clocked / gpu),
         watts_at(spin, SIM_CPU_IDLE_WATTS, CPU_SPINNING_WATTS),
         watts_at(gpu, SIM_GPU_IDLE_WATTS, GPU_BUSY_WATTS)},
    }};
}

static void take(double *cap, const char *sysroot, const char *path, double unit)
{
    uint64_t count;

    if (jt_path_u64(&count, sysroot, "%s", path) == 0)
        *cap = (double)count * unit;
}

struct sim_caps sim_caps_in_force(const char *sysroot)
{
    struct sim_caps caps = SIM_NO_CAPS;

    if (jt_path_exists(sysroot, DEAF))
        return caps;
    take(&caps.cpu_watts, sysroot, SIM_CAPPED_ZONE "/constraint_0_power_limit_uw", 1e-6);
    take(&caps.cpu_hertz, sysroot, SIM_CAPPED_POLICY "/scaling_max_freq", 1e3);
    take(&caps.gpu_watts, sysroot, "/nvml/0/limit", 1e-3);
    return caps;
}

SIM_MACHINE(capped_cpu)
{
    static const char *const files[][2] = {
        {SIM_CAPPED_ZONE "/enabled", "1"},
        {SIM_CAPPED_ZONE "/constraint_0_name", "long_term"},
        {SIM_CAPPED_ZONE "/constraint_0_power_limit_uw", "150000000"},
        {SIM_CAPPED_ZONE "/constraint_0_max_power_uw", "150000000"},
        {SIM_CAPPED_POLICY "/affected_cpus", "0 1"},
        {SIM_CAPPED_POLICY "/cpuinfo_min_freq", "1000000"},
        {SIM_CAPPED_POLICY "/cpuinfo_max_freq", "3000000"},
        {SIM_CAPPED_POLICY "/scaling_min_freq", "1000000"},
        {SIM_CAPPED_POLICY "/scaling_max_freq", "3000000"},
    };

    sim_x86_cpus(machine, &(struct sim_x86){.family = 6, .model = 0x55, .packages = 1});
    sim_rapl_socket(machine, 0, SIM_CPU_IDLE_WATTS, 20);
    for (size_t i = 0; i < JT_COUNT(files); i++)
        sim_write(machine, files[i][0], "%s\n", files[i][1]);
}

SIM_MACHINE(capped_gpu)
{
    sim_build(machine, "capped_cpu");
    sim_nvidia_card(machine, 0, SIM_V100, SIM_GPU_IDLE_WATTS);
    sim_write(machine, "/nvml/0/lowest_limit", "100000");
    sim_write(machine, "/nvml/0/clocks", "135 900 1530");
}

SIM_MACHINE(capped_deaf)
{
    sim_build(machine, "capped_cpu");
    sim_write(machine, DEAF, "%s", "");
}
