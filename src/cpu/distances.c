// Distances between the rows of a matrix, and from them to a few centres.
#include "cpu/cpu.h"

// The most rows whose distances are found together, while a strip of the others is in the cache.
#define BLOCK 64

// Distances from one row that are accumulated side by side.
#define STRIP 256

// A power, in additions.
#define POWER_COST 64

// The most work in an item, unless one row has more. R can interrupt only between items.
#define ITEM_WORK ((int64_t)1 << 24)

typedef struct {
  ga_distances plan;
  const double *x;
  ga_view result;
  int64_t block; // rows in a block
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

// An item is a block of rows and one strip, which they share while it is in the cache. Items past
// the last row are empty.
GA_SIMD static uint32_t measure_blocks(const void *argument, int64_t begin, int64_t end) {
  const measuring *work = argument;
  const int64_t rows = work->plan.rows;
  const int64_t strips = ga_divide_up(rows, STRIP);
  for (int64_t item = begin; item < end; item++) {
    const int64_t start = item / strips * work->block;
    const int64_t top = start + item % strips * STRIP;
    const int64_t stop = top < rows ? ga_smaller(start + work->block, rows) : start;
    for (int64_t from = start; from < stop; from++) {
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
  return 0;
}

ga_status ga_cpu_distances(ga_job *job, const ga_distances *plan, ga_view x, ga_view result) {
  (void)job;
  const int64_t each = plan->metric == GA_MINKOWSKI ? POWER_COST : 1;
  const int64_t row_cost = ga_smaller(plan->rows, STRIP) * (plan->columns + 4) * each / 2;
  const int64_t block = ga_larger(ga_smaller(ITEM_WORK / ga_larger(row_cost, 1), BLOCK), 1);
  const measuring work = {*plan, x.data, result, block};
  const int64_t items = ga_divide_up(plan->rows, block) * ga_divide_up(plan->rows, STRIP);
  return ga_cpu_parallel(items, block * row_cost, measure_blocks, &work, NULL);
}

// ---- Nearest centres ----

typedef struct {
  ga_view x;
  ga_view centres;
  ga_view result;
} assigning;

// Rows whose sums stay in registers.
#define ROWS_AT_ONCE 16

GA_SPECIALISED void assign_rows(const assigning *work, int64_t first, int count) {
  const int64_t rows = work->result.length;
  const int64_t columns = work->x.length / rows;
  const int64_t centres = work->centres.length / columns;
  double least[ROWS_AT_ONCE];
  double chosen[ROWS_AT_ONCE];
  for (int i = 0; i < count; i++) {
    least[i] = GA_INFINITY;
    chosen[i] = 1;
  }
  for (int64_t centre = 0; centre < centres; centre++) {
    double sums[ROWS_AT_ONCE] = {0};
    for (int64_t k = 0; k < columns; k++) {
      const double *column = (const double *)work->x.data + first + rows * k;
      const double own = ((const double *)work->centres.data)[centre + centres * k];
      GA_UNROLL for (int i = 0; i < count; i++) {
        sums[i] += (column[i] - own) * (column[i] - own);
      }
    }
#pragma omp simd
    for (int i = 0; i < count; i++) {
      chosen[i] = sums[i] < least[i] ? (double)(centre + 1) : chosen[i];
      least[i] = sums[i] < least[i] ? sums[i] : least[i];
    }
  }
  for (int i = 0; i < count; i++) {
    ((int32_t *)work->result.data)[first + i] = (int32_t)chosen[i];
  }
}

GA_SIMD static uint32_t assign_range(const void *argument, int64_t begin, int64_t end) {
  for (; begin + ROWS_AT_ONCE <= end; begin += ROWS_AT_ONCE) {
    assign_rows(argument, begin, ROWS_AT_ONCE);
  }
  for (; begin < end; begin++) {
    assign_rows(argument, begin, 1);
  }
  return 0;
}

ga_status ga_cpu_nearest(ga_job *job, ga_view x, ga_view centres, ga_view result) {
  (void)job;
  const assigning work = {x, centres, result};
  return ga_cpu_parallel(result.length, centres.length, assign_range, &work, NULL);
}
