// Sizes and layouts on which kernels and the host code that launches them must agree.
#ifndef GA_CUDA_KERNELS_GEOMETRY_H
#define GA_CUDA_KERNELS_GEOMETRY_H

#include "shared/divisor.h"
#include "shared/reduction.h"
#include "shared/selection.h"
#include "shared/sorting.h"

#define GA_WARP 32
#define GA_BLOCK 256

// Loads that a thread of a gather has in flight.
#define GA_GATHER_DEPTH 4

// A block of the integer product makes a square of this side.
#define GA_PRODUCT_TILE 64

// Elements that a block of a scan takes at once. A thread's share is odd, so that the shares of a
// warp begin in different banks of shared memory.
#define GA_SCAN_SHARE 15
#define GA_SCAN_TILE (GA_SCAN_SHARE * GA_BLOCK)

// Sorting and selection take a byte of the keys in each pass. A block orders a tile at once.
#define GA_DIGITS 256
#define GA_SORT_TILE 3072

// Distances that a thread accumulates at once.
#define GA_DISTANCE_BAND 4

// How many elements of a mask are not FALSE, and how many are NA.
typedef struct {
  int64_t kept;
  int64_t missing;
} ga_tally;

// An axis of a selection, as a kernel steps along it.
typedef struct {
  ga_axis axis;
  ga_divisor count;
} ga_gpu_axis;

// A reduction is planned for this many blocks on each multiprocessor, whatever its kernel could
// hold. Its parts, and so its bits, are then the same whether its elements are stored or computed.
#define GA_REDUCING_BLOCKS 4

// With one part it writes results, and with more, partials that are stored results x parts.
typedef struct {
  ga_reduction plan;
  int64_t parts;
  ga_partial *partials;
  void *results;
  bool wraps;
} ga_reducing_task;

// What the blocks of a scan tell each other. `tickets` and `is_ready` start as zeros.
typedef struct {
  uint32_t *tickets; // null if there is only one tile
  uint32_t *is_ready;
  ga_partial *totals;
} ga_scan_board;

// One pass of a sort. Its tickets, and its tallies of each digit in each tile, start as zeros.
typedef struct {
  int32_t place; // the byte of the keys, from the least significant
  const int32_t *counts;
  uint32_t *tickets;
  uint32_t *tallies;
  uint32_t *next_tallies; // to be cleared for the next pass
} ga_sort_pass;

// How far a selection has got. It starts as zeros.
typedef struct {
  ga_ranked found;
  uint64_t prefixes[GA_MOST_RANKS]; // the high bytes of each rank's key
  int32_t passed[GA_MOST_RANKS];    // how many keys have lower ones
  uint32_t finished_blocks;
  int32_t counts[GA_MOST_RANKS][GA_DIGITS];
} ga_rank_search;

// Each block's own room for the keys that are still candidates.
typedef struct {
  void *keys;
  int32_t room;
  int32_t *sizes; // 0 until a block's candidates fit, and then 1 more than their number
} ga_shortlists;

// The kinds of forest that have kernels of their own.
typedef enum { GA_PLAIN_TREES, GA_OBLIVIOUS_TREES, GA_TREES_WITH_SETS } ga_tree_form;

// How blocks share a chunk's rows and some of a forest's trees.
typedef struct {
  int32_t rows;
  int32_t first_tree;
  int32_t end_tree;
  int32_t tile_shift; // a tile has 2 to this power of rows, up to GA_BLOCK
  int32_t sums_place; // the byte of shared memory where a tile's sums are, or -1 if they do not fit
  bool is_tiled;      // the tile's codes fit in shared memory
  bool is_first;      // the sums start here
} ga_walking;

// How threads share the trees when rows are explained.
typedef struct {
  int64_t columns; // of sums, in each group
  uint32_t rows;
  int32_t groups;
} ga_grouping;

#endif
