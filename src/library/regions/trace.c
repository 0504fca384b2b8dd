#include "library/regions/trace.h"

#include "library/base/clock.h"
#include "library/base/util.h"

/* An event that claims to be later than this is not waited for. */
#define FUTURE_NS JT_SECOND

static uint32_t bits(uint64_t event, int from, int to)
{
    return (uint32_t)(event >> from & ((UINT64_C(1) << (to - from)) - 1));
}

static uint32_t depth_of(uint64_t event)
{
    return bits(event, JT_EVENT_DEPTH_SHIFT, JT_EVENT_REGION_SHIFT);
}

static uint32_t region_of(uint64_t event)
{
    return bits(event, JT_EVENT_REGION_SHIFT, JT_EVENT_TIME_SHIFT);
}

/* The time with these low bits that is nearest to `near_ns`. */
static int64_t time_of(uint64_t event, int64_t near_ns)
{
    uint64_t time_bits = event >> JT_EVENT_TIME_SHIFT << JT_EVENT_TIME_SHIFT;

    return near_ns + (int64_t)(time_bits - ((uint64_t)near_ns << JT_EVENT_TIME_SHIFT)) /
                         (1 << JT_EVENT_TIME_SHIFT);
}

static void emit(const struct jt_trace_reader *reader, const struct jt_region_sink *sink,
                 uint32_t event, bool begins)
{
    sink->event(sink->context, &(struct jt_trace_event){.at_ns = reader->last_ns,
                                                        .region = region_of(event) - 1,
                                                        .pid = reader->pid,
                                                        .tid = reader->tid,
                                                        .begins = begins});
}

static void end_from(struct jt_trace_reader *reader, const struct jt_region_sink *sink,
                     uint32_t depth)
{
    while (reader->open_count && depth_of(reader->open[reader->open_count - 1]) >= depth)
        emit(reader, sink, reader->open[--reader->open_count], false);
}

void jt_trace_end_all(struct jt_trace_reader *reader, const struct jt_region_sink *sink,
                      int64_t at_ns)
{
    if (reader->open_count)
        reader->last_ns = JT_MAX(reader->last_ns, at_ns);
    end_from(reader, sink, 0);
}

static void become(struct jt_trace_reader *reader, const struct jt_region_sink *sink, int32_t pid,
                   int32_t tid)
{
    if (pid != reader->pid || tid != reader->tid)
        end_from(reader, sink, 0);
    reader->pid = pid;
    reader->tid = tid;
}

static void take(struct jt_trace_reader *reader, const struct jt_trace_source *source,
                 uint32_t event)
{
    uint32_t open_count = reader->open_count;

    end_from(reader, source->sink, depth_of(event));
    if (bits(event, 0, JT_EVENT_DEPTH_SHIFT) == JT_EVENT_BEGIN && region_of(event) > 0 &&
        region_of(event) < source->region_count) {
        reader->open[reader->open_count++] = event;
        emit(reader, source->sink, event, true);
    } else if (reader->open_count == open_count) {
        reader->lost++;
    }
}

void jt_trace_skip(struct jt_trace_reader *reader, struct jt_slot *slot)
{
    reader->next = atomic_load(&slot->events_written);
    reader->dropped_before = JT_PEEK(slot->events_dropped);
    atomic_store(&slot->events_read, reader->next);
}

void jt_trace_read(struct jt_trace_reader *reader, const struct jt_trace_source *source,
                   int64_t from_ns, int64_t to_ns)
{
    struct jt_slot *slot = source->slot;
    uint64_t written = atomic_load(&slot->events_written);

    /* Markers overwrite only what has been read, but the reader may have been another run's. */
    if (written - reader->next > JT_TRACE_LENGTH) {
        reader->lost += written - reader->next;
        reader->next = written;
        become(reader, source->sink, 0, 0);
    }
    if (!reader->pid)
        become(reader, source->sink, JT_PEEK(slot->pid), JT_PEEK(slot->tid));
    for (; reader->next != written; reader->next++) {
        uint64_t event = atomic_load(&source->events[reader->next % JT_TRACE_LENGTH]);
        int64_t at_ns = time_of(event, to_ns);

        if (bits(event, 0, JT_EVENT_DEPTH_SHIFT) == JT_EVENT_THREAD) {
            become(reader, source->sink,
                   (int32_t)bits(event, JT_EVENT_PID_SHIFT, JT_EVENT_TID_SHIFT),
                   (int32_t)(event >> JT_EVENT_TID_SHIFT));
            continue;
        }
        if (at_ns > to_ns && at_ns < to_ns + FUTURE_NS)
            break;
        reader->last_ns = JT_MAX(reader->last_ns, JT_MAX(from_ns, JT_MIN(at_ns, to_ns)));
        take(reader, source, (uint32_t)event);
    }
    atomic_store(&slot->events_read, reader->next);
}

uint64_t jt_trace_dropped(const struct jt_trace_reader *reader, const struct jt_slot *slot)
{
    return reader->lost + JT_PEEK(slot->events_dropped) - reader->dropped_before;
}
