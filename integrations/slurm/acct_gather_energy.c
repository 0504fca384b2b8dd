/*
 * AcctGatherEnergyType=acct_gather_energy/jouletap
 *
 * Most of Slurm's programs load this, and die if they cannot. So loading does nothing, and needs
 * nothing but libc. Only slurmd and slurmstepd go on to ask for energy, under a lock of Slurm's.
 */
#include "odometer.h"

#include "library/base/util.h"

#include <math.h>
#include <slurm/slurm.h>
#include <slurm/spank.h>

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
static bool started, in_step;

/* Not at loading: slurmd has yet to fork, and other programs never ask. */
static void start(void)
{
    if (!started)
        jt_odometer_start(&odometer, (struct jt_slurm_node){0});
    started = true;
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

    struct jt_odometer_reading reading = jt_odometer_read(&odometer);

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
    started = false;
}
