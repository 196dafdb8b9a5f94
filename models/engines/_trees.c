/* Sums the leaves that each row reaches in an ensemble of decision trees.
 *
 * trees.py has checked every index before it calls prepare(), which copies the nodes, so they
 * cannot change afterwards. Both walks add a row's leaves in tree order, in double precision:
 * a score is the same to the last bit whatever the batch or the processor.
 */
#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <stdint.h>
#include <string.h>

typedef struct {
    float threshold;
    int32_t feature;
    int32_t child[2]; /* [0] where value <= threshold; a leaf is its own child, twice */
} Node;

typedef struct {
    Py_ssize_t features, trees;
    const double *values;
    const Node *nodes;
    const int32_t *roots;
} Forest;

/* The portable walk: one row through several trees in step, so that their loads overlap. */

enum { LANES = 10 };

static double walk_row(const Forest *forest, const float *row) {
    double sum = 0;
    for (Py_ssize_t first = 0; first < forest->trees; first += LANES) {
        int lanes = (int)Py_MIN(LANES, forest->trees - first);
        int32_t at[LANES], moved;
        for (int lane = 0; lane < LANES; lane++)
            at[lane] = forest->roots[first + (lane < lanes ? lane : 0)];
        do {
            moved = 0;
            for (int lane = 0; lane < LANES; lane++) {
                const Node *node = &forest->nodes[at[lane]];
                int32_t next = node->child[row[node->feature] > node->threshold];
                moved |= next ^ at[lane];
                at[lane] = next;
            }
        } while (moved);
        for (int lane = 0; lane < lanes; lane++)
            sum += forest->values[at[lane]];
    }
    return sum;
}

/* The vector walk: a block of rows through one tree, as a bit mask that each node divides.
 * Most transactions are ordinary and take the same few paths, so few nodes are visited. */

enum { BLOCK = 64, FEWEST_FOR_BLOCK = 12 };

typedef void WalkBlock(const Forest *, const float *columns, uint64_t rows, double *sums);
static WalkBlock *walk_block; /* NULL where the processor has no vector walk */

#if defined(__x86_64__) && defined(__GNUC__)
#include <immintrin.h>

typedef uint64_t Above(const float *column, float threshold);

static inline __attribute__((always_inline)) void
walk_masks(Above *above, const Forest *forest, const float *columns, uint64_t all, double *sums) {
    /* Waiting branches hold disjoint, non-empty sets of rows, so there are fewer than BLOCK. */
    struct { uint64_t rows; int32_t at; } waiting[BLOCK];
    for (Py_ssize_t tree = 0; tree < forest->trees; tree++) {
        int depth = 0;
        uint64_t rows = all;
        int32_t at = forest->roots[tree];
        for (;;) {
            const Node *node = &forest->nodes[at];
            if (node->child[0] != at) {
                uint64_t right = rows & above(columns + (size_t)node->feature * BLOCK, node->threshold);
                if (!right) { /* branches, since they are predicted well enough to run ahead */
                    at = node->child[0];
                } else if (right == rows) {
                    at = node->child[1];
                } else {
                    waiting[depth].rows = right;
                    waiting[depth++].at = node->child[1];
                    rows ^= right;
                    at = node->child[0];
                }
                continue;
            }
            double value = forest->values[at];
            if (value != 0)
                for (; rows; rows &= rows - 1)
                    sums[__builtin_ctzll(rows)] += value;
            if (depth-- == 0)
                break;
            rows = waiting[depth].rows;
            at = waiting[depth].at;
        }
    }
}

__attribute__((target("avx2"))) static inline uint64_t
above_avx2(const float *column, float threshold) {
    uint64_t mask = 0;
    for (int i = 0; i < BLOCK; i += 8) {
        __m256 is = _mm256_cmp_ps(_mm256_loadu_ps(column + i), _mm256_set1_ps(threshold), _CMP_GT_OQ);
        mask |= (uint64_t)_mm256_movemask_ps(is) << i;
    }
    return mask;
}

__attribute__((target("avx2"))) static void
walk_avx2(const Forest *forest, const float *columns, uint64_t rows, double *sums) {
    walk_masks(above_avx2, forest, columns, rows, sums);
}

static WalkBlock *choose_walk(void) { return __builtin_cpu_supports("avx2") ? walk_avx2 : NULL; }
#else
static WalkBlock *choose_walk(void) { return NULL; }
#endif

/* Returns -1 if memory ran out. Runs without the GIL. */
static int sum_rows(const Forest *forest, const float *x, Py_ssize_t count, double *sums) {
    Py_ssize_t width = forest->features, done = 0;
    if (walk_block && count >= FEWEST_FOR_BLOCK) {
        float *columns = PyMem_RawCalloc(width, BLOCK * sizeof(float));
        if (!columns)
            return -1;
        while (count - done >= FEWEST_FOR_BLOCK) {
            int rows = (int)Py_MIN(BLOCK, count - done);
            for (int row = 0; row < rows; row++)
                for (Py_ssize_t feature = 0; feature < width; feature++)
                    columns[feature * BLOCK + row] = x[(done + row) * width + feature];
            memset(sums + done, 0, rows * sizeof(double));
            walk_block(forest, columns, UINT64_MAX >> (BLOCK - rows), sums + done);
            done += rows;
        }
        PyMem_RawFree(columns);
    }
    for (; done < count; done++)
        sums[done] = walk_row(forest, x + done * width);
    return 0;
}

static void release(PyObject *capsule) { PyMem_Free(PyCapsule_GetPointer(capsule, "Forest")); }

static PyObject *prepare(PyObject *module, PyObject *args) {
    const char *values, *nodes, *roots;
    Py_ssize_t values_size, nodes_size, roots_size, features;
    if (!PyArg_ParseTuple(args, "y#y#y#n", &values, &values_size, &nodes, &nodes_size, &roots,
                          &roots_size, &features))
        return NULL;
    Forest *forest = PyMem_Malloc(sizeof(Forest) + values_size + nodes_size + roots_size);
    if (!forest)
        return PyErr_NoMemory();
    char *tail = (char *)(forest + 1);
    forest->features = features;
    forest->trees = roots_size / sizeof(int32_t);
    forest->values = memcpy(tail, values, values_size);
    forest->nodes = memcpy(tail + values_size, nodes, nodes_size);
    forest->roots = memcpy(tail + values_size + nodes_size, roots, roots_size);
    PyObject *capsule = PyCapsule_New(forest, "Forest", release);
    if (!capsule)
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
    if (forest && x.len != count * forest->features * (Py_ssize_t)sizeof(float)) {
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

static PyMethodDef methods[] = {
    {"prepare", prepare, METH_VARARGS, NULL},
    {"sum_leaves", sum_leaves, METH_VARARGS, NULL},
    {NULL},
};

static struct PyModuleDef definition = {PyModuleDef_HEAD_INIT, "models.engines._trees", NULL, -1, methods};

PyMODINIT_FUNC PyInit__trees(void) {
    walk_block = choose_walk();
    PyObject *module = PyModule_Create(&definition);
    if (module && PyModule_AddStringConstant(module, "WALK", walk_block ? "AVX2" : "portable") < 0)
        Py_CLEAR(module);
    return module;
}
