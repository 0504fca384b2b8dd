/* The names of files. */
#ifndef JT_BASE_PATH_H
#define JT_BASE_PATH_H

#include <stdlib.h>
#include <string.h>

/* What follows the last slash, or all of it. */
static inline const char *jt_file_name(const char *path)
{
    const char *slash = strrchr(path, '/');

    return slash ? slash + 1 : path;
}

static inline const char *jt_temporary_folder(void)
{
    const char *given = secure_getenv("TMPDIR");

    return given && *given ? given : "/tmp";
}

#endif
