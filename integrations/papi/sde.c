/*
 * libjouletap-papi: the events sde:::jouletap::NAME.
 *
 * Through libsde alone, an event cannot fail, a name that does not exist is accepted, and one
 * thread's PAPI_start() moves the zero of all. But PAPI finds libsde's tool interface by name, and
 * this library comes before libsde. So it defines four of those functions, answers for its own
 * events, and passes all others on. libsde keeps the names and descriptions. The four are the same
 * in PAPI 7.0 to 7.2.
 */
#include "common/events.h"
#include "library/base/util.h"

#include <jouletap/jouletap.h>

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <sde_lib.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#define LIBRARY "jouletap"

enum {
    PAPI_SYSTEM_ERROR = -3, /* PAPI_ESYS, for which sde_lib.h has no name */
    NAME_SIZE = 512,
};

JTAP_API int sde_ti_name_to_code(const char *name, uint32_t *code);
JTAP_API int sde_ti_get_num_reg_events(void);
JTAP_API int sde_ti_reset_counter(uint32_t code);
JTAP_API int sde_ti_read_counter(uint32_t code, long long *value);

static struct {
    int (*name_to_code)(const char *name, uint32_t *code);
    int (*get_num_reg_events)(void);
    int (*reset_counter)(uint32_t code);
    int (*read_counter)(uint32_t code, long long *value);
} libsde;

/* By libsde's code: the event's index plus one, or 0 for another library's. */
static size_t *indexes;
static atomic_uint code_count;

static void find_libsde(void)
{
    *(void **)&libsde.name_to_code = dlsym(RTLD_NEXT, "sde_ti_name_to_code");
    *(void **)&libsde.get_num_reg_events = dlsym(RTLD_NEXT, "sde_ti_get_num_reg_events");
    *(void **)&libsde.reset_counter = dlsym(RTLD_NEXT, "sde_ti_reset_counter");
    *(void **)&libsde.read_counter = dlsym(RTLD_NEXT, "sde_ti_read_counter");
}

/* PAPI asks for a code or for the count before anything else. */
static void need_libsde(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, find_libsde);
}

/* PAPI has no place for a reason; it gives its own in this mode. */
static int explain(int status)
{
    if (secure_getenv("PAPI_VERBOSE"))
        fprintf(stderr, "jouletap: %s\n", jtap_last_error());
    errno = -status;
    return PAPI_SYSTEM_ERROR;
}

/* As variables, not callbacks, since only those can trigger PAPI_overflow(). */
static papi_handle_t register_events(const papi_sde_fptr_struct_t *sde)
{
    static long long unknown = -1; /* as libsde itself shows an event that nobody provides */
    size_t count;
    const struct jt_tool_event *events = jt_events_list(&count);
    papi_handle_t handle = sde->init(LIBRARY);

    if (!events) {
        explain(-errno);
        return handle;
    }
    for (size_t i = 0; handle && i < count; i++) {
        sde->register_counter(handle, events[i].name, PAPI_SDE_RO | PAPI_SDE_INSTANT,
                              PAPI_SDE_long_long, &unknown);
        sde->describe_counter(handle, events[i].name, events[i].description);
    }
    return handle;
}

static void publish(void)
{
    papi_sde_fptr_struct_t sde;
    size_t count;

    POPULATE_SDE_FPTR_STRUCT(sde);
    if (!register_events(&sde))
        return;

    const struct jt_tool_event *events = jt_events_list(&count);
    uint32_t codes = (uint32_t)libsde.get_num_reg_events();

    indexes = calloc(codes + 1, sizeof *indexes);
    for (size_t i = 0; indexes && i < count; i++) {
        char name[NAME_SIZE];
        uint32_t code;

        snprintf(name, sizeof name, LIBRARY "::%s", events[i].name);
        if (libsde.name_to_code(name, &code) == SDE_OK && code < codes)
            indexes[code] = i + 1;
    }
    code_count = indexes ? codes : 0;
}

/* Not before somebody asks, so that preloading costs other programs nothing. */
static void need_events(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, publish);
}

static bool exists(const char *name)
{
    size_t count = 0;
    const struct jt_tool_event *events = code_count ? jt_events_list(&count) : NULL;

    for (size_t i = 0; i < count; i++)
        if (jt_equal(events[i].name, name))
            return true;
    return false;
}

int sde_ti_name_to_code(const char *name, uint32_t *code)
{
    const char *ours = jt_after(name, LIBRARY "::");

    need_libsde();
    if (ours)
        need_events();
    if (!ours || exists(ours))
        return libsde.name_to_code(name, code);
    if (code_count)
        jt_events_explain_absence(ours);
    return SDE_ENOEVNT;
}

int sde_ti_get_num_reg_events(void)
{
    need_libsde();
    need_events();
    return libsde.get_num_reg_events();
}

int sde_ti_reset_counter(uint32_t code)
{
    if (code >= code_count || !indexes[code])
        return libsde.reset_counter(code);

    int status = jt_event_start(indexes[code] - 1);

    return status ? explain(status) : SDE_OK;
}

int sde_ti_read_counter(uint32_t code, long long *value)
{
    if (code >= code_count || !indexes[code])
        return libsde.read_counter(code, value);

    int status = jt_event_read(indexes[code] - 1, value);

    return status ? explain(status) : SDE_OK;
}

/* For `papi_native_avail -sde FILE`, which unloads the file at once. */
papi_handle_t papi_sde_hook_list_events(papi_sde_fptr_struct_t *fptr_struct)
{
    papi_handle_t handle = register_events(fptr_struct);

    jt_events_rest();
    return handle;
}
