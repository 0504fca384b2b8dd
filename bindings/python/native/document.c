/* The command's JSON as Python's objects. Going through text would take ten times as long. */
#include "module.h"

#include "library/base/parse.h"
#include "output/formats.h"

enum {
    MOST_DEPTH = 8,
    KEPT_KEYS = 251,
};

struct document_builder {
    unsigned parts;
    PyObject *document;
    PyObject *open[MOST_DEPTH]; /* each belongs to the one before */
    size_t depth;
    size_t skipped_depth; /* of what is open inside a member that is left out */
    bool failed;
};

/* Borrowed. Keys are literals, so their addresses find them again without hashing. */
static PyObject *key_of(const char *text)
{
    static struct {
        PyObject *key;
        const char *text; /* belongs to `key` */
    } kept[KEPT_KEYS];
    size_t i = (uintptr_t)text % KEPT_KEYS;

    if (kept[i].key && jt_equal(kept[i].text, text))
        return kept[i].key;
    Py_XDECREF(kept[i].key);
    kept[i].key = PyUnicode_InternFromString(text);
    if (kept[i].key && !(kept[i].text = PyUnicode_AsUTF8AndSize(kept[i].key, NULL)))
        Py_CLEAR(kept[i].key);
    return kept[i].key;
}

static bool is_wanted(const struct document_builder *builder, const char *key)
{
    unsigned parts = builder->parts;

    if (!key || parts & JT_WITH_THE_REST)
        return true;
    if (jt_equal(key, "domains"))
        return parts & (builder->depth == 1 ? JT_WITH_DOMAINS : JT_WITH_REGIONS_DOMAINS);
    return builder->depth > 1 || jt_equal(key, "total") || jt_equal(key, "regions") ||
           jt_equal(key, "cost") || jt_equal(key, "share");
}

/* A whole document is just what its text would give: whole numbers are ints, and all are rounded.
 */
static PyObject *number_of(const struct document_builder *builder, double number)
{
    char text[32];

    if (!(builder->parts & JT_WITH_THE_REST))
        return PyFloat_FromDouble(number);
    snprintf(text, sizeof text, JT_JSON_NUMBER_FORMAT, number);
    return strpbrk(text, ".e") ? PyFloat_FromDouble(strtod(text, NULL))
                               : PyLong_FromString(text, NULL, 10);
}

static PyObject *value_of(const struct document_builder *builder, const struct jt_json_event *event)
{
    switch (event->kind) {
    case JT_JSON_OBJECT:
        return PyDict_New();
    case JT_JSON_ARRAY:
        return PyList_New(0);
    case JT_JSON_BOOL:
        return PyBool_FromLong(event->number != 0);
    case JT_JSON_NUMBER:
        return number_of(builder, event->number);
    case JT_JSON_STRING:
        return PyUnicode_DecodeUTF8(event->text, (Py_ssize_t)event->length, "replace");
    default:
        return Py_NewRef(Py_None);
    }
}

/* False if an exception was raised. */
static bool add_value(struct document_builder *builder, const char *key, PyObject *value)
{
    if (builder->depth == 0)
        return (builder->document = Py_NewRef(value));

    PyObject *parent = builder->open[builder->depth - 1], *name = key ? key_of(key) : NULL;

    return key ? name && PyDict_SetItem(parent, name, value) == 0
               : PyList_Append(parent, value) == 0;
}

static void take(void *context, const struct jt_json_event *event)
{
    struct document_builder *builder = context;
    bool opens = event->kind == JT_JSON_OBJECT || event->kind == JT_JSON_ARRAY;

    if (builder->failed)
        return;
    if (event->kind == JT_JSON_END) {
        --*(builder->skipped_depth ? &builder->skipped_depth : &builder->depth);
    } else if (builder->skipped_depth ||
               (opens && (builder->depth == MOST_DEPTH || !is_wanted(builder, event->key)))) {
        builder->skipped_depth += opens;
    } else {
        PyObject *value = value_of(builder, event);

        builder->failed = !value || !add_value(builder, event->key, value);
        if (opens)
            builder->open[builder->depth++] = value;
        Py_XDECREF(value);
    }
}

PyObject *jt_python_document(const struct jt_summary *summary, unsigned parts)
{
    struct document_builder builder = {.parts = parts};

    jt_summary_document((struct jt_json){.take = take, .context = &builder}, summary);
    if (builder.failed)
        Py_CLEAR(builder.document);
    return builder.document;
}
