#include "library/regions/launches.h"

#include "library/base/clock.h"
#include "library/base/grow.h"
#include "library/model/gpu_weights.h"
#include "library/shm/kernels.h"

/* The driver may make a graph's records a while after its kernels have run. */
#define MARGIN_NS JT_SECOND
/* A record is held back until all in its buffer are whole, and a process may be stopped. */
#define PATIENCE_NS (60 * JT_SECOND)
#define LONGEST_WAIT_NS (500 * JT_MILLISECOND)

enum {
    MOST_PENDING = 1 << 20,
    NO_TRACK = UINT16_MAX,
};

struct jt_launches {
    struct jt_mapping mapping;
    struct jt_kernel_tables *tables;
    const struct jt_tree *tree;
    struct jt_gpu_sink sink;
    struct jt_gpu_weigher *weigher;
    int64_t begin_ns, known_ns, released_ns;
    struct jt_kernel *pending; /* a heap, with the earliest first */
    size_t pending_count, pending_capacity;
    struct {
        uint64_t before; /* counted by processes before this run */
        uint64_t found;  /* here */
        uint64_t told;
    } troubles[JT_GPU_TROUBLES];
    uint64_t taken[JT_TRACER_COUNT];
    uint16_t tracks[JT_TRACED_GPUS_MAX]; /* plus one, by a GPU's number; 0 until it is met */
    bool named[JT_GPU_VIEWS][JT_GPU_NAME_COUNT];
    int64_t latest_ns[]; /* by track */
};

static uint32_t tracer_count(const struct jt_launches *launches)
{
    uint32_t limit = atomic_load(&launches->tables->tracer_limit);

    return JT_MIN(limit, JT_TRACER_COUNT);
}

struct jt_launches *jt_launches_open(const char *segment_path, const struct jt_tree *tree,
                                     const struct jt_gpu_sink *sink, int64_t now_ns)
{
    struct jt_launches *launches =
        calloc(1, sizeof *launches + tree->track_count * sizeof(int64_t));

    if (!launches)
        return NULL;
    launches->tree = tree;
    launches->sink = *sink;
    launches->begin_ns = launches->released_ns = now_ns;
    if (!jt_mapping_open(&launches->mapping, segment_path) ||
        !(launches->weigher = jt_gpu_weigher_new(tree->track_count)) ||
        !(launches->tables = jt_kernel_tables_map(&launches->mapping))) {
        jt_launches_close(launches);
        return NULL;
    }
    for (uint32_t i = 0; i < tracer_count(launches); i++)
        launches->taken[i] = launches->tables->tracers[i].written;
    /* A process that could not be traced before is not traced now either. */
    for (size_t kind = JT_GPU_NOT_TRACED + 1; kind < JT_GPU_TROUBLES; kind++)
        launches->troubles[kind].before = launches->tables->troubles[kind];
    launches->tables->wanted = true;
    return launches;
}

void jt_launches_close(struct jt_launches *launches)
{
    if (!launches)
        return;
    jt_gpu_weigher_free(launches->weigher);
    free(launches->pending);
    jt_kernel_tables_unmap(launches->tables);
    jt_mapping_close(&launches->mapping);
    free(launches);
}

/* ---- The kernels that wait for their stretch ------------------------------------------------ */

static bool push(struct jt_launches *launches, const struct jt_kernel *kernel)
{
    size_t at = launches->pending_count;

    if (at >= 2 * (size_t)MOST_PENDING ||
        !jt_grow(&launches->pending, &launches->pending_capacity, at + 1, sizeof *kernel))
        return false;
    for (; at > 0 && launches->pending[(at - 1) / 2].from_ns > kernel->from_ns; at = (at - 1) / 2)
        launches->pending[at] = launches->pending[(at - 1) / 2];
    launches->pending[at] = *kernel;
    launches->pending_count++;
    return true;
}

static struct jt_kernel pop(struct jt_launches *launches)
{
    struct jt_kernel *heap = launches->pending;
    size_t count = --launches->pending_count, at = 0;
    const struct jt_kernel first = heap[0], last = heap[count];

    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && heap[child + 1].from_ns < heap[child].from_ns;
        if (last.from_ns <= heap[child].from_ns)
            break;
        heap[at] = heap[child];
    }
    heap[at] = last;
    return first;
}

/* ---- Collecting ----------------------------------------------------------------------------- */

static uint16_t find_track(const struct jt_tree *tree, const char *uuid)
{
    for (size_t i = 0; i < JT_MIN(tree->track_count, NO_TRACK - 1); i++) {
        const struct jt_track *track = &tree->tracks[i];

        for (size_t j = 0; jt_track_is_a_gpu(track) && j < track->channel_count; j++)
            if (track->channels[j]->identity && jt_equal(track->channels[j]->identity, uuid))
                return (uint16_t)i;
    }
    return NO_TRACK;
}

static uint16_t track_of(struct jt_launches *launches, uint16_t gpu)
{
    char uuid[JT_GPU_NAME_MAX + 1];
    uint32_t parent;

    if (gpu >= JT_TRACED_GPUS_MAX)
        return NO_TRACK;
    if (!launches->tracks[gpu] && jt_gpu_name_read(&launches->tables->gpus, gpu, &parent, uuid))
        launches->tracks[gpu] = (uint16_t)(find_track(launches->tree, uuid) + 1);
    return (uint16_t)(launches->tracks[gpu] - 1);
}

/* Returns what is wrong with it, or JT_GPU_TROUBLES. */
static enum jt_gpu_trouble take_kernel(struct jt_launches *launches, struct jt_kernel kernel,
                                       int64_t now_ns)
{
    if (kernel.to_ns <= launches->begin_ns)
        return JT_GPU_TROUBLES;
    kernel.from_ns = JT_MAX(kernel.from_ns, launches->begin_ns);
    kernel.pid = JT_MAX(kernel.pid, 0);
    kernel.track = track_of(launches, kernel.track);
    if (kernel.track == NO_TRACK)
        return JT_GPU_UNMEASURED;
    if (kernel.from_ns < launches->released_ns || kernel.to_ns < kernel.from_ns ||
        kernel.to_ns > now_ns + PATIENCE_NS || !push(launches, &kernel))
        return JT_GPU_LOST;
    launches->latest_ns[kernel.track] = JT_MAX(launches->latest_ns[kernel.track], kernel.to_ns);
    return JT_GPU_TROUBLES;
}

static void read_ring(struct jt_launches *launches, uint32_t index, int64_t now_ns)
{
    /* The rest of the ring is left to the process, which may be writing there. */
    const uint64_t most = JT_KERNEL_RING_LENGTH - JT_KERNEL_RING_LENGTH / 8;
    uint64_t written = atomic_load(&launches->tables->tracers[index].written);
    uint64_t *taken = &launches->taken[index];

    if (written - *taken > most) {
        launches->troubles[JT_GPU_LOST].found += written > *taken ? written - most - *taken : 1;
        *taken = written > *taken ? written - most : written;
    }
    for (; *taken < written; ++*taken) {
        enum jt_gpu_trouble trouble = take_kernel(
            launches, launches->tables->rings[index][*taken % JT_KERNEL_RING_LENGTH], now_ns);

        if (trouble != JT_GPU_TROUBLES)
            launches->troubles[trouble].found++;
    }
}

static void tell_troubles(struct jt_launches *launches)
{
    for (enum jt_gpu_trouble kind = 0; kind < JT_GPU_TROUBLES; kind++) {
        uint64_t count = launches->tables->troubles[kind] - launches->troubles[kind].before +
                         launches->troubles[kind].found;
        char reason[JT_LABEL_MAX + 1] = "";

        if (count <= launches->troubles[kind].told ||
            (kind == JT_GPU_NOT_TRACED && !jt_label_read(&launches->tables->reason, reason)))
            continue;
        launches->troubles[kind].told = count;
        launches->sink.take(
            launches->sink.context,
            &(struct jt_gpu_record){JT_GPU_TROUBLE, .trouble = {kind, count, reason}});
    }
}

static bool is_tracing(const struct jt_launches *launches, const struct jt_tracer *tracer)
{
    return tracer->complete_ns != INT64_MAX && tracer->owner &&
           jt_ticket_is_alive(&launches->mapping, tracer->owner);
}

static void await_reports(struct jt_launches *launches, int64_t end_ns)
{
    int64_t deadline_ns = jt_now(NULL) + LONGEST_WAIT_NS;

    for (uint32_t i = 0; i < tracer_count(launches); i++) {
        const struct jt_tracer *tracer = &launches->tables->tracers[i];

        while (is_tracing(launches, tracer) && jt_now(NULL) < deadline_ns &&
               (tracer->flushed_ns < end_ns || jt_tracer_owes_kernels(tracer)))
            nanosleep(&(struct timespec){.tv_nsec = 2 * JT_MILLISECOND}, NULL);
        /* One that goes on launching always owes some, and has said how far it has got. */
        launches->troubles[JT_GPU_CUT_SHORT].found +=
            jt_tracer_owes_kernels(tracer) &&
            !(is_tracing(launches, tracer) && tracer->complete_ns >= end_ns);
    }
}

void jt_launches_collect(struct jt_launches *launches, int64_t now_ns, bool last)
{
    int64_t complete_ns = now_ns;

    if (last)
        await_reports(launches, now_ns);
    for (uint32_t i = 0; i < tracer_count(launches); i++) {
        const struct jt_tracer *tracer = &launches->tables->tracers[i];

        /* Before the ring is read, which then has all that this promises. */
        if (is_tracing(launches, tracer)) {
            int64_t own_ns = tracer->complete_ns;

            complete_ns = JT_MIN(complete_ns, JT_MAX(own_ns, 0));
        }
        read_ring(launches, i, now_ns);
    }
    launches->known_ns = JT_MAX(complete_ns - MARGIN_NS, now_ns - PATIENCE_NS);
    tell_troubles(launches);
}

int64_t jt_launches_latest_ns(const struct jt_launches *launches, size_t track)
{
    return launches->latest_ns[track];
}

bool jt_launches_are_known(const struct jt_launches *launches, int64_t until_ns)
{
    return until_ns <= launches->known_ns || launches->pending_count > MOST_PENDING;
}

/* ---- Weighing ------------------------------------------------------------------------------- */

/* Returns the number to use for it. Parents come first. */
static uint16_t tell_name(struct jt_launches *launches, enum jt_gpu_view view, uint16_t number)
{
    while (number >= JT_GPU_FIRST_NAME && number < JT_GPU_NAME_COUNT &&
           !launches->named[view][number]) {
        char text[JT_GPU_NAME_MAX + 1];
        struct jt_gpu_name name = {view, .parent = number, .text = text};

        do {
            name.number = name.parent;
            if (!jt_gpu_name_read(&launches->tables->names[view], name.number, &name.parent, text))
                return JT_GPU_NAMELESS;
        } while (name.parent >= JT_GPU_FIRST_NAME && !launches->named[view][name.parent]);
        launches->named[view][name.number] = true;
        launches->sink.take(launches->sink.context,
                            &(struct jt_gpu_record){JT_GPU_NAME, .name = name});
    }
    return number >= JT_GPU_FIRST_NAME && number < JT_GPU_NAME_COUNT ? number : JT_GPU_NAMELESS;
}

struct jt_weights *jt_launches_reweigh(struct jt_launches *launches, struct jt_weights *weights,
                                       const uint32_t *parents, uint32_t region_count)
{
    jt_gpu_weigher_begin(launches->weigher, weights);
    while (launches->pending_count && launches->pending->from_ns < weights->to_ns) {
        struct jt_kernel kernel = pop(launches);

        if (kernel.region >= region_count)
            kernel.region = 0;
        for (enum jt_gpu_view view = 0; view < JT_GPU_VIEWS; view++)
            kernel.names[view] = tell_name(launches, view, kernel.names[view]);
        launches->sink.take(launches->sink.context,
                            &(struct jt_gpu_record){JT_GPU_KERNEL, .kernel = kernel});
        jt_gpu_weigher_add(launches->weigher, &kernel);
    }
    launches->released_ns = JT_MAX(launches->released_ns, weights->to_ns);

    struct jt_weights *made = jt_gpu_weigher_end(launches->weigher, parents, region_count);

    if (made) {
        free(weights);
        return made;
    }
    launches->troubles[JT_GPU_UNKNOWN_LAUNCH].found++;
    tell_troubles(launches);
    return weights;
}
