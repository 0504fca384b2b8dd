#include "output/export/sorter.h"

#include "library/base/error.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    RUN_EVENTS = 1 << 19
};

/* A sorted stretch of the scratch file, and its part of the buffer. */
struct sorted_run {
    uint64_t next, end; /* what is still in the file */
    struct jt_sorted_event *buffer, *head, *tail;
};

static int compare_events(const void *left, const void *right)
{
    const struct jt_sorted_event *a = left, *b = right;

    if (a->at_ns != b->at_ns)
        return a->at_ns < b->at_ns ? -1 : 1;
    return a->order < b->order ? -1 : a->order > b->order;
}

static int spill(struct jt_sorter *sorter)
{
    size_t count = sorter->held_count;

    if (!sorter->scratch) {
        int fd = jt_stage_scratch(sorter->stage);

        if (fd < 0)
            return fd;
        if (!(sorter->scratch = fdopen(fd, "w+"))) {
            close(fd);
            return jt_fail_memory();
        }
    }
    qsort(sorter->held, count, sizeof *sorter->held, compare_events);
    if (fwrite(sorter->held, sizeof *sorter->held, count, sorter->scratch) != count ||
        fflush(sorter->scratch) != 0)
        return jt_stage_fail(sorter->stage, -errno, NULL);
    sorter->spilled_count += count;
    sorter->held_count = 0;
    return 0;
}

int jt_sorter_add(struct jt_sorter *sorter, struct jt_sorted_event event)
{
    if (!sorter->held)
        sorter->held = malloc(RUN_EVENTS * sizeof *sorter->held);
    if (!sorter->held)
        return jt_fail_memory();
    event.order = (uint32_t)sorter->held_count;
    sorter->held[sorter->held_count++] = event;
    return sorter->held_count == RUN_EVENTS ? spill(sorter) : 0;
}

/* ---- Merging -------------------------------------------------------------------------------- */

static int refill(const struct jt_sorter *sorter, struct sorted_run *run, size_t room)
{
    size_t count = (size_t)JT_MIN(room, run->end - run->next), size = count * sizeof *run->buffer;

    if (pread(fileno(sorter->scratch), run->buffer, size,
              (off_t)(run->next * sizeof *run->buffer)) != (ssize_t)size)
        return jt_stage_fail(sorter->stage, -EIO, NULL);
    run->next += count;
    run->head = run->buffer;
    run->tail = run->buffer + count;
    return 0;
}

static bool precedes(const struct sorted_run *a, const struct sorted_run *b)
{
    return a->head->at_ns != b->head->at_ns ? a->head->at_ns < b->head->at_ns : a->end < b->end;
}

static void sift_down(struct sorted_run *heap, size_t count, size_t at)
{
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && precedes(&heap[child + 1], &heap[child]);
        if (!precedes(&heap[child], &heap[at]))
            return;

        struct sorted_run parent = heap[at];

        heap[at] = heap[child];
        heap[child] = parent;
    }
}

static int merge(const struct jt_sorter *sorter, jt_event_sink *sink, void *context)
{
    size_t count = (size_t)((sorter->spilled_count - 1) / RUN_EVENTS + 1);
    size_t room = RUN_EVENTS / count;
    struct sorted_run *heap =
        room ? jt_arena_alloc(sorter->stage->arena, count * sizeof *heap) : NULL;
    int status = 0;

    if (!heap)
        return jt_fail_memory();
    for (size_t i = count; status == 0 && i-- > 0;) {
        heap[i] = (struct sorted_run){.next = (uint64_t)i * RUN_EVENTS,
                                      .buffer = sorter->held + i * room};
        heap[i].end = JT_MIN(heap[i].next + RUN_EVENTS, sorter->spilled_count);
        status = refill(sorter, &heap[i], room);
        if (status == 0)
            sift_down(heap, count, i);
    }
    while (status == 0 && count > 0) {
        status = sink(context, heap->head++);
        if (status == 0 && heap->head == heap->tail && heap->next < heap->end)
            status = refill(sorter, heap, room);
        else if (heap->head == heap->tail)
            heap[0] = heap[--count];
        if (status == 0)
            sift_down(heap, count, 0);
    }
    return status;
}

int jt_sorter_drain(struct jt_sorter *sorter, jt_event_sink *sink, void *context)
{
    int status = sorter->held_count ? spill(sorter) : 0;

    return status == 0 && sorter->spilled_count ? merge(sorter, sink, context) : status;
}

void jt_sorter_free(struct jt_sorter *sorter)
{
    if (sorter->scratch)
        (void)fclose(sorter->scratch);
    free(sorter->held);
}
