/* Puts content in a file that has been claimed, so that a failure leaves the earlier one whole. */
#include "library/files/claim.h"

#include "library/base/file.h"
#include "library/files/open.h"

#include <fcntl.h>
#include <stdio.h>

/* A program may close descriptors that it does not know, and reuse their numbers. */
static bool is_still_open(const struct jt_claim *claim)
{
    struct stat file;

    return fstat(claim->fd, &file) == 0 ? jt_is_same_file(&file, &claim->file) : errno != EBADF;
}

int jt_claim_append(struct jt_claim *claim, const void *bytes, size_t size)
{
    if (!is_still_open(claim))
        return -EBADF;
    if (!claim->written && S_ISREG(claim->file.st_mode) && jt_is_over_size_limit(size))
        return -EFBIG;
    claim->written = true;
    return jt_write_all(claim->fd, bytes, size);
}

int jt_claim_rewrite(struct jt_claim *claim, const void *bytes, size_t size)
{
    if (claim->is_stream)
        return jt_write_all(claim->fd, bytes, size);
    /* Room is claimed first, so that a full disk leaves the old content whole. */
    if (fallocate(claim->fd, FALLOC_FL_KEEP_SIZE, 0, (off_t)size) < 0 &&
        (errno == ENOSPC || errno == EDQUOT))
        return -errno;

    int status = jt_claim_append(claim, bytes, size);

    if (status == 0 && ftruncate(claim->fd, (off_t)size) < 0)
        return -errno;

    /* NFS reports a full disk at each close, and after this one the file can still be taken back.
     */
    int copy = status == 0 ? fcntl(claim->fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1) : -1;

    return copy >= 0 && close(copy) < 0 ? -errno : status;
}

static int set_aside(struct jt_claim *claim)
{
    const char *aside;
    int fd = jt_create_numbered(&claim->arena, claim->path, strlen(claim->path), ".old", 1, &aside);

    if (fd < 0)
        return fd;
    close(fd);
    if (rename(claim->path, aside) == 0) {
        claim->aside = aside;
        return 0;
    }

    int error = errno;

    unlink(aside);
    return -error;
}

int jt_claim_start_afresh(struct jt_claim *claim)
{
    if (claim->is_stream || (claim->file.st_size == 0 && !claim->was_in_use))
        return 0;

    struct stat fresh;
    int status = claim->path ? set_aside(claim) : -ENOENT;
    int fd = status < 0 ? status : jt_open_output(claim->path, O_WRONLY | O_CREAT | O_EXCL);

    /* Another run came in between, so the earlier file cannot go back. */
    if (fd == -EEXIST)
        claim->aside = NULL;
    if (fd < 0)
        return fd;
    jt_lock_output(fd);
    fchmod(fd, claim->file.st_mode & ACCESSPERMS);
    close(claim->fd);
    claim->fd = fd;
    if (fstat(fd, &fresh) < 0)
        return -errno;
    claim->file = fresh;
    return 0;
}

int jt_claim_move_in(struct jt_claim *claim, const char *fresh, bool undoable)
{
    int status = !claim->path ? -ENOENT : undoable && !claim->created ? set_aside(claim) : 0;

    if (status < 0)
        return status;
    if (!claim->created)
        chmod(fresh, claim->file.st_mode & ACCESSPERMS);
    return rename(fresh, claim->path) < 0 ? -errno : 0;
}

bool jt_claim_is_displaced(const struct jt_claim *claim)
{
    struct stat named;

    return claim->path && stat(claim->path, &named) == 0 && !jt_is_same_file(&named, &claim->file);
}

static int let_go(struct jt_claim *claim)
{
    int fd = claim->fd, status = 0;

    if (fd > STDERR_FILENO && (!claim->written || is_still_open(claim))) {
        jt_unlock_output(fd);
        status = close(fd) < 0 ? -errno : 0; /* where NFS reports a full disk */
    }
    claim->fd = -1;
    return status;
}

int jt_claim_close(struct jt_claim *claim, bool drop_earlier)
{
    bool drops = drop_earlier && claim->aside;
    /* The new one must be on the disk before the old one leaves it. */
    int status = drops && claim->written && is_still_open(claim) && fdatasync(claim->fd) < 0 &&
                         errno != EINVAL
                     ? -errno
                     : 0;
    int closed = let_go(claim);

    if (status == 0 && closed == 0 && drops && unlink(claim->aside) == 0)
        claim->aside = NULL;
    return status < 0 ? status : closed;
}

void jt_claim_undo(struct jt_claim *claim)
{
    if (!claim->name || claim->fd < 0)
        return;
    if (claim->aside)
        rename(claim->aside, claim->path);
    else if (claim->created)
        unlink(claim->path ? claim->path : claim->name);
    else if (claim->written && !claim->is_stream && claim->file.st_size == 0 &&
             ftruncate(claim->fd, 0) == 0)
        claim->written = false;
    let_go(claim);
    claim->aside = NULL;
    claim->created = false;
}

void jt_claim_free(struct jt_claim *claim)
{
    jt_claim_undo(claim);
    jt_arena_free(&claim->arena);
}
