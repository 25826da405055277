// Many small square matrices, one after another, and the rules for one of them.
#ifndef GA_SHARED_BATCH_H
#define GA_SHARED_BATCH_H

#include "shared/casts.h"

// Larger matrices each fill a device, and go one at a time.
#define GA_MOST_BATCH_ORDER 128

typedef enum {
  GA_BATCH_CHOLESKY,       // the upper factor, from the upper triangle
  GA_BATCH_SOLVE,          // for `sides` right-hand sides
  GA_BATCH_LOG_DETERMINANT // of its size, whatever its sign
} ga_batch_kind;

typedef struct {
  int64_t count;
  int32_t order;
  int32_t sides;
  double tolerance; // for a solve: the least reciprocal condition number
  ga_batch_kind kind;
} ga_batch_plan;

// One matrix, of floats.
typedef struct {
  const void *data;
  ga_dtype dtype;
  int order;
} ga_square;

GA_RULE double ga_entry_of(ga_square matrix, int row, int column) {
  return ga_load(matrix.data, matrix.dtype, row + matrix.order * column);
}

// The 1-norm, which is finite only if every element is.
GA_RULE double ga_norm_of(ga_square matrix) {
  double norm = 0;
  for (int j = 0; j < matrix.order; j++) {
    double sum = 0;
    for (int i = 0; i < matrix.order; i++) {
      sum += fabs(ga_entry_of(matrix, i, j));
    }
    norm = sum > norm || ga_missing_f64(sum) ? sum : norm;
  }
  return norm;
}

// ---- From the LU factors, whose row exchanges change none of these ----

GA_RULE double ga_log_determinant(ga_square factors) {
  double sum = 0;
  for (int j = 0; j < factors.order; j++) {
    const double pivot = fabs(ga_entry_of(factors, j, j));
    if (pivot == 0) {
      return -GA_INFINITY;
    }
    sum += log(pivot);
  }
  return sum;
}

// Replaces `x` by the inverse times `x`, and gives the 1-norm of that.
GA_RULE double ga_apply_inverse(ga_square factors, double *x) {
  double norm = 0;
  for (int j = 0; j < factors.order; j++) {
    for (int i = j + 1; i < factors.order; i++) {
      x[i] -= ga_entry_of(factors, i, j) * x[j];
    }
  }
  for (int j = factors.order - 1; j >= 0; j--) {
    x[j] /= ga_entry_of(factors, j, j);
    norm += fabs(x[j]);
    for (int i = 0; i < j; i++) {
      x[i] -= ga_entry_of(factors, i, j) * x[j];
    }
  }
  return norm;
}

// The same by the inverse's transpose, giving the place of the largest size. If it `bounds`, no
// term cancels another.
GA_RULE int ga_apply_turned_inverse(ga_square factors, bool bounds, double *x) {
  for (int j = 0; j < factors.order; j++) {
    double sum = x[j];
    for (int i = 0; i < j; i++) {
      const double entry = ga_entry_of(factors, i, j);
      sum += (bounds ? fabs(entry) : -entry) * x[i];
    }
    x[j] = sum / (bounds ? fabs(ga_entry_of(factors, j, j)) : ga_entry_of(factors, j, j));
  }
  int largest = factors.order - 1;
  for (int j = factors.order - 1; j >= 0; j--) {
    double sum = x[j];
    for (int i = j + 1; i < factors.order; i++) {
      const double entry = ga_entry_of(factors, i, j);
      sum += (bounds ? fabs(entry) : -entry) * x[i];
    }
    x[j] = sum;
    largest = fabs(sum) < fabs(x[largest]) ? largest : j;
  }
  return largest;
}

// The inverse's 1-norm by the method that ops/condition.c describes. `x` is room for a column.
GA_RULE double ga_estimate_inverse_norm(ga_square factors, double *x) {
  const int order = factors.order;
  const int most_rounds = 5;
  for (int i = 0; i < order; i++) {
    x[i] = (i % 2 == 0 ? 1 : -1) * (1 + i / fmax(order - 1.0, 1.0));
  }
  const double alternating = ga_apply_inverse(factors, x) / (1.5 * order);
  double best = 0;
  int place = -1;
  for (int round = 0; round < most_rounds; round++) {
    for (int i = 0; i < order; i++) {
      x[i] = place < 0 ? 1.0 / order : i == place;
    }
    const double norm = ga_apply_inverse(factors, x);
    if (!ga_is_finite(norm + alternating)) {
      return GA_INFINITY;
    }
    if (norm <= best) {
      break;
    }
    best = norm;
    for (int i = 0; i < order; i++) {
      x[i] = x[i] < 0 ? -1 : 1;
    }
    place = ga_apply_turned_inverse(factors, false, x);
  }
  return fmax(best, alternating);
}

// Whether base R would solve with it. A quick bound settles most.
GA_RULE bool ga_is_solvable(ga_square factors, double norm, double tolerance, double *x) {
  for (int i = 0; i < factors.order; i++) {
    if (ga_entry_of(factors, i, i) == 0 || !ga_is_finite(norm)) {
      return false;
    }
    x[i] = 1;
  }
  const int largest = ga_apply_turned_inverse(factors, true, x);
  return tolerance == 0 || norm * x[largest] * tolerance < 1 ||
         norm * ga_estimate_inverse_norm(factors, x) * tolerance <= 1;
}

#endif
