/* Saves a machine's sensor files as a tar archive that unpacks into a sysroot. */
#ifndef JT_CAPTURE_CAPTURE_H
#define JT_CAPTURE_CAPTURE_H

#include "library/base/arena.h"

#include <stdio.h>

/* A file that is empty in the archive, or a folder that is. */
struct jt_unread {
    const char *path; /* as in the archive */
    const char *why;
};

/* The files saved of one interface, such as "hwmon". */
struct jt_capture_group {
    const char *name;
    size_t files;
};

struct jt_capture {
    /* The caller sets these and zeroes the rest. */
    struct jt_arena *arena;
    const char *sysroot; /* "" for this machine */
    int64_t patience_ns; /* for each file */

    size_t files;
    struct jt_capture_group *groups;
    size_t group_count;
    struct jt_unread *unread;
    size_t unread_count;
};

/* Forks. A file that cannot be read is not a failure. */
int jt_capture(struct jt_capture *capture, FILE *archive);

#endif
