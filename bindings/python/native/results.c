/* Results as the command's JSON and table, their cost, and the sum over a job's ranks. */
#include "module.h"

#include "analysis/job/ranks.h"
#include "library/base/error.h"
#include "library/base/memory_stream.h"
#include "library/base/parse.h"
#include "library/node/member.h"
#include "output/formats.h"

#define RATES_CAPSULE "jouletap._session.rates"

struct kept_rates {
    struct jt_arena arena;
    struct jt_rates *rates;
};

PyObject *jt_python_last_error(void)
{
    const char *message = jtap_last_error();

    return PyUnicode_DecodeUTF8(message, (Py_ssize_t)strlen(message), "replace");
}

PyObject *jt_python_raise(int status)
{
    PyObject *details = Py_BuildValue("iN", -status, jt_python_last_error());

    if (details)
        PyErr_SetObject(PyExc_OSError, details);
    Py_XDECREF(details);
    return NULL;
}

/* ---- Rates ---------------------------------------------------------------------------------- */

static void free_rates(PyObject *capsule)
{
    struct kept_rates *kept = PyCapsule_GetPointer(capsule, RATES_CAPSULE);
    struct jt_arena arena = kept->arena;

    jt_arena_free(&arena);
}

PyObject *jt_python_rates(PyObject *module, PyObject *arguments)
{
    struct jt_rate_words words;
    const char **each[] = {&words.price, &words.price_column, &words.price_unit,
                           &words.grid,  &words.grid_column,  &words.pue};
    JT_SCRATCH(arena);

    (void)module;
    if (!PyArg_ParseTuple(arguments, "zzzzzz", each[0], each[1], each[2], each[3], each[4],
                          each[5]))
        return NULL;
    for (size_t i = 0; i < JT_COUNT(each); i++)
        *each[i] = jt_arena_copy(&arena, *each[i]);

    struct kept_rates *kept = jt_arena_alloc(&arena, sizeof *kept);
    locale_t callers = uselocale(jt_c_locale());
    int status =
        !kept || arena.exhausted ? jt_fail_memory() : jt_rates_parse(&kept->rates, &words, &arena);

    if (status == 0)
        status = jt_rates_read_series(kept->rates, &arena);
    uselocale(callers);

    PyObject *capsule =
        status < 0 ? jt_python_raise(status) : PyCapsule_New(kept, RATES_CAPSULE, free_rates);

    if (kept && capsule) {
        kept->arena = arena;
        arena = (struct jt_arena){0};
    }
    return capsule;
}

const struct jt_rates *jt_python_rates_of(PyObject *object)
{
    return PyCapsule_IsValid(object, RATES_CAPSULE)
               ? ((struct kept_rates *)PyCapsule_GetPointer(object, RATES_CAPSULE))->rates
               : NULL;
}

/* ---- Rendering ------------------------------------------------------------------------------ */

PyObject *jt_python_is_rank(PyObject *module, PyObject *unused)
{
    JT_SCRATCH(arena);
    struct jt_launch launch;

    (void)module, (void)unused;
    jt_launch_detect(&launch, &arena);
    return PyBool_FromLong(jt_launch_is_parallel(&launch));
}

static void tell_of_other_ranks(struct jt_summary *summary, struct jt_arena *arena)
{
    struct jt_launch launch;

    jt_launch_detect(&launch, arena);
    if (!jt_launch_is_parallel(&launch))
        return;
    summary->total.energy.flags |= launch.job.local_ranks == 1 ? 0U : JTAP_FLAG_SHARED;
    jt_summary_caution(summary, arena, "launcher",
                       "this is all the energy of rank %d's node, so the ranks' figures do not "
                       "add up to the job's. job() counts each node once",
                       launch.rank);
}

static PyObject *table_of(const struct jt_summary *summary, struct jt_arena *arena)
{
    char *bytes = NULL;
    size_t length = 0;
    FILE *stream = jt_memory_stream(&bytes, &length);

    if (stream)
        jt_summary_text(&(struct jt_page){.stream = stream, .arena = arena, .unicode = true},
                        summary, jt_detail_from_environment());

    PyObject *table = !stream || fclose(stream) != 0 || arena->exhausted
                          ? PyErr_NoMemory()
                          : PyUnicode_FromString(bytes);

    free(bytes);
    return table;
}

PyObject *jt_python_render(struct jt_summary summary, unsigned parts, struct jt_arena *arena)
{
    if (!summary.merge)
        tell_of_other_ranks(&summary, arena);
    if (arena->exhausted)
        return PyErr_NoMemory();

    /* The program may have chosen a decimal comma. */
    locale_t callers = uselocale(jt_c_locale());
    PyObject *document = jt_python_document(&summary, parts), *pair = NULL;

    if (document)
        pair = Py_BuildValue("NN", document,
                             parts & JT_WITH_TABLE ? table_of(&summary, arena)
                                                   : PyUnicode_FromString(""));
    uselocale(callers);
    return pair;
}

/* ---- Ranks ---------------------------------------------------------------------------------- */

/* False if an exception was raised. The wires point into the list's items. */
static bool take_wires(struct jt_wire *wires, PyObject *list, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        char *bytes;
        Py_ssize_t size;

        if (PyBytes_AsStringAndSize(PyList_GetItem(list, (Py_ssize_t)i), &bytes, &size) < 0)
            return false;
        wires[i] = (struct jt_wire){.bytes = (unsigned char *)bytes, .size = (size_t)size};
    }
    return true;
}

PyObject *jt_python_add_up(PyObject *module, PyObject *arguments)
{
    struct jt_merge job __attribute__((cleanup(jt_merge_close))) = {0};
    PyObject *list, *rates;
    char *command[2] = {0};
    unsigned parts;

    (void)module;
    if (!PyArg_ParseTuple(arguments, "sO!OI", &command[0], &PyList_Type, &list, &rates, &parts))
        return NULL;

    size_t count = (size_t)PyList_Size(list);
    struct jt_wire *wires = jt_arena_alloc(&job.arena, count * sizeof *wires);

    if (!wires)
        return PyErr_NoMemory();
    if (!take_wires(wires, list, count))
        return NULL;

    int status = jt_add_ranks(&job, wires, count);
    struct jt_summary *summary = &job.summary;
    int64_t length_ns = (int64_t)(summary->seconds * 1e9);

    if (status < 0)
        return jt_python_raise(status);
    summary->command = job.steps->command = command;
    summary->cost = jt_bill_for(
        &job.arena, parts & JT_WITH_COST ? jt_python_rates_of(rates) : NULL, &summary->total.energy,
        (struct jt_consumption){.zero_unix_ns = summary->began_unix_ns, .time = {0, length_ns}});
    if (count == 1) {
        summary->host = job.nodes->host;
        summary->merge = NULL;
    }
    return jt_python_render(*summary, parts, &job.arena);
}
