/*
 * Preloaded, it makes plain files behave as awkward drivers do, and kills at a chosen step.
 *
 *   REFUSED=ENDING, REFUSAL=ERRNO   writes to files whose paths end so fail
 *   IGNORED=ENDING                  they succeed, and change nothing
 *   STEPS=FILE                      gets a byte before each call that another process could notice
 *   KILL_AT=N                       before the Nth of those, in whichever process, SIGKILL goes to
 *   KILL_GROUP=ID                   that process group, and
 *   KILL_GUARDIAN=FILE              the guardian, whose id is kept in that file
 */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define EXPORTED __attribute__((visibility("default")))
#define NEXT(name)                              \
    __extension__({                             \
        __typeof__(name) *next_;                \
        void *found_ = dlsym(RTLD_NEXT, #name); \
        memcpy(&next_, &found_, sizeof next_);  \
        next_;                                  \
    })

static long number_in(const char *variable)
{
    const char *text = getenv(variable);

    return text ? strtol(text, NULL, 10) : 0;
}

static pid_t guardian(void)
{
    const char *file = getenv("KILL_GUARDIAN");
    int fd = file ? open(file, O_RDONLY | O_CLOEXEC) : -1;
    pid_t pid = 0;

    if (fd >= 0 && read(fd, &pid, sizeof pid) != sizeof pid)
        pid = 0;
    if (fd >= 0)
        close(fd);
    return pid;
}

/* Returns the file's size after that. */
static long append(const char *file, const void *bytes, size_t size)
{
    int fd = file ? open(file, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600) : -1;
    long end = fd >= 0 && syscall(SYS_write, fd, bytes, size) > 0 ? lseek(fd, 0, SEEK_CUR) : -1;

    if (fd >= 0)
        close(fd);
    return end;
}

/* Whoever is a victim too kills itself last. */
static void step(void)
{
    if (append(getenv("STEPS"), ".", 1) != number_in("KILL_AT"))
        return;

    pid_t group = (pid_t)number_in("KILL_GROUP"), other = guardian();

    if (other > 0 && other != getpid())
        kill(other, SIGKILL);
    if (group > 1)
        kill(-group, SIGKILL);
    if (other == getpid())
        kill(other, SIGKILL);
}

static bool is_named_by(const char *variable, int fd)
{
    const char *ending = getenv(variable);
    char entry[32], target[PATH_MAX];

    snprintf(entry, sizeof entry, "/proc/self/fd/%d", fd);

    ssize_t length = ending ? readlink(entry, target, sizeof target) : -1;

    return length > 0 && (size_t)length >= strlen(ending) &&
           memcmp(target + length - strlen(ending), ending, strlen(ending)) == 0;
}

EXPORTED ssize_t write(int fd, const void *buf, size_t n)
{
    step();
    if (is_named_by("REFUSED", fd)) {
        errno = (int)number_in("REFUSAL");
        return -1;
    }
    return is_named_by("IGNORED", fd) ? (ssize_t)n : NEXT(write)(fd, buf, n);
}

EXPORTED int ftruncate64(int fd, off64_t length)
{
    step();
    return is_named_by("IGNORED", fd) ? 0 : NEXT(ftruncate64)(fd, length);
}

EXPORTED pid_t setsid(void)
{
    pid_t self = getpid();

    append(getenv("KILL_GUARDIAN"), &self, sizeof self);
    step();
    return NEXT(setsid)();
}

EXPORTED int rename(const char *old, const char *new)
{
    step();
    return NEXT(rename)(old, new);
}

EXPORTED int unlink(const char *name)
{
    step();
    return NEXT(unlink)(name);
}

EXPORTED int mkdir(const char *path, mode_t mode)
{
    step();
    return NEXT(mkdir)(path, mode);
}

EXPORTED ssize_t send(int fd, const void *buf, size_t n, int flags)
{
    step();
    return NEXT(send)(fd, buf, n, flags);
}
