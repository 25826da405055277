// The shape of a matrix product, and the exact integer dot product behind the i32 one.
#ifndef GA_SHARED_PRODUCT_H
#define GA_SHARED_PRODUCT_H

#include "shared/reduction.h"

// C = op(A) op(B), where C is rows x columns. A backend gets extents from 1 to 2^31 - 1, and
// any vector as an untransposed B.
typedef struct {
  int64_t rows;
  int64_t columns;
  int64_t depth;
  bool transpose_a;
  bool transpose_b;
  bool symmetric;   // B is A, and exactly one of them is transposed
  int64_t stride_b; // for floats: if not 0, how far apart the columns of an untransposed B are
} ga_product;

// The stored row counts of A and B.

GA_RULE int64_t ga_leading_a(const ga_product *plan) {
  return plan->transpose_a ? plan->depth : plan->rows;
}

GA_RULE int64_t ga_leading_b(const ga_product *plan) {
  return plan->transpose_b ? plan->columns : ga_larger(plan->depth, plan->stride_b);
}

// Where op(A)[row, k] and op(B)[k, column] are stored.

GA_RULE int64_t ga_offset_a(const ga_product *plan, int64_t row, int64_t k) {
  return plan->transpose_a ? k + plan->depth * row : row + plan->rows * k;
}

GA_RULE int64_t ga_offset_b(const ga_product *plan, int64_t k, int64_t column) {
  return plan->transpose_b ? column + plan->columns * k : k + ga_leading_b(plan) * column;
}

// The sum can need 93 bits. `low` is that sum modulo 2^64, and `high` sums the terms' top halves,
// which is close enough to the sum over 2^32 to tell whether `low` has wrapped.
typedef struct {
  uint64_t low;
  int64_t high;
} ga_dot;

GA_RULE void ga_dot_take(ga_dot *dot, int32_t a, int32_t b) {
  const int64_t term = (int64_t)a * b;
  dot->low += (uint64_t)term;
  dot->high += term >> 32;
}

GA_RULE int32_t ga_dot_finish(ga_dot dot, bool missing, bool wraps, uint32_t *flags) {
  if (missing) {
    return GA_NA_I32;
  }
  const int64_t sum = (int64_t)dot.low;
  const bool unwrapped = dot.high >= GA_NA_I32 && dot.high <= GA_I32_MAX;
  const bool fits = unwrapped && sum > GA_NA_I32 && sum <= GA_I32_MAX;
  return ga_total_i32(fits, (uint32_t)dot.low, wraps, flags);
}

#endif
