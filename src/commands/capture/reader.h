/*
 * Reads files that may block for ever. Each is read by a child process, since a thread that is
 * stuck in a driver would keep the whole process from ending.
 */
#ifndef JT_CAPTURE_READER_H
#define JT_CAPTURE_READER_H

#include "library/base/arena.h"

/* Gives all of the file, followed by a NUL. Returns its size, -ETIMEDOUT or another failure. */
long jt_read_patiently(char **bytes, struct jt_arena *arena, const char *path, int64_t patience_ns);

#endif
