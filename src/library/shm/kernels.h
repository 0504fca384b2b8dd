/*
 * The part of a run's segment in which processes report their GPU kernels. As with the tables, it
 * starts zeroed, any number of collectors can follow it, and none trusts it.
 */
#ifndef JT_SHM_KERNELS_H
#define JT_SHM_KERNELS_H

#include "library/base/hash.h"
#include "library/model/kernels.h"
#include "library/shm/tables.h"

enum {
    JT_TRACER_COUNT = 128,
    JT_KERNEL_RING_LENGTH = 1 << 16,
    JT_TRACED_GPUS_MAX = 64,
};

/* One process's. Its counts go on rising when another takes it over. */
struct jt_tracer {
    alignas(JT_CACHE_LINE) _Atomic uint32_t owner; /* a ticket, or 0 */
    _Atomic uint64_t written;
    _Atomic int64_t complete_ns; /* no kernel that began before this is still to come */
    _Atomic int64_t flushed_ns;  /* what the driver had to give at this time is in the ring */
    /* The driver's numbers for the latest launch, and for the latest whose kernel is in the ring.
     */
    _Atomic uint32_t launched, reported;
};

/* Entries are claimed in order. */
struct jt_gpu_names {
    _Atomic uint64_t keys[JT_GPU_NAME_COUNT]; /* of parent and text */
    struct jt_shared_gpu_name {
        _Atomic uint32_t written, parent;
        char text[JT_GPU_NAME_MAX + 1];
    } list[JT_GPU_NAME_COUNT];
};

struct jt_kernel_tables {
    _Atomic uint32_t wanted; /* first, so that it can be read without a mapping */
    _Atomic uint32_t tracer_limit;
    _Atomic uint64_t troubles[JT_GPU_TROUBLES];
    struct jt_label reason; /* why the first process that is not traced is not */
    struct jt_tracer tracers[JT_TRACER_COUNT];
    struct jt_gpu_names names[JT_GPU_VIEWS];
    struct jt_gpu_names gpus; /* their UUIDs */
    /* Here a kernel's `track` is its number in `gpus`. */
    struct jt_kernel rings[JT_TRACER_COUNT][JT_KERNEL_RING_LENGTH];
};

/* Whether the run with this segment traces kernels. `path` may be NULL. */
bool jt_kernels_are_wanted(const char *path);

/* For a mapping that still has its descriptor. NULL if the segment lacks them. */
struct jt_kernel_tables *jt_kernel_tables_map(const struct jt_mapping *mapping);

/* Accepts NULL. */
void jt_kernel_tables_unmap(struct jt_kernel_tables *tables);

static inline uint64_t jt_gpu_name_key(uint32_t parent, const char *text)
{
    return jt_hash(JT_HASH_START + parent, text, strnlen(text, JT_GPU_NAME_MAX)) | 1;
}

/* Finds or makes the entry, and returns its number. JT_GPU_NAMELESS if there is no room. */
uint16_t jt_gpu_name_number(struct jt_gpu_names *names, uint32_t parent, const char *text);

/* False if it has not been written. */
bool jt_gpu_name_read(const struct jt_gpu_names *names, uint32_t number, uint32_t *parent,
                      char text[JT_GPU_NAME_MAX + 1]);

/* Takes the place of a process that has gone, or a new one. NULL if there is none. */
struct jt_tracer *jt_tracer_claim(struct jt_kernel_tables *tables,
                                  const struct jt_mapping *mapping);

/* Never waits: a collector that is a ring behind loses kernels. */
void jt_tracer_put(struct jt_kernel_tables *tables, struct jt_tracer *tracer,
                   const struct jt_kernel *kernel);

static inline bool jt_tracer_owes_kernels(const struct jt_tracer *tracer)
{
    return (int32_t)(JT_PEEK(tracer->launched) - JT_PEEK(tracer->reported)) > 0;
}

/* For JT_GPU_NOT_TRACED. */
void jt_kernels_not_traced(struct jt_kernel_tables *tables, const char *reason);

#endif
