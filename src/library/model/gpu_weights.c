#include "library/model/gpu_weights.h"

#include "library/base/clock.h"
#include "library/base/grow.h"
#include "library/base/order.h"

#include <math.h>

#define SLICE_NS (JT_MILLISECOND / 4)

enum {
    LEVELS = 32 /* of a slice that a region has a part of */
};

struct gpu_slices {
    struct jt_gpu_weigher *weigher;
    struct jt_running running;
    /* Of the open stretch, in order of time. */
    struct gpu_slice {
        uint32_t region, number;
        double ns;
    } * list;
    size_t count, capacity;
};

struct jt_gpu_weigher {
    const struct jt_weights *host;
    uint32_t slices;
    double slice_ns;
    bool failed;
    size_t track_count;
    bool wanted[JT_REGIONS_MAX + 1];
    double busy_ns[JT_REGIONS_MAX + 1];
    struct gpu_slices *gpus[]; /* by track; NULL until it has run a kernel */
};

struct jt_gpu_weigher *jt_gpu_weigher_new(size_t track_count)
{
    struct jt_gpu_weigher *weigher = calloc(1, sizeof *weigher + track_count * sizeof(void *));

    if (weigher)
        weigher->track_count = track_count;
    return weigher;
}

void jt_gpu_weigher_free(struct jt_gpu_weigher *weigher)
{
    for (size_t i = 0; weigher && i < weigher->track_count; i++) {
        if (weigher->gpus[i])
            free(weigher->gpus[i]->list);
        free(weigher->gpus[i]);
    }
    free(weigher);
}

void jt_gpu_weigher_begin(struct jt_gpu_weigher *weigher, const struct jt_weights *host)
{
    int64_t length_ns = JT_MAX(host->to_ns - host->from_ns, 1);

    weigher->host = host;
    weigher->failed = false;
    weigher->slices = host->turns.count ? host->turns.slices
                                        : (uint32_t)JT_MIN(length_ns / SLICE_NS + 1, JT_SLICES_MAX);
    weigher->slice_ns = (double)length_ns / weigher->slices;
    for (size_t i = 0; i < weigher->track_count; i++)
        if (weigher->gpus[i])
            weigher->gpus[i]->count = 0;
}

static void add_to_slice(struct gpu_slices *gpu, struct gpu_slice slice)
{
    for (size_t i = gpu->count; i-- > 0 && gpu->list[i].number == slice.number;) {
        if (gpu->list[i].region == slice.region) {
            gpu->list[i].ns += slice.ns;
            return;
        }
    }
    if (jt_grow(&gpu->list, &gpu->capacity, gpu->count + 1, sizeof slice))
        gpu->list[gpu->count++] = slice;
    else
        gpu->weigher->failed = true;
}

static void count_time(void *context, const struct jt_kernel *kernel, int64_t from_ns,
                       int64_t to_ns, double weight)
{
    struct gpu_slices *gpu = context;
    const struct jt_gpu_weigher *weigher = gpu->weigher;
    double from = (double)JT_MAX(from_ns - weigher->host->from_ns, 0) / weigher->slice_ns;
    double to =
        JT_MIN((double)(to_ns - weigher->host->from_ns) / weigher->slice_ns, weigher->slices);

    for (uint32_t number = (uint32_t)from; kernel->region && number < to; number++) {
        double part = JT_MIN(to, number + 1) - JT_MAX(from, number);

        add_to_slice(gpu,
                     (struct gpu_slice){kernel->region, number, weight * part * weigher->slice_ns});
    }
}

void jt_gpu_weigher_add(struct jt_gpu_weigher *weigher, const struct jt_kernel *kernel)
{
    struct gpu_slices **gpu = &weigher->gpus[kernel->track];

    if (!*gpu && !(*gpu = calloc(1, sizeof **gpu))) {
        weigher->failed = true;
        return;
    }
    (*gpu)->weigher = weigher;
    jt_running_advance(&(*gpu)->running, kernel->from_ns, count_time, *gpu);
    jt_running_add(&(*gpu)->running, kernel);
}

/* NULL if the view keeps the host's weights. */
static struct gpu_slices *gpu_of(const struct jt_gpu_weigher *weigher, size_t view)
{
    return view ? weigher->gpus[weigher->host->view_tracks[view - 1]] : NULL;
}

/* A copy with the regions that are wanted. Those that were not open have no weight. */
static struct jt_weights *widened(const struct jt_gpu_weigher *weigher, uint32_t region_count,
                                  size_t more_turns)
{
    const struct jt_weights *host = weigher->host;
    size_t count = 0, views = 1 + host->further_views;

    for (uint32_t region = 0; region < region_count; region++)
        count += weigher->wanted[region];

    struct jt_weights *made = jt_weights_new(host, count, host->turns.count + more_turns);

    if (!made)
        return NULL;
    made->turns.slices = weigher->slices;
    for (uint32_t region = 0, from = 0; region < region_count; region++) {
        bool was_open = from < host->region_count && host->regions[from].region == region;

        if (!weigher->wanted[region])
            continue;
        for (size_t view = 0; view < views; view++)
            made->weights[view * count + made->region_count] =
                was_open ? host->weights[view * host->region_count + from]
                         : (struct jt_region_weight){0};
        made->regions[made->region_count++] =
            was_open ? host->regions[from++] : (struct jt_active_region){.region = region};
    }
    return made;
}

static void weigh_view(struct jt_gpu_weigher *weigher, struct jt_weights *made, size_t view,
                       const uint32_t *parents)
{
    const struct gpu_slices *gpu = gpu_of(weigher, view);
    struct jt_region_weight *weights = &made->weights[view * made->region_count];
    double *busy_ns = weigher->busy_ns, length_ns = weigher->slice_ns * weigher->slices;

    for (size_t i = 0; i < gpu->count; i++)
        busy_ns[gpu->list[i].region] += gpu->list[i].ns;
    for (size_t i = 0; i < made->region_count; i++)
        weights[i].own = (float)JT_MIN(busy_ns[made->regions[i].region] / length_ns, 1);
    for (size_t i = made->region_count; i-- > 0;) {
        struct jt_active_region *active = &made->regions[i];
        int64_t part_ns = llround(JT_MIN(busy_ns[active->region], length_ns));

        weights[i].whole = (float)JT_MIN(busy_ns[active->region] / length_ns, 1);
        /* As in weights.c, none has less time than its part, and neither has "outside". */
        active->open_ns =
            active->region ? JT_MAX(active->open_ns, part_ns) : JT_MIN(active->open_ns, part_ns);
        if (active->region)
            busy_ns[parents[active->region]] += busy_ns[active->region];
        busy_ns[active->region] = 0;
    }
}

static int by_region_and_time(const void *left, const void *right)
{
    const struct gpu_slice *a = left, *b = right;

    return a->region != b->region ? JT_ORDER(a->region, b->region) : JT_ORDER(a->number, b->number);
}

/* Kernels that run together are visited one by one, so a slice may be in the list twice. */
static void add_turns(const struct jt_gpu_weigher *weigher, struct jt_turns *turns, uint32_t view)
{
    struct gpu_slices *gpu = gpu_of(weigher, view);
    struct jt_region_turn *last = NULL;

    if (gpu->count)
        qsort(gpu->list, gpu->count, sizeof *gpu->list, by_region_and_time);
    for (size_t i = 0; i < gpu->count; i++) {
        struct gpu_slice slice = gpu->list[i];

        while (i + 1 < gpu->count && by_region_and_time(&slice, &gpu->list[i + 1]) == 0)
            slice.ns += gpu->list[++i].ns;

        uint32_t level = (uint32_t)JT_MAX(LEVELS * slice.ns / weigher->slice_ns + 0.5, 1);

        if (last && last->region == slice.region && last->to == slice.number &&
            last->level == level)
            last->to++;
        else
            *(last = &turns->list[turns->count++]) =
                (struct jt_region_turn){slice.region, view, slice.number, slice.number + 1, level};
    }
}

struct jt_weights *jt_gpu_weigher_end(struct jt_gpu_weigher *weigher, const uint32_t *parents,
                                      uint32_t region_count)
{
    const struct jt_weights *host = weigher->host;
    size_t more_turns = 0;

    memset(weigher->wanted, 0, region_count);
    for (size_t i = 0; i < host->region_count; i++)
        weigher->wanted[host->regions[i].region] = true;
    for (size_t view = 0; view <= host->further_views; view++) {
        struct gpu_slices *gpu = gpu_of(weigher, view);

        if (!gpu)
            continue;
        jt_running_advance(&gpu->running, host->to_ns, count_time, gpu);
        for (size_t i = 0; i < gpu->count; i++)
            weigher->wanted[gpu->list[i].region] = true;
        more_turns += gpu->count;
    }
    for (uint32_t region = region_count; region-- > 1;)
        weigher->wanted[parents[region]] |= weigher->wanted[region];

    struct jt_weights *made = weigher->failed ? NULL : widened(weigher, region_count, more_turns);

    for (uint32_t view = 0; made && view <= host->further_views; view++) {
        if (!gpu_of(weigher, view))
            continue;
        weigh_view(weigher, made, view, parents);
        add_turns(weigher, &made->turns, view);
    }
    return made;
}
