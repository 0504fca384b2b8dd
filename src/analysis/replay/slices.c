#include "analysis/replay/slices.h"

bool jt_slices_init(struct jt_slices *slices, struct jt_arena *arena)
{
    *slices = (struct jt_slices){
        .list = jt_arena_alloc(arena, JT_DRAWN_SLICES_MAX * sizeof *slices->list)};
    return slices->list;
}

static struct jt_slice_thread *thread_of(struct jt_slices *slices,
                                         const struct jt_trace_event *event)
{
    struct jt_slice_thread *thread = slices->threads;

    for (; thread < slices->threads + slices->thread_count; thread++)
        if (thread->pid == event->pid && thread->tid == event->tid)
            return thread;
    if (slices->thread_count == JT_SLICE_THREADS_MAX)
        return NULL;
    slices->thread_count++;
    *thread = (struct jt_slice_thread){.pid = event->pid, .tid = event->tid};
    return thread;
}

/* Calls inside it whose own ends were lost to damage end with it. */
static void end_call(struct jt_slice_thread *thread, const struct jt_trace_event *event)
{
    struct jt_slice *ended = thread->open;

    while (ended && ended->region != event->region)
        ended = ended->outer;
    if (!ended)
        return;
    for (; thread->open != ended->outer; thread->open = thread->open->outer)
        thread->open->to_ns = event->at_ns;
}

void jt_slices_add(struct jt_slices *slices, const struct jt_trace_event *event)
{
    if (slices->overflowed)
        return;

    struct jt_slice_thread *thread = thread_of(slices, event);

    if (thread && thread->open && !event->begins) {
        end_call(thread, event);
        return;
    }
    if (!thread || slices->count == JT_DRAWN_SLICES_MAX) {
        slices->overflowed = true;
        return;
    }

    struct jt_slice *slice = &slices->list[slices->count++];

    *slice = (struct jt_slice){.from_ns = event->begins ? event->at_ns : JT_SLICE_BEFORE,
                               .to_ns = event->begins ? JT_SLICE_AFTER : event->at_ns,
                               .region = event->region,
                               .thread = (uint32_t)(thread - slices->threads),
                               .outer = thread->open};
    if (event->begins)
        thread->open = slice;
}
