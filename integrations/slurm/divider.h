/*
 * Divides the node's energy among the jobs in the roster. There is one on a node, in slurmd, and it
 * gives out each stretch of time once. So the jobs cannot add up to more than the node.
 */
#ifndef JT_SLURM_DIVIDER_H
#define JT_SLURM_DIVIDER_H

#include "roster.h"

#include "analysis/attribution/model.h"
#include "analysis/attribution/sampler.h"

#include <pthread.h>

/* Zeroed but for the first three. */
struct jt_divider {
    struct jt_slurm_node node;
    /* Fills in what the step's job has on this node. Returns whether it found out. May block. */
    bool (*ask)(const struct jt_roster_step *step, struct jt_grant *grant);
    void (*complain)(const char *text);

    struct jt_roster roster;
    struct jtap_meter *meter; /* NULL while the node is not measured */
    struct jt_sampler sampler;
    struct jt_load load; /* the sampler's, with what has not faded of earlier stretches */
    struct jt_tenant *tenants;
    struct jt_roster_step *steps; /* a copy, for use without the lock */
    size_t tenant_count, tenant_capacity, step_count, step_capacity;
    bool complained;

    pthread_mutex_t lock; /* for the tenants and steps */
    pthread_t threads[2];
    size_t thread_count;
    atomic_bool stopping;
};

bool jt_divider_open(struct jt_divider *divider);

/* Gives out the energy up to now. Returns how long it may rest, unless a step asks. */
int64_t jt_divider_turn(struct jt_divider *divider);

/* Asks about one job that shares the node. Returns false if no question is due. */
bool jt_divider_inquire(struct jt_divider *divider);

/* Does each of those on a thread of its own from now on, since the controller may take its time. */
bool jt_divider_start(struct jt_divider *divider);

/* Accepts a zeroed one. */
void jt_divider_close(struct jt_divider *divider);

#endif
