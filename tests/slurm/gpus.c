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

/* Two GPUs that idle at 60 W. The service reads them every 1.2 s, as it does by default. */
static void open_site_with_gpus(struct node *node)
{
    setenv("JOULETAP_SYSROOT", sim_sysroot(node->machine), true);
    for (unsigned gpu = 0; gpu < 2; gpu++) {
        sim_nvidia_card(node->machine, gpu, SIM_V100, 60);
        sim_write(node->machine, sim_path(node->machine, "/nvml/%u/utilisation", gpu), "0");
    }
    node->plan.interval_ns = 0;
    open_site(node);
    run(20);
}

/* Without a cgroup, so that its process is found as its slurmstepd's own. */
static pid_t start_gpu_job(unsigned id, double gpus)
{
    site.jobs[id] = (struct job){.step.slurmstepd = start_sleeper(), .grant = {1, gpus}};
    start_step(&site.jobs[id].step, id, JT_STEP_CONTAINED);
    return site.jobs[id].step.slurmstepd;
}

static double end_gpu_job(unsigned id)
{
    double joules = end_job(id);

    kill(site.jobs[id].step.slurmstepd, SIGKILL);
    waitpid(site.jobs[id].step.slurmstepd, NULL, 0);
    return joules;
}

/* The first GPU has three users, of which one is in no job. */
static void gpus_go_by_their_users_and_idle_by_those_allocated(void **state)
{
    struct sim_machine *machine = ((struct node *)*state)->machine;
    const double watts[] = {40 + 200, 80 + 100 + 150, 0};

    open_site_with_gpus(*state);

    pid_t first = start_gpu_job(1, 1), second = start_gpu_job(2, 2);

    start_gpu_job(3, 0);
    load_gpu(0, 60 + 400, sim_path(machine, "%d 40 %d 20 %d 20", first, second, getpid()));
    load_gpu(1, 60 + 150, sim_path(machine, "%d 80", second));
    run(60);
    for (unsigned i = 0; i < JT_COUNT(watts); i++) {
        double joules = 60 * (PARTS_IDLE_WATTS / 3 + watts[i]);

        assert_near(end_gpu_job(i + 1), joules, 0.01 * joules);
    }
    stop_slurmd();
}

/* A burst's energy shows only after NVML has stopped naming its user. */
static void bursts_count_once_and_for_their_job(void **state)
{
    const double idle = 120 * (PARTS_IDLE_WATTS / 2 + 60), work = 40 * 300;

    open_site_with_gpus(*state);

    const char *users = sim_path(site.node->machine, "%d 80", start_gpu_job(1, 1));

    start_gpu_job(2, 1);
    for (unsigned burst = 0; burst < 40; burst++) {
        load_gpu(0, 60 + 300, users);
        run(1);
        load_gpu(0, 60, "");
        run(2);
    }

    double busy = end_gpu_job(1), other = end_gpu_job(2);

    assert_near(busy + other, 2 * idle + work, 1.2 * 300);
    assert_near(busy, idle + work, 0.07 * (idle + work));
    assert_in_range(other, 0.85 * idle, idle);
    stop_slurmd();
}

static void bursts_leave_a_given_idle_power_alone(void **state)
{
    setenv("JOULETAP_IDLE", "gpu=120W", true);
    bursts_count_once_and_for_their_job(state);
    unsetenv("JOULETAP_IDLE");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        node_test(gpus_go_by_their_users_and_idle_by_those_allocated),
        node_test(bursts_count_once_and_for_their_job),
        node_test(bursts_leave_a_given_idle_power_alone),
    };

    unsetenv("JOULETAP_IDLE");
    return cmocka_run_group_tests(tests, NULL, NULL);
}
