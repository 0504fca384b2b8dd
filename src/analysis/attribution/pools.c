#include "analysis/attribution/pools.h"

#include "library/base/error.h"
#include "library/base/parse.h"
#include "library/model/parts.h"

#include <errno.h>
#include <math.h>

/* Over a shorter step, neither power nor CPU time is sure enough to learn from. */
#define LONG_STEP_SECONDS 0.4
/* One update may hold the end of some work, and only the next two are free of it. */
#define SETTLING_UPDATES 3
/* A machine is quiet under this many busy CPUs, and this many more for each that it has. */
#define QUIET_CPUS 0.1
#define QUIET_CPUS_EACH 0.001

/* ---- Building ------------------------------------------------------------------------------- */

/* A bit for each N of "KIND/N" in the set. All bits if it has "KIND", or an N of `most` or more. */
static uint32_t numbers_in(const char *set, const char *kind, unsigned most)
{
    char part[JT_PART_MAX];
    uint32_t bits = 0;

    while ((set = jt_parts_next(set, part))) {
        const char *rest = jt_after(part, kind);
        uint64_t number = most;

        if (rest && *rest == '/')
            jt_parse_u64(rest + 1, &number);
        if (rest)
            bits |= number < most ? UINT32_C(1) << number : UINT32_MAX;
    }
    return bits;
}

static const char *covers_of(const struct jtap_channel_info *channel)
{
    return channel->covers ? channel->covers : channel->domain;
}

/* Returns a bit for each GPU that has a UUID. */
static uint32_t find_gpus(struct jt_pools *pools, const struct jt_tree *tree)
{
    uint32_t found = 0;

    for (size_t i = 0; i < tree->track_count; i++) {
        const struct jt_track *track = &tree->tracks[i];

        for (size_t j = 0; j < track->channel_count && track->needed && !track->hidden; j++) {
            const struct jtap_channel_info *channel = track->channels[j];
            uint32_t bit = numbers_in(covers_of(channel), "gpu", JT_MOST_GPUS);

            if (__builtin_popcount(bit) != 1 || !channel->identity ||
                !jt_after(channel->identity, "GPU-"))
                continue;
            pools->gpu_uuids[__builtin_ctz(bit)] = channel->identity;
            pools->gpu_tracks[__builtin_ctz(bit)] = i;
            found |= bit;
        }
    }
    return found;
}

static struct jt_pool pool_of(const struct jt_tree *tree, size_t track, uint32_t named_gpus)
{
    const struct jtap_channel_info *channel = tree->tracks[track].channels[0];
    const char *covers = covers_of(channel);
    struct jt_pool pool = {
        .name = channel->domain,
        .track = track,
        .hidden = tree->tracks[track].hidden,
        .sockets =
            numbers_in(covers, "cpu", JT_MOST_SOCKETS) | numbers_in(covers, "mem", JT_MOST_SOCKETS),
    };

    if (jt_parts_overlap(pool.name, "gpu,module"))
        pool.gpus = numbers_in(covers, "gpu", JT_MOST_GPUS);
    pool.has_gpu = pool.gpus != 0;
    if (pool.gpus & ~named_gpus)
        pool.gpus = 0;
    if (!pool.has_gpu && !pool.sockets)
        pool.sockets = JT_ALL_SOCKETS;
    return pool;
}

/* The domain whose terms are the pools: a node is cut into its measured parts and the rest. */
static const struct jt_domain *finest_form(const struct jt_tree *tree)
{
    for (size_t i = 0; i < tree->domain_count && tree->total.term_count == 1; i++)
        if (tree->domains[i].remainder && tree->domains[i].terms[0] == tree->total.terms[0])
            return &tree->domains[i];
    return &tree->total;
}

/* One item of --idle: "WATTS" for the pools that no other item names, or "PART=WATTS". */
static int give_idle(struct jt_pools *pools, char *item, const char *basis, bool strict)
{
    char *equals = strchr(item, '=');
    double watts = -1;
    const char *rest = jt_parse_double(equals ? equals + 1 : item, &watts);

    if (!rest || watts < 0 || (*rest && !jt_equal(rest, "W")))
        return jt_fail(-EINVAL, "the idle power '%.100s' is not like '45W' or 'gpu/0=60W'", item);
    if (equals)
        *equals = '\0';

    bool whole = !equals || jt_equal(item, basis), matched = whole;

    pools->given_watts[pools->given_count++] = watts;
    for (struct jt_pool *pool = pools->list; pool < pools->list + pools->count; pool++) {
        if (pool->hidden || (whole ? pool->given != 0 : !jt_parts_contain(item, pool->name)))
            continue;
        pool->given = pools->given_count;
        matched = true;
    }
    if (matched || !strict)
        return 0;
    return jt_fail(-EINVAL, "an idle power is given for '%.100s', which is no part of the total",
                   item);
}

int jt_pools_build(struct jt_pools *pools, struct jt_arena *arena, const struct jt_tree *tree,
                   const char *idle, bool strict)
{
    const struct jt_domain *form = finest_form(tree);
    char item[JT_PART_MAX];
    int status = 0;

    *pools = (struct jt_pools){
        .list = jt_arena_alloc(arena, (form->term_count + 1) * sizeof *pools->list),
        .given_watts = jt_arena_alloc(arena, (idle ? strlen(idle) + 1 : 1) * sizeof(double)),
    };
    if (arena->exhausted)
        return jt_fail_memory();

    uint32_t named_gpus = find_gpus(pools, tree);

    for (size_t i = form->remainder; i < form->term_count && !tree->total.remainder; i++)
        pools->list[pools->count++] = pool_of(tree, form->terms[i], named_gpus);
    if (form->remainder)
        pools->list[pools->count++] = (struct jt_pool){.name = form->info.name,
                                                       .track = form->terms[0],
                                                       .remainder = true,
                                                       .sockets = JT_ALL_SOCKETS};
    for (size_t i = 0; i < pools->count; i++)
        pools->list[i].lowest_watts = INFINITY;
    while (status == 0 && idle && (idle = jt_parts_next(idle, item)))
        status = give_idle(pools, item, tree->total.info.name, strict);
    return status;
}

/* ---- Idle power ----------------------------------------------------------------------------- */

bool jt_pool_is_divisible(const struct jt_pool *pool, const struct jt_load *load)
{
    for (size_t i = 0; i < JT_MOST_GPUS; i++)
        if (jt_has_bit(pool->gpus, i) && isnan(load->gpu_busy[i]))
            return false;
    return !pool->has_gpu || pool->gpus;
}

/* Work on one socket keeps the others from their deepest sleep, so all must be quiet. */
static bool cpus_are_quiet(const struct jt_load *load)
{
    double allowed = QUIET_CPUS * load->seconds;

    for (size_t i = 0; i < load->socket_count; i++)
        allowed += QUIET_CPUS_EACH * load->cpus[i] * load->seconds - load->busy[i];
    return load->socket_count > 0 && allowed > 0;
}

static bool gpus_are_quiet(const struct jt_pool *pool, const struct jt_load *load)
{
    for (size_t i = 0; i < JT_MOST_GPUS; i++)
        if (jt_has_bit(pool->gpus, i) && load->gpu_busy[i] > 0)
            return false;
    return jt_pool_is_divisible(pool, load);
}

static double lowest_watts(const struct jt_pool *pool)
{
    if (isinf(pool->lowest_watts))
        return pool->all.seconds > 0 ? JT_MAX(pool->all.joules / pool->all.seconds, 0) : 0;
    return JT_MAX(pool->lowest_watts, 0);
}

void jt_pools_assume_idle(struct jt_pools *pools)
{
    for (struct jt_pool *pool = pools->list; pool < pools->list + pools->count; pool++)
        if (pool->idle_origin == JT_IDLE_UNKNOWN)
            pool->idle_watts = lowest_watts(pool);
}

/* In equal parts, except that no pool idles above the lowest power that it has shown. */
static void spread_given(struct jt_pools *pools, size_t given)
{
    double level = 0;

    /* The level rises in each round that finds another pool under it. */
    for (size_t round = 0; round < pools->count; round++) {
        double left = pools->given_watts[given - 1], takers = 0;

        for (const struct jt_pool *pool = pools->list; pool < pools->list + pools->count; pool++) {
            if (pool->given == given && lowest_watts(pool) < level)
                left -= lowest_watts(pool);
            else if (pool->given == given)
                takers++;
        }
        if (takers > 0)
            level = left / takers;
    }
    for (struct jt_pool *pool = pools->list; pool < pools->list + pools->count; pool++) {
        if (pool->given == given) {
            pool->idle_watts = JT_MIN(level, lowest_watts(pool));
            pool->idle_origin = JT_IDLE_GIVEN;
        }
    }
}

/* A step is too low where a slow sensor takes back what was foreseen, but not a whole spell. */
static void learn_lowest(struct jt_pool *pool, double seconds)
{
    double watts = pool->step_joules / seconds;

    pool->spell_watts = pool->spell_seconds > 0 ? JT_MAX(pool->spell_watts, watts) : watts;
    pool->spell_seconds += seconds;
    if (pool->spell_seconds > SETTLING_UPDATES * pool->lag_seconds) {
        pool->lowest_watts = JT_MIN(pool->lowest_watts, pool->spell_watts);
        pool->spell_seconds = 0;
    }
}

static void learn(struct jt_pool *pool, double seconds, bool quiet)
{
    pool->all.joules += pool->step_joules;
    pool->all.seconds += seconds;
    if (seconds >= LONG_STEP_SECONDS)
        learn_lowest(pool, seconds);
    if (seconds >= LONG_STEP_SECONDS && quiet && pool->unsettled_seconds < LONG_STEP_SECONDS) {
        pool->quiet.joules += pool->step_joules;
        pool->quiet.seconds += seconds;
    }
    pool->unsettled_seconds =
        quiet ? pool->unsettled_seconds - seconds : SETTLING_UPDATES * pool->lag_seconds;
    if (pool->model_watts > 0) {
        pool->idle_watts = pool->model_watts;
        pool->idle_origin = JT_IDLE_MODEL;
    } else if (pool->quiet.seconds > 0) {
        pool->idle_watts = JT_MAX(pool->quiet.joules / pool->quiet.seconds, 0);
        pool->idle_origin = JT_IDLE_OBSERVED;
    }
}

void jt_pools_repay(struct jt_pools *pools, struct jtap_energy *tracks,
                    const struct jtap_energy *span)
{
    double all_idle_watts = 0;

    for (struct jt_pool *pool = pools->list; pool < pools->list + pools->count; pool++) {
        struct jtap_energy *step = &tracks[pool->track];
        double watts = JT_MAX(pool->idle_watts, lowest_watts(pool));

        all_idle_watts += watts;
        if (step->joules == 0 && span[pool->track].joules < pool->span_joules)
            pool->overdraft_joules += pool->span_joules - span[pool->track].joules;
        pool->span_joules = span[pool->track].joules;

        double spare = step->joules - (pool->remainder ? all_idle_watts : watts) * step->seconds;

        if (pool->overdraft_joules > 0 && spare > 0 && step->seconds > 0) {
            double joules = JT_MIN(pool->overdraft_joules, spare);

            pool->overdraft_joules -= joules;
            step->joules -= joules;
            step->watts = step->joules / step->seconds;
        }
    }
}

void jt_pools_step(struct jt_pools *pools, const struct jtap_energy *tracks, double total_joules,
                   const struct jt_load *load)
{
    bool cpus_quiet = cpus_are_quiet(load), all_quiet = cpus_quiet;
    double left = total_joules;

    for (struct jt_pool *pool = pools->list; pool < pools->list + pools->count; pool++) {
        bool quiet = pool->remainder ? all_quiet
                                     : (cpus_quiet || !pool->sockets) && gpus_are_quiet(pool, load);

        all_quiet &= quiet;
        pool->step_joules = pool->remainder ? left : tracks[pool->track].joules;
        if (isnan(pool->step_joules))
            continue;
        left -= pool->step_joules;
        learn(pool, load->seconds, quiet);
    }
    for (size_t given = 1; given <= pools->given_count; given++)
        spread_given(pools, given);
}
