/*
 * --energy for srun, sbatch and salloc.
 *
 * Each node's slurmstepd measures from its first task's start to its last task's end. It prints a
 * job's figures itself, and hands a step's to srun. No function here reports a failure to Slurm,
 * which might fail the job or drain the node for it.
 */
#include "allocation.h"
#include "inbox.h"
#include "settings.h"

#include "library/base/text.h"

#include <slurm/spank.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* Only names that start so get past --export=NONE. */
#define TICKET_VARIABLE "SLURM_JOULETAP_TICKET"

SPANK_PLUGIN(jouletap, 1)

static bool wanted;

static int want(int value, const char *argument, int remote)
{
    (void)value;
    (void)argument;
    (void)remote;
    wanted = true;
    return 0;
}

int slurm_spank_init(spank_t spank, int argc, char **argv)
{
    static char name[] = "energy", usage[] = "print the energy of each step and of the job";
    static struct spank_option option = {.name = name, .usage = usage, .cb = want};

    (void)argc;
    (void)argv;
    if (spank_context() != S_CTX_SLURMD && spank_context() != S_CTX_JOB_SCRIPT)
        spank_option_register(spank, &option);
    return ESPANK_SUCCESS;
}

/* ---- Printing ------------------------------------------------------------------------------- */

static void print_usage(struct jt_arena *arena, const char *subject, const char *owner,
                        const struct jt_usage *usage, const char *trouble)
{
    const char *share = trouble ? NULL : jt_usage_share(arena, usage);

    if (trouble)
        slurm_spank_log("jouletap: %s: no value: %s", subject, trouble);
    else
        slurm_spank_log("jouletap: %s: %s", subject, jt_usage_figures(arena, usage));
    if (share)
        slurm_spank_log("jouletap:   the %s's share: %s", owner, share);
    for (size_t i = 0; !trouble && i < usage->result.caveat_count; i++)
        slurm_spank_log("jouletap:   %s",
                        jt_text_printable(arena, usage->result.caveats[i].text, false));
}

static void print_step(const struct jt_usage *usage, const char *place, const char *trouble)
{
    struct jt_arena arena = {0};
    const char *subject = jt_text(&arena, "step %u.%u on %s", usage->job, usage->step,
                                  place ? place : jt_usage_place(&arena, usage));

    print_usage(&arena, subject, "step", usage, trouble);
    jt_arena_free(&arena);
}

/* ---- In srun -------------------------------------------------------------------------------- */

static struct jt_inbox inbox;
static pid_t inbox_owner;

int slurm_spank_init_post_opt(spank_t spank, int argc, char **argv)
{
    const uint16_t *ports = jt_slurm_srun_ports();

    (void)spank;
    (void)argc;
    (void)argv;
    if (wanted && !inbox_owner && spank_context() == S_CTX_LOCAL &&
        jt_inbox_open(&inbox, NULL, ports[0], ports[1])) {
        inbox_owner = getpid();
        setenv(TICKET_VARIABLE, inbox.ticket, 1);
    }
    return ESPANK_SUCCESS;
}

int slurm_spank_exit(spank_t spank, int argc, char **argv)
{
    (void)spank;
    (void)argc;
    (void)argv;
    if (inbox_owner != getpid())
        return ESPANK_SUCCESS;
    inbox_owner = 0;
    jt_inbox_close(&inbox);
    for (size_t i = 0; i < inbox.step_count; i++) {
        print_step(&inbox.steps[i], NULL, jt_usage_close(&inbox.steps[i]) ? NULL : JT_NO_MEMORY);
        jt_usage_free(&inbox.steps[i]);
    }
    return ESPANK_SUCCESS;
}

/* ---- In slurmstepd -------------------------------------------------------------------------- */

static struct {
    bool started;
    uint32_t tasks_left;
    const char *host;
    struct jt_usage usage;
    struct jt_usage_meter gauge;
    char ticket[sizeof inbox.ticket];
    struct jt_allocation allocation;
    bool share_is_jobs;
} here;

/* Before a task can inherit it, and pass it on to a step of its own. */
int slurm_spank_user_init(spank_t spank, int argc, char **argv)
{
    (void)argc;
    (void)argv;
    if (spank_getenv(spank, TICKET_VARIABLE, here.ticket, sizeof here.ticket))
        *here.ticket = '\0';
    spank_unsetenv(spank, TICKET_VARIABLE);
    return ESPANK_SUCCESS;
}

/* Slurm sets it over any that the user did. It has no limit on its length. */
static const char *node_list(spank_t spank)
{
    char **variable = NULL;
    const char *list = NULL;

    spank_get_item(spank, S_JOB_ENV, &variable);
    for (; variable && *variable && !list; variable++)
        list = jt_after(*variable, "SLURM_JOB_NODELIST=");
    return jt_or_empty(list);
}

static void start(spank_t spank)
{
    char job[16];
    /* A step's tasks descend from this process. A job's steps do not: only its cgroup has all. */
    const struct jt_target targets[] = {{.kind = JT_TARGET_SLURM_JOB, .name = job},
                                        {.kind = JT_TARGET_PROCESS, .pid = getpid(), .name = "0"}};
    uint16_t cpus = 0;

    snprintf(job, sizeof job, "%u", here.usage.job);
    here.host = jt_text(&here.usage.arena, "%s", jt_or_empty(getenv("SLURMD_NODENAME")));
    here.started = true;
    if (here.usage.step == SLURM_BATCH_SCRIPT) {
        jt_allocation_start(&here.allocation, node_list(spank));
        here.share_is_jobs =
            jt_gauge_start(&here.gauge, (struct jt_slurm_node){0}, targets, 2) == 0;
    } else {
        jt_gauge_start(&here.gauge, (struct jt_slurm_node){0}, &targets[1], 1);
    }
    spank_get_item(spank, S_JOB_NCPUS, &cpus);
    here.gauge.crowded = cpus < sysconf(_SC_NPROCESSORS_ONLN);
}

/* The tasks wait until this has been called for each of them. */
int slurm_spank_task_post_fork(spank_t spank, int argc, char **argv)
{
    (void)argc;
    (void)argv;
    if (wanted && !here.started && !spank_get_item(spank, S_JOB_ID, &here.usage.job) &&
        !spank_get_item(spank, S_JOB_STEPID, &here.usage.step) &&
        !spank_get_item(spank, S_JOB_LOCAL_TASK_COUNT, &here.tasks_left) &&
        (here.usage.step <= SLURM_MAX_NORMAL_STEP_ID || here.usage.step == SLURM_BATCH_SCRIPT))
        start(spank);
    return ESPANK_SUCCESS;
}

static bool send_to_srun(spank_t spank)
{
    struct jt_usage usage = here.usage;
    char address[64];
    uid_t user;

    return !spank_get_item(spank, S_JOB_NNODES, &usage.nodes_expected) &&
           !spank_get_item(spank, S_JOB_UID, &user) &&
           !spank_getenv(spank, "SLURM_LAUNCH_NODE_IPADDR", address, sizeof address) &&
           jt_inbox_send(address, here.ticket, user, &usage);
}

static void print_job(const char *trouble)
{
    struct jt_arena arena = {0};
    struct jt_usage all;
    const char *trouble_of_all = jt_allocation_finish(&here.allocation, &all);
    bool several = all.nodes_expected > 1;

    if (trouble_of_all)
        all.nodes = all.nodes_expected;

    const char *subject = jt_text(&arena, "job %u on %s, steps included", here.usage.job,
                                  several ? jt_usage_place(&arena, &all) : here.host);

    if (several) {
        print_usage(&arena, subject, "job", &all, trouble_of_all);
        subject = jt_text(&arena, "  on %s alone", here.host);
    }
    print_usage(&arena, subject, here.share_is_jobs ? "job" : "script", &here.usage, trouble);
    jt_usage_free(&all);
    jt_arena_free(&arena);
}

/* Later than this, the user no longer sees what a step prints. */
int slurm_spank_task_exit(spank_t spank, int argc, char **argv)
{
    (void)argc;
    (void)argv;
    if (!here.started || --here.tasks_left > 0)
        return ESPANK_SUCCESS;

    const char *trouble = jt_gauge_finish(&here.gauge, here.host, &here.usage);

    if (here.usage.step == SLURM_BATCH_SCRIPT)
        print_job(trouble);
    else if (trouble || !send_to_srun(spank))
        print_step(&here.usage, here.host, trouble);
    jt_usage_free(&here.usage);
    here.started = false;
    return ESPANK_SUCCESS;
}
