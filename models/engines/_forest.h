/* The tables of tree_tables.py, which explains them and has checked every index in them. */
#include <stdint.h>

#define INLINE static inline __attribute__((always_inline))

typedef struct {
    double threshold;
    int32_t feature, first_child;
} Node;

typedef struct {
    int32_t feature, first_part, end_part;
} Combination;

typedef struct {
    int32_t group, edge;
} Split;

typedef struct {
    double value;
    int64_t group;
} Leaf;

typedef struct {
    int32_t root, splits, leaves;
} Tree;

typedef struct {
    PyObject *owner; /* It holds the bytes that the tables lie in, and those cannot change. */
    const Node *nodes;
    const double *values, *edges;
    const int32_t *node_edges, *first_edges, *parts;
    const Combination *combinations;
    const Split *splits;
    const Leaf *leaves;
    const Tree *trees;
    Py_ssize_t feature_count, combination_count, tree_count, most_splits, fewest_for_block;
    int adds_in_float32;
} Forest;

INLINE double add_leaf(double sum, double value, int in_float32) {
    return in_float32 ? (float)(sum + value) : sum + value;
}

INLINE int32_t input_of(const Forest *forest, const Node *node) {
    if (node->feature < forest->feature_count)
        return node->feature;
    return forest->combinations[node->feature - forest->feature_count].feature;
}

INLINE int takes_second_child(const Forest *forest, const Node *node, const double *row, int may_combine) {
    if (!may_combine || node->feature < forest->feature_count)
        return row[node->feature] > node->threshold;
    const Combination *combination = &forest->combinations[node->feature - forest->feature_count];
    int is_odd = 0;
    for (int32_t part = combination->first_part; part < combination->end_part; part++)
        is_odd ^= row[combination->feature] > forest->edges[forest->parts[part]];
    return is_odd;
}
