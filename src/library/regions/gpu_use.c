#include "library/regions/gpu_use.h"

#include "library/base/clock.h"
#include "library/base/event.h"
#include "library/base/thread.h"
#include "library/model/parts.h"
#include "library/sources/common/gpu_clients.h"

#include <stdlib.h>

#define SHORTEST_GAP_NS (100 * JT_MILLISECOND)
#define GAP_OVER_COST 400
#define PATIENCE_NS (2 * JT_SECOND)

/* In order of id. */
struct process_list {
    size_t count;
    int pids[JT_THREADS_MAX + 1];
    uint64_t uses[JT_THREADS_MAX + 1]; /* a bit for each audience */
};

struct jt_gpu_use {
    struct jt_arena arena;
    struct jt_gpu_clients clients;
    const char *parts[JT_AUDIENCES_MAX];
    bool tried, started;
    pthread_t thread;
    struct jt_event stop;
    pthread_mutex_t lock; /* of `wanted` and `found` */
    struct process_list wanted, found, asked;
};

static int by_id(const void *left, const void *right)
{
    const int *a = left, *b = right;

    return (*a > *b) - (*a < *b);
}

static uint64_t uses_of(const struct process_list *list, int pid)
{
    const int *at = bsearch(&pid, list->pids, list->count, sizeof pid, by_id);

    return at ? list->uses[at - list->pids] : 0;
}

static void find_gpus(struct jt_gpu_use *use)
{
    struct jt_gpu_clients *clients = &use->clients;
    struct jt_gpu *gpus;
    int count = jt_gpus_find(&gpus, &use->arena, clients->sysroot);

    clients->uses = use->asked.uses;
    clients->gpus = jt_arena_alloc(&use->arena, (size_t)JT_MAX(count, 1) * sizeof *clients->gpus);
    for (int i = 0; clients->gpus && i < count; i++) {
        struct jt_watched_gpu watched = {.gpu = &gpus[i]};

        for (unsigned audience = 0; audience < JT_AUDIENCES_MAX; audience++)
            if (use->parts[audience] && jt_parts_contain(gpus[i].part, use->parts[audience]))
                watched.bits |= UINT64_C(1) << audience;
        if (watched.bits)
            clients->gpus[clients->count++] = watched;
    }
}

/* A process that has used a GPU stays its user. */
static void look(struct jt_gpu_use *use)
{
    struct process_list *asked = &use->asked;

    pthread_mutex_lock(&use->lock);
    *asked = use->wanted;
    pthread_mutex_unlock(&use->lock);
    for (size_t i = 0; i < asked->count; i++)
        asked->uses[i] = uses_of(&use->found, asked->pids[i]);
    if (asked->count > 1)
        jt_gpu_clients_find(&use->clients, asked->pids, asked->count);
    pthread_mutex_lock(&use->lock);
    use->found = *asked;
    pthread_mutex_unlock(&use->lock);
}

static void *keep_looking(void *context)
{
    struct jt_gpu_use *use = context;
    int64_t previous_cost_ns = 0;

    find_gpus(use);
    while (!jt_event_peek(&use->stop)) {
        int64_t cost_ns = -jt_clock_read(CLOCK_THREAD_CPUTIME_ID);

        look(use);
        cost_ns += jt_clock_read(CLOCK_THREAD_CPUTIME_ID);

        /* One costly look, as when NVML starts, says nothing of the next. */
        int64_t gap_ns = GAP_OVER_COST * JT_MIN(cost_ns, previous_cost_ns);

        previous_cost_ns = cost_ns;
        jt_event_wait(&use->stop, 0, jt_now(NULL) + JT_MAX(gap_ns, SHORTEST_GAP_NS));
    }
    jt_gpu_clients_close(&use->clients);
    return NULL;
}

struct jt_gpu_use *jt_gpu_use_new(const char *sysroot, const char *const parts[JT_AUDIENCES_MAX])
{
    struct jt_gpu_use *use = calloc(1, sizeof *use);

    if (!use)
        return NULL;
    pthread_mutex_init(&use->lock, NULL);
    use->clients.sysroot = jt_arena_copy(&use->arena, sysroot);
    for (size_t i = 0; i < JT_AUDIENCES_MAX; i++)
        use->parts[i] = jt_arena_copy(&use->arena, parts[i]);
    if (!use->arena.exhausted)
        return use;
    jt_gpu_use_free(use);
    return NULL;
}

static void list_processes(struct process_list *list, const struct jt_marked_stretch *stretch)
{
    size_t count = 0;

    for (size_t i = 0; i < stretch->thread_count; i++)
        if (stretch->threads[i].pid)
            list->pids[count++] = stretch->threads[i].pid;
    qsort(list->pids, count, sizeof *list->pids, by_id);
    list->count = 0;
    for (size_t i = 0; i < count; i++)
        if (!list->count || list->pids[i] != list->pids[list->count - 1])
            list->pids[list->count++] = list->pids[i];
}

void jt_gpu_use_narrow(struct jt_gpu_use *use, struct jt_marked_stretch *stretch)
{
    uint32_t counts[JT_AUDIENCES_MAX] = {0};
    uint64_t used = 0;

    pthread_mutex_lock(&use->lock);
    list_processes(&use->wanted, stretch);
    for (size_t i = 0; i < use->wanted.count; i++) {
        uint64_t uses = uses_of(&use->found, use->wanted.pids[i]);

        for (used |= uses; uses; uses &= uses - 1)
            counts[__builtin_ctzll(uses)]++;
    }
    for (struct jt_thread_use *it = stretch->threads; it < stretch->threads + stretch->thread_count;
         it++)
        if (it->pid)
            it->absent = (it->absent & ~used) | (used & ~uses_of(&use->found, it->pid));
    pthread_mutex_unlock(&use->lock);
    for (size_t i = 0; i < JT_AUDIENCES_MAX; i++)
        if (counts[i])
            stretch->audience_ranks[i] = JT_MIN(stretch->audience_ranks[i], counts[i]);
    /* One process has it all, whatever it uses. */
    if (!use->tried && use->wanted.count > 1) {
        use->tried = true;
        use->started = jt_thread_start(&use->thread, keep_looking, use) == 0;
    }
}

/* A thread that hangs is left behind, with all that it uses. */
void jt_gpu_use_free(struct jt_gpu_use *use)
{
    if (!use)
        return;

    struct timespec deadline = jt_timespec(jt_clock_read(CLOCK_REALTIME) + PATIENCE_NS);

    jt_event_signal(&use->stop);
    if (use->started && pthread_timedjoin_np(use->thread, NULL, &deadline)) {
        pthread_detach(use->thread);
        return;
    }
    pthread_mutex_destroy(&use->lock);
    jt_arena_free(&use->arena);
    free(use);
}
