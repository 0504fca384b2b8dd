/* Jobs that share a node: slurmd's divider and the steps' readings, against the true joules. */
#include "site.h"

#include "sim/internal.h"
#include "support/channels.h"

#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static void a_job_alone_keeps_the_nodes_joules_even_without_slurmd(void **state)
{
    open_site(*state);

    double before = truth();

    start_job(1, 0, 1, 1);
    run(10);
    stop_slurmd();
    run(50);
    assert_near(end_job(1), truth() - before, 5);
    assert_int_equal(site.questions, 0);
}

static void work_goes_by_use_and_idle_power_by_allocation(void **state)
{
    open_site(*state);
    start_job(1, 0, 1, 1);
    start_job(2, 0, 1, 0);
    start_job(3, 1, 2, 0.5);
    run(60);

    struct jt_odometer_reading first = read_step(&site.jobs[1].step);
    double watts = PARTS_IDLE_WATTS / 4 + PARTS_WATTS_A_CPU(0);

    assert_near(first.watts, watts, 0.2);
    assert_near(first.mean_watts, watts, 0.2);
    assert_near(end_job(1), 60 * watts, 15);
    assert_near(end_job(2), 60 * PARTS_IDLE_WATTS / 4, 15);
    assert_near(end_job(3), 60 * (PARTS_IDLE_WATTS / 2 + 0.5 * PARTS_WATTS_A_CPU(1)), 15);
    assert_int_equal(site.questions, 3);
    stop_slurmd();
}

static void a_job_has_the_node_before_and_after_another(void **state)
{
    open_site(*state);
    start_job(1, 0, 1, 1);
    run(25);
    start_job(2, 1, 1, 1);
    run(20);
    assert_near(end_job(2), 20 * (PARTS_IDLE_WATTS / 2 + PARTS_WATTS_A_CPU(1)), 15);
    run(15);
    assert_near(end_job(1), 50 * PARTS_IDLE_WATTS + 60 * PARTS_WATTS_A_CPU(0), 15);
    stop_slurmd();
}

static void a_new_slurmd_knows_the_idle_power_of_a_busy_node(void **state)
{
    open_site(*state);
    start_job(1, 0, 2, 2);
    start_job(2, 1, 2, 0);
    run(5);
    stop_slurmd();
    run(2);
    start_slurmd();
    run(53);
    /* Its work is lost for the two seconds. */
    assert_near(end_job(1), 30 * PARTS_IDLE_WATTS + 58 * 2 * PARTS_WATTS_A_CPU(0), 15);
    assert_near(end_job(2), 30 * PARTS_IDLE_WATTS, 15);
    stop_slurmd();
}

static void a_controller_that_was_down_is_asked_again(void **state)
{
    open_site(*state);
    site.controller_is_down = true;
    start_job(1, 0, 1, 0);
    start_job(2, 1, 3, 0);
    run(20);
    assert_in_range(site.questions, 4, 10);
    site.controller_is_down = false;
    run(20);
    read_step(&site.jobs[2].step);
    run(10);
    assert_near(read_step(&site.jobs[2].step).watts, 0.75 * PARTS_IDLE_WATTS, 0.5);
    assert_near(end_job(1) + end_job(2), 50 * PARTS_IDLE_WATTS, 15);
    stop_slurmd();
}

/* From Slurm 23.11, "scontrol reconfigure" starts a new slurmd before the old one ends. */
static void a_second_slurmd_takes_over_within_a_second(void **state)
{
    struct jt_roster old;

    open_site(*state);
    start_job(1, 0, 1, 0);
    start_job(2, 1, 1, 0);
    run(5);
    stop_slurmd();
    assert_true(jt_roster_open(&old, site.place) && jt_roster_claim(&old));
    start_slurmd();
    jt_roster_close(&old);
    run(15);
    assert_near(end_job(1), 10 * PARTS_IDLE_WATTS, 15);
    end_job(2);
    stop_slurmd();
}

static void a_shared_node_without_slurmd_gives_no_value(void **state)
{
    open_site(*state);
    start_job(1, 0, 1, 1);
    start_job(2, 1, 1, 1);
    run(10);
    stop_slurmd();
    run(5);
    assert_contains(read_step(&site.jobs[1].step).trouble, "slurmd has not divided");
    assert_true(isnan(end_job(1)) && isnan(end_job(2)));
}

static void a_gpu_that_tells_no_users_goes_to_the_jobs_that_have_one(void **state)
{
    struct node *node = *state;

    add_counter(node->machine, "cpu/0", 100, 0);
    add_counter(node->machine, "gpu/0", 300, 0);
    open_site(node);
    start_job(1, 0, 1, 0);
    site.jobs[1].grant.gpus = 1;
    start_job(2, 1, 3, 0);
    run(10);
    assert_near(end_job(1), 10 * (25 + 300), 5);
    assert_near(end_job(2), 10 * 75, 5);
    stop_slurmd();
}

/* As a BMC's, it gives the mean power of each second. */
static void a_slow_sensor_of_the_node_bills_bursts_to_their_job(void **state)
{
    static const char *const parts[] = {"cpu0", "cpu1", "mem0", "mem1", "board"};
    struct sim_sensor_spec spec = {
        .period_ns = JT_SECOND, .window_ns = JT_SECOND, .unit = 1, .power = true};
    struct node *node = *state;

    open_site(node);
    stop_slurmd();
    for (size_t i = 0; i < JT_COUNT(parts); i++)
        spec.parts[i] = sim_part(node->machine, parts[i]);
    sim_channel(node->machine, sim_sensor_new(node->machine, &spec),
                &(struct jtap_channel_spec){.domain = "node", .period_ns = JT_SECOND});
    start_service(node);
    run(10);
    start_slurmd();
    run(20);
    start_job(1, 1, 2, 0);
    start_job(2, 0, 2, 0);
    for (unsigned phase = 1; phase <= 20; phase++) {
        site.jobs[1].busy_cpus = 2 * (phase % 2);
        run(3);
    }

    double idle = 30 * (PARTS_IDLE_WATTS + BOARD_IDLE_WATTS);

    assert_near(end_job(1), idle + 60 * (PARTS_WATTS_A_CPU(1) + BOARD_WATTS_A_CPU), 60);
    assert_near(end_job(2), idle, 30);
    stop_slurmd();
}

/* Without PrologFlags=Contain. */
static void steps_that_slurm_adds_up_count_once(void **state)
{
    struct step *script = &site.jobs[1].step, *one = &site.jobs[2].step, *two = &site.jobs[3].step;

    open_site(*state);
    start_step(script, 1, JT_STEP_SCRIPT);
    run(3);
    start_step(one, 1, JT_STEP_TASKS);
    run(10);
    start_step(two, 1, JT_STEP_TASKS);
    run(10);
    assert_near(end_step(one), 15 * PARTS_IDLE_WATTS, 5);
    assert_near(end_step(two), 5 * PARTS_IDLE_WATTS, 5);
    run(2);
    assert_near(end_step(script), 5 * PARTS_IDLE_WATTS, 5);
    stop_slurmd();
}

static void a_killed_step_shares_nothing(void **state)
{
    open_site(*state);

    pid_t child = fork();
    int status;

    if (child == 0) {
        struct jt_roster roster;

        _exit(!jt_roster_open(&roster, site.place) ||
              !jt_roster_join(&roster, (struct jt_roster_step){.job = 2}));
    }
    assert_true(waitpid(child, &status, 0) == child && status == 0);
    start_job(1, 0, 1, 0);
    run(10);
    assert_near(end_job(1), 10 * PARTS_IDLE_WATTS, 5);
    stop_slurmd();
}

static void a_cgroup_that_a_user_made_is_not_the_jobs(void **state)
{
    if (geteuid() != 0)
        skip();
    open_site(*state);
    start_job(1, 0, 1, 1);
    assert_int_equal(chown(node_path(*state, "sys/fs/cgroup/slurmstepd.scope/job_1"), 5, 5), 0);
    start_job(2, 1, 1, 0);
    run(10);
    assert_near(end_job(1), 5 * PARTS_IDLE_WATTS, 50);
    end_job(2);
    stop_slurmd();
}

/* ---- Any schedule --------------------------------------------------------------------------- */

#define FULL_WATTS (PARTS_IDLE_WATTS + 2 * PARTS_WATTS_A_CPU(0) + 2 * PARTS_WATTS_A_CPU(1))

static bool chance(double probability)
{
    return sim_random(site.node->machine, 0, 1) < probability;
}

static double free_cpus(unsigned socket)
{
    double cpus = CPUS / 2.0;

    for (unsigned id = 1; id <= JOBS; id++)
        if (site.jobs[id].running && site.jobs[id].socket == socket)
            cpus -= site.jobs[id].grant.cpus;
    return cpus;
}

/* Returns the true joules of the outage. */
static double restart_something(void)
{
    double before = truth(), seconds = sim_random(site.node->machine, 0.1, 2);

    if (chance(0.7)) {
        kill_service(site.node);
        run(seconds);
        site.node->plan.epoch += 1000;
        reopen_sensors(site.node);
    } else {
        stop_slurmd();
        run(seconds);
        start_slurmd();
    }
    return truth() - before;
}

/* Jobs come, change their load and go, and all overlap the first. */
static void try_schedule(bool with_restarts)
{
    double before = truth(), sum = 0, lost = 0;
    unsigned next = 2, restarts = 0;

    start_job(1, 0, 1, 1);
    for (unsigned round = 0; round < 40; round++) {
        unsigned socket = chance(0.5), id = (unsigned)sim_random(site.node->machine, 2, next);
        struct job *job = &site.jobs[JT_MIN(id, JOBS)];

        if (next <= JOBS && free_cpus(socket) > 0 && chance(0.4)) {
            double cpus = chance(0.5) ? 1 : free_cpus(socket);

            start_job(next++, socket, cpus, chance(0.3) ? 0 : cpus);
        } else if (job->running && chance(0.5)) {
            double joules = end_job(id);

            /* A short job that met an outage has no value. */
            assert_true(joules > 0 || (restarts > 0 && isnan(joules)));
            sum += isnan(joules) ? 0 : joules;
            lost += isnan(joules) ? INFINITY : 0;
        } else if (job->running) {
            job->busy_cpus = sim_random(site.node->machine, 0, job->grant.cpus);
        }
        if (with_restarts && round % 16 == 8) {
            lost += restart_something() + 1.5 * FULL_WATTS; /* and a turn to find the new table */
            restarts++;
        }
        run(sim_random(site.node->machine, 0.1, 5));
    }
    for (unsigned id = JOBS; id > 0; id--) {
        double joules = site.jobs[id].running ? end_job(id) : 0;

        sum += isnan(joules) ? 0 : joules;
        lost += isnan(joules) ? INFINITY : 0;
    }

    double node = truth() - before;

    /* The table is up to 0.1 s old at either end. */
    assert_true(sum <= node + TICK * FULL_WATTS);
    assert_true(sum >= 0.995 * node - lost);
}

static void jobs_never_add_up_to_more_than_the_node(void **state)
{
    (void)state;
    for (uint64_t seed = 1; seed <= 24; seed++) {
        void *node;

        assert_int_equal(node_set_up(&node), 0);
        ((struct node *)node)->machine->random_state += seed * 7919;
        open_site(node);
        try_schedule(seed % 2);
        stop_slurmd();
        node_tear_down(&node);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        node_test(a_job_alone_keeps_the_nodes_joules_even_without_slurmd),
        node_test(work_goes_by_use_and_idle_power_by_allocation),
        node_test(a_job_has_the_node_before_and_after_another),
        node_test(a_new_slurmd_knows_the_idle_power_of_a_busy_node),
        node_test(a_controller_that_was_down_is_asked_again),
        node_test(a_second_slurmd_takes_over_within_a_second),
        node_test(a_shared_node_without_slurmd_gives_no_value),
        node_test(a_gpu_that_tells_no_users_goes_to_the_jobs_that_have_one),
        node_test(a_slow_sensor_of_the_node_bills_bursts_to_their_job),
        node_test(steps_that_slurm_adds_up_count_once),
        node_test(a_killed_step_shares_nothing),
        node_test(a_cgroup_that_a_user_made_is_not_the_jobs),
        cmocka_unit_test(jobs_never_add_up_to_more_than_the_node),
    };

    unsetenv("JOULETAP_IDLE");
    return cmocka_run_group_tests(tests, NULL, NULL);
}
