// Finds the leaves that a tile's rows reach.
#include "cpu/forest.h"

// Walkers set out together once there are this many: enough to hide the loads' latency, and few
// enough to stay in the first cache.
#define PARTY 1024

// Under this many rows, an oblivious tree is not worth a vector loop.
#define FEW_ROWS 8

int32_t ga_tile_walkers(int32_t capacity) {
  return PARTY + capacity;
}

// Moves every walker down a level at a time, and drops those that have arrived. Their steps are
// independent and nothing branches on a comparison, so the processor overlaps many of them.
GA_SPECIALISED void walk_levels(const ga_tile *tile, int32_t count, bool has_sets,
                                bool has_missing) {
  const ga_packed forest = tile->pass->packed;
  ga_walker *restrict walkers = tile->walkers;
  uint32_t *restrict leaves = tile->leaves;
  const uint16_t *codes = tile->codes;
  const uint32_t row_mask = (uint32_t)tile->capacity - 1;
  const uint32_t stride = (uint32_t)tile->stride;
  const ga_walker *end = walkers + count;
  while (end > walkers) {
    ga_walker *kept = walkers;
    for (const ga_walker *next = walkers; next < end; next++) {
      const ga_walker walker = *next;
      const ga_tree_node node = forest.nodes[walker.node];
      const uint16_t code = codes[node.channel * stride + (walker.slot & row_mask)];
      leaves[walker.slot] = ga_target_of(node);
      kept->node = ga_child(&forest, walker.node, node, code, has_sets, has_missing);
      kept->slot = walker.slot;
      kept += ga_kind_of(node) != GA_LEAF;
    }
    end = kept;
  }
}

GA_SIMD static void walk(const ga_tile *tile, int32_t count) {
  if (tile->pass->forest->has_sets) {
    walk_levels(tile, count, true, true);
  } else if (tile->has_missing) {
    walk_levels(tile, count, false, true);
  } else {
    walk_levels(tile, count, false, false);
  }
}

// The levels of a tree are taken from the last, so that each doubles the leaf and adds its bit.
GA_SIMD static void test_levels(const ga_tile *tile, ga_tree tree, uint32_t *restrict leaves) {
  const ga_test *tests = tile->pass->packed.tests + tree.root;
  uint16_t found[GA_BYTE_ROWS];
  for (int32_t first = 0; first < tile->rows; first += GA_BYTE_ROWS) {
    const int32_t rows = (int32_t)ga_smaller(tile->rows - first, GA_BYTE_ROWS);
#pragma omp simd
    for (int32_t row = 0; row < GA_BYTE_ROWS; row++) {
      found[row] = 0;
    }
    for (uint32_t level = tree.size; level-- > 0;) {
      const ga_test test = tests[level];
      const uint16_t *codes = tile->codes + (int64_t)test.channel * tile->stride + first;
#pragma omp simd
      for (int32_t row = 0; row < rows; row++) {
        found[row] = (uint16_t)(2 * found[row] + ga_passes(test, codes[row]));
      }
    }
#pragma omp simd
    for (int32_t row = 0; row < rows; row++) {
      leaves[first + row] = tree.first_leaf + found[row];
    }
  }
}

static void find_oblivious(const ga_tile *tile, int32_t first_tree, int32_t count) {
  const ga_packed *forest = &tile->pass->packed;
  for (int32_t t = 0; t < count; t++) {
    const ga_tree tree = forest->trees[first_tree + t];
    uint32_t *leaves = tile->leaves + (int64_t)t * tile->capacity;
    if (tile->rows >= FEW_ROWS) {
      test_levels(tile, tree, leaves);
      continue;
    }
    for (int32_t row = 0; row < tile->rows; row++) {
      leaves[row] = ga_find_leaf(forest, tree, tile->codes + row, tile->stride, true);
    }
  }
}

void ga_tile_find_leaves(const ga_tile *tile, int32_t first_tree, int32_t count) {
  const ga_forest *forest = tile->pass->forest;
  if (forest->packed.oblivious) {
    find_oblivious(tile, first_tree, count);
    return;
  }
  int32_t waiting = 0;
  for (int32_t t = 0; t < count; t++) {
    const uint32_t first_slot = (uint32_t)(t * tile->capacity);
    if (tile->compares_bytes && forest->bytes.trees[first_tree + t].nodes >= 0) {
      ga_tile_compare_bytes(tile, first_tree + t, tile->leaves + first_slot);
      continue;
    }
    const uint32_t root = forest->packed.trees[first_tree + t].root;
    for (int32_t row = 0; row < tile->rows; row++) {
      tile->walkers[waiting++] = (ga_walker){root, first_slot + (uint32_t)row};
    }
    if (waiting >= PARTY) {
      walk(tile, waiting);
      waiting = 0;
    }
  }
  walk(tile, waiting);
}
