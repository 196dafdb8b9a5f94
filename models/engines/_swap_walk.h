/* The walk for the trials of swaps.py, in which one feature at a time is swapped.
 *
 * In any one tree, most trials end at the same leaf as the row that they start from. So a trial is
 * followed only from the first branch at which its swap sends it the other way. As in the block
 * walk, a set of rows is a mask, and rows that go the same way share the steps.
 */

/* Besides a feature's number, `follow` takes one of these two. */
enum { FINDING_OWN_LEAVES = -1, STARTING_TRIALS = -2 };
enum { WORD = 64, WORDS = BLOCK / WORD };

/* One series of trials, for one block of rows. */
typedef struct {
    const Forest *forest;
    const Rows *above;
    const double *usual;
    const int32_t *owners; /* The feature that each input is made from. */
    Py_ssize_t feature_count;
    int starts_as_usual;
    Rows *parted; /* For each feature, the rows whose trial has left their own path in this tree. */
    double own_leaves[BLOCK];
    double *sums; /* A row's own sum, and then the change that each feature's swap makes to it. */
    Py_ssize_t sums_per_row;
} Series;

INLINE int has_any(const Rows *rows) {
    uint64_t words[WORDS], any = 0;
    memcpy(words, rows, sizeof words);
    for (int i = 0; i < WORDS; i++)
        any |= words[i];
    return any != 0;
}

INLINE void reach_leaf(Series *series, double value, int32_t swapped, const Rows *rows) {
    uint64_t words[WORDS];
    memcpy(words, rows, sizeof words);
    for (int i = 0; i < WORDS; i++) {
        for (uint64_t left = words[i]; left; left &= left - 1) {
            /* A big-endian word has its bytes, and so its rows, in the other order. */
            int row = WORD * i + (__builtin_ctzll(left) ^ (PY_BIG_ENDIAN ? WORD - BYTE : 0));
            double *sums = series->sums + row * series->sums_per_row;
            if (swapped == FINDING_OWN_LEAVES) {
                series->own_leaves[row] = value;
                sums[0] = add_leaf(sums[0], value, series->forest->adds_in_float32);
            } else {
                sums[1 + swapped] += value - series->own_leaves[row];
            }
        }
    }
}

/* Takes rows from a node down to their leaves. Its depth of calls is bounded by BLOCK and not by
 * the tree, since it calls itself only to start a trial, or with fewer rows. */
static void follow(Series *series, int32_t at, int32_t swapped, const Rows *starting) {
    const Forest *forest = series->forest;
    Rows rows = *starting;
    while (forest->nodes[at].first_child != at) {
        const Node *node = &forest->nodes[at];
        int32_t feature = series->owners[input_of(forest, node)];
        Rows above_as_they_are = series->above[forest->node_edges[at]];
        Rows above_if_usual = (Rows){0} - (uint8_t)takes_second_child(forest, node, series->usual, 1);
        if (swapped == STARTING_TRIALS) {
            Rows parting = rows & (above_as_they_are ^ above_if_usual) & ~series->parted[feature];
            if (has_any(&parting)) {
                series->parted[feature] |= parting;
                follow(series, at, feature, &parting);
            }
        }
        int is_usual = series->starts_as_usual != (feature == swapped);
        Rows to_second = rows & (is_usual ? above_if_usual : above_as_they_are);
        Rows to_first = rows ^ to_second;
        if (!has_any(&to_first)) {
            at = node->first_child + 1;
            continue;
        }
        if (has_any(&to_second))
            follow(series, node->first_child + 1, swapped, &to_second);
        at = node->first_child;
        rows = to_first;
    }
    if (swapped != STARTING_TRIALS)
        reach_leaf(series, forest->values[at], swapped, &rows);
}

static void walk_series(Series *series, int row_count) {
    const Forest *forest = series->forest;
    Rows all = {0};
    for (int row = 0; row < row_count; row++)
        all[row / BYTE] |= 1 << row % BYTE;
    for (const Tree *tree = forest->trees; tree < forest->trees + forest->tree_count; tree++) {
        memset(series->parted, 0, series->feature_count * sizeof(Rows));
        follow(series, tree->root, FINDING_OWN_LEAVES, &all);
        follow(series, tree->root, STARTING_TRIALS, &all);
    }
}
