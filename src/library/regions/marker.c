/* The markers' usual path: no lock, system call or allocation, and no word that threads share. */
#include "library/regions/marker.h"

#include "library/base/clock.h"
#include "library/base/util.h"

/* So that no sum of amounts overflows. */
#define MOST_WORK 1e100

/* Collectors are woken 100 times a second at most, after a burst of as many. */
#define RING_COST_NS (10 * JT_MILLISECOND)
#define RING_CREDIT_NS JT_SECOND
/* Among many workers an edge tells little, and costs the collector more. */
#define WORKERS_RING_COST_NS JT_MILLISECOND /* for each marking thread */
/* An end and the begin after it are one edge. */
#define SAME_EDGE_NS (200 * JT_MICROSECOND)

#define ALWAYS_INLINE static inline __attribute__((always_inline))

__attribute__((cold, noinline)) static void ring(struct jt_tables *tables, int64_t cost_ns,
                                                 int64_t now_ns)
{
    int64_t paid_until_ns = JT_PEEK(tables->rings_paid_until_ns);

    if (paid_until_ns > now_ns + RING_CREDIT_NS - 2 * (cost_ns - RING_COST_NS) ||
        JT_PEEK(tables->rung_ns) > now_ns - SAME_EDGE_NS ||
        !atomic_compare_exchange_strong(&tables->rings_paid_until_ns, &paid_until_ns,
                                        JT_MAX(paid_until_ns, now_ns) + cost_ns))
        return;
    JT_POKE(tables->rung_ns, now_ns);
    jt_event_signal_shared(&tables->bell);
}

/* A dearer ring also stops sooner, which leaves credit for the main threads. */
__attribute__((cold, noinline)) static void ring_at_edge(const struct jt_marker *marker,
                                                         int64_t now_ns)
{
    int64_t threads = marker->leads ? 0 : JT_PEEK(marker->tables->slot_limit);

    ring(marker->tables,
         JT_MAX(RING_COST_NS, JT_MIN(threads * WORKERS_RING_COST_NS, RING_CREDIT_NS / 2)), now_ns);
}

/* ---- The trace ------------------------------------------------------------------------------ */

static void put_event(struct jt_marker *marker, uint64_t event)
{
    uint64_t written = JT_PEEK(marker->slot->events_written);

    /* Both pair with the collector's loads: who sees the one sees all that came before. */
    atomic_store_explicit(&marker->events[written % JT_TRACE_LENGTH], event, memory_order_release);
    atomic_store_explicit(&marker->slot->events_written, written + 1, memory_order_release);
}

static uint64_t unread_events(const struct jt_marker *marker)
{
    return JT_PEEK(marker->slot->events_written) - atomic_load(&marker->slot->events_read);
}

/* Room is kept for the ends of the open regions, so that only whole calls are dropped. */
static bool has_room(const struct jt_marker *marker)
{
    return unread_events(marker) < JT_TRACE_LENGTH - 2 * JT_DEPTH_MAX;
}

void jt_marker_introduce(struct jt_marker *marker)
{
    if (marker->events && has_room(marker))
        put_event(marker, JT_EVENT_THREAD |
                              (uint64_t)JT_PEEK(marker->slot->pid) << JT_EVENT_PID_SHIFT |
                              (uint64_t)JT_PEEK(marker->slot->tid) << JT_EVENT_TID_SHIFT);
}

__attribute__((noinline)) static void trace(struct jt_marker *marker, enum jt_event_kind kind,
                                            int64_t now_ns)
{
    uint32_t depth = marker->stack.depth;

    put_event(marker, kind | (depth - 1) << JT_EVENT_DEPTH_SHIFT |
                          marker->stack.frames[depth].region << JT_EVENT_REGION_SHIFT |
                          (uint64_t)now_ns << JT_EVENT_TIME_SHIFT);
}

__attribute__((noinline)) static void trace_begin(struct jt_marker *marker, int64_t now_ns)
{
    if (has_room(marker)) {
        trace(marker, JT_EVENT_BEGIN, now_ns);
        marker->stack.frames[marker->stack.depth].traced = true;
    } else {
        JT_POKE(marker->slot->events_dropped, JT_PEEK(marker->slot->events_dropped) + 2);
    }
    if (unread_events(marker) > JT_TRACE_LENGTH / 2)
        ring(marker->tables, RING_COST_NS, now_ns);
}

/* ---- Frames --------------------------------------------------------------------------------- */

/* A name that is longer than a label matches only as a literal, and otherwise takes the slow paths.
 */
static inline bool is_named(const struct jt_marker *marker, uint32_t region, const char *name)
{
    return name == JT_PEEK(marker->process->literals[region]) ||
           (jt_equal(name, marker->tables->regions[region].name.text) &&
            !JT_PEEK(marker->tables->regions[region].has_tail));
}

static inline void hand_over(struct jt_marker *marker, uint32_t from, uint32_t to, int64_t now_ns)
{
    struct jt_count *counts = marker->counts;
    struct jt_slot *slot = marker->slot;
    uint32_t logged = JT_PEEK(slot->logged);

    JT_POKE(counts[from].time, jt_stopwatch_stopped(JT_PEEK(counts[from].time), now_ns));
    JT_POKE(counts[to].time, jt_stopwatch_started(JT_PEEK(counts[to].time), now_ns));
    JT_POKE(slot->changed_ns, now_ns);
    JT_POKE(marker->log[logged % JT_LOG_LENGTH], jt_log_entry(to, now_ns));
    /* Pairs with the collector's load: who sees the count sees the entries. */
    atomic_store_explicit(&slot->logged, logged + 1, memory_order_release);
}

static inline void show_workers(struct jt_marker *marker, uint32_t depth, uint32_t region)
{
    marker->anchor_depth = depth;
    /* Pairs with the load in context_of(): who sees the region sees its name. */
    atomic_store_explicit(&marker->process->anchor, region, memory_order_release);
}

ALWAYS_INLINE void push(struct jt_marker *marker, uint32_t region, int64_t now_ns)
{
    struct jt_marking_process *process = marker->process;
    uint32_t depth = ++marker->stack.depth;
    struct jt_frame *frame = &marker->stack.frames[depth];

    *frame = (struct jt_frame){.began_ns = now_ns, .region = region, .counted = region};
    hand_over(marker, frame[-1].counted, region, now_ns);
    if (marker->leads && marker->anchor_depth == depth - 1 && !JT_PEEK(process->teamwork[region]))
        show_workers(marker, depth, region);
    if (JT_UNLIKELY(marker->events))
        trace_begin(marker, now_ns);
    if (JT_UNLIKELY(!JT_PEEK(process->brief[region]))) {
        JT_POKE(process->brief[region], true);
        ring_at_edge(marker, now_ns);
    }
}

ALWAYS_INLINE void pop(struct jt_marker *marker, int64_t now_ns)
{
    uint32_t depth = marker->stack.depth;
    const struct jt_frame *frame = &marker->stack.frames[depth];

    if (JT_UNLIKELY(frame->traced))
        trace(marker, JT_EVENT_END, now_ns);
    marker->stack.depth = depth - 1;
    hand_over(marker, frame->counted, frame[-1].counted, now_ns);
    if (marker->anchor_depth == depth)
        show_workers(marker, depth - 1, frame[-1].region);
    if (JT_UNLIKELY(now_ns - frame->began_ns >= JT_PEEK(marker->tables->long_call_ns))) {
        JT_POKE(marker->process->brief[frame->region], false);
        ring_at_edge(marker, now_ns);
    }
}

void jt_marker_unwind(struct jt_marker *marker, uint32_t depth, int64_t now_ns)
{
    while (marker->stack.depth > depth) {
        const struct jt_frame *frame = &marker->stack.frames[marker->stack.depth];

        if (frame->counted && !frame->phase)
            jt_note_trouble(marker->tables, JT_TROUBLE_LEFT_OPEN,
                            marker->tables->regions[frame->region].name.text);
        pop(marker, now_ns);
    }
}

void jt_marker_move(struct jt_marker *from, struct jt_marker *to, int64_t now_ns)
{
    uint32_t base = to->stack.depth;

    atomic_store(&to->slot->region_limit,
                 JT_MAX(JT_PEEK(to->slot->region_limit), JT_PEEK(from->slot->region_limit)));
    while (to->stack.depth < from->stack.depth) {
        const struct jt_frame *frame = &from->stack.frames[to->stack.depth + 1];

        push(to, frame->region, now_ns);
        to->stack.frames[to->stack.depth].phase = frame->phase;
    }
    while (from->stack.depth > base)
        pop(from, now_ns);
}

/* ---- Markers -------------------------------------------------------------------------------- */

static inline bool is_workers_outermost(const struct jt_marker *marker)
{
    return !marker->leads && marker->stack.depth == 0;
}

/* The region that the next nests under, and in the lowest bit whether it is the main thread's. */
static inline uint32_t context_of(const struct jt_marker *marker)
{
    if (is_workers_outermost(marker))
        return 2 * atomic_load_explicit(&marker->process->anchor, memory_order_acquire) + 1;
    return 2 * marker->stack.frames[marker->stack.depth].region;
}

static inline struct jt_recent *recent_for(struct jt_marker *marker, uint32_t context,
                                           const char *name)
{
    uint32_t hash = ((uint32_t)(uintptr_t)name ^ context << 16) * UINT32_C(0x9e3779b1);

    return &marker->recent[hash >> (32 - JT_MARKER_CACHE_BITS)];
}

static uint32_t find(struct jt_marker *marker, const char *name)
{
    uint32_t context = context_of(marker);
    uint32_t region = context % 2 ? jt_region_find_for_worker(marker->process, context / 2, name)
                                  : jt_region_find(marker->process, context / 2, name);

    /* Pairs with the collector's load: who sees the limit sees the names below it. */
    if (region >= JT_PEEK(marker->slot->region_limit))
        atomic_store_explicit(&marker->slot->region_limit, region + 1, memory_order_release);
    jt_region_note_literal(marker->process, region, name);
    *recent_for(marker, context, name) = (struct jt_recent){(uint16_t)context, (uint16_t)region};
    return region;
}

static inline void count_call(struct jt_marker *marker, uint32_t region)
{
    JT_POKE(marker->counts[region].calls, JT_PEEK(marker->counts[region].calls) + 1);
}

static bool lacks_name(const struct jt_marker *marker, const char *name)
{
    if (name && *name)
        return false;
    jt_note_trouble(marker->tables, JT_TROUBLE_NO_NAME, NULL);
    return true;
}

/* Deep in a recursion, frames are spared for other regions. Returns whether it needs none. */
static bool begin_deep(struct jt_marker *marker, uint32_t region, const char *name)
{
    struct jt_frame *top = &marker->stack.frames[marker->stack.depth];

    if (region == top->counted && top->repeats < UINT32_MAX) {
        top->repeats++;
        return true;
    }
    if (marker->stack.depth < JT_DEPTH_MAX)
        return false;
    jt_note_trouble(marker->tables, JT_TROUBLE_TOO_DEEP, name);
    marker->stack.ignored++;
    return true;
}

__attribute__((noinline)) static void begin_slowly(struct jt_marker *marker, const char *name,
                                                   int64_t now_ns)
{
    if (lacks_name(marker, name))
        return;

    uint32_t region = marker->stack.ignored ? 0 : find(marker, name);

    if (!region) {
        marker->stack.ignored++;
        return;
    }
    count_call(marker, region);
    if (marker->stack.depth < JT_DEPTH_MAX / 2 || !begin_deep(marker, region, name))
        push(marker, region, now_ns);
}

/* The address only suggests the region: a name that is built at run time can change in place. */
void jt_marker_begin(struct jt_marker *marker, const char *name, int64_t now_ns)
{
    uint32_t context = context_of(marker);
    const struct jt_recent *recent = recent_for(marker, context, name);
    uint32_t region = recent->region;

    if (JT_UNLIKELY(!name || !region || recent->context != context || marker->stack.ignored ||
                    marker->stack.depth >= JT_DEPTH_MAX / 2 || !is_named(marker, region, name))) {
        begin_slowly(marker, name, now_ns);
        return;
    }
    count_call(marker, region);
    push(marker, region, now_ns);
}

/* Ends what was left open inside the named region. False if that is not open itself. */
static bool unwind_to(struct jt_marker *marker, const char *name, int64_t now_ns)
{
    for (uint32_t depth = marker->stack.depth; depth > 0; depth--) {
        if (jt_region_has_name(marker->tables, marker->stack.frames[depth].region, name)) {
            jt_marker_unwind(marker, depth, now_ns);
            return true;
        }
    }
    jt_note_trouble(marker->tables, JT_TROUBLE_NOT_OPEN, name);
    return false;
}

__attribute__((noinline)) static void end_slowly(struct jt_marker *marker, const char *name,
                                                 int64_t now_ns)
{
    struct jt_stack *stack = &marker->stack;

    if (lacks_name(marker, name))
        return;
    if (stack->ignored) {
        stack->ignored--;
        return;
    }
    if (!unwind_to(marker, name, now_ns))
        return;
    if (stack->frames[stack->depth].repeats)
        stack->frames[stack->depth].repeats--;
    else
        pop(marker, now_ns);
}

void jt_marker_end(struct jt_marker *marker, const char *name, int64_t now_ns)
{
    const struct jt_stack *stack = &marker->stack;
    const struct jt_frame *top = &stack->frames[stack->depth];

    if (JT_UNLIKELY(!name || !stack->depth || stack->ignored || top->repeats ||
                    !is_named(marker, top->region, name)))
        end_slowly(marker, name, now_ns);
    else
        pop(marker, now_ns);
}

void jt_marker_phase(struct jt_marker *marker, const char *name, int64_t now_ns)
{
    struct jt_stack *stack = &marker->stack;
    uint64_t ignored = stack->ignored;

    if (!ignored && stack->depth && stack->frames[stack->depth].phase)
        jt_marker_unwind(marker, stack->depth - 1, now_ns);

    uint32_t depth = stack->depth;

    jt_marker_begin(marker, name, now_ns);
    if (stack->depth > depth)
        stack->frames[stack->depth].phase = true;
    stack->ignored = ignored; /* no end will come for it */
}

void jt_marker_work(struct jt_marker *marker, double amount, const char *unit)
{
    const struct jt_stack *stack = &marker->stack;
    uint32_t region = stack->frames[stack->depth].region;

    if (stack->ignored)
        return;
    if (!stack->depth || !unit || !*unit || !(amount >= 0 && amount <= MOST_WORK))
        jt_note_trouble(marker->tables, JT_TROUBLE_BAD_WORK, unit);
    else if (!jt_region_takes_unit(marker->tables, region, unit))
        jt_note_trouble(marker->tables, JT_TROUBLE_MIXED_UNITS, unit);
    else
        JT_POKE(marker->counts[region].work, JT_PEEK(marker->counts[region].work) + amount);
}
