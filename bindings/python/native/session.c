/* jouletap._session: a run inside this process. */
#include "module.h"

#include "analysis/attribution/tracker.h"
#include "analysis/job/ranks.h"
#include "analysis/live_power.h"
#include "library/base/error.h"
#include "library/base/parse.h"
#include "library/session/results.h"
#include "library/session/session.h"
#include "library/shm/segment.h"

#include <sys/utsname.h>

#define CAPSULE "jouletap._session.run"

struct measurement {
    pid_t owner;
    struct jt_arena arena;
    char *command[2];
    PyObject *rates; /* as from rates() */
    struct jtap_meter *meter;
    struct jt_session *session;
    struct jt_tracker *tracker; /* or NULL */
    struct jt_live_power power;
    struct utsname machine;
    struct jt_rank_label label;
    struct jt_ending ending;
};

static void close_run(struct measurement *run)
{
    jt_live_power_stop(&run->power);
    jt_session_free(run->session);
    jt_tracker_free(run->tracker);
    jtap_meter_close(run->meter);
    run->session = NULL;
    run->tracker = NULL;
    run->meter = NULL;
}

/* A forked child has none of the run's threads, and may have copied it in mid-change. */
static void free_run(PyObject *capsule)
{
    struct measurement *run = PyCapsule_GetPointer(capsule, CAPSULE);

    if (run->owner != getpid())
        return;
    close_run(run);
    Py_DECREF(run->rates);
    jt_arena_free(&run->arena);
    free(run);
}

/* Or NULL. A signal's handler may have stopped it, in the very thread that holds its lock. */
static struct measurement *unfinished_run(PyObject *capsule)
{
    struct measurement *run = PyCapsule_GetPointer(capsule, CAPSULE);

    if (!run || run->session)
        return run;
    PyErr_SetString(PyExc_RuntimeError, "this measurement has been stopped");
    return NULL;
}

/* ---- Beginning ------------------------------------------------------------------------------ */

static void label_run(struct measurement *run)
{
    const struct jt_tree *tree = jt_meter_tree(run->meter);
    struct jt_rank_label *label = &run->label;

    uname(&run->machine);
    /* Ranks send no regions, so none is left out for having another segment. */
    *label = (struct jt_rank_label){
        .host = run->machine.nodename,
        .boot_id = jt_arena_copy(&run->arena, jt_session_job(run->session)->machine),
        .segment_id = 1,
        .measures = true};
    for (const struct jt_domain *domain = tree->domains;
         domain < tree->domains + tree->domain_count; domain++) {
        for (size_t i = 0; jt_equal(domain->info.name, "gpu") && i < domain->term_count; i++) {
            const struct jtap_channel_info *gpu = tree->tracks[domain->terms[i]].channels[0];

            JT_APPEND(&run->arena, label->gpus, label->gpu_count,
                      {gpu->identity ? gpu->identity : gpu->domain, gpu->domain});
        }
    }
}

static int open_run(struct measurement *run, const struct jt_meter_config *meter,
                    struct jt_session_config config, const struct jt_rates *rates, const char *idle)
{
    const struct jt_target self = {.kind = JT_TARGET_PROCESS, .pid = run->owner};

    config.command = run->command;
    config.output = jt_arena_copy(&run->arena, config.output);
    config.segment_path = jt_arena_copy(&run->arena, config.segment_path);
    if (run->arena.exhausted)
        return jt_fail_memory();
    if (!(run->meter = jt_meter_open(meter)))
        return -errno;
    /* Where /proc gives no CPU times there is no share, and the rest is still worth having. */
    run->tracker = jt_tracker_start(run->meter, &self, NULL, idle);
    if (!run->tracker && errno != ENODATA && errno != ESRCH)
        return -errno;
    if (jt_rates_vary(rates))
        jt_live_power_start(&run->power, run->meter, &run->arena);
    if (!(run->session = jt_session_begin(run->meter, &config)))
        return -errno;
    label_run(run);
    return run->arena.exhausted ? jt_fail_memory() : 0;
}

static PyObject *begin(PyObject *module, PyObject *arguments)
{
    struct jt_meter_config meter = {.options.size = sizeof meter.options};
    struct jt_session_config config = {.queues_gpu_work = true};
    const char *name, *idle;
    PyObject *rates;
    int measured_only, all_gpus, trace, force;

    (void)module;
    if (!PyArg_ParseTuple(arguments, "szzzzdppzppzO:measure", &name, &config.segment_path,
                          &meter.module_folder, &meter.options.sources, &meter.options.total,
                          &meter.options.interval_seconds, &measured_only, &all_gpus,
                          &config.output, &trace, &force, &idle, &rates))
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
    run->rates = Py_NewRef(rates);
    run->command[0] = jt_arena_copy(&run->arena, name);

    const struct jt_rates *given = jt_python_rates_of(rates);
    PyThreadState *thread = PyEval_SaveThread();
    int status = open_run(run, &meter, config, given, idle);

    PyEval_RestoreThread(thread);
    if (status == 0)
        return capsule;
    jt_python_raise(status);
    Py_DECREF(capsule);
    return NULL;
}

/* ---- For the job's total -------------------------------------------------------------------- */

/* Only the total, the domains and their caveats: a rank's regions and share are not its node's. */
static PyObject *serialise(struct measurement *run, struct jt_rank_label label,
                           struct jt_summary summary)
{
    JT_SCRATCH(arena);
    struct jt_wire wire = {0};

    summary.regions = (struct jt_regions){0};
    if (label.measures && jt_meter_has_urls(run->meter))
        jt_summary_caution(&summary, &arena, "meters",
                           "a meter that is named by URL counts for each node that names it");
    jt_wire_rank(&wire, &label, &summary);

    PyObject *bytes = wire.failed || arena.exhausted
                          ? PyErr_NoMemory()
                          : PyBytes_FromStringAndSize((char *)wire.bytes, (Py_ssize_t)wire.at);

    free(wire.bytes);
    return bytes;
}

static PyObject *term(PyObject *module, PyObject *arguments)
{
    JT_SCRATCH(arena);
    struct jt_summary summary = {0};
    PyObject *capsule;
    int is_lap;

    (void)module;
    if (!PyArg_ParseTuple(arguments, "Op", &capsule, &is_lap))
        return NULL;

    struct measurement *run = unfinished_run(capsule);

    if (!run)
        return NULL;

    int status = (is_lap ? jt_session_lap : jt_session_so_far)(run->session, &summary, &arena);

    return status < 0 ? jt_python_raise(status) : serialise(run, run->label, summary);
}

static PyObject *identify(PyObject *module, PyObject *capsule)
{
    struct measurement *run = unfinished_run(capsule);
    PyObject *devices = run ? PyList_New((Py_ssize_t)run->label.gpu_count + 1) : NULL;

    (void)module;
    if (!devices)
        return NULL;

    struct jt_rank_label label = run->label;

    for (size_t i = 0; i <= label.gpu_count; i++) {
        PyObject *device = Py_BuildValue("yy", *label.boot_id ? label.boot_id : label.host,
                                         i < label.gpu_count ? label.gpus[i].identity : "");

        if (!device || PyList_SetItem(devices, (Py_ssize_t)i, device) < 0) {
            Py_DECREF(devices);
            return NULL;
        }
    }
    label.measures = false;
    return Py_BuildValue("NN", devices, serialise(run, label, (struct jt_summary){0}));
}

/* ---- Reading and ending --------------------------------------------------------------------- */

/* False if an exception was raised. */
static bool take_names(struct jt_synchronised *taken, PyObject *list, struct jt_arena *arena)
{
    size_t count = (size_t)PyList_Size(list);
    const char **names = jt_arena_alloc(arena, (count + 1) * sizeof *names);

    for (size_t i = 0; names && i < count; i++) {
        const char *name = PyUnicode_AsUTF8AndSize(PyList_GetItem(list, (Py_ssize_t)i), NULL);

        if (!name)
            return false;
        names[i] = jt_arena_copy(arena, name);
    }
    *taken = (struct jt_synchronised){names, count};
    return !arena->exhausted || PyErr_NoMemory();
}

/* It keeps the interpreter, since taking that back from a busy thread costs 5 ms. */
static PyObject *so_far(PyObject *module, PyObject *arguments)
{
    JT_SCRATCH(arena);
    PyObject *capsule, *list;
    struct jt_synchronised synchronised;
    unsigned parts;

    (void)module;
    if (!PyArg_ParseTuple(arguments, "OO!I", &capsule, &PyList_Type, &list, &parts))
        return NULL;

    struct measurement *run = unfinished_run(capsule);

    if (!run || !take_names(&synchronised, list, &arena))
        return NULL;

    struct jt_summary summary = {.command = run->command,
                                 .host = run->label.host,
                                 .exit_status = JT_STILL_RUNNING,
                                 .activity = jt_activity_unknown(NAN)};
    int status = jt_session_so_far(run->session, &summary, &arena);

    if (status == 0 && parts & JT_WITH_REGIONS)
        status = jt_session_regions_so_far(run->session, &summary.regions);
    if (status < 0)
        return jt_python_raise(status);
    jt_summary_flag_unsynchronised(&summary, &arena, synchronised);
    if (parts & JT_WITH_COST)
        summary.cost = jt_live_bill(&run->power, jt_python_rates_of(run->rates), &summary, &arena);
    if (parts & JT_WITH_COST && run->tracker)
        summary.attribution = jt_tracker_so_far(run->tracker, summary.total.energy.joules);
    if (parts & JT_WITH_THE_REST)
        summary.model = jt_describe_model(run->meter);
    return jt_python_render(summary, parts, &arena);
}

/* NULL on failure. */
static const struct jt_summary *conclude(struct measurement *run, const struct jt_rates *rates)
{
    struct jt_summary *summary = jt_session_summary(run->session);

    if (run->tracker)
        jt_tracker_stop(run->tracker);
    if (jt_session_stop(run->session) < 0)
        return NULL;
    if (run->tracker)
        summary->attribution = jt_tracker_settle(run->tracker, summary->total.energy.joules);
    jt_live_power_stop(&run->power);
    summary->cost = jt_live_bill(&run->power, rates, summary, &run->arena);
    jt_summary_flag_unsynchronised(summary, &run->arena, run->ending.synchronised);
    return jt_session_conclude(run->session, &run->ending);
}

static PyObject *end(PyObject *module, PyObject *arguments)
{
    PyObject *capsule, *list;

    (void)module;
    if (!PyArg_ParseTuple(arguments, "OO!", &capsule, &PyList_Type, &list))
        return NULL;

    struct measurement *run = unfinished_run(capsule);

    if (!run || !take_names(&run->ending.synchronised, list, &run->arena))
        return NULL;
    run->ending.no_command = true;

    const struct jt_rates *rates = jt_python_rates_of(run->rates);
    PyThreadState *thread = PyEval_SaveThread();
    const struct jt_summary *summary = conclude(run, rates);

    PyEval_RestoreThread(thread); /* which keeps errno */
    if (!summary)
        return jt_python_raise(-errno);

    PyObject *rendered = jt_python_render(*summary, UINT_MAX, &run->arena);

    return rendered ? Py_BuildValue("NN", rendered, serialise(run, run->label, *summary)) : NULL;
}

/* Apart from end(), so that a recording that fails does not cost the result. */
static PyObject *finish(PyObject *module, PyObject *capsule)
{
    struct measurement *run = unfinished_run(capsule);
    struct jt_recorded recorded;

    (void)module;
    if (!run)
        return NULL;

    PyThreadState *thread = PyEval_SaveThread();
    int status = jt_session_await_recording(run->session, &recorded);

    close_run(run);
    PyEval_RestoreThread(thread);
    return status < 0 ? jt_python_raise(status) : Py_NewRef(Py_None);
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
    {"so_far", so_far, METH_VARARGS, NULL},
    {"term", term, METH_VARARGS, NULL},
    {"identify", identify, METH_O, NULL},
    {"end", end, METH_VARARGS, NULL},
    {"finish", finish, METH_O, NULL},
    {"create_segment", create_segment, METH_NOARGS, NULL},
    {"rates", jt_python_rates, METH_VARARGS, NULL},
    {"add_up", jt_python_add_up, METH_VARARGS, NULL},
    {"is_rank", jt_python_is_rank, METH_NOARGS, NULL},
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
