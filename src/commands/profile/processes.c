#include "commands/profile/processes.h"

#include "library/base/grow.h"
#include "library/base/hash.h"

#include <search.h>

struct jt_named_module {
    const char *name;
    struct jt_module *module;
};

static int by_pid(const void *left, const void *right)
{
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;

    return (a > b) - (a < b);
}

/* A process begins with its id, so a bare id can stand for one. */
static struct jt_profiled_process *find(const struct jt_processes *processes, uint32_t pid)
{
    struct jt_profiled_process **found = tfind(&pid, &processes->living, by_pid);

    return found ? *found : NULL;
}

static void bury(struct jt_processes *processes, struct jt_profiled_process *process)
{
    tdelete(process, &processes->living, by_pid);
    processes->code->forget(&process->space);
    free(process->space.mappings);
    free(process);
}

static struct jt_profiled_process *start_afresh(struct jt_processes *processes, uint32_t pid)
{
    struct jt_profiled_process *process = find(processes, pid);

    if (process)
        bury(processes, process);
    process = malloc(sizeof *process);
    if (process)
        *process =
            (struct jt_profiled_process){.space.pid = pid, .threads = 1, .name = "[unknown]"};
    if (process && tsearch(process, &processes->living, by_pid))
        return process;
    free(process);
    processes->arena.exhausted = true;
    return NULL;
}

/* Kept once, however many processes have it. A program's name is no file, and has no module. */
static struct jt_named_module intern(struct jt_processes *processes,
                                     const struct jt_perf_event *event)
{
    struct jt_key key = {jt_hash(JT_HASH_START + event->kind, event->name, strlen(event->name)),
                         event->inode};
    uint32_t number;

    if (jt_number_is_new(&processes->numbering, &processes->arena, key, &processes->modules,
                         sizeof *processes->modules, &number)) {
        struct jt_named_module *named = &processes->modules[number];

        *named = (struct jt_named_module){.name = jt_arena_copy(&processes->arena, event->name)};
        if (named->name && event->kind == JT_PERF_MAP)
            named->module =
                processes->code->module_new(named->name, (uint32_t)event->inode, event->length);
    }
    return processes->arena.exhausted ? (struct jt_named_module){.name = "[unknown]"}
                                      : processes->modules[number];
}

static void add_mapping(struct jt_processes *processes, struct jt_address_space *space,
                        struct jt_code_mapping mapping)
{
    if (jt_grow(&space->mappings, &space->capacity, space->count + 1, sizeof mapping))
        space->mappings[space->count++] = mapping;
    else
        processes->arena.exhausted = true;
}

/* The kernel does not tell of unmapping, so a new mapping cuts away what it overlaps. */
static void map(struct jt_processes *processes, struct jt_address_space *space,
                const struct jt_perf_event *event)
{
    struct jt_named_module named = intern(processes, event);
    uint64_t start = event->start, end = start + event->length;

    for (size_t i = space->count; i-- > 0;) {
        struct jt_code_mapping old = space->mappings[i], below = old, above = old;

        if (old.end <= start || old.start >= end)
            continue;
        space->mappings[i] = space->mappings[--space->count];
        below.end = start;
        above.offset += end - old.start;
        above.start = end;
        if (old.start < start)
            add_mapping(processes, space, below);
        if (old.end > end)
            add_mapping(processes, space, above);
        if (old.module != named.module)
            processes->code->forget(space);
    }
    add_mapping(processes, space,
                (struct jt_code_mapping){start, end, event->offset, named.module, named.name});
}

static struct jt_profiled_process *inherit(struct jt_processes *processes,
                                           const struct jt_perf_event *event)
{
    struct jt_profiled_process *child = start_afresh(processes, event->pid);
    const struct jt_profiled_process *parent = find(processes, event->parent);

    if (!child || !parent)
        return child;
    child->name = parent->name;
    for (size_t i = 0; i < parent->space.count; i++)
        add_mapping(processes, &child->space, parent->space.mappings[i]);
    return child;
}

struct jt_profiled_process *jt_processes_follow(struct jt_processes *processes,
                                                const struct jt_perf_event *event)
{
    if (event->kind == JT_PERF_START && event->parent != event->pid)
        return inherit(processes, event);

    struct jt_profiled_process *process = find(processes, event->pid);

    /* A process may be unknown because events were lost. */
    if (event->kind == JT_PERF_EXEC || (!process && event->kind == JT_PERF_MAP))
        process = start_afresh(processes, event->pid);
    if (!process)
        return NULL;
    if (event->kind == JT_PERF_EXEC)
        process->name = intern(processes, event).name;
    if (event->kind == JT_PERF_MAP)
        map(processes, &process->space, event);
    if (event->kind == JT_PERF_START)
        process->threads++;
    if (event->kind == JT_PERF_EXIT && --process->threads == 0) {
        bury(processes, process);
        return NULL;
    }
    return process;
}

void jt_processes_free(struct jt_processes *processes)
{
    while (processes->living)
        bury(processes, *(struct jt_profiled_process **)processes->living);
    for (uint32_t i = 0; i < processes->numbering.count; i++)
        if (processes->modules[i].module)
            processes->code->module_free(processes->modules[i].module);
    jt_numbering_free(&processes->numbering);
    jt_arena_free(&processes->arena);
}
