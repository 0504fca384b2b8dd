#include "commands/profile/sampler.h"

#include "commands/profile/processes.h"
#include "commands/profile/queue.h"
#include "commands/profile/stacks.h"
#include "library/base/clock.h"
#include "library/base/error.h"
#include "library/base/event.h"
#include "library/base/thread.h"
#include "output/plugin.h"

#include <errno.h>
#include <stdlib.h>

/* Soon enough, as a rule, to open a process's files while it lives. */
#define USUAL_DRAIN_NS (10 * JT_MILLISECOND)

enum {
    SAMPLES_PER_DRAIN = 8, /* a quarter of what a CPU's buffer holds */
    MOST_FRAMES = 256,
    /* From here on, callers are no longer told apart. */
    MOST_STACKS = 1 << 20,
};

struct jt_stack_sampler {
    struct jt_arena arena;
    uint32_t hertz;
    struct jt_sample_queue *queue;
    int queue_fd;

    struct jt_perf_events events;
    struct jt_processes processes;
    struct jt_sampled_stacks stacks;

    pthread_t thread;
    bool running;
    struct jt_event stop;
};

static struct jt_site site_at(const struct jt_address_space *space, uint64_t address)
{
    const struct jt_code_mapping *mapping = jt_mapping_at(space, address);

    /* Code that was made at run time has no file, and its offsets mean nothing. */
    if (!mapping || !mapping->module || jt_after(mapping->name, "//"))
        return (struct jt_site){.name = "[unknown]"};
    return (struct jt_site){mapping->name, mapping->module,
                            address - mapping->start + mapping->offset};
}

static uint32_t stack_of(struct jt_stack_sampler *sampler, struct jt_profiled_process *process,
                         const struct jt_perf_event *sample)
{
    struct jt_sampled_stacks *stacks = &sampler->stacks;
    uint64_t addresses[MOST_FRAMES];
    size_t count = 0, most = stacks->numbering.count < MOST_STACKS ? MOST_FRAMES : 1;
    bool whole = true;
    uint32_t stack = jt_stack_enter(
        stacks, JT_NO_CALLER, (struct jt_site){.name = process ? process->name : "[unknown]"});

    if (process && sample->snapshot.registers)
        count = sampler->processes.code->unwind(&process->space, &sample->snapshot, addresses, most,
                                                &whole);
    if (!whole)
        stack = jt_stack_enter(stacks, stack, (struct jt_site){.name = "[deeper stack]"});
    for (size_t i = count; i-- > 0;)
        stack = jt_stack_enter(stacks, stack, site_at(&process->space, addresses[i]));
    if (sample->in_kernel || count == 0)
        stack = jt_stack_enter(
            stacks, stack, (struct jt_site){.name = sample->in_kernel ? "[kernel]" : "[unknown]"});
    return stack;
}

static void take_event(void *context, const struct jt_perf_event *event)
{
    struct jt_stack_sampler *sampler = context;
    struct jt_sample_queue *queue = sampler->queue;
    struct jt_profiled_process *process = jt_processes_follow(&sampler->processes, event);

    if (event->kind != JT_PERF_SAMPLE)
        return;

    uint32_t stack = stack_of(sampler, process, event);

    if (stack == JT_NO_NUMBER)
        return;
    sampler->stacks.all[stack].is_sampled = true;
    queue->ring[queue->count % JT_QUEUE_SAMPLES] = (struct jt_queued_sample){event->at_ns, stack};
    queue->count++;
}

static void drain(struct jt_stack_sampler *sampler)
{
    int64_t now_ns = jt_now(NULL);

    if (!jt_perf_events_drain(&sampler->events, now_ns, take_event, sampler))
        sampler->arena.exhausted = true;
    sampler->queue->complete_ns = now_ns;
}

static void *follow(void *context)
{
    struct jt_stack_sampler *sampler = context;
    int64_t period_ns = JT_SECOND / sampler->hertz;
    int64_t pause_ns = JT_MIN(JT_MAX(period_ns, USUAL_DRAIN_NS), SAMPLES_PER_DRAIN * period_ns);

    while (jt_event_peek(&sampler->stop) == 0) {
        jt_event_wait(&sampler->stop, 0, jt_now(NULL) + pause_ns);
        drain(sampler);
    }
    return NULL;
}

struct jt_stack_sampler *jt_stack_sampler_open(int pid, uint32_t hertz, int queue, int ranks)
{
    struct jt_stack_sampler *sampler = calloc(1, sizeof *sampler);

    if (!sampler) {
        jt_fail_memory();
        return NULL;
    }
    sampler->hertz = hertz;
    sampler->queue_fd = queue;
    sampler->processes.code = jt_plugin_load(&sampler->arena, "profile-dwarf", "profile", "libdw");
    if (sampler->processes.code && (sampler->queue = jt_queue_map(queue)) &&
        jt_perf_events_open(&sampler->events, pid, JT_SECOND / hertz, ranks) == 0)
        return sampler;

    int error = errno;

    jt_stack_sampler_free(sampler);
    errno = error;
    return NULL;
}

int jt_stack_sampler_start(struct jt_stack_sampler *sampler)
{
    int status = jt_thread_start(&sampler->thread, follow, sampler);

    sampler->running = status == 0;
    return status;
}

static void stop(struct jt_stack_sampler *sampler)
{
    jt_event_signal(&sampler->stop);
    if (sampler->running)
        pthread_join(sampler->thread, NULL);
    sampler->running = false;
}

int jt_stack_sampler_finish(struct jt_stack_sampler *sampler)
{
    stop(sampler);
    drain(sampler);
    sampler->queue->complete_ns = INT64_MAX;

    struct jt_profile_builder builder = {
        &sampler->arena, .profile = {.domain = "",
                                     .hertz = sampler->hertz,
                                     .lost_samples = jt_perf_events_lost(&sampler->events),
                                     .user_only = sampler->events.user_only}};

    jt_perf_events_close(&sampler->events);

    struct jt_profile_place *places =
        jt_stacks_name(&sampler->stacks, sampler->processes.code, &builder);

    jt_profile_builder_close(&builder);
    if (!places || sampler->stacks.arena.exhausted || sampler->processes.arena.exhausted)
        return jt_fail_memory();
    return jt_queue_write_names(
        sampler->queue, sampler->queue_fd,
        &(struct jt_queue_names){builder.profile, places, sampler->stacks.numbering.count});
}

void jt_stack_sampler_free(struct jt_stack_sampler *sampler)
{
    if (!sampler)
        return;
    stop(sampler);
    jt_perf_events_close(&sampler->events);
    jt_queue_unmap(sampler->queue);
    jt_stacks_free(&sampler->stacks);
    jt_processes_free(&sampler->processes);
    jt_arena_free(&sampler->arena);
    free(sampler);
}
