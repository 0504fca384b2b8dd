/*
 * work CPU_SECONDS GPU_SECONDS [CLOCKED]
 *
 * A job for the live machines of machines/capped.h. It draws the power and takes the time that the
 * limits in force allow. CLOCKED is 0.5 unless given.
 */
#include "library/base/parse.h"
#include "sim/machines/capped.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* A machine may lack the part. */
static void draw(const char *sysroot, const char *part, double watts)
{
    char path[PATH_MAX];

    snprintf(path, sizeof path, "%s/watts/%s", sysroot, part);

    FILE *file = fopen(path, "r+e");

    if (file) {
        fprintf(file, "%f\n", watts);
        fclose(file);
    }
}

int main(int argc, char **argv)
{
    const char *sysroot = getenv("JOULETAP_SYSROOT");
    struct sim_job job = {.clocked = 0.5};

    if (!sysroot || argc < 3 || !jt_parse_double(argv[1], &job.cpu_seconds) ||
        !jt_parse_double(argv[2], &job.gpu_seconds) ||
        (argc > 3 && !jt_parse_double(argv[3], &job.clocked))) {
        fputs("usage: simulate MACHINE -- work CPU_SECONDS GPU_SECONDS [CLOCKED]\n", stderr);
        return 2;
    }

    const struct sim_phases phases = sim_job_phases(job, sim_caps_in_force(sysroot));

    for (const struct sim_phase *phase = phases.of; phase < phases.of + JT_COUNT(phases.of);
         phase++) {
        if (phase->seconds == 0)
            continue;
        draw(sysroot, "cpu0", phase->cpu_watts);
        draw(sysroot, "gpu0", phase->gpu_watts);
        usleep((useconds_t)(phase->seconds * 1e6));
    }
    draw(sysroot, "cpu0", SIM_CPU_IDLE_WATTS);
    draw(sysroot, "gpu0", SIM_GPU_IDLE_WATTS);
    return 0;
}
