#include "commands/capture/reader.h"

#include "library/base/clock.h"
#include "library/base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

/* Shared with the child. Only the pages that it fills take memory. */
struct answer {
    long size;
    char bytes[16 << 20];
};

static long read_whole(const char *path, char *bytes, size_t capacity)
{
    int fd = jt_open_for_reading(path);

    if (fd < 0)
        return fd;
    for (size_t size = 0; size < capacity;) {
        ssize_t count = read(fd, bytes + size, capacity - size);

        if (count <= 0)
            return count < 0 ? -errno : (long)size;
        size += (size_t)count;
    }
    return -EFBIG;
}

static _Noreturn void be_child(struct answer *answer, const char *path, int alive)
{
    /* If we are left behind, whoever reads the parent's output must still see its end. */
    for (int fd = 0; fd < alive; fd++)
        close(fd);
    answer->size = read_whole(path, answer->bytes, sizeof answer->bytes);
    _exit(0);
}

/* Whether the pipe's writer ends in time. */
static bool await_end(int fd, int64_t patience_ns)
{
    const struct timespec patience = jt_timespec(patience_ns);
    int ready;

    do
        ready = ppoll(&(struct pollfd){.fd = fd}, 1, &patience, NULL);
    while (ready < 0 && errno == EINTR);
    return ready > 0;
}

static long ask_child(struct answer *answer, const char *path, int64_t patience_ns)
{
    int ends[2];

    if (pipe2(ends, O_CLOEXEC) < 0)
        return -errno;
    answer->size = -ECANCELED; /* stands if the child is killed */

    pid_t child = fork();
    long size = child < 0 ? -errno : -ETIMEDOUT;

    if (child == 0)
        be_child(answer, path, ends[1]);
    close(ends[1]);
    if (child > 0 && await_end(ends[0], patience_ns)) {
        waitpid(child, NULL, 0);
        size = answer->size;
    } else if (child > 0) {
        kill(child, SIGKILL); /* not waited for: a driver may ignore even this */
    }
    close(ends[0]);
    return size;
}

long jt_read_patiently(char **bytes, struct jt_arena *arena, const char *path, int64_t patience_ns)
{
    struct answer *answer =
        mmap(NULL, sizeof *answer, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

    if (answer == MAP_FAILED)
        return -errno;

    long size = ask_child(answer, path, patience_ns);

    /* The answer was zeroed, and is never full. */
    if (size >= 0 && !(*bytes = jt_arena_keep(arena, answer->bytes, (size_t)size + 1)))
        size = -ENOMEM;
    munmap(answer, sizeof *answer);
    return size;
}
