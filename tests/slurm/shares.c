/* Jobs that share a node: slurmd's divider and the steps' readings, against the true joules. */
#include "../serve/node.h"

#include "attribution/host.h"
#include "divider.h"
#include "sim/internal.h"
#include "sim/machines/nvidia.h"
#include "support/channels.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    JOBS = 12,
    CPUS = 4, /* two on each socket */
};

#define TICK 0.1

struct step {
    struct jt_roster roster;
    struct jt_odometer odometer;
    pid_t slurmstepd; /* 0 for this process */
};

struct job {
    struct step step;
    struct jt_grant grant;
    unsigned socket;
    double busy_cpus, cpu_seconds;
    bool running;
};

static struct site {
    struct node *node;
    struct host host;
    struct jt_slurm_node place;
    struct jt_divider divider;
    bool slurmd_runs;
    int64_t due_ns;
    struct job jobs[JOBS + 1]; /* by id */
    unsigned questions;
} site;

static void ask(const struct jt_roster_step *step, struct jt_grant *grant)
{
    site.questions++;
    *grant = site.jobs[step->job].grant;
}

static void complain(const char *text)
{
    fail_msg("%s", text);
}

/* What a ring of the roster's bell leads to. */
static void wake_divider(void)
{
    if (site.slurmd_runs)
        site.due_ns = sim_now(site.node->machine) + jt_divider_turn(&site.divider);
}

static void start_slurmd(void)
{
    site.divider = (struct jt_divider){.node = site.place, .ask = ask, .complain = complain};
    assert_true(jt_divider_open(&site.divider));
    site.slurmd_runs = true;
    wake_divider();
}

static void stop_slurmd(void)
{
    jt_divider_close(&site.divider);
    site.slurmd_runs = false;
}

static void write_cgroup(unsigned id)
{
    struct sim_machine *machine = site.node->machine;
    const char *folder = sim_path(machine, "/sys/fs/cgroup/slurmstepd.scope/job_%u", id);

    sim_write(machine, sim_path(machine, "%s/cpu.stat", folder), "usage_usec %.0f\n",
              site.jobs[id].cpu_seconds * 1e6);
}

static void run(double seconds)
{
    for (long ticks = lround(seconds / TICK); ticks > 0; ticks--) {
        double busy[2] = {0};

        for (unsigned id = 1; id <= JOBS; id++) {
            struct job *job = &site.jobs[id];

            if (job->running) {
                busy[job->socket] += job->busy_cpus;
                job->cpu_seconds += job->busy_cpus * TICK;
                write_cgroup(id);
            }
        }
        host_run_once(&site.host, TICK, busy[0], busy[1]);
        /* The machine runs its own meters, and knows nothing of these. */
        for (unsigned id = 1; id <= JOBS; id++)
            if (site.jobs[id].step.odometer.meter)
                jt_meter_tick(site.jobs[id].step.odometer.meter);
        if (site.divider.meter)
            jt_meter_tick(site.divider.meter);
        if (sim_now(site.node->machine) >= site.due_ns)
            wake_divider();
    }
}

/* The node idles for a while first. */
static void open_site(struct node *node)
{
    site = (struct site){.node = node,
                         .host = host_new(node->machine, true),
                         .place = {node->plan.sysroot, &node->machine->clock}};
    sim_write(node->machine, "/sys/fs/cgroup/cgroup.controllers", "cpu\n");
    start_service(node);
    start_slurmd();
    run(2);
}

static double truth(void)
{
    static const char *const parts[] = {"cpu0", "cpu1", "mem0", "mem1"};
    double joules = 0;

    for (size_t i = 0; i < JT_COUNT(parts); i++)
        joules += sim_part_joules(sim_part(site.node->machine, parts[i]));
    return joules;
}

static void start_step(struct step *step, unsigned id, enum jt_step_kind kind)
{
    pid_t pid = step->slurmstepd ? step->slurmstepd : getpid();

    assert_true(jt_roster_open(&step->roster, site.place));
    assert_true(jt_roster_join(&step->roster,
                               (struct jt_roster_step){.job = id, .kind = kind, .pid = pid}));
    jt_odometer_start(&step->odometer, site.place);
    wake_divider();
}

static struct jt_odometer_reading read_step(struct step *step)
{
    wake_divider();

    struct jt_odometer_reading reading = jt_odometer_read(&step->odometer);

    jt_roster_take_share(&step->roster, &reading);
    return reading;
}

static double end_step(struct step *step)
{
    double joules = read_step(step).joules;

    jt_odometer_stop(&step->odometer);
    jt_roster_close(&step->roster);
    wake_divider();
    return joules;
}

static void start_job(unsigned id, unsigned socket, double cpus, double busy_cpus)
{
    struct sim_machine *machine = site.node->machine;

    site.jobs[id] =
        (struct job){.grant.cpus = cpus, .socket = socket, .busy_cpus = busy_cpus, .running = true};
    write_cgroup(id);
    sim_write(machine,
              sim_path(machine, "/sys/fs/cgroup/slurmstepd.scope/job_%u/cpuset.cpus.effective", id),
              socket ? "2-3\n" : "0-1\n");
    start_step(&site.jobs[id].step, id, JT_STEP_CONTAINED);
}

static double end_job(unsigned id)
{
    site.jobs[id].running = false;
    return end_step(&site.jobs[id].step);
}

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

#ifdef WITH_NVML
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
    unsetenv("JOULETAP_SYSROOT");
}
#endif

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
        node_test(a_shared_node_without_slurmd_gives_no_value),
        node_test(a_gpu_that_tells_no_users_goes_to_the_jobs_that_have_one),
#ifdef WITH_NVML
        node_test(gpus_go_by_their_users_and_idle_by_those_allocated),
#endif
        node_test(steps_that_slurm_adds_up_count_once),
        node_test(a_killed_step_shares_nothing),
        node_test(a_cgroup_that_a_user_made_is_not_the_jobs),
        cmocka_unit_test(jobs_never_add_up_to_more_than_the_node),
    };

    unsetenv("JOULETAP_IDLE");
    return cmocka_run_group_tests(tests, NULL, NULL);
}
