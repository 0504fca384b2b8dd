/* A simulated node with the service, slurmd's divider, and jobs whose true joules are known. */
#ifndef TESTS_SLURM_SITE_H
#define TESTS_SLURM_SITE_H

#include "../serve/node.h"

#include "attribution/host.h"
#include "divider.h"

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

struct site {
    struct node *node;
    struct host host;
    struct jt_slurm_node place;
    struct jt_divider divider;
    bool slurmd_runs, controller_is_down;
    int64_t due_ns;
    struct job jobs[JOBS + 1]; /* by id */
    unsigned questions;
};

extern struct site site;

void start_slurmd(void);
void stop_slurmd(void);
void run(double seconds);

/* The node idles for a while first. */
void open_site(struct node *node);
double truth(void);
void start_step(struct step *step, unsigned id, enum jt_step_kind kind);
struct jt_odometer_reading read_step(struct step *step);
double end_step(struct step *step);
void start_job(unsigned id, unsigned socket, double cpus, double busy_cpus);
double end_job(unsigned id);

#endif
