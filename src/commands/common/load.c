#include "commands/common/load.h"

#include "library/base/clock.h"
#include "library/base/error.h"

#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

/* Many of the kernel's ticks fit in a step, and they do not fall in step with this. */
#define CYCLE_NS (37 * JT_MILLISECOND)

enum {
    LANES = 8,
    ROUNDS = 10000,
    /* Each thread's, so that together they outgrow the caches. */
    MEMORY_WORDS = 4 << 20,
    WORDS_PER_LINE = 8,
    VECTORS = 8, /* enough to hide the latency of two units */
};

struct worker {
    double lanes[LANES];
    uint64_t random;
    volatile uint64_t *memory; /* NULL unless its work streams through memory */
    size_t place;
    volatile double result;
};

/* Independent multiplications keep a core's units busier than an empty loop does. */
static void multiply(struct worker *worker)
{
    double lanes[LANES];

    memcpy(lanes, worker->lanes, sizeof lanes);
    for (int round = 0; round < ROUNDS; round++)
        for (int i = 0; i < LANES; i++)
            lanes[i] = 1.7 - lanes[i] * 0.999999;
    for (int i = 0; i < LANES; i++)
        worker->result += worker->lanes[i] = lanes[i];
}

/* As wide as any CPU's; the compiler splits it for narrower ones. */
typedef double vector __attribute__((vector_size(64)));

__attribute__((always_inline)) static inline void multiply_vectors(struct worker *worker)
{
    vector vectors[VECTORS];

    for (int i = 0; i < VECTORS; i++) {
        memcpy(&vectors[i], worker->lanes, sizeof *vectors);
        vectors[i] += (double)i;
    }
    for (int round = 0; round < ROUNDS; round++) {
#pragma GCC unroll 8
        for (int i = 0; i < VECTORS; i++)
            vectors[i] = 1.7 - vectors[i] * 0.999999;
    }
    for (int i = 1; i < VECTORS; i++)
        vectors[0] += vectors[i];
    for (int i = 0; i < LANES; i++)
        worker->result += vectors[0][i];
}

#ifdef __x86_64__
__attribute__((target("avx512f"))) static void multiply_by_avx512(struct worker *worker)
{
    multiply_vectors(worker);
}

__attribute__((target("avx"))) static void multiply_by_avx(struct worker *worker)
{
    multiply_vectors(worker);
}
#endif

/* The hottest work of most CPUs, with wider instructions than the build may assume. */
static void multiply_widely(struct worker *worker)
{
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx512f"))
        multiply_by_avx512(worker);
    else if (__builtin_cpu_supports("avx"))
        multiply_by_avx(worker);
    else
#endif
        multiply_vectors(worker);
}

static void stream(struct worker *worker)
{
    for (int round = 0; round < ROUNDS; round++) {
        worker->memory[worker->place]++;
        worker->place = (worker->place + WORDS_PER_LINE) % MEMORY_WORDS;
    }
}

/* The volatile store keeps the branch, which no CPU can predict. */
static void branch(struct worker *worker)
{
    for (int round = 0; round < ROUNDS; round++) {
        worker->random = worker->random * UINT64_C(6364136223846793005) + 1;
        if (worker->random >> 63)
            worker->result = round;
    }
}

static void work_a_little(struct worker *worker, enum jt_work work)
{
    if (work == JT_WORK_ARITHMETIC || work == JT_WORK_MIXED)
        multiply(worker);
    if (worker->memory)
        stream(worker);
    if (work == JT_WORK_BRANCHES || work == JT_WORK_MIXED)
        branch(worker);
    if (work == JT_WORK_VECTORS)
        multiply_widely(worker);
}

static size_t memory_words(enum jt_work work)
{
    return work == JT_WORK_MEMORY || work == JT_WORK_MIXED ? MEMORY_WORDS : 0;
}

static void *burn(void *context)
{
    struct jt_test_load *load = context;
    unsigned index = atomic_fetch_add(&load->started, 1);
    const struct jt_load_shape *shape = &load->shape;
    double duty = shape->spread ? shape->part : shape->part * load->cpus - index;
    struct worker worker = {.lanes = {1, 2, 3, 4, 5, 6, 7, 8}};

    if (load->memory)
        worker.memory = load->memory + index * memory_words(shape->work);
    while (atomic_load_explicit(&load->running, memory_order_relaxed)) {
        int64_t into_cycle_ns = jt_now(NULL) % CYCLE_NS;
        const struct timespec rest = jt_timespec(CYCLE_NS - into_cycle_ns);

        if ((double)into_cycle_ns < duty * (double)CYCLE_NS)
            work_a_little(&worker, shape->work);
        else
            nanosleep(&rest, NULL);
    }
    return NULL;
}

static unsigned usable_cpus(void)
{
    cpu_set_t cpus[8192 / CPU_SETSIZE];

    if (sched_getaffinity(0, sizeof cpus, cpus) == 0)
        return (unsigned)CPU_COUNT_S(sizeof cpus, cpus);
    return (unsigned)JT_MAX(sysconf(_SC_NPROCESSORS_ONLN), 1);
}

int jt_load_start(struct jt_test_load *load, struct jt_load_shape shape)
{
    unsigned cpus = usable_cpus();
    unsigned wanted = shape.spread ? cpus : JT_MIN((unsigned)(shape.part * cpus) + 1, cpus);
    size_t words = memory_words(shape.work);
    int error = 0;

    load->shape = shape;
    load->cpus = cpus;
    load->count = 0;
    load->threads = calloc(wanted, sizeof *load->threads);
    load->memory = words ? calloc(wanted, words * sizeof *load->memory) : NULL;
    if (!load->threads || (words && !load->memory)) {
        jt_load_stop(load);
        return jt_fail_memory();
    }
    atomic_store(&load->started, 0);
    atomic_store(&load->running, true);
    for (; load->count < wanted; load->count++)
        if ((error = pthread_create(&load->threads[load->count], NULL, burn, load)))
            break;
    if (load->count > 0)
        return 0;
    jt_load_stop(load);
    return jt_fail(-error, "cannot start a thread for the load: %s", jt_status_text(-error));
}

void jt_load_stop(struct jt_test_load *load)
{
    atomic_store(&load->running, false);
    for (unsigned i = 0; load->threads && i < load->count; i++)
        pthread_join(load->threads[i], NULL);
    free(load->threads);
    free(load->memory);
    load->threads = NULL;
    load->memory = NULL;
}
