#include "library/shm/kernels.h"

#include "library/base/text.h"
#include "library/base/util.h"
#include "library/shm/segment.h"

#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

_Static_assert(sizeof(struct jt_kernel_tables) <= JT_KERNELS_BYTES, "kernels must fit");

bool jt_kernels_are_wanted(const char *path)
{
    int fd = path ? jt_segment_open(path, JT_SEGMENT_BYTES + JT_KERNELS_BYTES) : -1;
    uint32_t wanted = 0;

    if (fd < 0)
        return false;
    (void)!pread(fd, &wanted, sizeof wanted, JT_SEGMENT_BYTES);
    jt_segment_close(fd);
    return wanted;
}

struct jt_kernel_tables *jt_kernel_tables_map(const struct jt_mapping *mapping)
{
    struct stat file;

    if (fstat(mapping->fd, &file) || file.st_size < JT_SEGMENT_BYTES + JT_KERNELS_BYTES)
        return NULL;
    return jt_segment_map(mapping->fd, JT_SEGMENT_BYTES, sizeof(struct jt_kernel_tables));
}

void jt_kernel_tables_unmap(struct jt_kernel_tables *tables)
{
    if (tables)
        munmap(tables, sizeof *tables);
}

uint16_t jt_gpu_name_number(struct jt_gpu_names *names, uint32_t parent, const char *text)
{
    uint64_t key = jt_gpu_name_key(parent, text);

    for (uint16_t number = JT_GPU_FIRST_NAME; number != JT_GPU_NAME_COUNT; number++) {
        struct jt_shared_gpu_name *name = &names->list[number];
        uint64_t found = JT_PEEK(names->keys[number]);

        if (!found)
            atomic_compare_exchange_strong(&names->keys[number], &found, key);
        if (found && found != key)
            continue;
        /* Whoever claimed it may be stopped, and would write the same. */
        if (!atomic_load(&name->written)) {
            JT_POKE(name->parent, parent);
            memcpy(name->text, text, strnlen(text, JT_GPU_NAME_MAX));
            atomic_store(&name->written, true);
        }
        return number;
    }
    return JT_GPU_NAMELESS;
}

bool jt_gpu_name_read(const struct jt_gpu_names *names, uint32_t number, uint32_t *parent,
                      char text[JT_GPU_NAME_MAX + 1])
{
    if (number >= JT_GPU_NAME_COUNT || !atomic_load(&names->list[number].written))
        return false;
    *parent = JT_PEEK(names->list[number].parent);
    if (*parent >= number)
        *parent = JT_GPU_ROOT;
    memcpy(text, names->list[number].text, JT_GPU_NAME_MAX);
    text[jt_text_length_within(text, JT_GPU_NAME_MAX)] = '\0';
    return true;
}

struct jt_tracer *jt_tracer_claim(struct jt_kernel_tables *tables, const struct jt_mapping *mapping)
{
    uint32_t ticket = jt_ticket_take(mapping);

    for (uint32_t i = 0; i < JT_TRACER_COUNT; i++) {
        struct jt_tracer *tracer = &tables->tracers[i];
        uint32_t owner = atomic_load(&tracer->owner), limit = atomic_load(&tables->tracer_limit);

        if ((owner && jt_ticket_is_alive(mapping, owner)) ||
            !atomic_compare_exchange_strong(&tracer->owner, &owner, ticket))
            continue;
        tables->troubles[JT_GPU_CUT_SHORT] += jt_tracer_owes_kernels(tracer);
        tracer->launched = tracer->reported = 0;
        tracer->complete_ns = tracer->flushed_ns = 0;
        while (limit <= i && !atomic_compare_exchange_weak(&tables->tracer_limit, &limit, i + 1))
            continue;
        return tracer;
    }
    return NULL;
}

void jt_tracer_put(struct jt_kernel_tables *tables, struct jt_tracer *tracer,
                   const struct jt_kernel *kernel)
{
    uint64_t written = JT_PEEK(tracer->written);

    tables->rings[tracer - tables->tracers][written % JT_KERNEL_RING_LENGTH] = *kernel;
    /* Pairs with the collector's load: who sees the count sees the kernel and its names. */
    atomic_store_explicit(&tracer->written, written + 1, memory_order_release);
}

void jt_kernels_not_traced(struct jt_kernel_tables *tables, const char *reason)
{
    if (tables->troubles[JT_GPU_NOT_TRACED]++ == 0)
        jt_label_write(&tables->reason, reason);
}
