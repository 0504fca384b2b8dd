#include "analysis/attribution/sampler.h"

#include "library/base/clock.h"
#include "library/base/error.h"
#include "library/meter/observer.h"

#include <math.h>
#include <stdlib.h>

/* NVML samples a few times a second. A shorter step is taken to go like the one before. */
#define SHORTEST_GPU_STEP_SECONDS 0.25

/* Returns whether the sockets need telling apart. */
static bool inspect_pools(struct jt_pools *pools, const struct jt_tree *tree)
{
    bool by_socket = false;

    for (struct jt_pool *pool = pools->list; pool < pools->list + pools->count; pool++) {
        const struct jt_sensor *sensor =
            jt_channel_input(tree->tracks[pool->track].channels[0]).sensor;

        by_socket |= pool->sockets > 1 && pool->sockets != JT_ALL_SOCKETS;
        pool->lag_seconds = jt_seconds(JT_MAX(sensor->period_ns, sensor->window_ns));
        if (!pool->remainder && jt_equal(pool->name, "estimate"))
            pool->model_watts = sensor->min_watts;
    }
    return by_socket;
}

int jt_sampler_open(struct jt_sampler *sampler, struct jtap_meter *meter, const char *sysroot,
                    const char *idle)
{
    const struct jt_tree *tree = jt_meter_tree(meter);
    struct jt_arena *arena = &sampler->arena;
    void *figures = jt_arena_alloc(arena, jt_stretch_size(tree));

    sysroot = sysroot ? sysroot : secure_getenv("JOULETAP_SYSROOT");
    sampler->sysroot = jt_arena_copy(arena, sysroot ? sysroot : "");
    sampler->meter = meter;
    sampler->relays = jt_arena_alloc(arena, (tree->track_count + 1) * sizeof *sampler->relays);
    sampler->gpus_read_ns = jt_clock_read(CLOCK_REALTIME);
    for (size_t i = 0; i < JT_MOST_GPUS; i++)
        sampler->gpu_busy[i] = NAN;
    if (arena->exhausted)
        return jt_fail_memory();

    /* One environment may serve machines with different parts. */
    int status = jt_pools_build(&sampler->pools, arena, tree,
                                idle ? idle : secure_getenv("JOULETAP_IDLE"), idle != NULL);

    if (status == 0)
        status = jt_cpus_open(&sampler->cpus, arena, sampler->sysroot,
                              inspect_pools(&sampler->pools, tree));
    if (status < 0)
        return status;
    sampler->span = jtap_span_begin(meter);
    if (!sampler->span)
        return -errno;
    jt_stretch_init(&sampler->stretch, tree, figures);
    jt_stretch_move_on(&sampler->stretch, tree, &jt_span_stretch(sampler->span)->begin);
    return 0;
}

static void read_gpus(struct jt_sampler *sampler)
{
    int64_t since_ns = sampler->gpus_read_ns;

    sampler->gpus_read_ns = jt_clock_read(CLOCK_REALTIME);
    sampler->gpu_users.count = 0;
    for (unsigned i = 0; i < JT_MOST_GPUS; i++) {
        const char *uuid = sampler->pools.gpu_uuids[i];
        size_t track = sampler->pools.gpu_tracks[i];

        /* One that draws nothing is asleep, and asking would wake it. */
        if (uuid && sampler->stretch.tracks[track].joules == 0)
            sampler->gpu_busy[i] = 0;
        else if (uuid)
            sampler->gpu_busy[i] = jt_gpu_users_read(&sampler->gpu_users, i, uuid, since_ns);
    }
}

int jt_sampler_step(struct jt_sampler *sampler)
{
    const struct jt_tree *tree = jt_meter_tree(sampler->meter);
    struct jt_stretch *stretch = &sampler->stretch;
    struct jt_load *load = &sampler->load;
    int status = jtap_span_update(sampler->span);

    if (status < 0)
        return status;
    jt_stretch_move_on(stretch, tree, &jt_span_stretch(sampler->span)->end);
    jt_meter_copy_relays(sampler->meter, sampler->relays);
    jt_stretch_evaluate(stretch, tree, sampler->relays);
    if (jtap_span_total(sampler->span))
        jt_pools_repay(&sampler->pools, stretch->tracks, jt_span_stretch(sampler->span)->tracks);
    jt_stretch_add_up(stretch, tree);
    sampler->total_joules = stretch->domains[tree->domain_count].joules;

    load->seconds = jt_seconds(stretch->end.at_ns - stretch->begin.at_ns);
    jt_cpus_read(&sampler->cpus, load);
    if (load->seconds >= SHORTEST_GPU_STEP_SECONDS)
        read_gpus(sampler);
    for (size_t i = 0; i < JT_MOST_GPUS; i++)
        load->gpu_busy[i] = sampler->gpu_busy[i] * load->seconds;
    jt_pools_step(&sampler->pools, stretch->tracks, sampler->total_joules, load);
    return 0;
}

void jt_sampler_close(struct jt_sampler *sampler)
{
    jt_gpu_users_close(&sampler->gpu_users);
    jt_cpus_close(&sampler->cpus);
    jtap_span_free(sampler->span);
    jt_arena_free(&sampler->arena);
}
