#include "commands/profile/profiler.h"

#include "commands/profile/processes.h"
#include "commands/profile/split.h"
#include "commands/profile/stacks.h"
#include "library/base/clock.h"
#include "library/base/error.h"
#include "library/base/event.h"
#include "library/base/thread.h"
#include "output/plugin.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

/* Ten updates of RAPL, so that the one that a reading may miss matters little. */
#define SHORTEST_TICK_NS (10 * JT_MILLISECOND)

enum {
    SAMPLES_PER_DRAIN = 8, /* a quarter of what a CPU's buffer holds */
    MOST_FRAMES = 256,
    /* From here on, callers are no longer told apart. */
    MOST_STACKS = 1 << 20,
};

struct reading {
    int64_t at_ns;
    double joules;
};

struct jt_profiler {
    struct jt_arena arena;
    struct jt_profile profile;
    struct jtap_span *span;
    struct reading reading; /* waits for the samples just after it */

    struct jt_perf_events events;
    struct jt_processes processes;
    struct jt_sampled_stacks stacks;
    struct jt_split split;
    bool exhausted;

    pthread_t thread;
    bool running;
    struct jt_event stop;
};

/* ---- Samples -------------------------------------------------------------------------------- */

static struct jt_site site_at(const struct jt_address_space *space, uint64_t address)
{
    const struct jt_code_mapping *mapping = jt_mapping_at(space, address);

    /* Code that was made at run time has no file, and its offsets mean nothing. */
    if (!mapping || !mapping->module || jt_after(mapping->name, "//"))
        return (struct jt_site){.name = "[unknown]"};
    return (struct jt_site){mapping->name, mapping->module,
                            address - mapping->start + mapping->offset};
}

static uint32_t stack_of(struct jt_profiler *profiler, struct jt_profiled_process *process,
                         const struct jt_perf_event *sample)
{
    struct jt_sampled_stacks *stacks = &profiler->stacks;
    uint64_t addresses[MOST_FRAMES];
    size_t count = 0, most = stacks->numbering.count < MOST_STACKS ? MOST_FRAMES : 1;
    bool whole = true;
    uint32_t stack = jt_stack_enter(
        stacks, JT_NO_CALLER, (struct jt_site){.name = process ? process->name : "[unknown]"});

    if (process && sample->snapshot.registers)
        count = profiler->processes.code->unwind(&process->space, &sample->snapshot, addresses,
                                                 most, &whole);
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
    struct jt_profiler *profiler = context;
    struct jt_profiled_process *process = jt_processes_follow(&profiler->processes, event);

    if (event->kind != JT_PERF_SAMPLE)
        return;

    uint32_t stack = stack_of(profiler, process, event);

    if (stack == JT_NO_NUMBER || !jt_split_add_sample(&profiler->split, stack, event->at_ns))
        profiler->exhausted = true;
}

static void charge(void *context, uint32_t stack, const struct jt_cost *cost)
{
    jt_cost_add(&((struct jt_profiler *)context)->stacks.all[stack].self, cost);
}

static void drain(struct jt_profiler *profiler)
{
    if (!jt_perf_events_drain(&profiler->events, jt_now(NULL), take_event, profiler))
        profiler->exhausted = true;
}

/* ---- Energy --------------------------------------------------------------------------------- */

static const char *choose_domain(struct jtap_meter *meter)
{
    const struct jtap_domain_info *domain;
    const char *chosen = "total";

    for (size_t i = 0; (domain = jtap_meter_domain(meter, i)); i++) {
        if (domain->method != JTAP_METHOD_NONE && jt_equal(domain->name, "cpu"))
            return domain->name;
        if (jt_equal(domain->name, "estimate"))
            chosen = domain->name;
    }
    return chosen;
}

static struct reading read_energy(struct jt_profiler *profiler)
{
    struct jt_profile *profile = &profiler->profile;

    jtap_span_update(profiler->span);

    int64_t at_ns = jt_now(NULL);
    const struct jtap_energy *energy = jt_equal(profile->domain, "total")
                                           ? jtap_span_total(profiler->span)
                                           : jtap_span_domain(profiler->span, profile->domain);

    profile->joules = energy ? energy->joules : (double)NAN;
    profile->flags = energy ? energy->flags : 0;
    return (struct reading){at_ns, profile->joules};
}

static void tick(struct jt_profiler *profiler)
{
    struct reading reading = read_energy(profiler);

    drain(profiler);
    jt_split_add_reading(&profiler->split, profiler->reading.at_ns, profiler->reading.joules);
    profiler->reading = reading;
}

static void *follow(void *context)
{
    struct jt_profiler *profiler = context;
    int64_t period_ns = profiler->split.period_ns;
    int64_t tick_ns = JT_MAX(period_ns, SHORTEST_TICK_NS);

    while (jt_event_peek(&profiler->stop) == 0) {
        int64_t tick_at_ns = profiler->reading.at_ns + tick_ns;

        jt_event_wait(&profiler->stop, 0,
                      JT_MIN(tick_at_ns, jt_now(NULL) + SAMPLES_PER_DRAIN * period_ns));
        if (jt_now(NULL) >= tick_at_ns)
            tick(profiler);
        else
            drain(profiler);
    }
    return NULL;
}

/* ---- Starting and ending -------------------------------------------------------------------- */

static int start(struct jt_profiler *profiler, struct jtap_meter *meter, int pid, uint32_t hertz)
{
    int64_t period_ns = JT_SECOND / hertz;

    profiler->processes.code =
        jt_plugin_load(&profiler->arena, "profile-dwarf", "profile", "libdw");
    if (!profiler->processes.code || jt_perf_events_open(&profiler->events, pid, period_ns) < 0 ||
        !(profiler->span = jtap_span_begin(meter)))
        return -errno;
    profiler->reading.at_ns = jt_now(NULL);
    profiler->profile = (struct jt_profile){
        .domain = choose_domain(meter), .hertz = hertz, .user_only = profiler->events.user_only};
    profiler->split = (struct jt_split){.period_ns = period_ns,
                                        .charge = charge,
                                        .context = profiler,
                                        .from_ns = profiler->reading.at_ns};

    int status = jt_thread_start(&profiler->thread, follow, profiler);

    profiler->running = status == 0;
    return status;
}

struct jt_profiler *jt_profiler_start(struct jtap_meter *meter, int pid, uint32_t hertz)
{
    struct jt_profiler *profiler = calloc(1, sizeof *profiler);
    int status = profiler ? start(profiler, meter, pid, hertz) : jt_fail_memory();

    if (status == 0)
        return profiler;
    jt_profiler_free(profiler);
    errno = -status;
    return NULL;
}

void jt_profiler_stop(struct jt_profiler *profiler)
{
    if (!profiler->running)
        return;
    jt_event_signal(&profiler->stop);
    pthread_join(profiler->thread, NULL);
    profiler->running = false;
    tick(profiler);
    jt_split_add_reading(&profiler->split, profiler->reading.at_ns, profiler->reading.joules);
    profiler->profile.lost_samples = jt_perf_events_lost(&profiler->events);
    jt_perf_events_close(&profiler->events);
}

const struct jt_profile *jt_profiler_result(struct jt_profiler *profiler)
{
    if (!profiler->exhausted && !profiler->processes.arena.exhausted &&
        jt_stacks_name(&profiler->stacks, profiler->processes.code, &profiler->profile,
                       &profiler->arena))
        return &profiler->profile;
    jt_fail_memory();
    return NULL;
}

void jt_profiler_free(struct jt_profiler *profiler)
{
    if (!profiler)
        return;
    jt_profiler_stop(profiler);
    jt_perf_events_close(&profiler->events);
    jtap_span_free(profiler->span);
    jt_split_free(&profiler->split);
    jt_stacks_free(&profiler->stacks);
    jt_processes_free(&profiler->processes);
    jt_arena_free(&profiler->arena);
    free(profiler);
}
