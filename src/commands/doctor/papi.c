#include "commands/doctor/papi.h"

#include "config.h"

#if JOULETAP_DLOPEN

#include "library/base/parse.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    FIRST_WITH_LIBSDE = 7,
    NEWEST_MAJOR = 9,
    OLDEST_MAJOR = 5,
};

/* Without its development files PAPI has only a name that changes with each minor release. */
static void *load(void)
{
    void *library = dlopen("libpapi.so", RTLD_LAZY | RTLD_LOCAL);

    for (int tenths = NEWEST_MAJOR * 10 + 9; !library && tenths >= OLDEST_MAJOR * 10; tenths--) {
        char name[32];

        snprintf(name, sizeof name, "libpapi.so.%d.%d", tenths / 10, tenths % 10);
        library = dlopen(name, RTLD_LAZY | RTLD_LOCAL);
    }
    return library;
}

/* PAPI tells its version only once it has started, which wakes GPUs and can take seconds. */
static struct jt_papi_check examine(void *library, struct jt_arena *arena)
{
    struct jt_papi_check check = {0};
    void *function = dlsym(library, "PAPI_library_init");
    char path[PATH_MAX];
    Dl_info place;
    uint64_t major = 0, minor = 0;

    if (!function || !dladdr(function, &place) || !realpath(place.dli_fname, path))
        return check;
    check.library = jt_arena_copy(arena, path);

    const char *rest = jt_parse_u64(jt_after(strrchr(path, '/'), "/libpapi.so."), &major);

    if (rest && jt_parse_u64(jt_after(rest, "."), &minor))
        check.version = jt_arena_print(arena, "%u.%u", (unsigned)major, (unsigned)minor);
    if (check.version && major < FIRST_WITH_LIBSDE)
        check.reason = "jouletap's events need PAPI 7 or later";
    else if (!dlsym(library, "papi_sde_check_overflow_status"))
        check.reason = "jouletap's events need its sde component: --with-components=sde";
    return check;
}

struct jt_papi_check jt_papi_check(struct jt_arena *arena)
{
    void *library = load();
    struct jt_papi_check check = {0};

    if (library) {
        check = examine(library, arena);
        dlclose(library);
    }
    return check;
}

#else

struct jt_papi_check jt_papi_check(struct jt_arena *arena)
{
    (void)arena;
    return (struct jt_papi_check){0};
}

#endif
