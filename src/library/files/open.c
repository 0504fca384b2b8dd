#include "library/files/open.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

enum {
    MOST_NAMES_TRIED = 10000
};

/* Beyond any content, since on SMB a lock would keep readers out. */
#define LOCKED_BYTE ((off_t)1 << 62)

int jt_open_output(const char *path, int flags)
{
    int fd = open(path, O_CLOEXEC | O_NOCTTY | flags, 0666);

    if (fd < 0 || fd > STDERR_FILENO)
        return fd < 0 ? -errno : fd;

    /* A program that runs without a standard stream may still print to it. */
    int moved = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1), error = errno;

    close(fd);
    if (moved < 0 && (flags & O_EXCL))
        unlink(path);
    return moved < 0 ? -error : moved;
}

int jt_create_numbered(struct jt_arena *arena, const char *stem, size_t length, const char *suffix,
                       int first, const char **path)
{
    size_t size = length + strlen(suffix) + sizeof "-10000";
    char *name = jt_arena_alloc(arena, size);
    int fd = name ? -EEXIST : -ENOMEM;

    for (int number = first; fd == -EEXIST && number <= MOST_NAMES_TRIED; number++) {
        if (number == 1)
            snprintf(name, size, "%.*s%s", (int)length, stem, suffix);
        else
            snprintf(name, size, "%.*s-%d%s", (int)length, stem, number, suffix);
        fd = jt_open_output(name, O_WRONLY | O_CREAT | O_EXCL);
    }
    if (fd >= 0)
        *path = name;
    return fd;
}

/* Locks of the open file, not of the process: a program may record twice, or read its own file. */
enum jt_lock jt_lock_output(int fd)
{
    struct flock own = {.l_type = F_WRLCK, .l_start = LOCKED_BYTE, .l_len = 1};
    struct flock other = {.l_type = F_WRLCK};

    if (fcntl(fd, F_OFD_SETLK, &own) < 0)
        return errno == EAGAIN || errno == EACCES ? JT_IN_USE : JT_NO_LOCKS;
    return fcntl(fd, F_OFD_GETLK, &other) == 0 && other.l_type != F_UNLCK ? JT_IN_USE : JT_LOCKED;
}

/* Closing is not enough while a forked child has the descriptor too. */
void jt_unlock_output(int fd)
{
    fcntl(fd, F_OFD_SETLK, &(struct flock){.l_type = F_UNLCK});
}
