#include "commands/profile/queue.h"

#include "library/base/error.h"
#include "library/base/file.h"
#include "library/record/profile.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static int refuse(int status)
{
    return jt_fail(status, "cannot keep the stack samples: %s", jt_status_text(status));
}

int jt_queue_create(void)
{
    int fd = memfd_create("jouletap-samples", MFD_CLOEXEC);
    /* `ulimit -f` applies to memory files too. The command is to inherit what was there. */
    sighandler_t inherited = signal(SIGXFSZ, SIG_IGN);
    int status = fd < 0 || ftruncate(fd, sizeof(struct jt_sample_queue)) < 0 ? refuse(-errno) : fd;

    (void)signal(SIGXFSZ, inherited);
    if (status < 0 && fd >= 0)
        close(fd);
    return status;
}

struct jt_sample_queue *jt_queue_map(int fd)
{
    void *memory =
        mmap(NULL, sizeof(struct jt_sample_queue), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

    if (memory != MAP_FAILED)
        return memory;
    refuse(-errno);
    return NULL;
}

void jt_queue_unmap(struct jt_sample_queue *queue)
{
    if (queue)
        munmap(queue, sizeof *queue);
}

static void wire_names(struct jt_wire *wire, struct jt_queue_names *names)
{
    const struct jt_profile *profile = &names->profile;

    jt_wire_profile(wire, &names->profile);
    jt_wire_array(wire, &names->places, &names->place_count, sizeof *names->places, UINT32_MAX);
    for (size_t i = 0; i < names->place_count && !wire->failed; i++) {
        struct jt_profile_place *place = &names->places[i];

        JT_WIRE_FIELD(wire, place->stack, UINT32_MAX);
        JT_WIRE_FIELD(wire, place->line, UINT32_MAX);
        jt_wire_require(wire, place->stack < profile->stack_count);
        jt_wire_require(wire, place->line < profile->line_count || place->line == JT_NO_NUMBER);
    }
}

int jt_queue_write_names(struct jt_sample_queue *queue, int fd, struct jt_queue_names *names)
{
    struct jt_wire wire = {0};

    wire_names(&wire, names);
    lseek(fd, sizeof *queue, SEEK_SET);

    int status = wire.failed ? -ENOMEM : jt_write_all(fd, wire.bytes, wire.at);

    free(wire.bytes);
    if (status < 0)
        return refuse(status);
    queue->names_size = wire.at;
    return 0;
}

bool jt_queue_read_names(const struct jt_sample_queue *queue, int fd, struct jt_queue_names *names,
                         struct jt_arena *arena)
{
    struct jt_wire wire = {.size = queue->names_size, .arena = arena};

    wire.bytes = jt_arena_alloc(arena, wire.size);
    if (!wire.bytes || jt_pread(fd, wire.bytes, wire.size, sizeof *queue) != (long)wire.size)
        return false;
    wire_names(&wire, names);
    return !wire.failed;
}
