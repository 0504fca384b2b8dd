/* What ran in each of the GPUs' streams, reduced to what one chart can show. */
#ifndef JT_REPLAY_STREAMS_H
#define JT_REPLAY_STREAMS_H

#include "analysis/replay/shares.h"
#include "library/model/kernels.h"

enum {
    JT_STREAMS_MAX = 16, /* the last of so many also has all further ones */
    JT_DRAWN_KERNELS_MAX = 10000,
};

struct jt_stream {
    uint16_t track;
    int32_t pid;
    uint32_t id;
    bool has_further;
    struct jt_region_bins shares; /* whose regions are kernels' numbers */
};

/* Set `arena`, and zero the rest. The arena tells if memory has run out. */
struct jt_streams {
    struct jt_arena *arena;
    struct jt_stream list[JT_STREAMS_MAX];
    size_t count;
    const char **names; /* by a kernel's number, or NULL */
    struct jt_drawn_kernel {
        int64_t from_ns, to_ns;
        uint16_t name, stream;
    } * kernels;
    size_t kernel_count; /* of no use once it is more than JT_DRAWN_KERNELS_MAX */
};

void jt_streams_add(struct jt_streams *streams, const struct jt_kernel *kernel, const char *name);

#endif
