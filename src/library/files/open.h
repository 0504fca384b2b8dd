/* The system calls that claim.c and replace.c share. Failures are negative errno values. */
#ifndef JT_FILES_OPEN_H
#define JT_FILES_OPEN_H

#include "library/base/arena.h"

#include <sys/stat.h>

/* Never returns the number of a standard stream. */
int jt_open_output(const char *path, int flags);

/*
 * Creates the first free one of STEM+SUFFIX, STEM-2+SUFFIX and so on, starting at the number
 * `first`. The stem is the first `length` bytes of `stem`. Returns the descriptor.
 */
int jt_create_numbered(struct jt_arena *arena, const char *stem, size_t length, const char *suffix,
                       int first, const char **path);

enum jt_lock {
    JT_LOCKED,
    JT_IN_USE, /* by another jouletap, or by any program that locks a part of it, as SQLite does */
    JT_NO_LOCKS,
};

/* The lock ends with jt_unlock_output(), or when its holder dies. */
enum jt_lock jt_lock_output(int fd);
void jt_unlock_output(int fd);

static inline bool jt_is_same_file(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

#endif
