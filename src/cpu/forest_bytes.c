// Small trees by byte comparisons: four AVX2 instructions take 32 rows past a node. Processors
// without AVX2 walk these trees too.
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
    for (int32_t i = 0; i < plan->column_count; i++, bytes += GA_BYTE_ROWS) {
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

AVX2 GA_SPECIALISED const __m256i *column_at(const uint8_t *bytes, uint16_t column) {
  return (const __m256i *)(bytes + (size_t)column * GA_BYTE_ROWS);
}

AVX2 GA_SPECIALISED void pass_set(const uint32_t *sets, const ga_byte_node *node,
                                  const uint8_t *bytes, __m256i *leaves) {
  const __m256i set =
      _mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i *)(sets + node->test)));
  const __m256i from = _mm256_set1_epi32((int32_t)node->from);
  const __m256i jump = _mm256_set1_epi32((int32_t)node->jump);
#pragma GCC unroll 8
  for (int v = 0; v < VECTORS; v++) {
    const __m256i bit = _mm256_shuffle_epi8(set, column_at(bytes, node->columns[0])[v]) &
                        column_at(bytes, node->columns[1])[v];
    const __m256i stays = _mm256_cmpeq_epi8(bit, _mm256_setzero_si256());
    leaves[v] ^= ~stays & jump & _mm256_cmpeq_epi8(leaves[v], from);
  }
}

AVX2 GA_SPECIALISED void pass_rank(const ga_byte_node *node, const __m256i *codes,
                                   __m256i *leaves) {
  const __m256i rank = _mm256_set1_epi32((int32_t)node->test);
  const __m256i from = _mm256_set1_epi32((int32_t)node->from);
  const __m256i to = _mm256_set1_epi32((int32_t)(node->from ^ node->jump));
#pragma GCC unroll 8
  for (int v = 0; v < VECTORS; v++) {
    const __m256i moves = _mm256_cmpgt_epi8(codes[v], rank) & _mm256_cmpeq_epi8(leaves[v], from);
    leaves[v] = _mm256_blendv_epi8(leaves[v], to, moves);
  }
}

AVX2 GA_SPECIALISED void pass_nodes(const ga_tile *tile, ga_byte_tree tree, const uint8_t *bytes,
                                    bool has_sets, __m256i *found) {
  const ga_forest *forest = tile->pass->forest;
  const ga_byte_node *nodes = forest->bytes.nodes + tree.first_node;
  const bool *is_set = forest->bytes.is_set + tree.first_node;
  const size_t side = !tile->has_missing;
  __m256i leaves[VECTORS] = {0};
  for (int32_t i = 0; i < tree.nodes; i++) {
    if (has_sets && is_set[i]) {
      pass_set(forest->packed.sets, &nodes[i], bytes, leaves);
    } else {
      pass_rank(&nodes[i], column_at(bytes, nodes[i].columns[side]), leaves);
    }
  }
#pragma GCC unroll 8
  for (int v = 0; v < VECTORS; v++) {
    found[v] = leaves[v];
  }
}

AVX2 void ga_tile_compare_bytes(const ga_tile *tile, int32_t tree, uint32_t *leaves) {
  const ga_forest *forest = tile->pass->forest;
  const ga_byte_tree plan = forest->bytes.trees[tree];
  const __m256i first_leaf = _mm256_set1_epi32((int32_t)forest->packed.trees[tree].first_leaf);
  for (int32_t first = 0; first < tile->rows; first += GA_BYTE_ROWS) {
    const uint8_t *bytes = tile->bytes + (int64_t)first * forest->bytes.column_count;
    __m256i found[VECTORS];
    if (plan.has_sets) {
      pass_nodes(tile, plan, bytes, true, found);
    } else {
      pass_nodes(tile, plan, bytes, false, found);
    }
    // A tile that compares bytes has a capacity of at least 8.
    const int32_t rows = (int32_t)ga_smaller(tile->rows - first, GA_BYTE_ROWS);
    for (int32_t row = 0; row < rows; row += 8) {
      const __m128i eight = _mm_loadl_epi64((const __m128i *)((const uint8_t *)found + row));
      _mm256_storeu_si256((__m256i *)(leaves + first + row),
                          _mm256_add_epi32(_mm256_cvtepu8_epi32(eight), first_leaf));
    }
  }
}
#else
bool ga_cpu_compares_bytes(void) {
  return false;
}

void ga_tile_compare_bytes(const ga_tile *tile, int32_t tree, uint32_t *leaves) {
  (void)tile;
  (void)tree;
  (void)leaves;
}
#endif
