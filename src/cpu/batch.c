// Batches of small matrices. A thread works on one at a time, in doubles, by plain loops: at these
// sizes a call of the BLAS or LAPACK costs more than the arithmetic.
#include "cpu/cpu.h"

// Multiply-adds in one product, from which the BLAS is quicker.
#define LEAST_FOR_BLAS 1000

// ---- Products ----

typedef struct {
  ga_product plan;
  ga_view a;
  ga_view b;
  ga_view result;
} multiplying;

GA_SPECIALISED void multiply_as(const multiplying *work, int64_t number, ga_dtype dtype) {
  const ga_product plan = work->plan;
  const void *a = ga_matrix_of(work->a, plan.rows * plan.depth, number).data;
  const void *b = ga_matrix_of(work->b, plan.depth * plan.columns, number).data;
  void *c = ga_matrix_of(work->result, plan.rows * plan.columns, number).data;
  for (int64_t j = 0; j < plan.columns; j++) {
    for (int64_t i = 0; i < plan.rows; i++) {
      double sum = 0;
      for (int64_t k = 0; k < plan.depth; k++) {
        sum += ga_load(a, dtype, ga_offset_a(&plan, i, k)) *
               ga_load(b, dtype, ga_offset_b(&plan, k, j));
      }
      ga_store(c, dtype, i + plan.rows * j, sum);
    }
  }
}

static uint32_t multiply_range(const void *argument, int64_t begin, int64_t end) {
  const multiplying *work = argument;
  for (int64_t number = begin; number < end; number++) {
    if (work->result.dtype == GA_F64) {
      multiply_as(work, number, GA_F64);
    } else {
      multiply_as(work, number, GA_F32);
    }
  }
  return 0;
}

ga_status ga_cpu_batch_matmul(ga_job *job, const ga_product *plan, ga_view a, ga_view b,
                              ga_view result) {
  const int64_t size = plan->rows * plan->columns;
  const double effort = (double)size * (double)plan->depth;
  if (effort >= LEAST_FOR_BLAS && (result.dtype == GA_F64 || GA_HAVE_SBLAS)) {
    return ga_cpu_blas_batch(job, plan, a, b, result);
  }
  const multiplying work = {*plan, a, b, result};
  return ga_cpu_parallel(result.length / size, 4 * (int64_t)effort, multiply_range, &work, NULL);
}

// ---- Factors ----

typedef struct {
  ga_batch_plan plan;
  ga_view a;
  ga_view result;
  int32_t *failures;
} factoring;

GA_SPECIALISED void subtract_multiple(double *restrict to, const double *restrict from,
                                      double factor, int begin, int end) {
  for (int i = begin; i < end; i++) {
    to[i] -= factor * from[i];
  }
}

GA_SPECIALISED void exchange(double *x, int i, int j) {
  const double kept = x[i];
  x[i] = x[j];
  x[j] = kept;
}

// With partial pivoting. It stops at a pivot of zero.
GA_SPECIALISED void factor_lu(double *a, int order, int *pivots) {
  for (int k = 0; k < order; k++) {
    double *column = a + (ptrdiff_t)order * k;
    double largest = fabs(column[k]);
    int pivot = k;
    for (int i = k + 1; i < order; i++) {
      pivot = fabs(column[i]) > largest ? i : pivot;
      largest = fabs(column[i]) > largest ? fabs(column[i]) : largest;
    }
    pivots[k] = pivot;
    if (largest == 0) {
      return;
    }
    for (int j = 0; j < order; j++) {
      exchange(a + (ptrdiff_t)order * j, k, pivot);
    }
    const double divisor = column[k];
    for (int i = k + 1; i < order; i++) {
      column[i] /= divisor;
    }
    for (int j = k + 1; j < order; j++) {
      subtract_multiple(a + (ptrdiff_t)order * j, column, a[k + order * j], k + 1, order);
    }
  }
}

// Leaves the lower factor, whose columns are the quicker to work on.
GA_SPECIALISED bool factor_cholesky(double *a, int order) {
  for (int k = 0; k < order; k++) {
    double *column = a + (ptrdiff_t)order * k;
    for (int i = k + 1; i < order; i++) {
      column[i] = a[k + order * i];
    }
    for (int j = 0; j < k; j++) {
      subtract_multiple(column, a + (ptrdiff_t)order * j, a[k + order * j], k, order);
    }
    if (!(column[k] > 0 && ga_is_finite(column[k]))) {
      return false;
    }
    const double root = sqrt(column[k]);
    for (int i = k + 1; i < order; i++) {
      column[i] /= root;
    }
    column[k] = root;
  }
  return true;
}

GA_SPECIALISED void load_all(ga_view from, int64_t first, int count, double *to) {
  if (from.dtype == GA_F64) {
    memcpy(to, (const double *)from.data + first, ga_bytes(GA_F64, count));
    return;
  }
  for (int i = 0; i < count; i++) {
    to[i] = ga_load(from.data, GA_F32, first + i);
  }
}

// `a` holds the matrix, and `x` is room for a column.
GA_SPECIALISED bool find_result(const ga_batch_plan *plan, int order, double *a, double *x,
                                ga_view result) {
  if (plan->kind == GA_BATCH_CHOLESKY) {
    const bool is_definite = factor_cholesky(a, order);
    for (int j = 0; j < order; j++) {
      for (int i = 0; i < order; i++) {
        ga_store(result.data, result.dtype, i + order * j, i <= j ? a[j + order * i] : 0);
      }
    }
    return is_definite;
  }
  const ga_square matrix = {a, GA_F64, order};
  const double norm = ga_norm_of(matrix);
  int pivots[GA_MOST_BATCH_ORDER];
  memset(pivots, 0, (size_t)order * sizeof(int));
  factor_lu(a, order, pivots);
  if (plan->kind == GA_BATCH_LOG_DETERMINANT) {
    ga_store(result.data, result.dtype, 0, ga_log_determinant(matrix));
    return ga_is_finite(norm);
  }
  if (!ga_is_solvable(matrix, norm, plan->tolerance, x)) {
    return false;
  }
  for (int64_t first = 0; first < result.length; first += order) {
    load_all(result, first, order, x);
    for (int k = 0; k < order; k++) {
      exchange(x, k, pivots[k]);
    }
    ga_apply_inverse(matrix, x);
    for (int i = 0; i < order; i++) {
      ga_store(result.data, result.dtype, first + i, x[i]);
    }
  }
  return true;
}

GA_SIMD static uint32_t factor_range(const void *argument, int64_t begin, int64_t end) {
  const factoring *work = argument;
  const int order = work->plan.order;
  double a[order * order];
  double x[GA_MOST_BATCH_ORDER] = {0};
  memset(a, 0, sizeof a);
  int32_t failures = 0;
  for (int64_t number = begin; number < end; number++) {
    const ga_view result =
        ga_matrix_of(work->result, work->result.length / work->plan.count, number);
    load_all(work->a, number * order * order, order * order, a);
    if (!find_result(&work->plan, order, a, x, result)) {
      failures++;
      for (int64_t i = 0; i < result.length; i++) {
        ga_store(result.data, result.dtype, i, GA_NA_F64);
      }
    }
  }
  __atomic_fetch_add(work->failures, failures, __ATOMIC_RELAXED);
  return 0;
}

ga_status ga_cpu_batch_factor(ga_job *job, const ga_batch_plan *plan, ga_view a, ga_view result,
                              int32_t *failures) {
  (void)job;
  *failures = 0;
  const factoring work = {*plan, a, result, failures};
  const int64_t cost = (int64_t)plan->order * plan->order * (plan->order + 4 * plan->sides + 16);
  return ga_cpu_parallel(plan->count, cost, factor_range, &work, NULL);
}
