#include "site.h"

#include "sim/internal.h"

#include <unistd.h>

struct site site;

static bool ask(const struct jt_roster_step *step, struct jt_grant *grant)
{
    site.questions++;
    if (!site.controller_is_down)
        *grant = site.jobs[step->job].grant;
    return !site.controller_is_down;
}

static void complain(const char *text)
{
    fail_msg("%s", text);
}

/* What a ring of the roster's bell leads to. */
static void wake_divider(void)
{
    if (!site.slurmd_runs)
        return;
    site.due_ns = sim_now(site.node->machine) + jt_divider_turn(&site.divider);
    while (jt_divider_inquire(&site.divider))
        continue;
}

void start_slurmd(void)
{
    site.divider = (struct jt_divider){.node = site.place, .ask = ask, .complain = complain};
    assert_true(jt_divider_open(&site.divider));
    site.slurmd_runs = true;
    wake_divider();
}

void stop_slurmd(void)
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

void run(double seconds)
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

void open_site(struct node *node)
{
    site = (struct site){.node = node,
                         .host = host_new(node->machine, true),
                         .place = {node->plan.sysroot, &node->machine->clock}};
    sim_write(node->machine, "/sys/fs/cgroup/cgroup.controllers", "cpu\n");
    start_service(node);
    start_slurmd();
    run(2);
}

double truth(void)
{
    static const char *const parts[] = {"cpu0", "cpu1", "mem0", "mem1"};
    double joules = 0;

    for (size_t i = 0; i < JT_COUNT(parts); i++)
        joules += sim_part_joules(sim_part(site.node->machine, parts[i]));
    return joules;
}

void start_step(struct step *step, unsigned id, enum jt_step_kind kind)
{
    pid_t pid = step->slurmstepd ? step->slurmstepd : getpid();

    assert_true(jt_roster_open(&step->roster, site.place));
    assert_true(jt_roster_join(&step->roster,
                               (struct jt_roster_step){.job = id, .kind = kind, .pid = pid}));
    jt_odometer_start(&step->odometer, site.place);
    wake_divider();
}

struct jt_odometer_reading read_step(struct step *step)
{
    wake_divider();

    struct jt_odometer_reading reading = jt_odometer_read(&step->odometer);

    jt_roster_take_share(&step->roster, &reading);
    return reading;
}

double end_step(struct step *step)
{
    double joules = read_step(step).joules;

    jt_odometer_stop(&step->odometer);
    jt_roster_close(&step->roster);
    wake_divider();
    return joules;
}

void start_job(unsigned id, unsigned socket, double cpus, double busy_cpus)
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

double end_job(unsigned id)
{
    site.jobs[id].running = false;
    return end_step(&site.jobs[id].step);
}
