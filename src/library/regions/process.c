/* How processes and threads get their place in the tables. */
#include "library/base/util.h"
#include "library/regions/marker.h"

#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Zeroed, and on cache lines of its own. */
static void *allocate(size_t size)
{
    void *memory = aligned_alloc(JT_CACHE_LINE, size);

    return memory ? memset(memory, 0, size) : NULL;
}

static struct jt_marking_process *new_process(const char *segment_path)
{
    struct jt_marking_process *process = allocate(sizeof *process);

    if (!process || !jt_mapping_open(&process->mapping, segment_path)) {
        free(process);
        jt_tables_note_unfollowed(segment_path);
        return NULL;
    }
    pthread_mutex_init(&process->naming, NULL);
    process->constants = jt_program_constants();
    if (JT_PEEK(process->mapping.tables->tracing))
        jt_mapping_add_traces(&process->mapping);
    return process;
}

struct jt_marking_process *jt_marking_process_open(const char *segment_path)
{
    struct jt_marking_process *process = new_process(segment_path);

    if (!process)
        return NULL;
    process->ticket = jt_ticket_take(&process->mapping);
    process->anchor = atomic_load(&process->mapping.tables->script_region) % JT_REGION_COUNT;
    jt_mapping_let_go(&process->mapping);
    return process;
}

void jt_marking_process_close(struct jt_marking_process *process)
{
    jt_mapping_close(&process->mapping);
    free(process);
}

static void raise_to(_Atomic uint32_t *limit, uint32_t value)
{
    uint32_t found = atomic_load(limit);

    while (found < value && !atomic_compare_exchange_weak(limit, &found, value))
        continue;
}

static void occupy(struct jt_marker *marker, struct jt_marking_process *process, uint32_t slot,
                   pid_t pid, pid_t tid)
{
    marker->process = process;
    marker->tables = process->mapping.tables;
    marker->slot = &marker->tables->slots[slot];
    marker->counts = marker->tables->counts[slot].of;
    marker->events = process->mapping.traces ? process->mapping.traces->events[slot] : NULL;
    JT_POKE(marker->slot->pid, pid);
    JT_POKE(marker->slot->tid, tid);
    raise_to(&marker->tables->slot_limit, slot + 1);
    jt_marker_introduce(marker);
}

/* The lowest, so that few pages are ever touched. 0 if none is free. */
static uint32_t claim_slot(struct jt_tables *tables, uint32_t ticket)
{
    for (uint32_t slot = JT_SCRIPT_SLOT + 1; slot < JT_SLOT_COUNT; slot++)
        if (!JT_PEEK(tables->slots[slot].owner) &&
            atomic_compare_exchange_strong(&tables->slots[slot].owner, &(uint32_t){0}, ticket))
            return slot;
    jt_note_trouble(tables, JT_TROUBLE_TOO_MANY_THREADS, NULL);
    return 0;
}

struct jt_marker *jt_marker_new(struct jt_marking_process *process, bool leads)
{
    struct jt_marker *marker = allocate(sizeof *marker);
    uint32_t slot = marker ? claim_slot(process->mapping.tables, process->ticket) : 0;

    if (!marker)
        jt_note_trouble(process->mapping.tables, JT_TROUBLE_UNFOLLOWED, NULL);
    if (!slot) {
        free(marker);
        return NULL;
    }
    occupy(marker, process, slot, getpid(), (pid_t)syscall(SYS_gettid));
    marker->leads = leads;
    marker->stack.frames[0].region = leads ? atomic_load(&process->anchor) : 0;
    return marker;
}

void jt_marker_inherit(struct jt_marker *marker, const struct jt_stack *stack)
{
    marker->stack = *stack;
    marker->anchor_depth = stack->depth;
    for (uint32_t depth = 0; depth <= stack->depth; depth++) {
        marker->stack.frames[depth].counted = 0;
        marker->stack.frames[depth].traced = false;
        /* The child may add work to them. */
        raise_to(&marker->slot->region_limit, stack->frames[depth].region + 1);
    }
    atomic_store(&marker->process->anchor, stack->frames[stack->depth].region);
}

void jt_marker_retire(struct jt_marker *marker, int64_t now_ns)
{
    jt_marker_unwind(marker, 0, now_ns);
    atomic_store(&marker->slot->owner, 0);
    free(marker);
}

/* Any process could have written the stack. */
static void make_sound(struct jt_marker *marker)
{
    struct jt_stack *stack = &marker->stack;

    stack->depth = JT_MIN(stack->depth, JT_DEPTH_MAX);
    stack->frames[0] = (struct jt_frame){0};
    for (uint32_t depth = 1; depth <= stack->depth; depth++) {
        struct jt_frame *frame = &stack->frames[depth];

        frame->began_ns = JT_MAX(frame->began_ns, 0);
        frame->counted = frame->region %= JT_REGION_COUNT;
        frame->traced = frame->traced && marker->events;
    }
}

struct jt_marker *jt_script_borrow(const char *segment_path)
{
    struct jt_marker *marker = allocate(sizeof *marker);
    struct jt_marking_process *process = marker ? new_process(segment_path) : NULL;

    if (!process) {
        free(marker);
        return NULL;
    }
    jt_script_lock(&process->mapping);

    struct jt_slot *slot = &process->mapping.tables->slots[JT_SCRIPT_SLOT];
    /* In a trace, all scripts are the first one that marked. */
    pid_t shell = atomic_exchange(&slot->owner, JT_SCRIPT_TICKET) ? JT_PEEK(slot->pid) : getppid();

    occupy(marker, process, JT_SCRIPT_SLOT, shell, shell);
    marker->leads = true;
    marker->stack = marker->tables->script;
    make_sound(marker);
    return marker;
}

void jt_script_put_back(struct jt_marker *marker)
{
    marker->tables->script = marker->stack;
    atomic_store(&marker->tables->script_region, marker->stack.frames[marker->stack.depth].region);
    jt_marking_process_close(marker->process);
    free(marker);
}
