#include "library/meter/modules.h"

#include "config.h"
#include "library/base/error.h"
#include "library/base/util.h"

#include <errno.h>

#if JOULETAP_DLOPEN

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define SOURCE_SIZE_1_0 JT_SIZE_THROUGH(struct jtap_source, close)

static int load_from(const struct jtap_source **definition, const char *name, const char *folder,
                     size_t folder_length, const char *subfolder)
{
    char path[PATH_MAX];
    size_t length = (size_t)snprintf(path, sizeof path, "%.*s%s/%s.so", (int)folder_length, folder,
                                     subfolder, name);

    if (folder_length == 0 || length >= sizeof path || access(path, F_OK))
        return -ENOENT;

    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);

    if (!library)
        return jt_fail(-ENOEXEC, "cannot load the module '%s': %s", name, dlerror());

    const struct jtap_source *found = dlsym(library, "jtap_module");

    if (!found)
        return jt_fail(-ENOEXEC, "%s is not a jouletap module: it defines no jtap_module", path);
    if (found->abi != JTAP_SOURCE_ABI)
        return jt_fail(-ENOEXEC,
                       "%s is for module ABI %u, but this jouletap has ABI %d: rebuild it", path,
                       found->abi, JTAP_SOURCE_ABI);
    if (found->size < SOURCE_SIZE_1_0 || !found->name || !jt_equal(found->name, name))
        return jt_fail(-ENOEXEC, "%s does not define the source '%s'", path, name);
    *definition = found;
    return 0;
}

/* Beside the shared library, so that an installed tree can be moved. */
static int load_beside_library(const struct jtap_source **definition, const char *name)
{
    static const char anchor = 0;
    Dl_info self;
    const char *slash =
        dladdr(&anchor, &self) && self.dli_fname ? strrchr(self.dli_fname, '/') : NULL;

    if (!slash || !jt_after(slash, "/libjouletap.so"))
        return -ENOENT;
    return load_from(definition, name, self.dli_fname, (size_t)(slash - self.dli_fname),
                     "/jouletap");
}

/* A library that is in the process already may bring one, as libjouletap-mpi does. */
static const struct jtap_source *find_in_process(const char *name)
{
    char symbol[128];

    snprintf(symbol, sizeof symbol, "jtap_module_%s", name);

    const struct jtap_source *found = dlsym(RTLD_DEFAULT, symbol);

    return found && found->abi == JTAP_SOURCE_ABI && found->size >= SOURCE_SIZE_1_0 ? found : NULL;
}

int jt_module_load(const struct jtap_source **definition, const char *name,
                   const struct jt_settings *settings)
{
    const char *folders = secure_getenv("JOULETAP_MODULE_PATH");
    const char *installed = settings->module_folder ? settings->module_folder : JT_MODULE_FOLDER;
    int status = -ENOENT;

    if (strchr(name, '/'))
        return -ENOENT;
    if ((*definition = find_in_process(name)))
        return 0;
    while (folders && *folders && status == -ENOENT) {
        size_t length = strcspn(folders, ":");

        status = load_from(definition, name, folders, length, "");
        folders += length + (folders[length] == ':');
    }
    if (status == -ENOENT)
        status = load_beside_library(definition, name);
    if (status == -ENOENT)
        status = load_from(definition, name, installed, strlen(installed), "");
    return status;
}

#else

int jt_module_load(const struct jtap_source **definition, const char *name,
                   const struct jt_settings *settings)
{
    (void)definition;
    (void)name;
    (void)settings;
    return -ENOENT;
}

#endif
