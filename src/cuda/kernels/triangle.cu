// Square matrices from one triangle, and distances. VARIANT is the kind, or the metric.
#include "cuda/kernels/common.cu"
#include "shared/triangle.h"

// A block fills a 32 x 32 square. The mirrored half is read across rows, but each line that it
// touches is wholly used by the same block, from the first-level cache.
GA_KERNEL fill_square(const element *__restrict__ x, const int64_t order,
                      element *__restrict__ out) {
  const int64_t down = ga_divide_up(order, GA_WARP);
  for (int64_t tile = blockIdx.x; tile < down * down; tile += gridDim.x) {
    const int64_t row = tile % down * GA_WARP + ga_lane();
#pragma unroll
    for (int step = 0; step < GA_WARP; step += GA_WARPS) {
      const int64_t column = tile / down * GA_WARP + step + threadIdx.x / GA_WARP;
      if (row < order && column < order) {
        const int64_t source = ga_triangle_source((ga_triangle_kind)VARIANT, order, row, column);
        out[row + order * column] = source == GA_NOWHERE ? element(0) : x[source];
      }
    }
  }
}

// A thread measures from one row to a band of rows, which the whole block reads at once.
GA_KERNEL measure(const ga_distances plan, const double *__restrict__ x,
                  element *__restrict__ out) {
  constexpr ga_metric metric = (ga_metric)VARIANT;
  const int64_t down = ga_divide_up(plan.rows, GA_BLOCK);
  const int64_t tiles = down * ga_divide_up(plan.rows, GA_DISTANCE_BAND);
  for (int64_t tile = blockIdx.x; tile < tiles; tile += gridDim.x) {
    const int64_t row = tile % down * GA_BLOCK + threadIdx.x;
    const int64_t first = tile / down * GA_DISTANCE_BAND;
    if (row >= plan.rows || row <= first) {
      continue;
    }
    double totals[GA_DISTANCE_BAND] = {};
    double used[GA_DISTANCE_BAND] = {};
    for (const double *column = x; column < x + plan.rows * plan.columns; column += plan.rows) {
      const double own = column[row];
#pragma unroll
      for (int b = 0; b < GA_DISTANCE_BAND; b++) {
        const double other = column[ga_smaller(first + b, plan.rows - 1)];
        ga_distance_take(metric, plan.power, own, other, &totals[b], &used[b]);
      }
    }
#pragma unroll
    for (int b = 0; b < GA_DISTANCE_BAND; b++) {
      if (first + b < row) {
        ga_store(out, DTYPE, ga_packed_offset(plan.rows, row, first + b),
                 ga_distance_finish(metric, &plan, totals[b], used[b]));
      }
    }
  }
}
