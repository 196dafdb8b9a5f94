/* Sums the leaves that each row reaches in an ensemble of decision trees.
 *
 * Every walk adds a row's leaves in tree order, so a score is the same to the last bit
 * whatever the batch or the processor.
 */
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "_forest.h"
#include "_block_walk.h"
#include "_swap_walk.h"

enum { LANES = 10 };

/* The walk for a few rows takes each through several trees in step, so that their loads overlap. */
INLINE double walk_row(const Forest *forest, const double *row, int may_combine) {
    double sum = 0;
    for (Py_ssize_t first = 0; first < forest->tree_count; first += LANES) {
        int lanes = (int)Py_MIN(LANES, forest->tree_count - first);
        int32_t at[LANES], moved;
        for (int lane = 0; lane < LANES; lane++)
            at[lane] = forest->trees[first + (lane < lanes ? lane : 0)].root;
        do {
            moved = 0;
            for (int lane = 0; lane < LANES; lane++) {
                const Node *node = &forest->nodes[at[lane]];
                int32_t next = node->first_child + takes_second_child(forest, node, row, may_combine);
                moved |= next ^ at[lane];
                at[lane] = next;
            }
        } while (moved);
        for (int lane = 0; lane < lanes; lane++)
            sum = add_leaf(sum, forest->values[at[lane]], forest->adds_in_float32);
    }
    return sum;
}

/* The block walk is compiled for any processor, and on x86 once more for those with AVX2. */

typedef void BlockWalk(const Forest *, const double *x, int row_count, Rows *masks, double *sums);
static BlockWalk *chosen_walk;

static void walk_portably(const Forest *forest, const double *x, int row_count, Rows *masks, double *sums) {
    walk_block(forest, x, row_count, masks, sums);
}

#ifdef __x86_64__
__attribute__((target("avx2"))) static void
walk_with_avx2(const Forest *forest, const double *x, int row_count, Rows *masks, double *sums) {
    walk_block(forest, x, row_count, masks, sums);
}

static BlockWalk *choose_walk(void) { return __builtin_cpu_supports("avx2") ? walk_with_avx2 : walk_portably; }
#else
static BlockWalk *choose_walk(void) { return walk_portably; }
#endif

/* Returns the memory to free, or NULL. It has one mask more, which leaves room to align them. */
static char *allocate_masks(size_t count, Rows **masks) {
    char *memory = PyMem_RawMalloc((count + 1) * sizeof(Rows));
    if (memory)
        *masks = (Rows *)(memory + sizeof(Rows) - (uintptr_t)memory % sizeof(Rows));
    return memory;
}

/* This and the next return -1 if memory ran out. They run without the GIL. */
static int sum_rows(const Forest *forest, const double *x, Py_ssize_t count, double *sums) {
    Py_ssize_t width = forest->feature_count, done = 0;
    if (Py_MIN(BLOCK, count) >= forest->fewest_for_block) {
        Rows *masks;
        char *memory = allocate_masks(count_of_marks(forest) + forest->most_splits + 1, &masks);
        if (!memory)
            return -1;
        while (count - done >= forest->fewest_for_block) {
            int rows = (int)Py_MIN(BLOCK, count - done);
            chosen_walk(forest, x + done * width, rows, masks, sums + done);
            done += rows;
        }
        PyMem_RawFree(memory);
    }
    /* With a constant there, a forest that has no combinations gets a walk that asks for none. */
    for (; done < count; done++) {
        const double *row = x + done * width;
        sums[done] = forest->combination_count ? walk_row(forest, row, 1) : walk_row(forest, row, 0);
    }
    return 0;
}

static int sum_trials(Series *series, const double *x, Py_ssize_t count, double *sums) {
    const Forest *forest = series->forest;
    Rows *above;
    char *memory = allocate_masks(count_of_marks(forest) + series->feature_count, &above);
    if (!memory)
        return -1;
    series->above = above;
    series->parted = above + count_of_marks(forest);
    for (Py_ssize_t done = 0; done < count; done += BLOCK) {
        int rows = (int)Py_MIN(BLOCK, count - done);
        mark_block(forest, x + done * forest->feature_count, rows, above);
        for (int number = 0; number < 2; number++) {
            series->starts_as_usual = number == 1;
            series->sums = sums + done * series->sums_per_row + number * (1 + series->feature_count);
            walk_series(series, rows);
        }
    }
    PyMem_RawFree(memory);
    return 0;
}

static void release(PyObject *capsule) {
    Forest *forest = PyCapsule_GetPointer(capsule, "Forest");
    Py_DECREF(forest->owner);
    PyMem_Free(forest);
}

static PyObject *prepare(PyObject *module, PyObject *args) {
    PyObject *nodes, *node_edges, *values, *edges, *first_edges, *combinations, *parts, *splits, *leaves, *trees;
    Py_ssize_t fewest_for_block;
    int adds_in_float32;
    if (!PyArg_ParseTuple(args, "SSSSSSSSSSnp", &nodes, &node_edges, &values, &edges, &first_edges,
                          &combinations, &parts, &splits, &leaves, &trees, &fewest_for_block,
                          &adds_in_float32))
        return NULL;
    Forest *forest = PyMem_Malloc(sizeof(Forest));
    if (!forest)
        return PyErr_NoMemory();
    *forest = (Forest){
        .nodes = (const Node *)PyBytes_AS_STRING(nodes),
        .node_edges = (const int32_t *)PyBytes_AS_STRING(node_edges),
        .values = (const double *)PyBytes_AS_STRING(values),
        .edges = (const double *)PyBytes_AS_STRING(edges),
        .first_edges = (const int32_t *)PyBytes_AS_STRING(first_edges),
        .combinations = (const Combination *)PyBytes_AS_STRING(combinations),
        .parts = (const int32_t *)PyBytes_AS_STRING(parts),
        .splits = (const Split *)PyBytes_AS_STRING(splits),
        .leaves = (const Leaf *)PyBytes_AS_STRING(leaves),
        .trees = (const Tree *)PyBytes_AS_STRING(trees),
        .feature_count = PyBytes_GET_SIZE(first_edges) / sizeof(int32_t) - 1,
        .combination_count = PyBytes_GET_SIZE(combinations) / sizeof(Combination),
        .tree_count = PyBytes_GET_SIZE(trees) / sizeof(Tree),
        .fewest_for_block = fewest_for_block,
        .adds_in_float32 = adds_in_float32,
    };
    for (Py_ssize_t tree = 0; tree < forest->tree_count; tree++)
        forest->most_splits = Py_MAX(forest->most_splits, forest->trees[tree].splits);
    PyObject *capsule = PyCapsule_New(forest, "Forest", release);
    if (capsule)
        forest->owner = Py_NewRef(args);
    else
        PyMem_Free(forest);
    return capsule;
}

static PyObject *sum_leaves(PyObject *module, PyObject *args) {
    PyObject *capsule;
    Py_buffer x, sums;
    if (!PyArg_ParseTuple(args, "Oy*w*", &capsule, &x, &sums))
        return NULL;
    const Forest *forest = PyCapsule_GetPointer(capsule, "Forest");
    Py_ssize_t count = sums.len / sizeof(double);
    int status = -1;
    if (forest && x.len != count * forest->feature_count * (Py_ssize_t)sizeof(double)) {
        PyErr_SetString(PyExc_ValueError, "the rows do not have the forest's number of features");
    } else if (forest) {
        Py_BEGIN_ALLOW_THREADS
        status = sum_rows(forest, x.buf, count, sums.buf);
        Py_END_ALLOW_THREADS
        if (status < 0)
            PyErr_NoMemory();
    }
    PyBuffer_Release(&x);
    PyBuffer_Release(&sums);
    return status < 0 ? NULL : Py_NewRef(Py_None);
}

/* Says whether the inputs, which are `count` rows, fit the forest and belong to the features. */
static int inputs_fit(const Series *series, Py_ssize_t count, Py_buffer *x, Py_buffer *usual,
                      Py_buffer *owners) {
    Py_ssize_t width = series->forest->feature_count;
    if (usual->len != width * (Py_ssize_t)sizeof(double) || x->len != count * usual->len ||
        owners->len != width * (Py_ssize_t)sizeof(int32_t))
        return 0;
    for (Py_ssize_t input = 0; input < width; input++)
        if (series->owners[input] < 0 || series->owners[input] >= series->feature_count)
            return 0;
    return 1;
}

static PyObject *sum_swaps(PyObject *module, PyObject *args) {
    PyObject *capsule;
    Py_buffer x, usual, owners, sums;
    int feature_count;
    if (!PyArg_ParseTuple(args, "Oy*y*y*iw*", &capsule, &x, &usual, &owners, &feature_count, &sums))
        return NULL;
    Series series = {
        .forest = PyCapsule_GetPointer(capsule, "Forest"),
        .usual = usual.buf,
        .owners = owners.buf,
        .feature_count = Py_MAX(0, feature_count),
    };
    series.sums_per_row = 2 * (1 + series.feature_count);
    Py_ssize_t count = sums.len / sizeof(double) / series.sums_per_row;
    int status = -1;
    if (series.forest && !inputs_fit(&series, count, &x, &usual, &owners)) {
        PyErr_SetString(PyExc_ValueError, "the swaps do not fit the forest's number of features");
    } else if (series.forest) {
        Py_BEGIN_ALLOW_THREADS
        status = sum_trials(&series, x.buf, count, sums.buf);
        Py_END_ALLOW_THREADS
        if (status < 0)
            PyErr_NoMemory();
    }
    PyBuffer_Release(&x);
    PyBuffer_Release(&usual);
    PyBuffer_Release(&owners);
    PyBuffer_Release(&sums);
    return status < 0 ? NULL : Py_NewRef(Py_None);
}

static PyMethodDef methods[] = {
    {"prepare", prepare, METH_VARARGS, NULL},
    {"sum_leaves", sum_leaves, METH_VARARGS, NULL},
    {"sum_swaps", sum_swaps, METH_VARARGS, NULL},
    {NULL},
};

static struct PyModuleDef definition = {PyModuleDef_HEAD_INIT, "models.engines._trees", NULL, -1, methods};

PyMODINIT_FUNC PyInit__trees(void) {
    fill_spread_bits();
    chosen_walk = choose_walk();
    const char *name = chosen_walk == walk_portably ? "portable" : "AVX2";
    PyObject *module = PyModule_Create(&definition);
    if (module && PyModule_AddStringConstant(module, "WALK", name) < 0)
        Py_CLEAR(module);
    return module;
}
