/* The walk for many rows. A set of a block's rows is a mask of bits, so one step splits them all.
 *
 * It makes every split of every tree, whether or not any row gets there. That is more steps than
 * following the rows, but no step depends on a guess, and wrong guesses are what a walk pays for.
 */
#include <string.h>

/* Rows are handled a byte of their mask at a time, and a leaf's code fills a byte too. */
enum { BLOCK = 256, BYTE = 8, MOST_CODES = 255 };

/* Row r is bit r % 8 of byte r / 8, in either byte order. */
typedef uint8_t Rows __attribute__((vector_size(BLOCK / BYTE)));

/* For each of eight values, finds the first edge that it is not above. The searches go in step,
 * and a mask takes the place of a branch, so the processor runs them side by side. */
INLINE void find_edges(const double *edges, int32_t count, const double *values, int32_t *found) {
    for (int32_t left = count; left > 1; left -= left / 2) {
        int32_t half = left / 2;
        const double *middles = edges + half - 1;
        for (int i = 0; i < BYTE; i++) {
            int32_t ones_if_above = -(values[i] > middles[found[i]]);
            found[i] += half & ones_if_above;
        }
    }
}

/* Fills in the rows that are above each of one feature's edges. */
INLINE void mark_rows_above(const double *edges, int32_t edge_count, const double *column,
                            Py_ssize_t width, int row_count, Rows *above) {
    memset(above, 0, edge_count * sizeof(Rows));
    for (int first = 0; first < row_count; first += BYTE) {
        double values[BYTE];
        int32_t found[BYTE] = {0};
        for (int i = 0; i < BYTE; i++)
            values[i] = column[Py_MIN(first + i, row_count - 1) * width];
        find_edges(edges, edge_count, values, found);
        for (int i = 0; i < BYTE; i++)
            ((uint8_t *)&above[found[i]])[first / BYTE] |= 1 << i;
    }
    /* So far each row is marked only at the edge that it found. It is above all before that. */
    Rows higher = {0};
    for (int32_t edge = edge_count - 1; edge >= 0; edge--) {
        Rows found_here = above[edge];
        above[edge] = higher;
        higher |= found_here;
    }
}

INLINE void mark_combinations(const Forest *forest, const Rows *above, Rows *marked) {
    for (Py_ssize_t i = 0; i < forest->combination_count; i++) {
        const Combination *combination = &forest->combinations[i];
        Rows odd = {0};
        for (int32_t part = combination->first_part; part < combination->end_part; part++)
            odd ^= above[forest->parts[part]];
        marked[i] = odd;
    }
}

INLINE void make_splits(const Split *splits, int32_t count, const Rows *above, Rows *groups) {
    groups[0] = ~(Rows){0};
    for (int32_t i = 0; i < count; i++) {
        Rows *group = &groups[splits[i].group];
        Rows leaving = *group & above[splits[i].edge];
        *group ^= leaving;
        groups[i + 1] = leaving;
    }
}

/* Entry n has the bits of n, each moved to the bottom of a byte of its own. */
static uint64_t spread_bits[256];

static void fill_spread_bits(void) {
    for (int bits = 0; bits < 256; bits++)
        for (int i = 0; i < BYTE; i++)
            spread_bits[bits] |= (uint64_t)(bits >> i & 1) << (BYTE * i);
}

/* Adds up to MOST_CODES leaves of one tree to the sums of the rows that reached them.
 *
 * Leaf n has n's Gray code, and each of a code's eight bits has a mask of the rows that have it.
 * The code of n is that of n - 1 with one bit flipped: the lowest that is set in n. So step n flips
 * that bit for the rows of leaf n and of every later leaf, and changes only one of the masks. */
INLINE void add_leaves(const Leaf *leaves, int count, const Rows *groups, int row_count,
                       int in_float32, double *sums) {
    double value_of_code[MOST_CODES + 1];
    Rows with_bit[BYTE] = {0}, reached = {0};
    value_of_code[0] = 0;
    for (int n = count; n > 0; n--) {
        value_of_code[n ^ n >> 1] = leaves[n - 1].value;
        reached |= groups[leaves[n - 1].group];
        with_bit[__builtin_ctz(n)] ^= reached;
    }
    uint8_t reached_bytes[sizeof(Rows)];
    memcpy(reached_bytes, &reached, sizeof reached);
    for (int byte = 0; BYTE * byte < row_count; byte++) {
        if (!reached_bytes[byte])
            continue;
        uint64_t codes = 0;
        for (int bit = 0; bit < BYTE; bit++)
            codes |= spread_bits[((const uint8_t *)&with_bit[bit])[byte]] << bit;
        for (int i = 0; i < BYTE; i++) {
            double *sum = &sums[BYTE * byte + i];
            *sum = add_leaf(*sum, value_of_code[(uint8_t)(codes >> (BYTE * i))], in_float32);
        }
    }
}

/* There is a mask of the rows above each edge, and after those one for each combination. */
static size_t count_of_marks(const Forest *forest) {
    return forest->first_edges[forest->feature_count] + forest->combination_count;
}

INLINE void mark_block(const Forest *forest, const double *x, int row_count, Rows *above) {
    Py_ssize_t width = forest->feature_count;
    for (Py_ssize_t feature = 0; feature < width; feature++) {
        int32_t first = forest->first_edges[feature];
        int32_t count = forest->first_edges[feature + 1] - first;
        int is_read = count > 1;
        if (is_read)
            mark_rows_above(forest->edges + first, count, x + feature, width, row_count, above + first);
    }
    mark_combinations(forest, above, above + forest->first_edges[width]);
}

/* After the marks, `masks` has room for the groups of the largest tree. */
INLINE void walk_block(const Forest *forest, const double *x, int row_count, Rows *masks, double *results) {
    Rows *above = masks;
    Rows *groups = masks + count_of_marks(forest);
    mark_block(forest, x, row_count, above);
    double sums[BLOCK] = {0};
    const Split *splits = forest->splits;
    const Leaf *leaves = forest->leaves;
    for (const Tree *tree = forest->trees; tree < forest->trees + forest->tree_count; tree++) {
        make_splits(splits, tree->splits, above, groups);
        for (int32_t first = 0; first < tree->leaves; first += MOST_CODES) {
            int count = Py_MIN(MOST_CODES, tree->leaves - first);
            add_leaves(leaves + first, count, groups, row_count, forest->adds_in_float32, sums);
        }
        splits += tree->splits;
        leaves += tree->leaves;
    }
    memcpy(results, sums, row_count * sizeof(double));
}
