/* Divides each pool's energy above idle in proportion to use. Pure; see docs/attribution.md. */
#ifndef JT_ATTRIBUTION_MODEL_H
#define JT_ATTRIBUTION_MODEL_H

#include "analysis/attribution/pools.h"

/* How one step is divided among consumers that do not overlap. */
struct jt_division {
    const struct jt_pools *pools;
    const struct jt_load *load;
    double kept[JT_MOST_SOCKETS];   /* the part of the time claimed there that can be true */
    double spread[JT_MOST_SOCKETS]; /* the part of all other time that is put there */
    double busy[JT_MOST_SOCKETS];   /* no less than the consumers have there */
};

/* `claimed` is the use of all the consumers together. */
struct jt_division jt_division_of(const struct jt_pools *pools, const struct jt_load *load,
                                  const struct jt_use *claimed);

/* A consumer's joules in that step, and through `gpu_joules` the GPUs' part of them. */
double jt_division_joules(const struct jt_division *division, const struct jt_use *use,
                          double *gpu_joules);

/* What a scheduler has allocated. */
struct jt_grant {
    double cpus, gpus;
};

/*
 * A consumer's joules by its use, with its part of the idle and undivided energy by its grant, out
 * of `granted` to all. A GPU's go by the GPUs granted, if any are.
 */
double jt_division_bill(const struct jt_division *division, const struct jt_use *use,
                        struct jt_grant grant, struct jt_grant granted);

/* The step's `idle_joules`, `undivided_joules`, `idle_origin` and `includes_idle`. */
struct jt_attribution jt_division_rest(const struct jt_division *division);

/*
 * One consumer over many steps. Idle power is taken out only at the end, so that what was learnt
 * late holds for the early steps too.
 */
struct jt_account {
    struct jt_account_pool *pools;
    double cpu_seconds, busy_seconds, available_seconds, seconds;
};

int jt_account_open(struct jt_account *account, struct jt_arena *arena,
                    const struct jt_pools *pools);

/* After jt_pools_step(). */
void jt_account_add(struct jt_account *account, const struct jt_pools *pools,
                    const struct jt_load *load, const struct jt_use *use);

/* `total_joules` is of about the same time as the steps. The parts add up to it exactly. */
struct jt_attribution jt_account_settle(const struct jt_account *account,
                                        const struct jt_pools *pools, double total_joules);

#endif
