/* What a GPU adds to jouletap's CPU time, with a stand-in NVML that is as dear as an H200's. */
#include "bench.h"

#include "sim/machines/nvidia.h"

#include <stdlib.h>

#ifdef DEAR_NVML_FOLDER

/* Start-up is left out: it is the same however long the run. */
static double percent_of_a_core(struct rig *rig, const char *const *command)
{
    const double seconds = 12;
    pid_t child = spawn(command, (struct streams){0});
    clockid_t clock;

    rig_wait(rig, 1.5);
    if (clock_getcpuclockid(child, &clock))
        die("jouletap run", "it has ended");

    int64_t used_ns = -jt_clock_read(clock);

    rig_wait(rig, seconds);
    used_ns += jt_clock_read(clock);
    terminate(child);
    return 100 * jt_seconds(used_ns) / seconds;
}

#define RUN(...) COMMAND(JOULETAP_COMMAND, "run", __VA_ARGS__, "--", "sleep", "60")

void bench_gpu(void)
{
    struct rig *rig = rig_new(SIX_ZONES);
    const char *recording = sim_path(rig->machine, "%s/gpu.jtap", sim_sysroot(rig->machine));

    sim_nvidia_card(rig->machine, 0, SIM_H100, 300);
    setenv("LD_LIBRARY_PATH", DEAR_NVML_FOLDER, true);

    double without = percent_of_a_core(rig, RUN("-o", recording, "--source", "powercap"));
    double resting = percent_of_a_core(rig, RUN("-o", recording)) - without;
    double paced = percent_of_a_core(rig, RUN("-o", recording, "--interval", "100ms")) - without;

    if (paced < 2.5)
        die("the stand-in NVML", "it was not read, or costs less than the real one");
    ROW("CPU for a GPU in a recorded run", "%", resting, .peer = {paced, "--interval 100ms"},
        .target = AT_MOST(0.5, UNITS));
}

#else

void bench_gpu(void)
{
    skip("needs a build with JOULETAP_DLOPEN");
}

#endif
