// R's rules for numeric and matrix subscripts, on one element.
#ifndef GA_SHARED_SUBSCRIPTS_H
#define GA_SHARED_SUBSCRIPTS_H

#include "shared/casts.h"

// What a numeric subscript holds, once truncated. They combine as bits.
enum {
  GA_HAS_NA = 1, // also NaN and infinities
  GA_HAS_ZERO = 2,
  GA_HAS_NEGATIVE = 4,
  GA_HAS_POSITIVE = 8,
  GA_HAS_DISORDER = 16 // not strictly increasing, so positions may repeat
};

typedef struct {
  uint64_t largest; // the bits of a double; for positive numbers they order as the numbers do
  uint32_t kinds;
} ga_survey;

GA_RULE uint32_t ga_subscript_kinds(double subscript, double previous) {
  const double whole = trunc(subscript);
  const uint32_t sign = whole < 0 ? GA_HAS_NEGATIVE : GA_HAS_POSITIVE;
  const uint32_t finite = whole == 0 ? (uint32_t)GA_HAS_ZERO : sign;
  const uint32_t kind = ga_is_finite(whole) ? finite : (uint32_t)GA_HAS_NA;
  return kind | (whole > previous ? 0u : (uint32_t)GA_HAS_DISORDER);
}

// What a subscript adds to `largest`.
GA_RULE uint64_t ga_subscript_reach(double subscript) {
  return ((subscript >= 1) & (subscript < GA_INFINITY)) ? ga_f64_bits(trunc(subscript)) : 0;
}

// The vector subscript that one row of a matrix subscript stands for. As in R, the first NA or
// zero in the row decides, and later columns go unchecked.
GA_RULE double ga_row_subscript(const void *matrix, ga_dtype dtype, int64_t rows, int64_t row,
                                const double *extents, int rank, uint32_t *flags) {
  double subscript = 1;
  double stride = 1;
  for (int axis = 0; axis < rank; axis++) {
    const double whole = trunc(ga_load(matrix, dtype, row + rows * axis));
    if (ga_missing_f64(whole) || whole == 0) {
      return whole;
    }
    if (whole < 0 || whole > extents[axis]) {
      *flags |= whole < 0 ? GA_FLAG_NEGATIVE : GA_FLAG_OUT_OF_BOUNDS;
      return 0;
    }
    subscript += (whole - 1) * stride;
    stride *= extents[axis];
  }
  return subscript;
}

#endif
