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

static struct jt_team *new_team(const char *segment_path)
{
    struct jt_team *team = allocate(sizeof *team);

    if (!team || !jt_mapping_open(&team->mapping, segment_path)) {
        free(team);
        jt_tables_note_unfollowed(segment_path);
        return NULL;
    }
    pthread_mutex_init(&team->naming, NULL);
    team->constants = jt_program_constants();
    if (JT_PEEK(team->mapping.tables->tracing))
        jt_mapping_add_traces(&team->mapping);
    return team;
}

struct jt_team *jt_team_open(const char *segment_path)
{
    struct jt_team *team = new_team(segment_path);

    if (!team)
        return NULL;
    team->ticket = jt_ticket_take(&team->mapping);
    team->anchor = atomic_load(&team->mapping.tables->script_region) % JT_REGION_COUNT;
    jt_mapping_let_go(&team->mapping);
    return team;
}

void jt_team_close(struct jt_team *team)
{
    jt_mapping_close(&team->mapping);
    free(team);
}

static void raise_to(_Atomic uint32_t *limit, uint32_t value)
{
    uint32_t found = atomic_load(limit);

    while (found < value && !atomic_compare_exchange_weak(limit, &found, value))
        continue;
}

static void occupy(struct jt_marker *marker, struct jt_team *team, uint32_t slot, pid_t pid,
                   pid_t tid)
{
    marker->team = team;
    marker->tables = team->mapping.tables;
    marker->slot = &marker->tables->slots[slot];
    marker->counts = marker->tables->counts[slot].of;
    marker->events = team->mapping.traces ? team->mapping.traces->events[slot] : NULL;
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

struct jt_marker *jt_marker_new(struct jt_team *team, bool leads)
{
    struct jt_marker *marker = allocate(sizeof *marker);
    uint32_t slot = marker ? claim_slot(team->mapping.tables, team->ticket) : 0;

    if (!marker)
        jt_note_trouble(team->mapping.tables, JT_TROUBLE_UNFOLLOWED, NULL);
    if (!slot) {
        free(marker);
        return NULL;
    }
    occupy(marker, team, slot, getpid(), (pid_t)syscall(SYS_gettid));
    marker->leads = leads;
    marker->stack.frames[0].region = leads ? atomic_load(&team->anchor) : 0;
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
    atomic_store(&marker->team->anchor, stack->frames[stack->depth].region);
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
    struct jt_team *team = marker ? new_team(segment_path) : NULL;

    if (!team) {
        free(marker);
        return NULL;
    }
    jt_script_lock(&team->mapping);

    struct jt_slot *slot = &team->mapping.tables->slots[JT_SCRIPT_SLOT];
    /* In a trace, all scripts are the first one that marked. */
    pid_t shell = atomic_exchange(&slot->owner, JT_SCRIPT_TICKET) ? JT_PEEK(slot->pid) : getppid();

    occupy(marker, team, JT_SCRIPT_SLOT, shell, shell);
    marker->leads = true;
    marker->stack = marker->tables->script;
    make_sound(marker);
    return marker;
}

void jt_script_put_back(struct jt_marker *marker)
{
    marker->tables->script = marker->stack;
    atomic_store(&marker->tables->script_region, marker->stack.frames[marker->stack.depth].region);
    jt_team_close(marker->team);
    free(marker);
}
