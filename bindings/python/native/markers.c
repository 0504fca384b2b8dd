/* jouletap._markers: the shared library's markers, at the least cost that Python allows. */
#include <Python.h>

#include "library/session/adopt.h"

#include <jouletap/jouletap.h>

struct marker {
    PyObject base;
    PyObject *name;
    const char *text; /* belongs to `name` */
};

static PyObject *marker_new(PyTypeObject *type, PyObject *arguments, PyObject *keywords)
{
    const char *text;

    (void)keywords;
    if (!PyArg_ParseTuple(arguments, "s:region", &text))
        return NULL;

    struct marker *marker = (struct marker *)PyType_GenericAlloc(type, 0);

    if (marker) {
        marker->name = Py_NewRef(PyTuple_GetItem(arguments, 0));
        marker->text = text;
    }
    return (PyObject *)marker;
}

static void marker_free(PyObject *self)
{
    PyTypeObject *type = Py_TYPE(self);

    Py_DECREF(((struct marker *)self)->name);
    /* A subclass in Python is known to the garbage collector. */
    if (PyType_IS_GC(type))
        PyObject_GC_Del(self);
    else
        PyObject_Free(self);
    Py_DECREF(type);
}

static PyObject *marker_enter(PyObject *self, PyObject *unused)
{
    (void)unused;
    jtap_region_begin(((struct marker *)self)->text);
    Py_RETURN_NONE;
}

static PyObject *marker_exit(PyObject *self, PyObject *const *exception, Py_ssize_t count)
{
    (void)exception, (void)count;
    jtap_region_end(((struct marker *)self)->text);
    Py_RETURN_NONE;
}

static PyObject *marker_name(PyObject *self, void *unused)
{
    (void)unused;
    return Py_NewRef(((struct marker *)self)->name);
}

static PyObject *work(PyObject *module, PyObject *arguments)
{
    double amount;
    const char *unit;

    (void)module;
    if (!PyArg_ParseTuple(arguments, "ds:work", &amount, &unit))
        return NULL;
    jtap_region_work(amount, unit);
    Py_RETURN_NONE;
}

static PyObject *adopt(PyObject *module, PyObject *arguments)
{
    const char *path;

    (void)module;
    if (!PyArg_ParseTuple(arguments, "z:adopt", &path))
        return NULL;
    return Py_BuildValue("z", jt_markers_adopt(path));
}

static PyMethodDef marker_methods[] = {
    {"__enter__", marker_enter, METH_NOARGS, NULL},
    {"__exit__", (PyCFunction)(void (*)(void))marker_exit, METH_FASTCALL, NULL},
    {0},
};

static PyGetSetDef marker_attributes[] = {{.name = "name", .get = marker_name}, {0}};

/* Python's slots hold functions as data, which POSIX allows and ISO C does not. */
static PyType_Slot marker_slots[] = {
    {Py_tp_new, __extension__(void *) marker_new},
    {Py_tp_dealloc, __extension__(void *) marker_free},
    {Py_tp_methods, marker_methods},
    {Py_tp_getset, marker_attributes},
    {0},
};

static PyType_Spec marker_type = {.name = "jouletap._markers.Marker",
                                  .basicsize = sizeof(struct marker),
                                  .flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
                                  .slots = marker_slots};

static PyMethodDef functions[] = {
    {"work", work, METH_VARARGS,
     "work(amount, unit, /)\n--\n\nAdds to the work of this thread's innermost region."},
    {"adopt", adopt, METH_VARARGS, NULL},
    {0},
};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "jouletap._markers", .m_size = -1,
                                 .m_methods = functions};

PyMODINIT_FUNC PyInit__markers(void);

PyMODINIT_FUNC PyInit__markers(void)
{
    PyObject *module = PyModule_Create(&definition);
    PyObject *type = module ? PyType_FromSpec(&marker_type) : NULL;

    if (!type || PyModule_AddObjectRef(module, "Marker", type) < 0)
        Py_CLEAR(module);
    Py_XDECREF(type);
    return module;
}
