#include "library/sources/common/vendor_library.h"

#include "config.h"
#include "library/base/sysroot.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#if JOULETAP_DLOPEN

#include <dlfcn.h>

/* Leaves no error behind for the host program's dlerror() to find. */
static void *find(void *handle, const char *name)
{
    void *function = dlsym(handle, name);

    if (!function)
        dlerror();
    return function;
}

bool jt_vendor_library_supplied(const struct jt_vendor_library *library)
{
    if (find(RTLD_DEFAULT, library->functions[0].name))
        return true;
    for (const char *path = secure_getenv("LD_LIBRARY_PATH"); path && *path;) {
        int length = (int)strcspn(path, ":");

        if (jt_path_exists("", "%.*s/%s", length, path, library->file))
            return !jt_path_exists("", "%.*s/%s", length, path, library->companion);
        path += length + (path[length] == ':');
    }
    return false;
}

int jt_vendor_library_load(const struct jt_vendor_library *library, void *table, char *why,
                           size_t size)
{
    void *handle = dlopen(library->file, RTLD_LAZY | RTLD_LOCAL);

    if (!handle) {
        snprintf(why, size, "%s", dlerror());
        return -ELIBACC;
    }
    for (size_t i = 0; i < library->count; i++) {
        const struct jt_vendor_function *wanted = &library->functions[i];
        void *function = find(handle, wanted->name);

        if (!function && wanted->required) {
            snprintf(why, size, "%s has no %s: it is too old", library->file, wanted->name);
            return -ELIBBAD;
        }
        memcpy((char *)table + wanted->offset, (const void *)&function, sizeof function);
    }
    return 0;
}

#else

bool jt_vendor_library_supplied(const struct jt_vendor_library *library)
{
    (void)library;
    return false;
}

int jt_vendor_library_load(const struct jt_vendor_library *library, void *table, char *why,
                           size_t size)
{
    (void)table;
    snprintf(why, size, "this build cannot load %s: JOULETAP_DLOPEN is off", library->file);
    return -ENOTSUP;
}

#endif
