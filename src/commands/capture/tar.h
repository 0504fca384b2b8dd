/* Writes POSIX tar archives that name no owner and no time. Failures show in the stream's error
 * flag. */
#ifndef JT_CAPTURE_TAR_H
#define JT_CAPTURE_TAR_H

#include <stdio.h>

enum jt_tar_type {
    JT_TAR_FILE = '0',
    JT_TAR_LINK = '2',
    JT_TAR_FOLDER = '5',
};

struct jt_tar_entry {
    enum jt_tar_type type;
    const char *path;
    const char *target; /* of a link */
    const char *bytes;  /* of a file */
    size_t size;
    unsigned mode;
};

/* Plain ustar, with a pax header before it only if a path or a target does not fit. */
void jt_tar_add(FILE *archive, const struct jt_tar_entry *entry);

void jt_tar_end(FILE *archive);

#endif
