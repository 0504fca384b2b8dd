/* A total, cut into the pools that are divided separately, and each pool's idle power. Pure. */
#ifndef JT_ATTRIBUTION_POOLS_H
#define JT_ATTRIBUTION_POOLS_H

#include "analysis/attribution/use.h"
#include "library/model/attribution.h"
#include "library/model/tree.h"

#include <stdint.h>

#define JT_ALL_SOCKETS UINT32_MAX

/* Energy and the time over which it was measured. */
struct jt_timed_energy {
    double joules, seconds;
};

/* What one sensor measures, or what the sensors of the parts leave of the total. */
struct jt_pool {
    const char *name;
    size_t track;
    bool remainder;   /* is what the other pools leave of its track */
    bool hidden;      /* another job's GPU */
    bool has_gpu;     /* with no bit in `gpus`, nothing can say who uses it */
    uint32_t sockets; /* a bit for each socket whose CPU time divides it */
    uint32_t gpus;    /* the same for the N of gpu/N */

    double lag_seconds; /* between its sensor's updates, so its energy may show that much later */

    double step_joules; /* NaN if unknown */
    double span_joules,
        overdraft_joules; /* of its track, and what the steps have had beyond that */
    struct jt_timed_energy all, quiet;
    double unsettled_seconds;          /* until all earlier work has shown */
    double spell_seconds, spell_watts; /* the latest long steps, and the highest power in them */
    double lowest_watts;               /* over a spell of long steps; infinite before one */
    double model_watts;                /* the idle power of an estimate, else 0 */
    size_t given;                      /* one more than an index of `given_watts`, or 0 */

    double idle_watts;
    enum jt_idle_origin idle_origin;
};

struct jt_pools {
    struct jt_pool *list; /* a remainder comes last */
    size_t count;
    double *given_watts; /* each for one or more pools together */
    size_t given_count;
    /* By the N of gpu/N: NVIDIA's name for it, or NULL, and the track that gave that. */
    const char *gpu_uuids[JT_MOST_GPUS];
    size_t gpu_tracks[JT_MOST_GPUS];
};

/* `idle` is the text of --idle, or NULL. Unless `strict`, it may name parts that are absent. */
int jt_pools_build(struct jt_pools *pools, struct jt_arena *arena, const struct jt_tree *tree,
                   const char *idle, bool strict);

/*
 * A step ends with what is foreseen since a sensor's last update. If the power fell meanwhile, that
 * may be more than the next step can give back. This takes it from later steps' energy above idle,
 * so that the steps add up to `span`, the tracks' energy since the first began.
 */
void jt_pools_repay(struct jt_pools *pools, struct jtap_energy *tracks,
                    const struct jtap_energy *span);

/* Takes in a step's energy, and learns from it what idle power it can. */
void jt_pools_step(struct jt_pools *pools, const struct jtap_energy *tracks, double total_joules,
                   const struct jt_load *load);

/* After a step: a pool whose idle power is unknown takes the lowest that it has shown. */
void jt_pools_assume_idle(struct jt_pools *pools);

/* Whether it is known who used the pool's GPUs, if it has any. */
bool jt_pool_is_divisible(const struct jt_pool *pool, const struct jt_load *load);

static inline bool jt_has_bit(uint32_t set, size_t bit)
{
    return set >> bit & 1;
}

#endif
