// Square matrices from one triangle, and distances.
#include "cpu/cpu.h"

// The mirrored half is read across rows, so it is filled in squares that stay in the cache.
#define BLOCK 64

// Distances from one row that are accumulated side by side.
#define STRIP 256

typedef struct {
  ga_triangle_kind kind;
  int64_t order;
  ga_view x;
  ga_view result;
} filling;

GA_SPECIALISED void fill_columns(const filling *work, int64_t first, ga_triangle_kind kind,
                                 size_t size) {
  static const ga_scalar zero = {0};
  const int64_t order = work->order;
  const void *x = work->x.data;
  void *restrict to = work->result.data;
  for (int64_t top = 0; top < order; top += BLOCK) {
    for (int64_t column = first; column < ga_smaller(first + BLOCK, order); column++) {
      for (int64_t row = top; row < ga_smaller(top + BLOCK, order); row++) {
        const int64_t source = ga_triangle_source(kind, order, row, column);
        const bool there = source != GA_NOWHERE;
        ga_move(to, row + order * column, there ? x : &zero, there ? source : 0, size);
      }
    }
  }
}

static uint32_t fill_blocks(const void *argument, int64_t begin, int64_t end) {
  const filling *work = argument;
  for (int64_t block = begin; block < end; block++) {
    if (work->x.dtype != GA_F64) {
      fill_columns(work, block * BLOCK, work->kind, sizeof(float));
    } else if (work->kind == GA_UNPACK_LOWER) {
      fill_columns(work, block * BLOCK, GA_UNPACK_LOWER, sizeof(double));
    } else {
      fill_columns(work, block * BLOCK, work->kind, sizeof(double));
    }
  }
  return 0;
}

ga_status ga_cpu_triangle(ga_job *job, ga_triangle_kind kind, int64_t order, ga_view x,
                          ga_view result) {
  (void)job;
  const filling work = {kind, order, x, result};
  return ga_cpu_parallel(ga_divide_up(order, BLOCK), 4 * order * ga_smaller(order, BLOCK),
                         fill_blocks, &work, NULL);
}

// ---- Distances ----

typedef struct {
  ga_distances plan;
  const double *x;
  ga_view result;
} measuring;

// From row `from` to `count` rows, starting with `first`.
GA_SPECIALISED void measure_strip(const measuring *work, ga_metric metric, int64_t from,
                                  int64_t first, int count) {
  const ga_distances plan = work->plan;
  double totals[STRIP] = {0};
  double used[STRIP] = {0};
  for (int64_t k = 0; k < plan.columns; k++) {
    const double *column = work->x + plan.rows * k;
    const double own = column[from];
#pragma omp simd
    for (int i = 0; i < count; i++) {
      ga_distance_take(metric, plan.power, column[first + i], own, &totals[i], &used[i]);
    }
  }
#pragma omp simd
  for (int i = 0; i < count; i++) {
    totals[i] = ga_distance_finish(metric, &plan, totals[i], used[i]);
  }
  const int64_t offset = ga_packed_offset(plan.rows, first, from);
  for (int i = 0; i < count; i++) {
    ga_store(work->result.data, work->result.dtype, offset + i, totals[i]);
  }
}

// An item is a block of rows, which share each strip while it is in the cache.
GA_SIMD static uint32_t measure_blocks(const void *argument, int64_t begin, int64_t end) {
  const measuring *work = argument;
  const int64_t rows = work->plan.rows;
  for (int64_t block = begin; block < end; block++) {
    for (int64_t top = block * BLOCK; top < rows; top += STRIP) {
      for (int64_t from = block * BLOCK; from < ga_smaller((block + 1) * BLOCK, rows); from++) {
        const int64_t first = ga_larger(top, from + 1);
        const int count = (int)(ga_smaller(top + STRIP, rows) - first);
        if (work->plan.metric == GA_EUCLIDEAN) {
          measure_strip(work, GA_EUCLIDEAN, from, first, count);
        } else if (work->plan.metric == GA_MANHATTAN) {
          measure_strip(work, GA_MANHATTAN, from, first, count);
        } else {
          measure_strip(work, work->plan.metric, from, first, count);
        }
      }
    }
  }
  return 0;
}

ga_status ga_cpu_distances(ga_job *job, const ga_distances *plan, ga_view x, ga_view result) {
  (void)job;
  const measuring work = {*plan, x.data, result};
  const int64_t cost = ga_smaller(plan->rows, BLOCK) * plan->rows * (plan->columns + 4) / 4;
  return ga_cpu_parallel(ga_divide_up(plan->rows, BLOCK), cost, measure_blocks, &work, NULL);
}
