// Elements as unsigned keys whose order is the one wanted, so that a radix sort can sort them.
#ifndef GA_SHARED_SORTING_H
#define GA_SHARED_SORTING_H

#include "shared/casts.h"

// The sort is stable. NA and NaN tie, and among sorted values both come back as NA.
typedef struct {
  bool decreasing;
  bool missing_first;
  bool gives_positions; // from 1, in i32, in place of the values
} ga_sorting;

// The most elements that one selection finds. For more, a sort is the better way.
#define GA_MOST_RANKS 32

// Places in the rising order, with the missing last. They count from 0, and do not fall.
typedef struct {
  int32_t count;
  int32_t ranks[GA_MOST_RANKS];
} ga_ranks;

// The elements at those places, and how many of all the elements are missing.
typedef struct {
  double values[GA_MOST_RANKS];
  int32_t missing;
} ga_ranked;

// A vector cut into runs of neighbours: of one `length`, or else at `starts`, which has an offset
// for each and then the end.
typedef struct {
  int64_t count;
  int64_t length;
  const int32_t *starts;
} ga_runs;

GA_RULE int64_t ga_run_start(ga_runs runs, int64_t run) {
  return runs.starts ? runs.starts[run] : run * runs.length;
}

// A key has as many bits as its element.
GA_RULE uint64_t ga_largest_key(ga_dtype dtype) {
  return dtype == GA_F64 ? ~0ull : 0xffffffffull;
}

GA_RULE uint64_t ga_missing_key(ga_sorting plan, ga_dtype dtype) {
  return plan.missing_first ? 0 : ga_largest_key(dtype);
}

GA_RULE uint64_t ga_sort_key(ga_sorting plan, const void *data, ga_dtype dtype, int64_t i) {
  const uint64_t all = ga_largest_key(dtype);
  const uint64_t sign = all / 2 + 1;
  uint64_t bits = 0;
  bool missing = false;
  if (dtype == GA_F64) {
    bits = ga_f64_bits(((const double *)data)[i]);
    missing = ga_missing_f64(((const double *)data)[i]);
  } else if (dtype == GA_F32) {
    bits = ga_f32_bits(((const float *)data)[i]);
    missing = ga_missing_f32(((const float *)data)[i]);
  } else {
    bits = (uint32_t)((const int32_t *)data)[i];
    missing = bits == sign;
  }
  // The two zeros must tie where that shows, which is in positions.
  bits = (plan.gives_positions & (bits == sign)) ? 0 : bits;
  const bool reversed = (dtype >= GA_F32) & (bits >= sign);
  // No number's rank is 0, which leaves room for the missing at either end.
  const uint64_t rank = bits ^ (reversed ? all : sign);
  const uint64_t directed = plan.decreasing ? (0 - rank) & all : rank;
  return missing ? ga_missing_key(plan, dtype) : directed - !plan.missing_first;
}

// The inverse.
GA_RULE void ga_store_sorted(ga_sorting plan, void *data, ga_dtype dtype, int64_t i, uint64_t key) {
  const uint64_t all = ga_largest_key(dtype);
  const uint64_t sign = all / 2 + 1;
  const uint64_t directed = key + !plan.missing_first;
  const uint64_t rank = plan.decreasing ? (0 - directed) & all : directed;
  const uint64_t bits = rank ^ (((dtype >= GA_F32) & (rank < sign)) ? all : sign);
  const bool missing = key == ga_missing_key(plan, dtype);
  if (dtype == GA_F64) {
    ((double *)data)[i] = missing ? GA_NA_F64 : ga_f64_from_bits(bits);
  } else if (dtype == GA_F32) {
    ((float *)data)[i] = missing ? GA_NA_F32 : ga_f32_from_bits((uint32_t)bits);
  } else {
    ((int32_t *)data)[i] = missing ? GA_NA_I32 : (int32_t)(uint32_t)bits;
  }
}

#endif
