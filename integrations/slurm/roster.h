/*
 * The steps that run on this node, in a file of root's that Slurm's daemons share. Each slurmstepd
 * enters its step and reads its joules there, and slurmd's divider writes them. It outlasts a
 * restart of slurmd, and a step that is killed drops out by itself.
 */
#ifndef JT_SLURM_ROSTER_H
#define JT_SLURM_ROSTER_H

#include "odometer.h"

#include "library/base/event.h"

enum {
    JT_ROSTER_STEPS = 4096,
    JT_ROSTER_POOLS = 64,
};

/* What a step's figure is to Slurm. */
enum jt_step_kind {
    JT_STEP_CONTAINED, /* the job's is that of its extern step, so each step may show all of it */
    JT_STEP_TASKS,     /* Slurm adds up such steps, so they split the job's joules */
    JT_STEP_SCRIPT,    /* a batch script or a shell beside such steps, which waits while they run */
};

struct jt_roster_step {
    uint32_t job; /* 0 in a free place */
    enum jt_step_kind kind;
    int pid; /* of its slurmstepd */
    char node[128];

    int64_t joined_ns;
    bool shared; /* at some time, the node's joules were not all its own */
    double joules, seconds, measured_seconds;
};

/* Change the file's name with this layout: steps outlive an upgrade. */
struct jt_roster_file {
    struct jt_event asked, divided;
    _Atomic int64_t divided_ns; /* the energy up to here is given out */
    uint32_t pool_count, step_count;
    double idle_watts[JT_ROSTER_POOLS]; /* for the next slurmd, which may never see the node idle */
    struct jt_roster_step steps[JT_ROSTER_STEPS];
};

/* One process's hold on it. Zeroed, it is closed. */
struct jt_roster {
    struct jt_slurm_node node;
    int fd;
    struct jt_roster_file *file;
    struct jt_roster_step *own; /* NULL unless it has joined */
    struct jt_mileage lap_start;
    int64_t wanted_ns; /* what it last waited for the divider to reach */
};

bool jt_roster_open(struct jt_roster *roster, struct jt_slurm_node node);

/* Also leaves it. */
void jt_roster_close(struct jt_roster *roster);

/* ---- For a step ----------------------------------------------------------------------------- */

/* Takes the first four fields of `step`. */
bool jt_roster_join(struct jt_roster *roster, struct jt_roster_step step);

/*
 * If the step has shared the node, has the energy divided up to now. Waits two seconds at most, and
 * not at all for a divider that has yet to meet the previous request.
 */
void jt_roster_catch_up(struct jt_roster *roster);

/* Turns a reading of the node, from the step's start, into the step's own. */
void jt_roster_take_share(struct jt_roster *roster, struct jt_odometer_reading *reading);

/* ---- For the divider ------------------------------------------------------------------------ */

/* Whether this is now the node's one divider: a host may run several slurmd. */
bool jt_roster_claim(struct jt_roster *roster);

/* Also frees the places of steps that were killed. */
void jt_roster_lock(struct jt_roster *roster);
void jt_roster_unlock(struct jt_roster *roster);

#endif
