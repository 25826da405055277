// Small trees by byte comparisons, 32 rows to an AVX2 instruction. A row cannot load its own node's
// column, so every node's is loaded, and the turns that the row has taken choose among them: about
// one blend a node. Processors without AVX2 walk these trees too.
#include "cpu/forest.h"

GA_SIMD static void fill_column(ga_byte_column column, const uint16_t *codes, int32_t rows,
                                uint8_t *restrict bytes) {
  if (column.kind >= GA_BYTES_SET_BYTE) {
#pragma omp simd
    for (int32_t row = 0; row < rows; row++) {
      const uint32_t bit = (uint16_t)(codes[row] + 1 - column.first_code);
      const uint32_t mask = bit < GA_BYTE_SET ? 1u << bit % 8 : 0;
      bytes[row] = (uint8_t)(column.kind == GA_BYTES_SET_BIT ? mask : bit / 8 % 16);
    }
    return;
  }
  // The comparison is signed, so bytes are stored less 128.
  const uint16_t wrap = column.kind == GA_BYTES_MISSING_LOW;
  const uint16_t least = (uint16_t)(column.first_code + wrap);
#pragma omp simd
  for (int32_t row = 0; row < rows; row++) {
    const uint16_t code = (uint16_t)(codes[row] + wrap);
    const uint16_t above = (uint16_t)((code > least ? code : least) - least);
    bytes[row] = (uint8_t)((above < GA_BYTE_RANKS ? above : GA_BYTE_RANKS) ^ 0x80);
  }
}

void ga_tile_fill_bytes(const ga_tile *tile) {
  const ga_byte_plan *plan = &tile->pass->forest->bytes;
  uint8_t *bytes = tile->bytes;
  for (int32_t first = 0; first < tile->rows; first += GA_BYTE_ROWS) {
    bytes += (int64_t)plan->spare_columns * GA_BYTE_ROWS;
    for (int32_t i = plan->spare_columns; i < plan->column_count; i++, bytes += GA_BYTE_ROWS) {
      const uint16_t *codes = tile->codes + (int64_t)plan->columns[i].channel * tile->stride;
      fill_column(plan->columns[i], codes + first,
                  (int32_t)ga_smaller(tile->rows - first, GA_BYTE_ROWS), bytes);
    }
  }
}

#if GA_HAVE_CLONES
#include <immintrin.h>

#define AVX2 __attribute__((target("avx2")))
#define VECTORS (GA_BYTE_ROWS / 32)

bool ga_cpu_compares_bytes(void) {
  return __builtin_cpu_supports("avx2");
}

AVX2 GA_SPECIALISED __m256i *column_at(uint8_t *bytes, uint32_t start) {
  return (__m256i *)(bytes + start);
}

AVX2 GA_SPECIALISED __m256i table_of(const void *sixteen_bytes) {
  return _mm256_broadcastsi128_si256(_mm_loadu_si128(sixteen_bytes));
}

// The result is -1 for a row that goes left, and 0 for one that goes right.
AVX2 GA_SPECIALISED void test_set(const uint32_t *sets, ga_set_test test, uint8_t *bytes) {
  const __m256i set = table_of(sets + test.first_word);
  __m256i *results = column_at(bytes, test.result_column);
  for (int v = 0; v < VECTORS; v++) {
    const __m256i bit = _mm256_shuffle_epi8(set, column_at(bytes, test.byte_column)[v]) &
                        column_at(bytes, test.bit_column)[v];
    const __m256i goes_left = _mm256_cmpeq_epi8(bit, _mm256_setzero_si256());
    results[v] = test.is_first ? goes_left : _mm256_and_si256(goes_left, results[v]);
  }
}

// Two vectors go together, which halves the loads of the columns' places.
typedef struct {
  __m256i first;
  __m256i second;
} pair;

AVX2 GA_SPECIALISED pair blend(pair left, pair right, pair turn) {
  return (pair){_mm256_blendv_epi8(left.first, right.first, turn.first),
                _mm256_blendv_epi8(left.second, right.second, turn.second)};
}

AVX2 GA_SPECIALISED pair load_pair(uint8_t *bytes, uint32_t start) {
  return (pair){column_at(bytes, start)[0], column_at(bytes, start)[1]};
}

// Each row's code at whichever of 2, 4 or 8 neighbouring nodes its last turns lead to.
AVX2 GA_SPECIALISED pair one_of_2(uint8_t *bytes, const uint32_t *columns, const pair *turns) {
  return blend(load_pair(bytes, columns[0]), load_pair(bytes, columns[1]), turns[0]);
}

AVX2 GA_SPECIALISED pair one_of_4(uint8_t *bytes, const uint32_t *columns, const pair *turns) {
  return blend(one_of_2(bytes, columns, turns + 1), one_of_2(bytes, columns + 2, turns + 1),
               turns[0]);
}

AVX2 GA_SPECIALISED pair one_of_8(uint8_t *bytes, const uint32_t *columns, const pair *turns) {
  return blend(one_of_4(bytes, columns, turns + 1), one_of_4(bytes, columns + 4, turns + 1),
               turns[0]);
}

// Moves the rows at `node` down a level, and gives -1 for those that went right.
AVX2 GA_SPECIALISED __m256i descend(__m256i codes, __m256i ranks, __m256i *node) {
  const __m256i turn = _mm256_cmpgt_epi8(codes, _mm256_shuffle_epi8(ranks, *node));
  *node = _mm256_sub_epi8(_mm256_add_epi8(*node, *node), turn);
  return turn;
}

AVX2 GA_SPECIALISED pair descend_pair(pair codes, __m256i ranks, pair *node) {
  return (pair){descend(codes.first, ranks, &node->first),
                descend(codes.second, ranks, &node->second)};
}

AVX2 GA_SPECIALISED pair pass_branch(const ga_branch *branch, const uint32_t *columns,
                                     uint8_t *bytes, pair leaves) {
  const __m256i ranks = table_of(branch->ranks);
  pair node = {_mm256_set1_epi8(1), _mm256_set1_epi8(1)};
  pair turns[GA_BRANCH_LEVELS - 1];
  turns[0] = descend_pair(load_pair(bytes, columns[1]), ranks, &node);
  turns[1] = descend_pair(one_of_2(bytes, columns + 2, turns), ranks, &node);
  turns[2] = descend_pair(one_of_4(bytes, columns + 4, turns), ranks, &node);
  descend_pair(one_of_8(bytes, columns + 8, turns), ranks, &node);
  // A shuffle reads the low four bits, which turn nodes 16 to 31 into exits.
  const __m256i exits = table_of(branch->exits);
  const __m256i from = _mm256_set1_epi8((char)branch->from);
  const pair reached = {_mm256_shuffle_epi8(exits, node.first),
                        _mm256_shuffle_epi8(exits, node.second)};
  const pair entered = {_mm256_cmpeq_epi8(leaves.first, from),
                        _mm256_cmpeq_epi8(leaves.second, from)};
  return blend(leaves, reached, entered);
}

AVX2 void ga_tile_compare_bytes(const ga_tile *tile, int32_t tree, int32_t first_row,
                                uint32_t *leaves) {
  const ga_forest *forest = tile->pass->forest;
  const ga_byte_tree plan = forest->bytes.trees[tree];
  uint8_t *bytes = tile->bytes + (int64_t)first_row * forest->bytes.column_count;
  for (int32_t i = 0; i < plan.tests; i++) {
    test_set(forest->packed.sets, forest->bytes.tests[plan.first_test + i], bytes);
  }
  const ga_branch *branches = forest->bytes.branches + plan.first_branch;
  const size_t side = !tile->has_missing;
  const int32_t rows = (int32_t)ga_smaller(tile->rows - first_row, GA_BYTE_ROWS);
  pair found[GA_BYTE_ROWS / sizeof(pair)];
  for (size_t i = 0; i * sizeof(pair) < (size_t)rows; i++) {
    pair own = {_mm256_setzero_si256(), _mm256_setzero_si256()};
    for (const ga_branch *branch = branches; branch < branches + plan.branches; branch++) {
      own = pass_branch(branch, branch->columns[side], bytes + i * sizeof(pair), own);
    }
    found[i] = own;
  }
  // A tile that compares bytes has a capacity of at least 8.
  const __m256i first_leaf = _mm256_set1_epi32((int32_t)forest->packed.trees[tree].first_leaf);
  for (int32_t row = 0; row < rows; row += 8) {
    const __m128i eight = _mm_loadl_epi64((const __m128i *)((const uint8_t *)found + row));
    _mm256_storeu_si256((__m256i *)(leaves + row),
                        _mm256_add_epi32(_mm256_cvtepu8_epi32(eight), first_leaf));
  }
}
#else
bool ga_cpu_compares_bytes(void) {
  return false;
}

void ga_tile_compare_bytes(const ga_tile *tile, int32_t tree, int32_t first_row, uint32_t *leaves) {
  (void)first_row;
  (void)tile;
  (void)tree;
  (void)leaves;
}
#endif
