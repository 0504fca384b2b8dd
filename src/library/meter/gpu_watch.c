#include "library/meter/gpu_watch.h"

#include "library/base/ancestry.h"
#include "library/base/error.h"
#include "library/base/event.h"
#include "library/base/grow.h"
#include "library/base/text.h"
#include "library/base/thread.h"
#include "library/meter/ranks_source.h"
#include "library/meter/state.h"
#include "library/model/parts.h"
#include "library/sources/common/device_list.h"
#include "library/sources/common/gpu_clients.h"

#include <stdio.h>

/* Starting to use a GPU takes longer than the longest gap, unless looking is costly. */
#define SHORTEST_GAP_NS (10 * JT_MILLISECOND)
#define LONGEST_GAP_NS (160 * JT_MILLISECOND)
#define GAP_OVER_COST 200
#define PATIENCE_NS (2 * JT_SECOND) /* for a driver that hangs */

struct jt_gpu_watch {
    struct jt_arena arena;
    struct jt_gpu_clients clients;
    const char *parts;                             /* all that are left out, for the warning */
    const char *choices[JT_DEVICE_VARIABLE_COUNT]; /* what the variables named when it began */
    int *pids;                                     /* the roots, then their descendants */
    size_t count, root_count, capacity;
    size_t own_count; /* the first roots, whose variables chose the GPUs */
    struct jt_text_buffer text;

    pthread_t thread;
    struct jt_event bell;
    atomic_bool stopping;
    pthread_mutex_t lock;
    char warning[512];
};

/* ---- Processes and their variables ---------------------------------------------------------- */

static void add_process(void *context, int pid, int thread)
{
    struct jt_gpu_watch *watch = context;

    (void)thread;
    for (size_t i = 0; i < watch->root_count; i++)
        if (watch->pids[i] == pid)
            return;
    if (jt_grow(&watch->pids, &watch->capacity, watch->count + 1, sizeof pid))
        watch->pids[watch->count++] = pid;
}

static void add_root(void *context, int pid)
{
    struct jt_gpu_watch *watch = context;

    add_process(watch, pid, 0);
    watch->root_count = watch->count;
}

/* Each variable's value when the process began, or NULL. */
static void read_choices(struct jt_arena *arena, int pid,
                         const char *values[JT_DEVICE_VARIABLE_COUNT])
{
    char **entries = jt_process_words(arena, pid, "environ");

    for (size_t i = 0; i < JT_DEVICE_VARIABLE_COUNT; i++) {
        values[i] = NULL;
        for (char **entry = entries; entry && *entry && !values[i]; entry++) {
            const char *rest = jt_after(*entry, jt_device_variables[i]);

            values[i] = rest ? jt_after(rest, "=") : NULL;
        }
    }
}

static void add_choices(struct jt_gpu_watch *watch, const char *const *values)
{
    for (size_t i = 0; i < JT_DEVICE_VARIABLE_COUNT; i++)
        if (values[i])
            watch->choices[i] =
                jt_text(&watch->arena, "%s,%s", jt_or_empty(watch->choices[i]), values[i]);
}

/* ---- Looking -------------------------------------------------------------------------------- */

JT_PRINTF(2, 3) static void warn(struct jt_gpu_watch *watch, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    pthread_mutex_lock(&watch->lock);
    vsnprintf(watch->warning, sizeof watch->warning, format, arguments);
    pthread_mutex_unlock(&watch->lock);
    va_end(arguments);
}

/* This tells even where no driver does, as in a container whose process ids differ from NVML's. */
static void look_at_variables(struct jt_gpu_watch *watch)
{
    const char *values[JT_DEVICE_VARIABLE_COUNT];

    for (size_t p = watch->own_count; p < watch->count && !*watch->warning; p++) {
        JT_SCRATCH(scratch);

        read_choices(&scratch, watch->pids[p], values);
        for (size_t i = 0; i < JT_DEVICE_VARIABLE_COUNT; i++)
            if (values[i] && watch->choices[i] &&
                jt_device_list_exceeds(values[i], watch->choices[i]))
                warn(watch, "the command was given %s=%.100s, but the total leaves out %.300s",
                     jt_device_variables[i], values[i], watch->parts);
    }
}

static void look_at_drivers(struct jt_gpu_watch *watch)
{
    JT_SCRATCH(arena);
    const char *used = "";

    jt_gpu_clients_find(&watch->clients, watch->pids, watch->count);
    for (size_t i = 0; i < watch->clients.count; i++)
        if (watch->clients.gpus[i].used)
            used = jt_text_join(&arena, used, ", ", watch->clients.gpus[i].gpu->part);
    if (*used)
        warn(watch, "the command used %.400s, which the total leaves out", used);
}

/* Returns the CPU time that it took. */
static int64_t look(struct jt_gpu_watch *watch)
{
    int64_t began_ns = jt_clock_read(CLOCK_THREAD_CPUTIME_ID);

    watch->count = watch->root_count;
    for (size_t i = 0; i < watch->count; i++)
        jt_visit_children(watch->pids[i], true, &watch->text, add_process, watch);
    look_at_variables(watch);
    look_at_drivers(watch);
    return jt_clock_read(CLOCK_THREAD_CPUTIME_ID) - began_ns;
}

static void *keep_looking(void *context)
{
    struct jt_gpu_watch *watch = context;
    int64_t gap_ns = SHORTEST_GAP_NS, due_ns = jt_now(NULL) + gap_ns, previous_cost_ns = 0;

    while (!watch->stopping) {
        jt_event_wait(&watch->bell, 0, due_ns);
        if (watch->stopping || jt_now(NULL) < due_ns)
            continue;

        /* One costly look, as when NVML starts, says nothing of the next. */
        int64_t cost_ns = look(watch), usual_cost_ns = JT_MIN(cost_ns, previous_cost_ns);

        previous_cost_ns = cost_ns;
        gap_ns = JT_MIN(2 * gap_ns, LONGEST_GAP_NS);
        due_ns = jt_now(NULL) + JT_MAX(gap_ns, GAP_OVER_COST * usual_cost_ns);
    }
    jt_gpu_clients_close(&watch->clients);
    return NULL;
}

/* ---- Starting and finishing ----------------------------------------------------------------- */

static bool total_covers(const struct jt_tree *tree, const char *part)
{
    for (size_t i = 0; i < tree->total.term_count; i++)
        if (jt_parts_contain(tree->tracks[tree->total.terms[i]].channels[0]->covers, part))
            return true;
    return false;
}

/* As a set of parts. A node's sensor measures all GPUs, and `--total cpu` wants none. */
static const char *find_left_out(const struct jtap_meter *meter, struct jt_arena *arena)
{
    const char *set = "";

    if (!jt_parts_contain("components,estimate,gpu", meter->tree.total.info.name))
        return set;
    for (size_t i = 0; i < meter->source_count; i++) {
        const struct jt_source *source = meter->sources[i];

        for (size_t j = 0; source->ready && j < source->part_count; j++) {
            const char *part = source->parts[j].name;

            if (source->parts[j].hidden && jt_parts_contain("gpu", part) &&
                !jt_parts_contain(set, part) && !total_covers(&meter->tree, part))
                set = jt_text_join(arena, set, ",", part);
        }
    }
    return set;
}

static int prepare(struct jt_gpu_watch *watch, const struct jtap_meter *meter, const char *left_out)
{
    struct jt_gpu_clients *clients = &watch->clients;
    const char *values[JT_DEVICE_VARIABLE_COUNT];
    struct jt_gpu *gpus;
    int count = jt_gpus_find(&gpus, &watch->arena, meter->settings.sysroot);

    watch->parts = jt_text_list(&watch->arena, left_out, ", ");
    clients->sysroot = jt_arena_copy(&watch->arena, meter->settings.sysroot);
    clients->gpus = jt_arena_alloc(&watch->arena, (size_t)JT_MAX(count, 1) * sizeof *clients->gpus);
    for (int i = 0; clients->gpus && i < count; i++)
        if (jt_parts_contain(left_out, gpus[i].part))
            clients->gpus[clients->count++].gpu = &gpus[i];

    for (size_t i = 0; i < JT_DEVICE_VARIABLE_COUNT; i++)
        values[i] = secure_getenv(jt_device_variables[i]);
    add_choices(watch, values);
    add_root(watch, getpid());
    jt_ranks_visit(meter, add_root, watch);
    for (size_t i = 0; i < watch->root_count; i++) {
        read_choices(&watch->arena, watch->pids[i], values);
        add_choices(watch, values);
    }
    watch->own_count = watch->root_count;
    /* With --pid it is no descendant, and its variables did not choose the GPUs. */
    if (meter->settings.pid > 0)
        add_root(watch, meter->settings.pid);
    return watch->arena.exhausted || !watch->root_count ? jt_fail_memory() : 0;
}

static void free_watch(struct jt_gpu_watch *watch)
{
    pthread_mutex_destroy(&watch->lock);
    free(watch->pids);
    free(watch->text.text);
    jt_arena_free(&watch->arena);
    free(watch);
}

int jt_gpu_watch_start(struct jt_gpu_watch **handle, const struct jtap_meter *meter)
{
    *handle = NULL;
    if (meter->clock || !jt_meter_hides_gpus(meter))
        return 0;

    struct jt_gpu_watch *watch = calloc(1, sizeof *watch);

    if (!watch)
        return jt_fail_memory();
    pthread_mutex_init(&watch->lock, NULL);

    const char *left_out = find_left_out(meter, &watch->arena);
    int status = *left_out || watch->arena.exhausted ? prepare(watch, meter, left_out) : 0;

    if (status == 0 && *left_out)
        status = jt_thread_start(&watch->thread, keep_looking, watch);
    if (status == 0 && *left_out)
        *handle = watch;
    else
        free_watch(watch);
    return status;
}

const char *jt_gpu_watch_warning(struct jt_gpu_watch *watch, struct jt_arena *arena)
{
    const char *warning = NULL;

    if (!watch)
        return NULL;
    pthread_mutex_lock(&watch->lock);
    if (*watch->warning)
        warning = jt_text(
            arena, "%s. Choose the GPUs before measuring starts, or count all with --all-gpus",
            watch->warning);
    pthread_mutex_unlock(&watch->lock);
    return warning;
}

const char *jt_gpu_watch_finish(struct jt_gpu_watch **handle, struct jt_arena *arena)
{
    struct jt_gpu_watch *watch = *handle;

    if (!watch)
        return NULL;
    *handle = NULL;
    watch->stopping = true;
    jt_event_signal(&watch->bell);

    struct timespec deadline = jt_timespec(jt_clock_read(CLOCK_REALTIME) + PATIENCE_NS);
    bool ended = pthread_timedjoin_np(watch->thread, NULL, &deadline) == 0;
    const char *warning = jt_gpu_watch_warning(watch, arena);

    if (ended)
        free_watch(watch);
    else
        pthread_detach(watch->thread);
    return warning;
}

/* ---- A program that measures itself --------------------------------------------------------- */

void jt_gpu_choices_note(struct jtap_meter *meter)
{
    if (!jt_meter_hides_gpus(meter) || !*find_left_out(meter, &meter->arena))
        return;
    meter->gpu_choices = jt_arena_alloc(&meter->arena, JT_DEVICE_VARIABLE_COUNT * sizeof(char *));
    for (size_t i = 0; meter->gpu_choices && i < JT_DEVICE_VARIABLE_COUNT; i++)
        meter->gpu_choices[i] = jt_arena_copy(&meter->arena, secure_getenv(jt_device_variables[i]));
}

bool jt_gpu_choices_have_grown(const struct jtap_meter *meter)
{
    for (size_t i = 0; meter->gpu_choices && i < JT_DEVICE_VARIABLE_COUNT; i++) {
        const char *known = meter->gpu_choices[i];
        const char *list = known ? secure_getenv(jt_device_variables[i]) : NULL;

        if (known && (!list || jt_device_list_exceeds(list, known)))
            return true;
    }
    return false;
}
