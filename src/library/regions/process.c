/* How processes and threads get their place in the tables. */
#include "library/base/ancestry.h"
#include "library/base/parse.h"
#include "library/base/util.h"
#include "library/model/weights.h"
#include "library/regions/audience.h"
#include "library/regions/marker.h"

#include <stdlib.h>
#include <unistd.h>

/* Zeroed, and on cache lines of its own. */
static void *allocate(size_t size)
{
    void *memory = aligned_alloc(JT_CACHE_LINE, size);

    return memory ? memset(memory, 0, size) : NULL;
}

static struct jt_marking_process *new_process(const char *segment_path,
                                              const struct jt_mapping *spare)
{
    struct jt_marking_process *process = allocate(sizeof *process);
    bool opened = process && jt_mapping_open(&process->mapping, segment_path);

    if (!opened && !(process && spare)) {
        free(process);
        jt_tables_note_unfollowed(segment_path);
        return NULL;
    }
    if (!opened)
        process->mapping = *spare;
    else if (JT_PEEK(process->mapping.tables->tracing))
        jt_mapping_add_traces(&process->mapping);
    process->borrows_mapping = !opened;
    pthread_mutex_init(&process->naming, NULL);
    process->constants = jt_program_constants();
    process->pid_space = jt_pid_space(0);
    return process;
}

/* That of a parallel script whose shell is `pid`, or with 0 of any that runs. Else the first's. */
static uint32_t slot_of_shell(const struct jt_tables *tables, int pid)
{
    uint32_t limit = atomic_load(&tables->slot_limit);

    for (uint32_t slot = JT_SCRIPT_SLOT + 1; slot < JT_MIN(limit, JT_SCRIPT_SLOTS); slot++)
        if (JT_PEEK(tables->slots[slot].owner) == JT_SCRIPT_TICKET &&
            (pid ? JT_PEEK(tables->slots[slot].pid) == pid
                 : jt_process_exists(JT_PEEK(tables->slots[slot].pid))))
            return slot;
    return JT_SCRIPT_SLOT;
}

/* The same for the nearest such shell among a process and its ancestors. */
static uint32_t slot_of_script(const struct jt_tables *tables, int pid)
{
    uint32_t slot = JT_SCRIPT_SLOT;

    if (slot_of_shell(tables, 0) == JT_SCRIPT_SLOT)
        return slot;
    for (int i = 0; !slot && i < JT_MOST_ANCESTORS && pid > 1; i++, pid = jt_parent_process(pid))
        slot = slot_of_shell(tables, pid);
    return slot;
}

/* If /proc is an outer namespace's, that is the namespace of whoever the path leads through. */
static uint64_t space_of_proc(const char *segment_path)
{
    const char *number = jt_after(segment_path, "/proc/");
    uint64_t pid;

    return number && jt_parse_u64(number, &pid) && pid ? jt_pid_space((int)pid) : 0;
}

struct jt_marking_process *jt_marking_process_open(const char *segment_path,
                                                   const struct jt_mapping *spare)
{
    struct jt_marking_process *process = new_process(segment_path, spare);

    if (!process)
        return NULL;

    const struct jt_tables *tables = process->mapping.tables;
    uint32_t script = slot_of_script(tables, getpid());

    if (jt_own_ids().pid != getpid())
        process->pid_space = space_of_proc(segment_path);
    process->rank_pid = jt_own_rank_pid(tables);
    process->ticket = jt_ticket_take(&process->mapping);
    process->anchor = process->home =
        atomic_load(script ? &tables->slots[script].script_region : &tables->script_region) %
        JT_REGION_COUNT;
    jt_mapping_let_go(&process->mapping);
    return process;
}

void jt_marking_process_close(struct jt_marking_process *process)
{
    if (!process->borrows_mapping)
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
                   enum jt_thread_role role, pid_t pid, pid_t tid)
{
    marker->process = process;
    marker->tables = process->mapping.tables;
    marker->slot = &marker->tables->slots[slot];
    marker->counts = marker->tables->counts[slot].of;
    marker->events = process->mapping.traces ? process->mapping.traces->events[slot] : NULL;
    marker->log = slot < JT_LOGGED_SLOTS ? marker->tables->logs[slot] : marker->unread_log;
    marker->leads = role != JT_WORKER_THREAD;
    JT_POKE(marker->slot->role, role);
    JT_POKE(marker->slot->pid_space, process->pid_space);
    JT_POKE(marker->slot->rank_pid, process->rank_pid);
    JT_POKE(marker->slot->pid, pid);
    JT_POKE(marker->slot->tid, tid);
    raise_to(&marker->tables->slot_limit, slot + 1);
    jt_marker_introduce(marker);
}

/*
 * The lowest, so that few pages are ever touched. 0 if none is free. Give it its owner once it is
 * occupied, or a collector may judge that one by the last one's ids.
 */
static uint32_t claim_slot(struct jt_tables *tables, uint32_t limit)
{
    for (uint32_t slot = JT_SCRIPT_SLOT + 1; slot < limit; slot++)
        if (!JT_PEEK(tables->slots[slot].owner) &&
            atomic_compare_exchange_strong(&tables->slots[slot].owner, &(uint32_t){0},
                                           JT_REAPER_TICKET))
            return slot;
    jt_note_trouble(tables, JT_TROUBLE_TOO_MANY_THREADS, NULL);
    return 0;
}

struct jt_marker *jt_marker_new(struct jt_marking_process *process, bool leads)
{
    struct jt_marker *marker = allocate(sizeof *marker);
    uint32_t slot = marker ? claim_slot(process->mapping.tables, JT_SLOT_COUNT) : 0;

    if (!marker)
        jt_note_trouble(process->mapping.tables, JT_TROUBLE_UNFOLLOWED, NULL);
    if (!slot) {
        free(marker);
        return NULL;
    }

    const struct jt_ids ids = jt_own_ids();

    occupy(marker, process, slot, leads ? JT_MAIN_THREAD : JT_WORKER_THREAD, ids.pid, ids.tid);
    JT_POKE(marker->slot->last_owner, process->ticket);
    JT_POKE(marker->slot->home, process->home);
    atomic_store(&marker->slot->owner, process->ticket);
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

/* ---- Scripts -------------------------------------------------------------------------------- */

/* Any process could have written the stack. */
static void make_sound(struct jt_marker *marker)
{
    struct jt_stack *stack = &marker->stack;

    stack->depth = JT_MIN(stack->depth, JT_DEPTH_MAX);
    stack->frames[0] = (struct jt_frame){0};
    for (uint32_t depth = 1; depth <= stack->depth; depth++) {
        struct jt_frame *frame = &stack->frames[depth];

        frame->began_ns = JT_MAX(frame->began_ns, 0);
        frame->region %= JT_REGION_COUNT;
        frame->counted = frame->counted ? frame->region : 0;
        frame->traced = frame->traced && marker->events;
    }
}

static void put_down(const struct jt_marker *marker)
{
    uint32_t slot = (uint32_t)(marker->slot - marker->tables->slots);

    *jt_script_stack(marker->tables, slot) = marker->stack;
    atomic_store(slot ? &marker->slot->script_region : &marker->tables->script_region,
                 marker->stack.frames[marker->stack.depth].region);
}

/* A phase is not among them: the next one, in whatever shell, stands beside it. */
static uint32_t enclosing_frames(const struct jt_stack *stack)
{
    return stack->depth - (stack->depth && stack->frames[stack->depth].phase);
}

/* Gives a shell a slot of its own, nested under so many frames of `from`. False if none is free. */
static bool branch(struct jt_marker *marker, const struct jt_marker *from, uint32_t depth,
                   pid_t shell)
{
    struct jt_stack stack = from->stack;
    uint32_t slot = claim_slot(from->tables, JT_SCRIPT_SLOTS);

    if (!slot)
        return false;
    occupy(marker, from->process, slot, JT_SCRIPT_THREAD, shell, shell);
    stack.depth = depth;
    jt_marker_inherit(marker, &stack);
    JT_POKE(marker->slot->home, stack.frames[depth].region);
    atomic_store(&marker->slot->owner, JT_SCRIPT_TICKET);
    return true;
}

static bool descends_from(int pid, int ancestor)
{
    for (int i = 0; i < JT_MOST_ANCESTORS && pid > 1 && pid != ancestor; i++)
        pid = jt_parent_process(pid);
    return pid == ancestor;
}

/*
 * Shells that follow or call one another pass one stack on. One that runs beside the stack's holder
 * gets its own, which ends with it. So does the holder then, unless it began the other.
 */
static void settle_in(struct jt_marker *marker, struct jt_script_shell shell, int64_t now_ns)
{
    struct jt_tables *tables = marker->tables;
    struct jt_marker first = *marker, moved = {0};
    pid_t holder = tables->script_shell;
    uint32_t depth = enclosing_frames(&first.stack), other = slot_of_shell(tables, 0);
    bool beside = other && !descends_from(JT_PEEK(tables->slots[other].pid), shell.pid);

    if (jt_process_exists(holder) && descends_from(shell.pid, holder)) {
        beside = shell.in_background && !tables->script_in_background;
    } else if (jt_process_exists(holder)) {
        beside = !descends_from(holder, shell.pid);
        depth = JT_MIN(depth, tables->script_base);
        if (branch(&moved, &first, depth, holder)) {
            jt_marker_move(&first, &moved, now_ns);
            put_down(&moved);
            put_down(&first);
            tables->script_shell = 0;
        }
    }
    if (beside && branch(marker, &first, depth, shell.pid))
        return;
    *marker = first;
    tables->script_shell = shell.pid;
    tables->script_base = depth;
    tables->script_in_background = shell.in_background;
}

struct jt_marker *jt_script_borrow(const char *segment_path, struct jt_script_shell shell,
                                   int64_t now_ns)
{
    struct jt_marker *marker = allocate(sizeof *marker);
    struct jt_marking_process *process = marker ? new_process(segment_path, NULL) : NULL;

    if (!process) {
        free(marker);
        return NULL;
    }
    jt_script_lock(&process->mapping);

    struct jt_tables *tables = process->mapping.tables;
    uint32_t index = slot_of_script(tables, shell.pid);
    struct jt_slot *slot = &tables->slots[index];
    /* In a trace, all the shells that hold a stack are the first one that did. */
    pid_t first = atomic_exchange(&slot->owner, JT_SCRIPT_TICKET) ? JT_PEEK(slot->pid) : shell.pid;

    occupy(marker, process, index, JT_SCRIPT_THREAD, first, first);
    marker->stack = *jt_script_stack(tables, index);
    make_sound(marker);
    if (index == JT_SCRIPT_SLOT && tables->script_shell != shell.pid)
        settle_in(marker, shell, now_ns);
    return marker;
}

void jt_script_put_back(struct jt_marker *marker)
{
    put_down(marker);
    jt_marking_process_close(marker->process);
    free(marker);
}
