// Rows of lanes, which vector loops accumulate side by side.
#ifndef GA_CPU_LANES_H
#define GA_CPU_LANES_H

#include "cpu/cpu.h"

// Three accumulators of this many lanes fill half of a 48 KB cache.
#define GA_MOST_LANES 1024

// A narrow array's rows are joined until there are about this many lanes.
#define GA_JOINED_LANES 32

// Rows taken for each load and store of the accumulators.
#define GA_ROWS_AT_ONCE 4

typedef struct {
  double value[GA_MOST_LANES];
  double second[GA_MOST_LANES]; // the sum's error, or the row of the extreme
  double missing[GA_MOST_LANES];
} ga_lanes;

// `rows` rows of `width` elements, `stride` elements apart.
typedef struct {
  const void *x;
  int64_t stride;
  int64_t first_row; // how many the lanes have taken already
  int64_t rows;
  int width;
  double direction;
  bool is_cached; // so that there is nothing to gain by prefetching
  bool skips_missing;
} ga_grid;

GA_SPECIALISED void ga_clear_lanes(ga_lanes *lanes, int width, bool adds) {
  for (int lane = 0; lane < width; lane++) {
    lanes->value[lane] = adds ? 0 : -GA_INFINITY;
    lanes->second[lane] = 0;
    lanes->missing[lane] = 0;
  }
}

void ga_take_grid(ga_lanes *into, const ga_grid *grid, ga_dtype dtype, bool adds);

// Adds the sums of `groups` groups of `width` lanes, a power of two of them, into the first group.
// False, with nothing done, if a lane must be redone.
bool ga_fold_sums(ga_lanes *sums, int width, int groups, bool skip_missing);

// Stores each lane's sum over `divisor`. False if any needs the shared rule, and is stored wrong.
bool ga_finish_lanes(const ga_lanes *sums, int width, double divisor, double *results);

#endif
