#include "commands/profile/queue.h"

#include "library/base/error.h"
#include "library/base/file.h"
#include "library/record/profile.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static struct jt_sample_queue local_queue;
static uint8_t *local_names;

static int refuse(int status)
{
    return jt_fail(status, "cannot keep the stack samples: %s%s", jt_status_text(status),
                   status == -EFBIG ? "; see 'ulimit -f'" : "");
}

int jt_queue_create(void)
{
    if (jt_is_over_size_limit(sizeof(struct jt_sample_queue)))
        return refuse(-EFBIG);

    int fd = memfd_create("jouletap-samples", MFD_CLOEXEC | MFD_ALLOW_SEALING);

    if (fd >= 0 && ftruncate(fd, sizeof(struct jt_sample_queue)) == 0 &&
        fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK) == 0)
        return fd;

    int status = -errno;

    if (fd >= 0)
        close(fd);
    return refuse(status);
}

/* How much follows the queue. Negative unless it is all there for good, as a mapping needs. */
static off_t room_for_names(int fd)
{
    int seals = fcntl(fd, F_GET_SEALS);
    struct stat file;

    if (seals < 0 || !(seals & F_SEAL_SHRINK) || fstat(fd, &file) < 0)
        return -1;
    return file.st_size - (off_t)sizeof(struct jt_sample_queue);
}

struct jt_sample_queue *jt_queue_map(int fd)
{
    if (fd == JT_LOCAL_QUEUE)
        return &local_queue;

    bool is_whole = room_for_names(fd) >= 0;
    void *memory = is_whole
                       ? mmap(NULL, sizeof local_queue, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0)
                       : MAP_FAILED;

    if (memory != MAP_FAILED)
        return memory;
    refuse(is_whole ? -errno : -EBADF);
    return NULL;
}

void jt_queue_unmap(struct jt_sample_queue *queue)
{
    if (queue == &local_queue) {
        free(local_names);
        local_names = NULL;
    } else if (queue) {
        munmap(queue, sizeof *queue);
    }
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

    int status = wire.failed ? -ENOMEM : 0;

    if (fd == JT_LOCAL_QUEUE) {
        local_names = wire.bytes;
    } else {
        lseek(fd, sizeof *queue, SEEK_SET);
        status = status ? status : jt_write_all(fd, wire.bytes, wire.at);
        free(wire.bytes);
    }
    if (status < 0)
        return refuse(status);
    queue->names_size = wire.at;
    return 0;
}

bool jt_queue_read_names(const struct jt_sample_queue *queue, int fd, struct jt_queue_names *names,
                         struct jt_arena *arena)
{
    struct jt_wire wire = {.size = queue->names_size, .arena = arena};

    if (wire.size == 0)
        return false;
    if (fd == JT_LOCAL_QUEUE)
        wire.bytes = local_names;
    else if (wire.size > (size_t)JT_MAX(room_for_names(fd), 0) ||
             !(wire.bytes = jt_arena_alloc(arena, wire.size)) ||
             jt_pread(fd, wire.bytes, wire.size, sizeof *queue) != (long)wire.size)
        return false;
    wire_names(&wire, names);
    return !wire.failed;
}
