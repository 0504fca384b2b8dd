/* Jobs that share NVIDIA's GPUs, whose users NVML tells. */
#include "site.h"

#include "sim/machines/nvidia.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static pid_t start_sleeper(void)
{
    pid_t pid = fork();

    if (pid == 0)
        _exit((int)sleep(60));
    assert_true(pid > 0);
    return pid;
}

static void load_gpu(unsigned gpu, double watts, const char *users)
{
    struct sim_machine *machine = site.node->machine;

    sim_part_set_watts(sim_part(machine, sim_path(machine, "gpu%u", gpu)), watts);
    sim_write(machine, sim_path(machine, "/nvml/%u/utilisation", gpu), *users ? "80" : "0");
    sim_write(machine, sim_path(machine, "/nvml/%u/processes", gpu), "%s", users);
}

/* Each GPU idles at 60 W. The first has three users, of which one is in no job. */
static void gpus_go_by_their_users_and_idle_by_those_allocated(void **state)
{
    struct sim_machine *machine = ((struct node *)*state)->machine;
    const pid_t pids[] = {start_sleeper(), start_sleeper(), start_sleeper()};
    const double gpus[] = {1, 2, 0}, watts[] = {40 + 200, 80 + 100 + 150, 0};

    setenv("JOULETAP_SYSROOT", sim_sysroot(machine), true);
    for (unsigned gpu = 0; gpu < 2; gpu++) {
        sim_nvidia_card(machine, gpu, SIM_V100, 60);
        sim_write(machine, sim_path(machine, "/nvml/%u/utilisation", gpu), "0");
    }
    open_site(*state);
    run(20);
    for (unsigned i = 0; i < JT_COUNT(pids); i++) {
        site.jobs[i + 1] = (struct job){.step.slurmstepd = pids[i], .grant = {1, gpus[i]}};
        start_step(&site.jobs[i + 1].step, i + 1, JT_STEP_CONTAINED);
    }
    load_gpu(0, 60 + 400, sim_path(machine, "%d 40 %d 20 %d 20", pids[0], pids[1], getpid()));
    load_gpu(1, 60 + 150, sim_path(machine, "%d 80", pids[1]));
    run(60);
    for (unsigned i = 0; i < JT_COUNT(pids); i++) {
        double joules = 60 * (PARTS_IDLE_WATTS / 3 + watts[i]);

        assert_near(end_job(i + 1), joules, 0.01 * joules);
        kill(pids[i], SIGKILL);
        waitpid(pids[i], NULL, 0);
    }
    stop_slurmd();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        node_test(gpus_go_by_their_users_and_idle_by_those_allocated),
    };

    unsetenv("JOULETAP_IDLE");
    return cmocka_run_group_tests(tests, NULL, NULL);
}
