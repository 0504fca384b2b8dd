/* The scan counted each thread's edges, so each has its own stretch of the file. */
#include "output/export/spool.h"

#include "library/base/error.h"

#include <errno.h>
#include <unistd.h>

enum {
    ALL_BUFFERS_EDGES = 1 << 19,
    ONE_BUFFER_EDGES = 1 << 12,
};

struct call_edge {
    int64_t at_ns;
    uint32_t region;
    uint32_t begins;
};

struct stretch {
    uint64_t first, end; /* of what is in the file, counted in edges */
    struct call_edge *buffer;
    size_t buffered;
};

struct spool {
    const struct jt_export *export;
    const struct jt_stage *stage;
    int fd;
    struct stretch *stretches; /* by thread */
    size_t room;               /* of each buffer */
};

static int flush(const struct spool *spool, struct stretch *stretch)
{
    size_t size = stretch->buffered * sizeof(struct call_edge);

    for (size_t done = 0; done < size;) {
        ssize_t written = pwrite(spool->fd, (char *)stretch->buffer + done, size - done,
                                 (off_t)(stretch->end * sizeof(struct call_edge) + done));

        if (written < 0)
            return jt_stage_fail(spool->stage, -errno, NULL);
        done += (size_t)written;
    }
    stretch->end += stretch->buffered;
    stretch->buffered = 0;
    return 0;
}

static int store(void *context, const struct jt_call_edge *edge)
{
    const struct spool *spool = context;
    struct stretch *stretch = &spool->stretches[edge->thread];

    stretch->buffer[stretch->buffered++] =
        (struct call_edge){edge->at_ns, edge->region, edge->begins};
    return stretch->buffered == spool->room ? flush(spool, stretch) : 0;
}

static int replay(const struct spool *spool, size_t thread, struct jt_call_sink sink)
{
    const struct jt_export *export = spool->export;
    struct stretch *stretch = &spool->stretches[thread];
    double total = (double)spool->stretches[export->thread_count - 1].end + 1;
    int status = flush(spool, stretch);

    for (uint64_t next = stretch->first; status == 0 && next < stretch->end; next += spool->room) {
        size_t count = (size_t)JT_MIN(spool->room, stretch->end - next);
        size_t size = count * sizeof(struct call_edge);

        if (pread(spool->fd, stretch->buffer, size, (off_t)(next * sizeof(struct call_edge))) !=
            (ssize_t)size)
            return jt_stage_fail(spool->stage, -EIO, NULL);
        status = export->progress(export->context, "sorting calls", (double)next / total);
        for (size_t i = 0; status == 0 && i < count; i++) {
            const struct call_edge *edge = &stretch->buffer[i];

            status = sink.edge(sink.context, &(struct jt_call_edge){.at_ns = edge->at_ns,
                                                                    .thread = thread,
                                                                    .region = edge->region,
                                                                    .begins = edge->begins});
        }
    }
    return status;
}

int jt_calls_write_by_thread(const struct jt_export *export, struct jt_stage *stage,
                             struct jt_call_sink sink)
{
    size_t count = export->thread_count;

    if (count == 0)
        return 0;

    struct spool spool = {
        .export = export,
        .stage = stage,
        .stretches = jt_arena_alloc(export->arena, count * sizeof *spool.stretches),
        .room = JT_MIN(ONE_BUFFER_EDGES, ALL_BUFFERS_EDGES / count + 1),
    };
    struct call_edge *buffers = jt_arena_alloc(export->arena, count * spool.room * sizeof *buffers);
    uint64_t first = 0;

    if (!spool.stretches || !buffers)
        return jt_fail_memory();
    for (size_t i = 0; i < count; first += export->threads[i++].edges)
        spool.stretches[i] = (struct stretch){first, first, buffers + i * spool.room, 0};
    spool.fd = jt_stage_scratch(stage);
    if (spool.fd < 0)
        return spool.fd;

    int status = jt_calls_write(export, (struct jt_call_sink){&spool, store});

    for (size_t i = 0; status == 0 && i < count; i++)
        status = replay(&spool, i, sink);
    close(spool.fd);
    return status;
}
