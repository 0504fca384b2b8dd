#include "loaded.h"

#include "library/base/arena.h"

#include <dlfcn.h>
#include <link.h>

enum {
    STANDARD_ABI_MAJOR = 1
};

static void *library; /* the one that has PMPI_Init */

struct objects {
    struct jt_arena arena;
    const char **names;
    size_t count;
};

/* Only the names: calling dlopen() from here could deadlock with another thread. */
static int note_object(struct dl_phdr_info *object, size_t size, void *context)
{
    struct objects *objects = context;
    const char *name = jt_arena_copy(&objects->arena, object->dlpi_name);

    (void)size;
    if (name && *name)
        JT_APPEND(&objects->arena, objects->names, objects->count, name);
    return 0;
}

static bool is_in_this_library(const void *address)
{
    Dl_info found, own;

    return dladdr(address, &found) && dladdr((void *)&library, &own) &&
           found.dli_fbase == own.dli_fbase;
}

/* What has it stays open, and so does what this loads: no MPI expects to be unloaded. */
static void *find_in(const char *name, int flags, const char *symbol)
{
    void *handle = dlopen(name, RTLD_LAZY | flags);
    void *found = handle ? dlsym(handle, symbol) : NULL;

    if (found && !is_in_this_library(found))
        return found;
    if (handle && flags == RTLD_NOLOAD)
        dlclose(handle);
    return NULL;
}

/* Also among those that the program has opened for itself alone. */
static void *find_in_all_objects(const char *symbol)
{
    struct objects objects = {0};
    void *found = NULL;

    dl_iterate_phdr(note_object, &objects);
    for (size_t i = 0; !found && i < objects.count; i++)
        found = find_in(objects.names[i], RTLD_NOLOAD, symbol);
    jt_arena_free(&objects.arena);
    return found;
}

/* The next definition rather than PMPI's, so that another preloaded tool still sees the call. */
void *jt_mpi_hidden_definition(const char *symbol)
{
    void *found = dlsym(RTLD_NEXT, symbol);

    if (!found)
        found = find_in_all_objects(symbol);
    /* The linker drops MPI from a program for which this library defines every name. */
    for (const char *const *name = jt_mpi_own_libraries; !found && *name; name++)
        found = find_in(*name, RTLD_GLOBAL, symbol);
    return found;
}

/* Other builds of an MPI 5 have the function too, and give -1. */
static int standard_abi_major(void)
{
    int (*get_version)(int *major, int *minor) =
        __extension__(__typeof__(get_version)) dlsym(library, "PMPI_Abi_get_version");
    int major = -1, minor = -1;

    return get_version && get_version(&major, &minor) == 0 ? major : -1;
}

/* By names that each mpi.h refers to. Vendors' builds keep those, but not the version's text. */
const char *jt_mpi_identify(void)
{
    void *init = jt_mpi_hidden_definition("PMPI_Init");
    Dl_info object;

    library =
        init && dladdr(init, &object) ? dlopen(object.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    if (!library || !dlsym(library, "PMPI_Ibarrier"))
        return NULL;

    int major = standard_abi_major();

    if (major > 0)
        return major == STANDARD_ABI_MAJOR ? "abi" : NULL;
    if (dlsym(library, "ompi_mpi_comm_world"))
        return "openmpi";
    return dlsym(library, "MPIR_Dup_fn") ? "mpich" : NULL;
}

/* The program may hold the only valid copy of an object, so it is asked first. */
void *jt_mpi_symbol(const char *symbol)
{
    void *found = dlsym(RTLD_DEFAULT, symbol);

    return found ? found : dlsym(library, symbol);
}
