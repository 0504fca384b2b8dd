/* A table of `jouletap export`, as columns of the types that the table declares. */
#include "module.h"

#include "library/base/clock.h"
#include "library/base/parse.h"
#include "library/base/text.h"
#include "output/export/tables.h"

/* Taking the interpreter back from a busy thread costs 5 ms, so it is given up seldom. */
#define TURN_NS (20 * JT_MILLISECOND)

/* A column is an array of doubles. In one of text, each is an index among its distinct texts. */
struct typed_column {
    PyObject *values;  /* a bytearray */
    PyObject *indexes; /* a dict from text to index; None for numbers */
};

struct typed_table {
    const struct jt_column *declared;
    struct typed_column columns[JT_MOST_COLUMNS];
    size_t column_count;
    Py_ssize_t rows, room;
};

/* NaN if an exception was raised. */
static double index_of(PyObject *indexes, const char *text)
{
    PyObject *key = PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "replace");
    PyObject *known = key ? PyDict_GetItem(indexes, key) : NULL;
    PyObject *index = known ? Py_NewRef(known) : PyFloat_FromDouble((double)PyDict_Size(indexes));
    bool kept = known || (key && index && PyDict_SetItem(indexes, key, index) == 0);
    double number = kept ? PyFloat_AsDouble(index) : NAN;

    Py_XDECREF(key);
    Py_XDECREF(index);
    return number;
}

static double value_of(const struct typed_table *table, size_t column, union jt_cell cell)
{
    switch (table->declared[column].type) {
    case JT_COLUMN_TEXT:
        return index_of(table->columns[column].indexes, jt_or_empty(cell.text));
    case JT_COLUMN_TIME:
        return (double)cell.ns / JT_SECOND;
    default:
        return isfinite(cell.number) ? cell.number : NAN;
    }
}

static int resize(struct typed_table *table, Py_ssize_t rows)
{
    for (size_t i = 0; i < table->column_count; i++)
        if (PyByteArray_Resize(table->columns[i].values, rows * (Py_ssize_t)sizeof(double)) < 0)
            return -ENOMEM;
    table->room = rows;
    return 0;
}

static int add_row(void *context, const union jt_cell *cells)
{
    struct typed_table *table = context;

    if (table->rows == table->room && resize(table, 2 * table->rows + 64) < 0)
        return -ENOMEM;
    for (size_t i = 0; i < table->column_count; i++)
        ((double *)PyByteArray_AsString(table->columns[i].values))[table->rows] =
            value_of(table, i, cells[i]);
    table->rows++;
    return PyErr_Occurred() ? -ENOMEM : 0;
}

/* Gives other threads a turn, and lets Ctrl-C end a long read. */
static int pause_for_python(void *context, const char *task, double done)
{
    int64_t *next_ns = context;

    (void)task, (void)done;
    if (jt_now(NULL) < *next_ns)
        return 0;
    PyEval_RestoreThread(PyEval_SaveThread());
    *next_ns = jt_now(NULL) + TURN_NS;
    return PyErr_CheckSignals() < 0 ? -EINTR : 0;
}

/* `result` owns the columns' objects. */
static int add_columns(struct typed_table *table, PyObject *result)
{
    for (const struct jt_column *declared = table->declared; declared->name; declared++) {
        struct typed_column column = {PyByteArray_FromStringAndSize("", 0),
                                      declared->type == JT_COLUMN_TEXT ? PyDict_New()
                                                                       : Py_NewRef(Py_None)};
        PyObject *pair = Py_BuildValue("NN", column.values, column.indexes);
        int status = pair ? PyDict_SetItemString(result, declared->name, pair) : -1;

        Py_XDECREF(pair);
        if (status < 0)
            return -ENOMEM;
        table->columns[table->column_count++] = column;
    }
    return 0;
}

static bool fill(PyObject *result, struct jt_export *export)
{
    const struct jt_export_table *listed = jt_export_table_named(export->table);

    if (!listed || (export->job && jt_merge_open(export->job) < 0) || jt_export_open(export) < 0)
        return false;

    const struct jt_export_table *wide = jt_export_table_in(export, listed);
    struct typed_table table = {.declared = wide ? wide->columns : NULL};

    return wide && add_columns(&table, result) == 0 &&
           jt_export_table_write(export, listed, (struct jt_row_sink){&table, add_row}) == 0 &&
           resize(&table, table.rows) == 0;
}

PyObject *jt_python_table(PyObject *module, PyObject *arguments)
{
    struct jt_arena arena = {0};
    int64_t next_ns = 0;
    struct jt_export export = {.arena = &arena, .progress = pause_for_python, .context = &next_ns};
    struct jt_merge job = {.progress = pause_for_python, .context = &next_ns};
    long long step_ns;

    (void)module;
    if (!PyArg_ParseTuple(arguments, "ysL:arrays", &export.recording, &export.table, &step_ns))
        return NULL;
    export.window.step_ns = step_ns;
    job.folder = export.recording;
    job.window = export.window;
    export.job = jt_is_folder(job.folder) ? &job : NULL;

    locale_t callers = uselocale(jt_c_locale()); /* for the numbers in notes */
    PyObject *result = PyDict_New();

    if (result && !fill(result, &export))
        Py_CLEAR(result);
    uselocale(callers);

    PyObject *message = result || PyErr_Occurred() ? NULL : jt_python_last_error();

    if (message)
        PyErr_SetObject(PyExc_ValueError, message);
    Py_XDECREF(message);
    jt_export_close(&export);
    jt_merge_close(&job);
    jt_arena_free(&arena);
    return result;
}
