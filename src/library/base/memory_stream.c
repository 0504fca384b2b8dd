#include "library/base/memory_stream.h"

#include "library/base/util.h"

#include <stdlib.h>

struct store {
    char **bytes;
    size_t *size, capacity;
    bool failed;
};

static ssize_t append(void *cookie, const char *added, size_t size)
{
    struct store *store = cookie;
    size_t needed = *store->size + size + 1;

    if (needed > store->capacity) {
        char *grown = realloc(*store->bytes, 2 * needed);

        if (!grown) {
            store->failed = true;
            return 0;
        }
        *store->bytes = grown;
        store->capacity = 2 * needed;
    }
    memcpy(*store->bytes + *store->size, added, size);
    *store->size += size;
    (*store->bytes)[*store->size] = '\0';
    return (ssize_t)size;
}

/* Only for ftell(). */
static int tell(void *cookie, off64_t *offset, int whence)
{
    const struct store *store = cookie;

    if (whence != SEEK_CUR || *offset != 0)
        return -1;
    *offset = (off64_t)*store->size;
    return 0;
}

static int finish(void *cookie)
{
    bool failed = ((struct store *)cookie)->failed;

    free(cookie);
    return failed ? EOF : 0;
}

FILE *jt_memory_stream(char **bytes, size_t *size)
{
    struct store *store = malloc(sizeof *store);
    char *empty = calloc(1, 1);
    const cookie_io_functions_t functions = {.write = append, .seek = tell, .close = finish};
    FILE *stream = store && empty ? fopencookie(store, "w", functions) : NULL;

    if (!stream) {
        free(store);
        free(empty);
        return NULL;
    }
    *store = (struct store){.bytes = bytes, .size = size, .capacity = 1};
    *bytes = empty;
    *size = 0;
    return stream; /* NOLINT(clang-analyzer-unix.Malloc): the stream owns the store */
}
