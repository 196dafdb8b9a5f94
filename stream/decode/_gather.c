/* The fast path of decoding: copies parsed JSON objects into a matrix.
 *
 * It takes only records that are plainly right, and leaves every other one to parse.py, which
 * defines what a record means. Each object is dropped as soon as it is copied, while it is still
 * in the processor's cache.
 */
#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <float.h>
#include <math.h>

/* `reading` is a pair from Schema.readings. */
static int copy_value(PyObject *value, PyObject *reading, double *cell) {
    if (PyTuple_GET_ITEM(reading, 0) == Py_True) {
        if (PyFloat_CheckExact(value))
            return fabs(*cell = PyFloat_AS_DOUBLE(value)) <= FLT_MAX;
        if (PyLong_CheckExact(value)) { /* exact, so not a boolean; 64 bits, so within range */
            *cell = PyLong_AsDouble(value);
            return 1;
        }
    }
    if (value != Py_None && !PyUnicode_CheckExact(value))
        return 0;
    PyObject *code = PyDict_GetItem(PyTuple_GET_ITEM(reading, 1), value);
    if (code)
        *cell = PyFloat_AsDouble(code);
    return code != NULL;
}

enum { ID = -1, UNWANTED = -2, REMEMBERED = 64 };

/* Records nearly always list the same fields in the same order, and orjson reuses the names'
 * objects. So the name last seen at each position is remembered, which saves looking it up. */
typedef struct {
    PyObject *columns, *readings;
    Py_ssize_t longest_id;
    struct { PyObject *name; Py_ssize_t column; } last[REMEMBERED];
} Layout;

static Py_ssize_t column_of(Layout *layout, PyObject *name, size_t position) {
    position %= REMEMBERED;
    if (layout->last[position].name != name) {
        PyObject *column = PyDict_GetItem(layout->columns, name);
        Py_XSETREF(layout->last[position].name, Py_NewRef(name));
        layout->last[position].column = column ? PyLong_AsSsize_t(column) : UNWANTED;
    }
    return layout->last[position].column;
}

/* Returns the record's id (a new reference), or NULL if the record is not plainly right. */
static PyObject *copy_record(PyObject *record, Layout *layout, double *row) {
    PyObject *name, *value, *id = NULL;
    Py_ssize_t position = 0, copied = 0, width = PyTuple_GET_SIZE(layout->readings);
    while (PyDict_Next(record, &position, &name, &value)) { /* none, if it is no object */
        Py_ssize_t column = column_of(layout, name, position);
        if (column == ID)
            id = value;
        else if (0 <= column && column < width)
            copied += copy_value(value, PyTuple_GET_ITEM(layout->readings, column), row + column);
    }
    if (copied < width || !id || !PyUnicode_CheckExact(id))
        return NULL;
    return PyUnicode_GET_LENGTH(id) <= layout->longest_id ? Py_NewRef(id) : NULL;
}

static PyObject *gather(PyObject *module, PyObject *args) {
    PyObject *loads, *payloads, *ids = NULL;
    Layout layout = {0};
    Py_buffer matrix;
    if (!PyArg_ParseTuple(args, "OO!O!O!nw*", &loads, &PyTuple_Type, &payloads, &PyDict_Type,
                          &layout.columns, &PyTuple_Type, &layout.readings, &layout.longest_id, &matrix))
        return NULL;
    Py_ssize_t count = PyTuple_GET_SIZE(payloads), width = PyTuple_GET_SIZE(layout.readings);
    if (matrix.len != count * width * (Py_ssize_t)sizeof(double))
        PyErr_SetString(PyExc_ValueError, "the matrix does not fit the payloads and readings");
    else
        ids = PyList_New(count);
    for (Py_ssize_t i = 0; ids && i < count; i++) {
        PyObject *id = NULL, *record = PyObject_CallOneArg(loads, PyTuple_GET_ITEM(payloads, i));
        if (record) {
            id = copy_record(record, &layout, (double *)matrix.buf + i * width);
            Py_DECREF(record);
        } else if (PyErr_ExceptionMatches(PyExc_ValueError)) {
            PyErr_Clear();
        } else {
            Py_CLEAR(ids);
            break;
        }
        PyList_SET_ITEM(ids, i, id ? id : PyUnicode_New(0, 0));
    }
    for (int i = 0; i < REMEMBERED; i++)
        Py_XDECREF(layout.last[i].name);
    PyBuffer_Release(&matrix);
    return ids;
}

static PyMethodDef methods[] = {{"gather", gather, METH_VARARGS, NULL}, {NULL}};

static struct PyModuleDef definition = {PyModuleDef_HEAD_INIT, "stream.decode._gather", NULL, -1, methods};

PyMODINIT_FUNC PyInit__gather(void) { return PyModule_Create(&definition); }
