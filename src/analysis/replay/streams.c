#include "analysis/replay/streams.h"

enum {
    STREAM_BINS = 1024
};

static struct jt_stream *stream_of(struct jt_streams *streams, const struct jt_kernel *kernel)
{
    struct jt_stream *stream = streams->list;

    for (; stream < streams->list + streams->count; stream++)
        if (stream->track == kernel->track && stream->pid == kernel->pid &&
            stream->id == kernel->stream)
            return stream;
    if (streams->count == JT_STREAMS_MAX) {
        stream[-1].has_further = true;
        return stream - 1;
    }
    *stream = (struct jt_stream){kernel->track, kernel->pid, .id = kernel->stream};
    if (!jt_shares_init(&stream->shares, streams->arena, STREAM_BINS))
        return NULL;
    streams->count++;
    return stream;
}

void jt_streams_add(struct jt_streams *streams, const struct jt_kernel *kernel, const char *name)
{
    uint16_t number = kernel->names[JT_BY_KERNEL];

    if (!streams->names)
        streams->names = jt_arena_alloc(streams->arena, JT_GPU_NAME_COUNT * sizeof(char *));

    struct jt_stream *stream = streams->names ? stream_of(streams, kernel) : NULL;

    if (!stream)
        return;
    if (!streams->names[number])
        streams->names[number] = jt_arena_copy(streams->arena, name);
    jt_shares_add(&stream->shares, kernel->from_ns, kernel->to_ns, number,
                  kernel->to_ns - kernel->from_ns);
    if (streams->kernel_count <= JT_DRAWN_KERNELS_MAX)
        JT_APPEND(streams->arena, streams->kernels, streams->kernel_count,
                  {kernel->from_ns, kernel->to_ns, number, (uint16_t)(stream - streams->list)});
}
