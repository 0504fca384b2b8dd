/* What the files of jouletap._session share. */
#ifndef JT_PYTHON_MODULE_H
#define JT_PYTHON_MODULE_H

#include <Python.h>

/* jtap_last_error() as a str, or NULL. */
PyObject *jt_python_last_error(void);

/* table(path, name, step_ns), as in _session.pyi. */
PyObject *jt_python_table(PyObject *module, PyObject *arguments);

#endif
