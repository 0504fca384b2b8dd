#include "commands/profile/injection.h"

#include "config.h"
#include "library/base/path.h"
#include "library/base/text.h"
#include "output/plugin.h"

#include <stdlib.h>

#define MODULE_FILE "profile-cupti.so"
#define CUDA_VARIABLE "CUDA_INJECTION64_PATH"
#define NVTX_VARIABLE "NVTX_INJECTION64_PATH"

static bool is_taken(const char *variable)
{
    const char *path = getenv(variable);

    return path && *path && !jt_equal(jt_file_name(path), MODULE_FILE);
}

const char *jt_injection_prepare(struct jt_arena *arena)
{
    const char *module = jt_installed_file(arena, MODULE_FILE);

    if (!module)
        return JOULETAP_DLOPEN ? MODULE_FILE " is not installed"
                               : "this jouletap was built without JOULETAP_DLOPEN";
    if (is_taken(CUDA_VARIABLE))
        return jt_text(arena, "another tool is injected; " CUDA_VARIABLE " names %.200s",
                       getenv(CUDA_VARIABLE));
    if (setenv(CUDA_VARIABLE, module, true) ||
        (!is_taken(NVTX_VARIABLE) && setenv(NVTX_VARIABLE, module, true)))
        return "there is no memory";
    return NULL;
}
