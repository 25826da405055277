// A tile of rows on its way through a forest, in one thread's own memory.
#ifndef GA_CPU_FOREST_H
#define GA_CPU_FOREST_H

#include "cpu/cpu.h"
#include "forest/pass.h"

// Walkers set out together once there are this many: enough to hide the loads' latency, and few
// enough for their rows' codes to stay in the first cache.
#define GA_PARTY 256

// A row that is still on its way down a tree.
typedef struct {
  uint32_t node;
  uint32_t slot; // in the tile's leaves
} ga_walker;

typedef struct {
  const ga_pass *pass;
  int64_t first_row; // within the pass
  int32_t rows;
  int32_t capacity;  // a power of two
  int32_t stride;    // of the codes and hashes
  int32_t lane_step; // of the sums and the room, when rows are explained
  int32_t group;     // how many trees' leaves are found at once
  bool has_missing;
  bool compares_bytes;

  double *column;
  uint32_t *hashes;
  uint64_t *keys; // this and the next two serve one lookup at a time
  uint32_t *entries;
  uint32_t *searching;
  uint16_t *codes;
  uint8_t *bytes;   // for each GA_BYTE_ROWS rows, each byte column
  uint32_t *leaves; // `capacity` for each tree of a group
  ga_walker *walkers;
  double *sums;
  double *room;   // for explaining
  ga_table table; // the inputs of linear leaves
} ga_tile;

static inline ga_margins ga_tile_margins(const ga_tile *tile) {
  ga_margins margins = tile->pass->margins;
  margins.values = margins.values ? margins.values + tile->first_row : NULL;
  return margins;
}

// ---- forest_encode.c ----

// Fills the codes and the table, and gives the flags raised.
uint32_t ga_tile_encode(ga_tile *tile);

// ---- forest_leaves.c ----

// Fills the leaves for up to a group of trees.
void ga_tile_find_leaves(const ga_tile *tile, int32_t first_tree, int32_t count);

// ---- forest_explain.c ----

// The most rows that are explained side by side. Their room should stay in the first two caches.
#define GA_EXPLAINED_ROWS 128

// From the tile's codes to its results.
void ga_tile_explain(const ga_tile *tile);

// ---- forest_bytes.c ----

bool ga_cpu_compares_bytes(void);
void ga_tile_fill_bytes(const ga_tile *tile);

// Finds the leaves in one small tree of up to GA_BYTE_ROWS rows.
void ga_tile_compare_bytes(const ga_tile *tile, int32_t tree, int32_t first_row, uint32_t *leaves);

#endif
