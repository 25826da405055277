// Distances between the rows of a matrix.
#include "cpu/cpu.h"

// Rows whose distances are found together, while a strip of the others is in the cache.
#define BLOCK 64

// Distances from one row that are accumulated side by side.
#define STRIP 256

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
