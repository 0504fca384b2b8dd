/* jouletap._session: a run inside this process, whose result is the command's JSON and table. */
#include "module.h"

#include "library/base/error.h"
#include "library/base/memory_stream.h"
#include "library/base/parse.h"
#include "library/session/session.h"
#include "library/shm/segment.h"
#include "output/formats.h"

#define CAPSULE "jouletap._session.run"

struct measurement {
    pid_t owner;
    struct jt_arena arena;
    char *command[2];
    struct jtap_meter *meter;
    struct jt_session *session;
    struct jt_ending ending;
};

struct text {
    char *bytes;
    size_t length;
};

PyObject *jt_python_last_error(void)
{
    const char *message = jtap_last_error();

    return PyUnicode_DecodeUTF8(message, (Py_ssize_t)strlen(message), "replace");
}

static PyObject *raise_failure(int status)
{
    PyObject *details = Py_BuildValue("iN", -status, jt_python_last_error());

    if (details)
        PyErr_SetObject(PyExc_OSError, details);
    Py_XDECREF(details);
    return NULL;
}

static void close_run(struct measurement *run)
{
    jt_session_free(run->session);
    jtap_meter_close(run->meter);
    run->session = NULL;
    run->meter = NULL;
}

/* A forked child has none of the run's threads, and may have copied it in mid-change. */
static void free_run(PyObject *capsule)
{
    struct measurement *run = PyCapsule_GetPointer(capsule, CAPSULE);

    if (run->owner != getpid())
        return;
    close_run(run);
    jt_arena_free(&run->arena);
    free(run);
}

static int open_run(struct measurement *run, const char *name, const struct jt_meter_config *meter,
                    struct jt_session_config config)
{
    run->command[0] = jt_arena_copy(&run->arena, name);
    config.command = run->command;
    config.output = jt_arena_copy(&run->arena, config.output);
    config.segment_path = jt_arena_copy(&run->arena, config.segment_path);
    if (run->arena.exhausted)
        return jt_fail_memory();
    run->meter = jt_meter_open(meter);
    run->session = run->meter ? jt_session_begin(run->meter, &config) : NULL;
    return run->session ? 0 : -errno;
}

static PyObject *begin(PyObject *module, PyObject *arguments)
{
    struct jt_meter_config meter = {.options.size = sizeof meter.options};
    struct jt_session_config config = {.queues_gpu_work = true};
    const char *name;
    int measured_only, all_gpus, trace, force;

    (void)module;
    if (!PyArg_ParseTuple(arguments, "szzzzdppzpp:measure", &name, &config.segment_path,
                          &meter.module_folder, &meter.options.sources, &meter.options.total,
                          &meter.options.interval_seconds, &measured_only, &all_gpus,
                          &config.output, &trace, &force))
        return NULL;
    config.trace = trace;
    config.if_refused = force ? JT_FORCE : JT_FAIL;
    meter.options.flags =
        (measured_only ? JTAP_OPEN_MEASURED_ONLY : 0) | (all_gpus ? JTAP_OPEN_ALL_GPUS : 0U);

    struct measurement *run = calloc(1, sizeof *run);

    if (!run)
        return PyErr_NoMemory();

    PyObject *capsule = PyCapsule_New(run, CAPSULE, free_run);

    if (!capsule) {
        free(run);
        return NULL;
    }
    run->owner = getpid();

    PyThreadState *thread = PyEval_SaveThread();
    int status = open_run(run, name, &meter, config);

    PyEval_RestoreThread(thread);
    if (status == 0)
        return capsule;
    raise_failure(status);
    Py_DECREF(capsule);
    return NULL;
}

static int render(struct text *json, struct text *table, const struct jt_summary *summary,
                  struct jt_arena *arena)
{
    /* The program may have chosen a decimal comma. */
    locale_t callers = uselocale(jt_c_locale());
    FILE *json_stream = jt_memory_stream(&json->bytes, &json->length);
    FILE *table_stream = jt_memory_stream(&table->bytes, &table->length);
    bool whole = json_stream && table_stream;

    if (whole) {
        jt_summary_json(json_stream, summary);
        jt_summary_text(&(struct jt_page){.stream = table_stream, .arena = arena, .unicode = true},
                        summary, false);
    }
    whole &= json_stream && fclose(json_stream) == 0;
    whole &= table_stream && fclose(table_stream) == 0;
    uselocale(callers);
    return whole && !arena->exhausted ? 0 : jt_fail_memory();
}

static int conclude(struct measurement *run, struct text *json, struct text *table)
{
    int status = jt_session_stop(run->session);

    if (status < 0)
        return status;
    jt_summary_flag_unsynchronised(jt_session_summary(run->session), &run->arena,
                                   run->ending.synchronised);
    return render(json, table, jt_session_conclude(run->session, &run->ending), &run->arena);
}

/* False if an exception was raised. */
static bool note_ending(struct measurement *run, PyObject *synchronised)
{
    size_t count = (size_t)PyList_Size(synchronised);
    const char **names = jt_arena_alloc(&run->arena, (count + 1) * sizeof *names);

    for (size_t i = 0; names && i < count; i++) {
        const char *name =
            PyUnicode_AsUTF8AndSize(PyList_GetItem(synchronised, (Py_ssize_t)i), NULL);

        if (!name)
            return false;
        names[i] = jt_arena_copy(&run->arena, name);
    }
    run->ending = (struct jt_ending){.no_command = true, .synchronised = {names, count}};
    return !run->arena.exhausted || PyErr_NoMemory();
}

static PyObject *end(PyObject *module, PyObject *arguments)
{
    PyObject *capsule, *synchronised;
    struct text json = {0}, table = {0};

    (void)module;
    if (!PyArg_ParseTuple(arguments, "OO!", &capsule, &PyList_Type, &synchronised))
        return NULL;

    struct measurement *run = PyCapsule_GetPointer(capsule, CAPSULE);

    if (!run || !note_ending(run, synchronised))
        return NULL;

    PyThreadState *thread = PyEval_SaveThread();
    int status = conclude(run, &json, &table);

    PyEval_RestoreThread(thread);

    PyObject *result =
        status < 0 ? raise_failure(status) : Py_BuildValue("ss", json.bytes, table.bytes);

    free(json.bytes);
    free(table.bytes);
    return result;
}

/* Apart from end(), so that a recording that fails does not cost the result. */
static PyObject *finish(PyObject *module, PyObject *capsule)
{
    struct measurement *run = PyCapsule_GetPointer(capsule, CAPSULE);
    struct jt_recorded recorded;

    (void)module;
    if (!run)
        return NULL;

    PyThreadState *thread = PyEval_SaveThread();
    int status = jt_session_await_recording(run->session, &recorded);

    close_run(run);
    PyEval_RestoreThread(thread);
    return status < 0 ? raise_failure(status) : Py_NewRef(Py_None);
}

/* It lasts as long as the process, since markers never leave their segment. */
static PyObject *create_segment(PyObject *module, PyObject *unused)
{
    char path[JT_SEGMENT_PATH_MAX];

    (void)module, (void)unused;
    return Py_BuildValue("z", jt_segment_create(path) < 0 ? NULL : path);
}

static PyMethodDef functions[] = {
    {"begin", begin, METH_VARARGS, NULL},
    {"end", end, METH_VARARGS, NULL},
    {"finish", finish, METH_O, NULL},
    {"create_segment", create_segment, METH_NOARGS, NULL},
    {"table", jt_python_table, METH_VARARGS, NULL},
    {0},
};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "jouletap._session", .m_size = -1,
                                 .m_methods = functions};

PyMODINIT_FUNC PyInit__session(void);

PyMODINIT_FUNC PyInit__session(void)
{
    PyObject *module = PyModule_Create(&definition);

    if (module && PyModule_AddStringConstant(module, "version", jtap_version()) < 0)
        Py_CLEAR(module);
    return module;
}
