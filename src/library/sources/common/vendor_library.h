/* A GPU vendor's library, loaded at run time and never unloaded. */
#ifndef JT_SOURCES_COMMON_VENDOR_LIBRARY_H
#define JT_SOURCES_COMMON_VENDOR_LIBRARY_H

#include <stdbool.h>
#include <stddef.h>

struct jt_vendor_function {
    const char *name;
    size_t offset; /* of its pointer in the caller's table */
    bool required;
};

struct jt_vendor_library {
    const char *file;
    const char *companion; /* a file that the vendor installs beside it */
    const struct jt_vendor_function *functions;
    size_t count;
};

/*
 * Whether the user has supplied the library: it is in this process already, or in LD_LIBRARY_PATH
 * without its companion. Such a copy is tried even where no device shows. The vendor's own
 * installation is not, so that a sysroot never takes in the GPUs of the machine that it is on.
 */
bool jt_vendor_library_supplied(const struct jt_vendor_library *library);

/* Fills in `table`, with NULL for optional functions that are missing. On failure, says `why`. */
int jt_vendor_library_load(const struct jt_vendor_library *library, void *table, char *why,
                           size_t size);

#endif
