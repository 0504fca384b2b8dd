#include "pvars.h"

#include "library/base/arena.h"
#include "library/base/scope.h"
#include "pmpi.h"

#include <errno.h>
#include <pthread.h>

enum {
    LONGEST_TEXT = 256,
};

/* Channels hold integers, so a double is counted in millionths. */
#define COUNTS_PER_DOUBLE 1000000

struct variable {
    struct jt_pvar public;
    int index, class, binding, continuous;
    MPI_Datatype type;
    MPI_T_pvar_handle handle;
    int length;     /* often one element for each peer */
    void *elements; /* NULL until it is open */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static struct {
    bool allowed, started;
    MPI_T_pvar_session session;
    struct jt_arena arena;
    int examined;
    struct variable **variables;
    size_t count;
} tool;

static const char *name_of_class(int class)
{
    static const struct {
        int class;
        const char *name;
    } names[] = {
        {MPI_T_PVAR_CLASS_STATE, "state"},
        {MPI_T_PVAR_CLASS_LEVEL, "level"},
        {MPI_T_PVAR_CLASS_SIZE, "size"},
        {MPI_T_PVAR_CLASS_PERCENTAGE, "percentage"},
        {MPI_T_PVAR_CLASS_HIGHWATERMARK, "highwatermark"},
        {MPI_T_PVAR_CLASS_LOWWATERMARK, "lowwatermark"},
        {MPI_T_PVAR_CLASS_COUNTER, "counter"},
        {MPI_T_PVAR_CLASS_AGGREGATE, "aggregate"},
        {MPI_T_PVAR_CLASS_TIMER, "timer"},
    };

    for (size_t i = 0; i < JT_COUNT(names); i++)
        if (names[i].class == class)
            return names[i].name;
    return "generic";
}

static bool accumulates(const char *name, int class)
{
    /* Open MPI declares these counters as sizes. */
    if (class == MPI_T_PVAR_CLASS_SIZE)
        return jt_after(name, "runtime_spc_") || strstr(name, "_monitoring_messages_");
    return class == MPI_T_PVAR_CLASS_COUNTER || class == MPI_T_PVAR_CLASS_AGGREGATE ||
           class == MPI_T_PVAR_CLASS_TIMER;
}

static bool is_number(MPI_Datatype type)
{
    return type == MPI_INT || type == MPI_UNSIGNED || type == MPI_UNSIGNED_LONG ||
           type == MPI_UNSIGNED_LONG_LONG || type == MPI_COUNT || type == MPI_DOUBLE;
}

static bool can_be_read(const struct variable *variable, const char *name)
{
    /* Open MPI lists these even after it has unloaded their code, and crashes on opening them. */
    return !jt_after(name, "mtl_psm2_") && is_number(variable->type) &&
           (variable->binding == MPI_T_BIND_NO_OBJECT || variable->binding == MPI_T_BIND_MPI_COMM);
}

static void examine(int index)
{
    char name[LONGEST_TEXT] = "", description[LONGEST_TEXT] = "";
    int name_size = sizeof name, description_size = sizeof description, verbosity, fixed, atomic;
    struct variable found = {.index = index};
    MPI_T_enum values;

    /* Any index may have turned invalid. */
    if (PMPI(T_pvar_get_info)(index, name, &name_size, &verbosity, &found.class, &found.type,
                              &values, description, &description_size, &found.binding, &fixed,
                              &found.continuous, &atomic) != MPI_SUCCESS ||
        !can_be_read(&found, name))
        return;
    found.public = (struct jt_pvar){
        jt_arena_print(&tool.arena, JT_PVAR_PREFIX "%s.%s", name, name_of_class(found.class)),
        jt_arena_copy(&tool.arena, description),
        accumulates(name, found.class) ? JTAP_KIND_COUNTER : JTAP_KIND_GAUGE,
        found.type == MPI_DOUBLE ? COUNTS_PER_DOUBLE : 1};

    struct variable *kept = jt_arena_keep(&tool.arena, &found, sizeof found);

    if (!tool.arena.exhausted)
        JT_APPEND(&tool.arena, tool.variables, tool.count, kept);
}

static int start(void)
{
    int level, provided;

    /* Open MPI makes this the level of MPI itself, so it must be the one that the program has. */
    if (PMPI(Query_thread)(&level) != MPI_SUCCESS ||
        PMPI(T_init_thread)(level, &provided) != MPI_SUCCESS)
        return -EIO;
    tool.started = PMPI(T_pvar_session_create)(&tool.session) == MPI_SUCCESS;
    if (!tool.started)
        PMPI(T_finalize)();
    return tool.started ? 0 : -EIO;
}

int jt_pvars_list(void)
{
    JT_HOLD(&lock);
    int status = !tool.allowed ? -ENOTCONN : tool.started ? 0 : start(), count = 0;

    if (status < 0)
        return status;
    if (PMPI(T_pvar_get_num)(&count) != MPI_SUCCESS)
        return -EIO;
    while (tool.examined < count)
        examine(tool.examined++);
    return tool.arena.exhausted ? -ENOMEM : (int)tool.count;
}

static int open_variable(struct variable *variable)
{
    static MPI_Comm world;
    void *object = variable->binding == MPI_T_BIND_MPI_COMM ? &world : NULL;

    world = MPI_COMM_WORLD;
    if (PMPI(T_pvar_handle_alloc)(tool.session, variable->index, object, &variable->handle,
                                  &variable->length) != MPI_SUCCESS)
        return -ENODATA;
    if (variable->length > 0 &&
        (variable->continuous || PMPI(T_pvar_start)(tool.session, variable->handle) == MPI_SUCCESS))
        variable->elements =
            jt_arena_alloc(&tool.arena, (size_t)variable->length * sizeof(uint64_t));
    if (!variable->elements)
        PMPI(T_pvar_handle_free)(tool.session, &variable->handle);
    return variable->elements ? 0 : -ENODATA;
}

static bool get_element(const struct variable *variable, int index, uint64_t *value)
{
    if (variable->type == MPI_DOUBLE) {
        double counts = ((const double *)variable->elements)[index] * COUNTS_PER_DOUBLE;

        if (!(counts > -0x1p63 && counts < 0x1p63))
            return false;
        *value = (uint64_t)(int64_t)(counts < 0 ? counts - 0.5 : counts + 0.5);
    } else if (variable->type == MPI_INT) {
        *value = (uint64_t)((const int *)variable->elements)[index];
    } else if (variable->type == MPI_UNSIGNED) {
        *value = ((const unsigned *)variable->elements)[index];
    } else {
        *value = ((const uint64_t *)variable->elements)[index];
    }
    return true;
}

static uint64_t combine(int class, uint64_t a, uint64_t b)
{
    if (class == MPI_T_PVAR_CLASS_HIGHWATERMARK)
        return (int64_t)a > (int64_t)b ? a : b;
    if (class == MPI_T_PVAR_CLASS_LOWWATERMARK)
        return (int64_t)a < (int64_t)b ? a : b;
    return a + b;
}

int jt_pvar_read(struct jt_pvar *pvar, uint64_t *value)
{
    JT_HOLD(&lock);
    struct variable *variable = (struct variable *)pvar;
    int status = !tool.allowed ? -ENOTCONN : variable->elements ? 0 : open_variable(variable);

    if (status < 0)
        return status;
    if (PMPI(T_pvar_read)(tool.session, variable->handle, variable->elements) != MPI_SUCCESS)
        return -ENODATA;
    for (int i = 0; i < variable->length; i++) {
        uint64_t element;

        if (!get_element(variable, i, &element))
            return -ERANGE;
        *value = i == 0 ? element : combine(variable->class, *value, element);
    }
    return 0;
}

void jt_pvars_allow(void)
{
    JT_HOLD(&lock);
    tool.allowed = true;
}

/* Open MPI crashes if MPI_T ends after MPI. */
void jt_pvars_close(void)
{
    JT_HOLD(&lock);
    for (size_t i = 0; tool.started && i < tool.count; i++)
        if (tool.variables[i]->elements)
            PMPI(T_pvar_handle_free)(tool.session, &tool.variables[i]->handle);
    if (tool.started) {
        PMPI(T_pvar_session_free)(&tool.session);
        PMPI(T_finalize)();
    }
    tool.allowed = tool.started = false;
}

struct jt_pvar *jt_pvar_at(int index)
{
    JT_HOLD(&lock);
    return &tool.variables[index]->public;
}
