#ifndef JT_BASE_MEMORY_STREAM_H
#define JT_BASE_MEMORY_STREAM_H

#include <stdio.h>

/*
 * Like open_memstream(), but ferror() and fclose() tell if memory ran out. glibc's drops what it
 * has no room for, and reports nothing.
 */
FILE *jt_memory_stream(char **bytes, size_t *size);

#endif
