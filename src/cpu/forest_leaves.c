// Finds the leaves that a tile's rows reach.
#include "cpu/forest.h"

// Dropping the walkers that have arrived costs more than a step, so it waits for this many.
#define LEVELS_AT_ONCE 4

// Rows that go through an oblivious tree together.
#define RUN 64

// Moves every walker down a level at a time. Their steps are independent and nothing branches on a
// comparison, so the processor overlaps many of them.
GA_SPECIALISED void walk_levels(const ga_tile *tile, int32_t count, bool has_sets,
                                bool has_missing) {
  const ga_packed forest = tile->pass->packed;
  ga_walker *restrict walkers = tile->walkers;
  uint32_t *restrict leaves = tile->leaves;
  const uint16_t *codes = tile->codes;
  const uint32_t row_mask = (uint32_t)tile->capacity - 1;
  const size_t stride = (size_t)tile->stride;
  while (count > 0) {
    for (int level = 0; level < LEVELS_AT_ONCE; level++) {
#pragma GCC unroll 4
      for (int32_t i = 0; i < count; i++) {
        const uint32_t at = walkers[i].node;
        const ga_tree_node node = forest.nodes[at];
        const uint16_t code = codes[node.channel * stride + (walkers[i].slot & row_mask)];
        const uint32_t child = ga_child(&forest, at, node, code, has_sets, has_missing);
        const uint32_t stays = 0u - (ga_kind_of(node) == GA_LEAF);
        walkers[i].node = child ^ ((child ^ at) & stays);
      }
    }
    int32_t kept = 0;
    for (int32_t i = 0; i < count; i++) {
      const ga_walker walker = walkers[i];
      const ga_tree_node node = forest.nodes[walker.node];
      leaves[walker.slot] = ga_target_of(node);
      walkers[kept] = walker;
      kept += ga_kind_of(node) != GA_LEAF;
    }
    count = kept;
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
// It reads RUN rows at a time, which is safe as a column of codes has room for whole runs.
GA_SIMD static void test_levels(const ga_tile *tile, ga_tree tree, uint32_t *restrict leaves) {
  const ga_test *tests = tile->pass->packed.tests + tree.root;
  for (int32_t first = 0; first < tile->rows; first += RUN) {
    uint16_t found[RUN] = {0};
    for (uint32_t level = tree.size; level-- > 0;) {
      const ga_test test = tests[level];
      const uint16_t *codes = tile->codes + (int64_t)test.channel * tile->stride + first;
#pragma GCC unroll 4
      for (int32_t part = 0; part < RUN; part += 16) {
#pragma omp simd
        for (int32_t row = part; row < part + 16; row++) {
          found[row] = (uint16_t)(2 * found[row] + ga_passes(test, codes[row]));
        }
      }
    }
#pragma omp simd
    for (int32_t row = 0; row < RUN; row++) {
      leaves[first + row] = tree.first_leaf + found[row];
    }
  }
}

static void find_oblivious(const ga_tile *tile, int32_t first_tree, int32_t count) {
  const ga_packed *forest = &tile->pass->packed;
  for (int32_t t = 0; t < count; t++) {
    const ga_tree tree = forest->trees[first_tree + t];
    uint32_t *leaves = tile->leaves + (int64_t)t * tile->capacity;
    if (tile->capacity >= RUN) {
      test_levels(tile, tree, leaves);
      continue;
    }
    for (int32_t row = 0; row < tile->rows; row++) {
      leaves[row] = ga_oblivious_leaf(forest, tree, tile->codes + row, tile->stride);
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
    const int32_t tree = first_tree + t;
    const uint32_t root = forest->packed.trees[tree].root;
    for (int32_t first = 0; first < tile->rows; first += GA_BYTE_ROWS) {
      const uint32_t slot = (uint32_t)(t * tile->capacity + first);
      if (tile->compares_bytes && !forest->bytes.trees[tree].is_walked) {
        ga_tile_compare_bytes(tile, tree, first, tile->leaves + slot);
        continue;
      }
      const uint32_t rows = (uint32_t)ga_smaller(tile->rows - first, GA_BYTE_ROWS);
      for (uint32_t row = 0; row < rows; row++) {
        tile->walkers[waiting++] = (ga_walker){root, slot + row};
      }
      if (waiting >= GA_PARTY) {
        walk(tile, waiting);
        waiting = 0;
      }
    }
  }
  walk(tile, waiting);
}
