// Sizes and layouts on which kernels and the host code that launches them must agree.
#ifndef GA_CUDA_KERNELS_GEOMETRY_H
#define GA_CUDA_KERNELS_GEOMETRY_H

#include "shared/base.h"

#define GA_WARP 32
#define GA_BLOCK 256

// Loads that a thread of a gather has in flight.
#define GA_GATHER_DEPTH 4

// A block of the integer product makes a square of this side.
#define GA_PRODUCT_TILE 64

// Elements that a warp of a scan takes at once.
#define GA_SCAN_STEP (8 * GA_WARP)

// A sort takes a byte of the keys in each pass, and a block orders a tile of them at once.
#define GA_DIGITS 256
#define GA_SORT_TILE 2048

// Distances that a thread accumulates at once.
#define GA_DISTANCE_BAND 4

// How many elements of a mask are not FALSE, and how many are NA.
typedef struct {
  int64_t kept;
  int64_t missing;
} ga_tally;

// How blocks share a chunk's rows and some of a forest's trees.
typedef struct {
  int32_t rows;
  int32_t first_tree;
  int32_t end_tree;
  int32_t tile_rows; // a power of two, up to GA_BLOCK
  int32_t run;       // how many trees a block takes a tile through
  bool is_tiled;     // the tile fits in shared memory
  bool is_first;     // the sums start here
} ga_walking;

#endif
