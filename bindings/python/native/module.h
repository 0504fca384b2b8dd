/* What the files of jouletap._session share. Its functions are described in _session.pyi. */
#ifndef JT_PYTHON_MODULE_H
#define JT_PYTHON_MODULE_H

#include <Python.h>

#include "analysis/cost/cost.h"
#include "library/result/summary.h"

/* What a result is to have beside its total, as in _results.py. Less is quicker. */
enum jt_python_part {
    JT_WITH_DOMAINS = 1 << 0,
    JT_WITH_REGIONS = 1 << 1,
    JT_WITH_REGIONS_DOMAINS = 1 << 2,
    JT_WITH_COST = 1 << 3, /* and the share */
    JT_WITH_THE_REST = 1 << 4,
    JT_WITH_TABLE = 1 << 5,
};

/* jtap_last_error() as a str, or NULL. */
PyObject *jt_python_last_error(void);

/* Raises the last error as OSError, and returns NULL. */
PyObject *jt_python_raise(int status);

/* The result's JSON, as a dict. Call it in the C locale. */
PyObject *jt_python_document(const struct jt_summary *summary, unsigned parts);

/* A pair of that and its table, which is empty unless `parts` has it. */
PyObject *jt_python_render(struct jt_summary summary, unsigned parts, struct jt_arena *arena);

/* The rates in what rates() has returned, or NULL. They last as long as that object. */
const struct jt_rates *jt_python_rates_of(PyObject *object);

PyObject *jt_python_rates(PyObject *module, PyObject *arguments);
PyObject *jt_python_add_up(PyObject *module, PyObject *arguments);
PyObject *jt_python_is_rank(PyObject *module, PyObject *unused);
PyObject *jt_python_table(PyObject *module, PyObject *arguments);

#endif
