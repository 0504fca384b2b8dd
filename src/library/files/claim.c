/* Decides whether a file may be written, and opens it. replace.c then puts the content there. */
#include "library/files/claim.h"

#include "library/base/error.h"
#include "library/base/text.h"
#include "library/files/open.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

struct jt_claim jt_claim_for(const char *name, const struct jt_file_kind *kind,
                             enum jt_if_refused if_refused)
{
    return (struct jt_claim){.name = name, .kind = kind, .if_refused = if_refused, .fd = -1};
}

int jt_cannot_write(const char *name, int status, const char *why)
{
    return jt_fail(status, "cannot write to %.300s: %s",
                   jt_equal(name, "-") ? "standard output" : name,
                   why ? why : jt_status_text(status));
}

static int fail(const struct jt_claim *claim, int status)
{
    return jt_cannot_write(claim->name, status, NULL);
}

static int refuse(const struct jt_claim *claim, const char *why, const char *kind)
{
    if (claim->if_refused == JT_FORCE)
        return 0;
    return jt_fail(-EEXIST,
                   "will not write over %.300s: it %s%s; choose another name, or add --force",
                   jt_equal(claim->name, "-") ? "standard output" : claim->name, why, kind);
}

/* ---- Streams -------------------------------------------------------------------------------- */

static bool is_writable(int fd)
{
    int flags = fcntl(fd, F_GETFL);

    return flags >= 0 && (flags & O_ACCMODE) != O_RDONLY;
}

/* The standard stream that leads to this file, or -1. Its other output must not be overwritten. */
static int standard_stream_to(const struct stat *file)
{
    for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++) {
        struct stat stream;

        if (fstat(fd, &stream) == 0 && jt_is_same_file(&stream, file) && is_writable(fd))
            return fd;
    }
    return -1;
}

/* `fd` is a standard stream that leads to it, or -1. */
static int take_stream(struct jt_claim *claim, const char *path, const struct stat *file, int fd)
{
    int status = jt_is_recording(path)    ? refuse(claim, "is a recording", "")
                 : S_ISBLK(file->st_mode) ? refuse(claim, "is a disk", "")
                                          : 0;

    if (status < 0)
        return status;
    claim->fd = fd >= 0 ? fd : jt_open_output(path, O_WRONLY);
    claim->is_stream = claim->fd >= 0;
    claim->file = *file;
    return claim->fd < 0 ? fail(claim, claim->fd) : 0;
}

/* ---- Regular files -------------------------------------------------------------------------- */

/* Returns the descriptor, or -EEXIST if another program has just created the file. */
static int open_or_create(const char *name, bool *created)
{
    struct stat link;
    int fd = jt_open_output(name, O_RDWR);

    if (fd == -EACCES)
        fd = jt_open_output(name, O_WRONLY);
    *created = fd == -ENOENT;
    if (*created)
        fd = jt_open_output(name, O_RDWR | O_CREAT | O_EXCL);
    if (fd == -EEXIST && lstat(name, &link) == 0 && S_ISLNK(link.st_mode))
        fd = jt_open_output(name, O_RDWR | O_CREAT); /* at the end of a dangling link */
    return fd;
}

/* Absolute, as a program that records itself may change its folder. */
static int resolve(struct jt_claim *claim)
{
    char path[PATH_MAX];

    claim->path = NULL;
    if (claim->file.st_nlink == 0)
        return 0;
    if (!realpath(claim->name, path))
        return -errno;
    claim->path = jt_arena_copy(&claim->arena, path);
    return claim->path ? 0 : -ENOMEM;
}

/* Of the file that has just been opened. */
static int lock_and_describe(struct jt_claim *claim, bool created)
{
    enum jt_lock lock = jt_lock_output(claim->fd);
    int status = fstat(claim->fd, &claim->file) < 0 ? -errno : resolve(claim);

    claim->is_locked = lock == JT_LOCKED;
    claim->was_in_use = lock == JT_IN_USE || (status == 0 && jt_claim_is_displaced(claim));
    claim->created = created && !claim->was_in_use && claim->file.st_size == 0;
    return status < 0 ? fail(claim, status) : 0;
}

static bool is_unchanged(const struct stat *now, const struct stat *before)
{
    return now->st_size == before->st_size && now->st_mtim.tv_sec == before->st_mtim.tv_sec &&
           now->st_mtim.tv_nsec == before->st_mtim.tv_nsec;
}

static int judge_content(const struct jt_claim *claim)
{
    int matches = jt_file_is_of_kind(claim->fd, claim->name, claim->kind);

    if (matches == -EBADF)
        return refuse(claim, "cannot be read, and may not be ", claim->kind->name);
    if (matches != 0)
        return matches < 0 ? fail(claim, matches) : 0;
    return refuse(claim, jt_is_recording(claim->name) ? "is a recording, but not " : "is not ",
                  claim->kind->name);
}

static int take_regular(struct jt_claim *claim)
{
    const struct stat before = claim->file;
    bool created;

    claim->fd = open_or_create(claim->name, &created);
    if (claim->fd == -EEXIST && claim->if_refused == JT_FORCE)
        claim->fd = open_or_create(claim->name, &created);
    if (claim->fd == -EEXIST && refuse(claim, "is in use", "") < 0)
        return -EEXIST;

    int status = claim->fd < 0 ? fail(claim, claim->fd) : lock_and_describe(claim, created);

    if (status < 0 || claim->if_refused == JT_FORCE)
        return status;
    if (claim->was_in_use)
        return refuse(claim, "is in use", "");
    if (claim->file.st_size == 0)
        return 0;
    if (claim->checked && !is_unchanged(&claim->file, &before))
        return refuse(claim, "was written by another program meanwhile", "");
    return judge_content(claim);
}

static int take_numbered(struct jt_claim *claim, int first)
{
    const char *name = claim->name, *suffix = claim->kind->suffix;
    size_t length = strlen(name) - (jt_text_ends_with(name, suffix) ? strlen(suffix) : 0);

    claim->fd = jt_create_numbered(&claim->arena, name, length, suffix, first, &claim->name);

    int status = claim->fd < 0 ? fail(claim, claim->fd) : lock_and_describe(claim, true);

    if (status < 0)
        jt_claim_undo(claim);
    return status;
}

/* ---- Either --------------------------------------------------------------------------------- */

int jt_claim_take_new(struct jt_claim *claim)
{
    return take_numbered(claim, 1);
}

int jt_claim_take(struct jt_claim *claim)
{
    struct stat file;

    if (claim->fd >= 0)
        return 0;
    if (jt_equal(claim->name, "-"))
        return is_writable(STDOUT_FILENO) && fstat(STDOUT_FILENO, &file) == 0
                   ? take_stream(claim, "/dev/stdout", &file, STDOUT_FILENO)
                   : fail(claim, -EBADF);
    if (stat(claim->name, &file) == 0) {
        int standard = claim->kind->needs_own_file ? -1 : standard_stream_to(&file);

        if (standard >= 0 || !S_ISREG(file.st_mode))
            return take_stream(claim, claim->name, &file, standard);
    }

    int status = take_regular(claim);

    if (status < 0)
        jt_claim_undo(claim);
    return status == -EEXIST && claim->if_refused == JT_KEEP_BOTH ? take_numbered(claim, 2)
                                                                  : status;
}

int jt_claim_check(struct jt_claim *claim)
{
    int status = jt_claim_take(claim);

    claim->checked = true;
    /* Held open on NFS, it would keep a command from removing its folder. */
    if (!claim->is_stream)
        jt_claim_undo(claim);
    return status;
}
