#include "analysis/attribution/model.h"

#include "library/base/error.h"

#include <math.h>

/* Other work is much if it takes this part of the machine's CPU time, or of a GPU's time. */
#define CROWDED_PART 0.1
/* Less time than this may be the rounding of ticks. */
#define CROWDED_SECONDS 0.1

struct jt_account_pool {
    struct jt_timed_energy own, undivided;
    double others_gpu_seconds;
};

static double clamp(double value, double most)
{
    return JT_MIN(JT_MAX(value, 0), JT_MAX(most, 0));
}

/* ---- One step ------------------------------------------------------------------------------- */

struct jt_division jt_division_of(const struct jt_pools *pools, const struct jt_load *load,
                                  const struct jt_use *claimed)
{
    struct jt_division division = {.pools = pools, .load = load};
    double placed[JT_MOST_SOCKETS], unplaced = jt_use_cpu(claimed), room = 0;

    /* A process that moved is claimed where it was last: what cannot fit there was elsewhere. */
    for (size_t i = 0; i < load->socket_count; i++) {
        placed[i] = JT_MIN(claimed->sockets[i], load->busy[i]);
        division.kept[i] = placed[i] > 0 ? placed[i] / claimed->sockets[i] : 0;
        unplaced -= placed[i];
        room += load->busy[i] - placed[i];
    }

    /* Ticks are coarse, so the consumers may have more time than the whole machine shows. */
    double excess = JT_MAX(unplaced - room, 0), busy = 0;

    for (size_t i = 0; i < load->socket_count; i++)
        busy += load->busy[i];
    for (size_t i = 0; i < load->socket_count; i++) {
        double extra = excess * (busy > 0 ? load->busy[i] / busy : 1 / (double)load->socket_count);

        division.busy[i] = load->busy[i] + extra;
        if (room + excess > 0)
            division.spread[i] = (division.busy[i] - placed[i]) / (room + excess);
    }
    return division;
}

/* The consumer's part of the pool, from 0 to 1. */
static double fraction_of(const struct jt_division *division, const struct jt_pool *pool,
                          const struct jt_use *use)
{
    const struct jt_load *load = division->load;
    /* The topology may know of fewer sockets than the sensors do. */
    uint32_t sockets = pool->sockets >> load->socket_count ? JT_ALL_SOCKETS : pool->sockets;
    double unplaced = jt_use_cpu(use), own = 0, all = 0, cpus = 0;

    if (pool->hidden || isnan(pool->step_joules) || !jt_pool_is_divisible(pool, load))
        return 0;
    for (size_t i = 0; i < load->socket_count; i++)
        unplaced -= use->sockets[i] * division->kept[i];
    for (size_t i = 0; i < load->socket_count; i++) {
        if (jt_has_bit(sockets, i)) {
            own += use->sockets[i] * division->kept[i] + unplaced * division->spread[i];
            all += division->busy[i];
            cpus += load->cpus[i];
        }
    }
    /* As parts of the capacity, so that they compare with a GPU's on a sensor for both. */
    if (cpus > 0) {
        own /= cpus;
        all = JT_MAX(all, JT_MIN(load->tick, load->seconds)) / cpus;
    }
    for (uint32_t left = pool->gpus; left; left &= left - 1) {
        own += use->gpus[__builtin_ctz(left)];
        all += load->gpu_busy[__builtin_ctz(left)];
    }
    return all > 0 ? clamp(own / all, 1) : 0;
}

static double above_idle(const struct jt_pool *pool, struct jt_timed_energy amount)
{
    return JT_MAX(amount.joules - pool->idle_watts * amount.seconds, 0);
}

double jt_division_joules(const struct jt_division *division, const struct jt_use *use,
                          double *gpu_joules)
{
    double joules = *gpu_joules = 0;

    for (size_t i = 0; i < division->pools->count; i++) {
        const struct jt_pool *pool = &division->pools->list[i];
        struct jt_timed_energy step = {pool->step_joules, division->load->seconds};
        double fraction = fraction_of(division, pool, use);

        if (fraction > 0)
            *(pool->has_gpu ? gpu_joules : &joules) += fraction * above_idle(pool, step);
    }
    return joules + *gpu_joules;
}

double jt_division_bill(const struct jt_division *division, const struct jt_use *use,
                        struct jt_grant grant, struct jt_grant granted)
{
    double gpu_joules, joules = jt_division_joules(division, use, &gpu_joules);

    for (size_t i = 0; i < division->pools->count; i++) {
        const struct jt_pool *pool = &division->pools->list[i];
        struct jt_timed_energy step = {pool->step_joules, division->load->seconds};
        double used = jt_pool_is_divisible(pool, division->load) ? above_idle(pool, step) : 0;
        bool by_gpus = pool->has_gpu && granted.gpus > 0;

        if (step.joules > used)
            joules += (step.joules - used) *
                      (by_gpus ? grant.gpus / granted.gpus : grant.cpus / granted.cpus);
    }
    return joules;
}

static void add_idle(struct jt_attribution *result, const struct jt_pool *pool,
                     struct jt_timed_energy amount, bool divided)
{
    result->idle_joules += clamp(pool->idle_watts * amount.seconds, amount.joules);
    result->idle_origin = JT_MAX(result->idle_origin, pool->idle_origin);
    result->includes_idle |= divided && !pool->hidden && pool->idle_origin == JT_IDLE_UNKNOWN;
}

struct jt_attribution jt_division_rest(const struct jt_division *division)
{
    struct jt_attribution rest = {0};

    for (size_t i = 0; i < division->pools->count; i++) {
        const struct jt_pool *pool = &division->pools->list[i];
        struct jt_timed_energy step = {pool->step_joules, division->load->seconds};
        bool divided = jt_pool_is_divisible(pool, division->load);

        if (isnan(step.joules))
            continue;
        add_idle(&rest, pool, step, divided);
        if (!divided && !pool->hidden)
            rest.undivided_joules += above_idle(pool, step);
    }
    return rest;
}

/* ---- Many steps ----------------------------------------------------------------------------- */

int jt_account_open(struct jt_account *account, struct jt_arena *arena,
                    const struct jt_pools *pools)
{
    *account = (struct jt_account){
        .pools = jt_arena_alloc(arena, (pools->count + 1) * sizeof *account->pools)};
    return account->pools ? 0 : jt_fail_memory();
}

static void add_part(struct jt_timed_energy *sum, double fraction, double joules, double seconds)
{
    sum->joules += fraction * joules;
    sum->seconds += fraction * seconds;
}

void jt_account_add(struct jt_account *account, const struct jt_pools *pools,
                    const struct jt_load *load, const struct jt_use *use)
{
    const struct jt_division division = jt_division_of(pools, load, use);

    account->seconds += load->seconds;
    account->cpu_seconds += jt_use_cpu(use);
    for (size_t i = 0; i < load->socket_count; i++) {
        account->busy_seconds += load->busy[i];
        account->available_seconds += load->cpus[i] * load->seconds;
    }
    for (size_t i = 0; i < pools->count; i++) {
        const struct jt_pool *pool = &pools->list[i];
        struct jt_account_pool *entry = &account->pools[i];

        if (isnan(pool->step_joules) || pool->hidden)
            continue;
        if (!jt_pool_is_divisible(pool, load)) {
            add_part(&entry->undivided, 1, pool->step_joules, load->seconds);
            continue;
        }
        add_part(&entry->own, fraction_of(&division, pool, use), pool->step_joules, load->seconds);
        for (uint32_t left = pool->gpus; left; left &= left - 1)
            entry->others_gpu_seconds +=
                load->gpu_busy[__builtin_ctz(left)] - use->gpus[__builtin_ctz(left)];
    }
}

static bool is_much(double seconds, double available)
{
    return seconds > CROWDED_SECONDS && seconds > CROWDED_PART * available;
}

/* At most `most`, and a multiple of the last place of `total`, so that sums have no rounding. */
static double on_grid(double joules, double total, double most)
{
    volatile double raised = clamp(joules, total) + total;

    return clamp(raised - total, most);
}

struct jt_attribution jt_account_settle(const struct jt_account *account,
                                        const struct jt_pools *pools, double total_joules)
{
    struct jt_attribution result = {
        .known = true,
        .cpu_seconds = account->cpu_seconds,
        .others_cpu_seconds = JT_MAX(account->busy_seconds - account->cpu_seconds, 0),
    };
    double stepped_joules = 0;

    if (isnan(total_joules) || account->available_seconds <= 0)
        return (struct jt_attribution){0};
    result.crowded = is_much(result.others_cpu_seconds, account->available_seconds);
    for (size_t i = 0; i < pools->count; i++) {
        const struct jt_pool *pool = &pools->list[i];
        const struct jt_account_pool *entry = &account->pools[i];
        double active = above_idle(pool, pool->all);
        double own = clamp(above_idle(pool, entry->own), active);

        stepped_joules += JT_MAX(pool->all.joules, 0);
        add_idle(&result, pool, pool->all, entry->own.seconds > 0);
        result.joules += own;
        result.gpu_joules += pool->has_gpu ? own : 0;
        result.undivided_joules += clamp(above_idle(pool, entry->undivided), active - own);
        result.crowded |= is_much(entry->others_gpu_seconds, account->seconds);
    }

    double scale = stepped_joules > 0 ? total_joules / stepped_joules : 0;

    result.idle_joules = on_grid(result.idle_joules * scale, total_joules, total_joules);
    result.joules = on_grid(result.joules * scale, total_joules, total_joules - result.idle_joules);
    result.others_joules = total_joules - result.idle_joules - result.joules;
    result.gpu_joules = clamp(result.gpu_joules * scale, result.joules);
    result.undivided_joules = clamp(result.undivided_joules * scale, result.others_joules);
    return result;
}
