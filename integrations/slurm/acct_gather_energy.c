/*
 * AcctGatherEnergyType=acct_gather_energy/jouletap
 *
 * Most of Slurm's programs load this, and die if they cannot. So loading does nothing, and needs
 * nothing but libc. Only slurmd and slurmstepd go on to ask for energy, under a lock of Slurm's.
 */
#include "grant.h"
#include "settings.h"

#include "library/base/parse.h"
#include "library/base/sysroot.h"

#include <math.h>
#include <slurm/slurm.h>
#include <slurm/spank.h>
#include <stdlib.h>

#pragma weak slurm_info

/* Slurm does not install the header that declares these. Its own types are left as `void`. */
extern const char plugin_name[], plugin_type[];
extern const uint32_t plugin_version;
int acct_gather_energy_p_update_node_energy(void);
int acct_gather_energy_p_get_data(enum acct_energy_type type, void *data);
int acct_gather_energy_p_set_data(enum acct_energy_type type, void *data);
void acct_gather_energy_p_conf_options(void *options, void *count);
void acct_gather_energy_p_conf_set(int context, void *table);
void acct_gather_energy_p_conf_values(void *list);
void fini(void);

const char plugin_name[] = "AcctGatherEnergy jouletap plugin";
const char plugin_type[] = "acct_gather_energy/jouletap";
const uint32_t plugin_version = SLURM_VERSION_NUMBER;

static struct jt_odometer odometer;
static struct jt_divider divider; /* in slurmd */
static struct jt_roster roster;   /* in slurmstepd */
static bool started, in_step;

static void complain(const char *text)
{
    if (slurm_info)
        slurm_info("jouletap: cannot divide the node's energy among its jobs: %s", text);
}

static bool ask(const struct jt_roster_step *step, struct jt_grant *grant)
{
    if (jt_grant_ask(step, grant))
        return true;
    if (slurm_info)
        slurm_info("jouletap: the controller did not say all that job %u has here; until it does, "
                   "that counts as %.0f CPU(s) and no GPU",
                   step->job, grant->cpus);
    return false;
}

/* The step comes to us as a private structure. Its id is also in the title: "...: [42.batch]". */
static void join_roster(void)
{
    struct jt_roster_step step = {.pid = getpid(), .kind = JT_STEP_CONTAINED};
    const char *node = getenv("SLURMD_NODENAME");
    char title[256] = "";
    uint64_t job;

    jt_path_text(title, sizeof title, "", "/proc/self/cmdline");

    const char *id = strrchr(title, '['), *rest = jt_parse_u64(id ? id + 1 : NULL, &job);

    if (!rest || !jt_roster_open(&roster, (struct jt_slurm_node){0}))
        return;
    step.job = (uint32_t)job;
    if (!jt_slurm_contains_jobs())
        step.kind = jt_after(rest, ".batch") || jt_after(rest, ".interactive") ? JT_STEP_SCRIPT
                                                                               : JT_STEP_TASKS;
    snprintf(step.node, sizeof step.node, "%s", node ? node : "");
    jt_roster_join(&roster, step);
}

static void start_divider(void)
{
    divider = (struct jt_divider){.ask = ask, .complain = complain};
    if (!jt_divider_open(&divider))
        complain("cannot write to /run/jouletap-slurm");
    else if (!jt_divider_start(&divider))
        complain("cannot start a thread");
}

/* Not at loading: slurmd has yet to fork, and other programs never ask. */
static void start(void)
{
    if (started)
        return;
    started = true;
    if (in_step)
        join_roster();
    else
        start_divider();
    jt_odometer_start(&odometer, (struct jt_slurm_node){0});
}

static void log_change(const struct jt_odometer_reading *reading)
{
    static struct jt_odometer_reading logged;
    const char *trouble = reading->trouble;

    if (trouble != logged.trouble && slurm_info)
        slurm_info("jouletap: %s%s", trouble ? "no energy: " : "measuring again",
                   trouble ? trouble : "");
    if (reading->needs_notice && !logged.needs_notice && slurm_info)
        slurm_info("jouletap: over a hundredth of the time is bridged at the mean power");
    logged = *reading;
}

static uint32_t whole_watts(double watts)
{
    return watts >= 0 && watts < NO_VAL - 1 ? (uint32_t)round(watts) : NO_VAL;
}

/* Slurm takes 0 for a task that was never asked, and would add an earlier task's figure to it. */
static uint64_t whole_joules(double joules)
{
    return isnan(joules) ? NO_VAL64 : (uint64_t)JT_MAX(round(joules), 1);
}

static void fill(acct_gather_energy_t *energy)
{
    start();
    jt_roster_catch_up(&roster);

    struct jt_odometer_reading reading = jt_odometer_read(&odometer);

    if (in_step)
        jt_roster_take_share(&roster, &reading);
    /* Slurm keeps a step's highest watts, and would take "no value" for four gigawatts. */
    if (in_step && reading.trouble && !isnan(reading.joules))
        reading.watts = reading.mean_watts;
    log_change(&reading);
    *energy = (acct_gather_energy_t){
        .consumed_energy = whole_joules(reading.joules),
        .current_watts = whole_watts(reading.watts),
        .ave_watts = whole_watts(reading.mean_watts),
        .poll_time = time(NULL),
        /* These two are each plug-in's own. allocation.c reads them. */
        .base_consumed_energy = (uint64_t)(reading.measured.seconds * 1e3),
        .previous_consumed_energy = (uint64_t)reading.measured.joules,
    };
}

/* Every answer is fresh, so there is nothing to prepare. */
int acct_gather_energy_p_update_node_energy(void)
{
    return SLURM_SUCCESS;
}

int acct_gather_energy_p_get_data(enum acct_energy_type type, void *data)
{
    switch (type) {
    case ENERGY_DATA_JOULES_TASK:
    case ENERGY_DATA_STRUCT:
    case ENERGY_DATA_NODE_ENERGY:
    case ENERGY_DATA_NODE_ENERGY_UP:
        fill(data);
        return SLURM_SUCCESS;
    case ENERGY_DATA_LAST_POLL:
        *(time_t *)data = time(NULL);
        return SLURM_SUCCESS;
    case ENERGY_DATA_SENSOR_CNT:
        *(uint16_t *)data = 1;
        return SLURM_SUCCESS;
    default:
        return SLURM_ERROR;
    }
}

int acct_gather_energy_p_set_data(enum acct_energy_type type, void *data)
{
    (void)data;
    if (type == ENERGY_DATA_STEP_PTR) {
        in_step = true;
        start();
    }
    return SLURM_SUCCESS;
}

/* It has no settings in acct_gather.conf. */
void acct_gather_energy_p_conf_options(void *options, void *count)
{
    (void)options;
    (void)count;
}

void acct_gather_energy_p_conf_set(int context, void *table)
{
    (void)context;
    (void)table;
}

void acct_gather_energy_p_conf_values(void *list)
{
    (void)list;
}

void fini(void)
{
    jt_odometer_stop(&odometer);
    jt_roster_close(&roster);
    jt_divider_close(&divider);
    started = false;
}
