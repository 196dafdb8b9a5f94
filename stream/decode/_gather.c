/* The quick form of gather.py: copies parsed documents into columns.
 *
 * A float or an integer goes into the matrix, and any other value into a list, for Python to read.
 * Each document is dropped as soon as it is copied, while it is still in the processor's cache.
 */
#define PY_SSIZE_T_CLEAN
#include <Python.h>

enum { FAILED = -1, DONE = 0, FOUND_TWICE = 1 };
enum { REMEMBERED = 1024 };

/* A Step of layout.py, with the level and the key that gave it. It owns those three. */
typedef struct {
    PyObject *level, *key, *step;
    Py_ssize_t place;
    int goes_deeper;
} Step;

/* A Target of gather.py. Its objects are borrowed. */
typedef struct {
    Py_ssize_t column;
    PyObject *when_absent, *rows, *values;
} Target;

typedef struct {
    Py_ssize_t places, keys_seen, steps_used;
    Target *targets;
    PyObject **found; /* The document's value for each place, borrowed, or NULL. */
    Step steps[REMEMBERED];
} Walk;

/* Documents nearly always list the same keys in the same order, and parsers reuse the keys'
 * objects. So the step last taken at each position is remembered, which saves looking it up. */
static Step *step_for(Walk *walk, PyObject *level, PyObject *key) {
    Py_ssize_t position = (size_t)walk->keys_seen++ % REMEMBERED;
    Step *known = &walk->steps[position];
    if (known->key == key && known->level == level)
        return known;
    PyObject *step = PyDict_GetItem(level, key);
    step = step ? Py_NewRef(step) : PyObject_GetItem(level, key);
    if (!step)
        return NULL;
    Py_ssize_t place = PyLong_AsSsize_t(PyTuple_GET_ITEM(step, 0));
    Py_XSETREF(known->level, Py_NewRef(level));
    Py_XSETREF(known->key, Py_NewRef(key));
    Py_XSETREF(known->step, step);
    known->place = place < walk->places ? place : -1;
    known->goes_deeper = PyTuple_GET_ITEM(step, 1) != Py_None;
    walk->steps_used = Py_MAX(walk->steps_used, position + 1);
    return known;
}

static int walk_into(Walk *walk, PyObject *level, PyObject *container);

static inline int visit(Walk *walk, PyObject *level, PyObject *key, PyObject *value) {
    Step *known = step_for(walk, level, key);
    if (!known)
        return FAILED;
    if (known->place >= 0) {
        if (walk->found[known->place])
            return FOUND_TWICE;
        walk->found[known->place] = value;
    }
    if (!known->goes_deeper)
        return DONE;
    /* The walk below may give this step's position to another. */
    PyObject *step = Py_NewRef(known->step);
    PyObject *inside = value == Py_None ? PyTuple_GET_ITEM(step, 2) : value;
    int outcome = walk_into(walk, PyTuple_GET_ITEM(step, 1), inside);
    Py_DECREF(step);
    return outcome;
}

/* It goes no deeper than the longest wanted path. */
static int walk_into(Walk *walk, PyObject *level, PyObject *container) {
    int outcome = DONE;
    if (PyDict_Check(container)) {
        PyObject *key, *value;
        Py_ssize_t cursor = 0;
        while (outcome == DONE && PyDict_Next(container, &cursor, &key, &value))
            outcome = visit(walk, level, key, value);
    } else if (PyList_Check(container)) {
        for (Py_ssize_t i = 0; outcome == DONE && i < PyList_GET_SIZE(container); i++) {
            PyObject *key = PyLong_FromSsize_t(i);
            outcome = key ? visit(walk, level, key, PyList_GET_ITEM(container, i)) : FAILED;
            Py_XDECREF(key);
        }
    }
    return outcome;
}

/* Lets Layout.find choose among spellings. Returns the dict that keeps its values alive. */
static PyObject *find_with_care(Walk *walk, PyObject *find, PyObject *document) {
    PyObject *found = PyObject_CallOneArg(find, document);
    for (Py_ssize_t place = 0; found && place < walk->places; place++) {
        PyObject *key = PyLong_FromSsize_t(place);
        if (key)
            walk->found[place] = PyDict_GetItem(found, key);
        else
            Py_CLEAR(found);
        Py_XDECREF(key);
    }
    return found;
}

static int copy_number(PyObject *value, double *cell) {
    if (PyFloat_CheckExact(value)) {
        *cell = PyFloat_AS_DOUBLE(value);
        return 1;
    }
    if (!PyLong_CheckExact(value)) /* The exact check leaves out booleans. */
        return 0;
    *cell = PyLong_AsDouble(value);
    if (*cell == -1.0 && PyErr_Occurred()) {
        PyErr_Clear();
        return 0;
    }
    return 1;
}

static int store(Walk *walk, Py_ssize_t row, double *cells) {
    PyObject *row_number = NULL;
    int outcome = DONE;
    for (Py_ssize_t place = 0; outcome == DONE && place < walk->places; place++) {
        Target *target = &walk->targets[place];
        PyObject *value = walk->found[place] ? walk->found[place] : target->when_absent;
        if (target->column >= 0) {
            if (copy_number(value, cells + target->column))
                continue;
            if (!row_number)
                row_number = PyLong_FromSsize_t(row);
            outcome = row_number ? PyList_Append(target->rows, row_number) : FAILED;
        }
        if (outcome == DONE)
            outcome = PyList_Append(target->values, value);
    }
    Py_XDECREF(row_number);
    return outcome;
}

static int copy_document(Walk *walk, PyObject *top, PyObject *find, PyObject *document,
                         Py_ssize_t row, double *cells) {
    PyObject *chosen = NULL;
    walk->keys_seen = 0;
    memset(walk->found, 0, walk->places * sizeof(PyObject *));
    int outcome = walk_into(walk, top, document);
    if (outcome == FOUND_TWICE) {
        chosen = find_with_care(walk, find, document);
        outcome = chosen ? DONE : FAILED;
    }
    if (outcome == DONE)
        outcome = store(walk, row, cells);
    Py_XDECREF(chosen);
    return outcome;
}

static int prepare(Walk *walk, PyObject *targets, Py_ssize_t width) {
    walk->places = PyTuple_GET_SIZE(targets);
    walk->targets = PyMem_Calloc(walk->places + 1, sizeof(Target));
    walk->found = PyMem_Calloc(walk->places + 1, sizeof(PyObject *));
    if (!walk->targets || !walk->found) {
        PyErr_NoMemory();
        return FAILED;
    }
    for (Py_ssize_t place = 0; place < walk->places; place++) {
        Target *target = &walk->targets[place];
        if (!PyArg_ParseTuple(PyTuple_GET_ITEM(targets, place), "nOOO", &target->column,
                              &target->when_absent, &target->rows, &target->values))
            return FAILED;
        if (target->column >= width) {
            PyErr_SetString(PyExc_ValueError, "a target's column is outside the matrix");
            return FAILED;
        }
    }
    return DONE;
}

static void release(Walk *walk) {
    for (Py_ssize_t i = 0; i < walk->steps_used; i++) {
        Py_XDECREF(walk->steps[i].level);
        Py_XDECREF(walk->steps[i].key);
        Py_XDECREF(walk->steps[i].step);
    }
    PyMem_Free(walk->targets);
    PyMem_Free(walk->found);
}

static PyObject *gather(PyObject *module, PyObject *args) {
    PyObject *documents, *top, *find, *targets;
    Py_buffer matrix;
    Py_ssize_t height, width;
    if (!PyArg_ParseTuple(args, "OOOO!w*nn", &documents, &top, &find, &PyTuple_Type, &targets,
                          &matrix, &height, &width))
        return NULL;
    Walk walk = {0};
    int outcome = FAILED;
    if (!PyIter_Check(documents) || matrix.len != height * width * (Py_ssize_t)sizeof(double))
        PyErr_SetString(PyExc_ValueError, "it takes an iterator, and a matrix of that shape");
    else
        outcome = prepare(&walk, targets, width);
    for (Py_ssize_t row = 0; outcome == DONE && row < height; row++) {
        PyObject *document = PyIter_Next(documents);
        if (!document && !PyErr_Occurred())
            PyErr_SetString(PyExc_ValueError, "there are fewer documents than rows");
        double *cells = (double *)matrix.buf + row * width;
        outcome = document ? copy_document(&walk, top, find, document, row, cells) : FAILED;
        Py_XDECREF(document);
    }
    release(&walk);
    PyBuffer_Release(&matrix);
    return outcome == DONE ? Py_NewRef(Py_None) : NULL;
}

static PyMethodDef methods[] = {{"gather", gather, METH_VARARGS, NULL}, {NULL}};

static struct PyModuleDef definition = {PyModuleDef_HEAD_INIT, "stream.decode._gather", NULL, -1, methods};

PyMODINIT_FUNC PyInit__gather(void) { return PyModule_Create(&definition); }
