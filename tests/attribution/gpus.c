/* A GPU's energy, by the utilisation that NVML gives for each process. */
#include "analysis/attribution/census.h"
#include "attribution/host.h"
#include "sim/machines/nvidia.h"

#include <stdlib.h>
#include <unistd.h>

#define GPU_IDLE_WATTS 60.0

static struct host host_with_gpu(struct sim_machine *machine)
{
    struct host host = host_new(machine, true);

    setenv("JOULETAP_SYSROOT", sim_sysroot(machine), true);
    sim_nvidia_card(machine, 0, SIM_V100, GPU_IDLE_WATTS);
    sim_write(machine, "/nvml/0/utilisation", "0");
    return host;
}

/* This process has 60 % of the GPU's time and its parent 20 %, at 5 W for each per cent. */
static void load_gpu(struct sim_machine *machine)
{
    sim_part_set_watts(sim_part(machine, "gpu0"), GPU_IDLE_WATTS + 400);
    sim_write(machine, "/nvml/0/utilisation", "80");
    sim_write(machine, "/nvml/0/processes", "%d 60 %d 20", getpid(), getppid());
}

static void processes_get_a_gpus_power_above_idle(void **state)
{
    struct host host = host_with_gpu(*state);
    struct jt_census *census =
        jt_census_open(open_meter(*state, NULL), &(struct jt_census_options){.processes = true});

    host_run(&host, 5, 0, 0);
    assert_near(jt_census_step(census)->idle_watts, PARTS_IDLE_WATTS + GPU_IDLE_WATTS, 2);
    load_gpu(*state);
    host_run(&host, 5, 0, 0);

    const struct jt_consumer *list = jt_census_step(census)->processes.list;

    assert_int_equal(list[0].pid, getpid());
    assert_near(list[0].gpu_watts, 300, 5);
    assert_int_equal(list[1].pid, getppid());
    assert_near(list[1].gpu_watts, 100, 2);
    jt_census_close(census);
}

static struct jt_attribution share_of_five_seconds(struct host *host)
{
    struct subject subject;

    subject_open(&subject, host, "cpu=60,mem=10,gpu=60");
    host_run(host, 5, 0, 0);
    subject_step(&subject, (struct jt_use){.gpus = {0.6 * 5}});
    return subject_close(&subject);
}

static void a_gpu_with_unknown_users_is_not_guessed_at(void **state)
{
    struct host host = host_with_gpu(*state);

    load_gpu(*state);

    struct jt_attribution share = share_of_five_seconds(&host);

    assert_near(share.gpu_joules, 5 * 300, 30);
    assert_true(share.crowded && share.undivided_joules == 0);

    /* Busy with no process named, as in some sandboxes; then refusing, as under MIG. */
    for (unsigned status = 0; status <= JT_NVML_ERROR_NOT_SUPPORTED; status += 3) {
        sim_write(*state, "/nvml/0/processes", "%s", "");
        sim_nvml_fail(*state, "0/processes", status, 0);
        share = share_of_five_seconds(&host);
        assert_near(share.joules, 0, 0);
        assert_near(share.undivided_joules, 5 * 400, 40);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        machine_test(processes_get_a_gpus_power_above_idle),
        machine_test(a_gpu_with_unknown_users_is_not_guessed_at),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
