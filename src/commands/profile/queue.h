/*
 * What a sampler hands to the node's profiler, in a memory file: its samples as they come, and
 * their names at the end. Neither side ever waits for the other, nor trusts what it reads.
 */
#ifndef JT_PROFILE_QUEUE_H
#define JT_PROFILE_QUEUE_H

#include "analysis/profile_builder.h"

enum {
    JT_QUEUE_SAMPLES = 1 << 15, /* some seconds' worth, however fast a sampler unwinds */
    JT_QUEUE_STACKS = 1 << 24,
    /* In place of a descriptor, within one process. It needs no file, which `ulimit -f` limits. */
    JT_LOCAL_QUEUE = -2,
};

struct jt_sample_queue {
    _Atomic uint64_t count;      /* of all samples so far */
    _Atomic int64_t complete_ns; /* none from before this is still to come */
    _Atomic uint64_t names_size; /* not 0 once the names follow in the file */
    struct jt_queued_sample {
        int64_t at_ns;
        uint32_t stack; /* by the sampler's own numbers */
    } ring[JT_QUEUE_SAMPLES];
};

struct jt_queue_names {
    struct jt_profile profile;       /* without costs */
    struct jt_profile_place *places; /* for each of the sampler's stacks */
    size_t place_count;
};

/* Returns its descriptor. */
int jt_queue_create(void);

/* NULL on failure. */
struct jt_sample_queue *jt_queue_map(int fd);

/* Accepts NULL. The names of the local one go with it. */
void jt_queue_unmap(struct jt_sample_queue *queue);

int jt_queue_write_names(struct jt_sample_queue *queue, int fd, struct jt_queue_names *names);

/* False if there are none. */
bool jt_queue_read_names(const struct jt_sample_queue *queue, int fd, struct jt_queue_names *names,
                         struct jt_arena *arena);

#endif
