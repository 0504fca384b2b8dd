#include "output/plugin.h"

#include "config.h"
#include "library/base/error.h"
#include "library/base/text.h"

#include <errno.h>
#include <limits.h>
#include <unistd.h>

const char *jt_program_folder(struct jt_arena *arena)
{
    char program[PATH_MAX];
    ssize_t length = readlink("/proc/self/exe", program, sizeof program);
    const char *slash = length > 0 ? memrchr(program, '/', (size_t)length) : NULL;

    return slash ? jt_text(arena, "%.*s", (int)(slash - program), program) : NULL;
}

const char *jt_installed_file(struct jt_arena *arena, const char *name)
{
    const char *here = jt_program_folder(arena);
    const char *folders[] = {here, jt_text(arena, "%s/%s", jt_or_empty(here), JT_BIN_TO_MODULES),
                             JT_MODULE_FOLDER};

    for (size_t i = here ? 0 : 2; i < JT_COUNT(folders); i++) {
        const char *path = jt_text(arena, "%s/%s", folders[i], name);

        if (access(path, F_OK) == 0)
            return path;
    }
    return NULL;
}

#if JOULETAP_DLOPEN

#include <dlfcn.h>

const void *jt_plugin_load(struct jt_arena *arena, const char *name, const char *feature,
                           const char *library)
{
    const char *path = jt_installed_file(arena, jt_text(arena, "%s.so", name));
    void *handle = path ? dlopen(path, RTLD_NOW | RTLD_LOCAL) : NULL;
    const char *const *version = handle ? dlsym(handle, "jt_plugin") : NULL;

    if (!path)
        jt_fail(-ENOENT,
                "%s needs the plug-in %s.so, which is not installed: add its package, or build "
                "jouletap with %s at hand",
                feature, name, library);
    else if (!handle)
        jt_fail(-ENOEXEC, "cannot load the plug-in for %s: %s", feature, dlerror());
    else if (!version || !jt_equal(*version, JT_VERSION))
        jt_fail(-ENOEXEC, "%s is not a plug-in of jouletap %s: install both from one build", path,
                JT_VERSION);
    else
        return (const void *)version;
    return NULL;
}

#else

const void *jt_plugin_load(struct jt_arena *arena, const char *name, const char *feature,
                           const char *library)
{
    (void)arena;
    (void)name;
    jt_fail(-ENOTSUP,
            "%s needs a plug-in, and this jouletap can load none: build it with "
            "JOULETAP_DLOPEN=ON and %s at hand",
            feature, library);
    return NULL;
}

#endif
