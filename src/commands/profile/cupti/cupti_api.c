#include "cupti_api.h"

#include "library/base/util.h"
#include "library/sources/common/vendor_library.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>

#define FUNCTION(member, name, ...) {#name, offsetof(struct jt_cupti, member), true},
static const struct jt_vendor_function cupti_functions[] = {JT_CUPTI_FUNCTIONS(FUNCTION)};
static const struct jt_vendor_function cuda_functions[] = {JT_CUDA_FUNCTIONS(FUNCTION)};

static int note_if_cupti(struct dl_phdr_info *library, size_t size, void *path)
{
    (void)size;
    return strstr(library->dlpi_name, "libcupti") &&
           snprintf(path, PATH_MAX, "%s", library->dlpi_name) < PATH_MAX;
}

/* With a `length` of 0, the loader looks in the system's folders. */
static bool is_in(const char *folder, size_t length, const char *below, char path[PATH_MAX])
{
    static const char *const files[] = {"libcupti.so", "libcupti.so.13", "libcupti.so.12"};

    for (size_t i = 0; i < JT_COUNT(files); i++) {
        snprintf(path, PATH_MAX, "%.*s%s%s", (int)length, folder, below, files[i]);
        if (dlopen(path, RTLD_LAZY | RTLD_LOCAL))
            return true;
        dlerror();
    }
    return false;
}

static bool is_in_toolkit(const char *home, char path[PATH_MAX])
{
    return home && (is_in(home, strlen(home), "/lib64/", path) ||
                    is_in(home, strlen(home), "/extras/CUPTI/lib64/", path));
}

/* One that the program has loaded comes first: it suits its CUDA, and two would clash. */
static bool find_cupti(char path[PATH_MAX])
{
    if (dl_iterate_phdr(note_if_cupti, path))
        return true;
    /* Folder by folder, or the system's of another version could come before the user's. */
    for (const char *list = secure_getenv("LD_LIBRARY_PATH"); list && *list;) {
        size_t length = strcspn(list, ":");

        if (length && is_in(list, length, "/", path))
            return true;
        list += length + (list[length] == ':');
    }
    return is_in_toolkit(secure_getenv("CUDA_HOME"), path) || is_in("", 0, "", path) ||
           is_in_toolkit("/usr/local/cuda", path);
}

int jt_cupti_load(struct jt_cupti *cupti, char *why, size_t size)
{
    char path[PATH_MAX];

    if (!find_cupti(path)) {
        snprintf(why, size,
                 "libcupti.so was not found; add its folder to LD_LIBRARY_PATH, or set CUDA_HOME");
        return -ELIBACC;
    }

    const struct jt_vendor_library libraries[] = {
        {path, NULL, cupti_functions, JT_COUNT(cupti_functions)},
        {"libcuda.so.1", NULL, cuda_functions, JT_COUNT(cuda_functions)}};
    int status = jt_vendor_library_load(&libraries[0], cupti, why, size);

    return status ? status : jt_vendor_library_load(&libraries[1], cupti, why, size);
}
