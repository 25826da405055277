// The steps of a convolution in two dimensions.
#include "cpu/cpu.h"

// Outputs that are summed together in registers, and those that a thread takes at a time.
#define LANES 32
#define RUN 2048

// LANES outputs from row `i`, none of which reaches past the top or the bottom of the image.
GA_SPECIALISED void sum_lanes(const ga_plane_window *plan, const double *image, int64_t i,
                              int64_t j, double *out) {
  double sums[LANES] = {0};
  for (int64_t c = ga_first_kernel_column(plan, j); c < ga_end_kernel_column(plan, j); c++) {
    const double *x = image + (j - c) * plan->image.rows + i;
    const double *taps = plan->kernel.data + c * plan->kernel.rows;
    for (int64_t r = 0; r < plan->kernel.rows; r++) {
#pragma GCC unroll 32
      for (int lane = 0; lane < LANES; lane++) {
        sums[lane] += taps[r] * x[lane - r];
      }
    }
  }
  for (int lane = 0; lane < LANES; lane++) {
    out[lane] = sums[lane];
  }
}

// Rows from `first` up to `stop` of column `j`, which go to `out`.
GA_SPECIALISED void write_rows(const ga_plane_window *plan, int64_t plane, int64_t first,
                               int64_t stop, int64_t j, double *out) {
  const double *image = plan->image.data + plane * plan->image.rows * plan->image.columns;
  const int64_t low = ga_larger(first, ga_larger(plan->kernel.rows - 1, 0));
  const int64_t high = ga_smaller(stop, plan->image.rows);
  const bool whole =
      plan->kernel.data ? high - low >= LANES : high > low && j < plan->image.columns;
  if (whole && !plan->kernel.data) {
    memcpy(out + low - first, image + j * plan->image.rows + low, ga_bytes(GA_F64, high - low));
  }
  // The last lanes overlap those before them.
  for (int64_t i = low; whole && plan->kernel.data && i < high; i += LANES) {
    const int64_t from = ga_smaller(i, high - LANES);
    sum_lanes(plan, image, from, j, out + from - first);
  }
  for (int64_t i = first; i < (whole ? low : stop); i++) {
    out[i - first] = ga_plane_value(plan, plane, i, j);
  }
  for (int64_t i = high; whole && i < stop; i++) {
    out[i - first] = ga_plane_value(plan, plane, i, j);
  }
}

GA_SIMD static uint32_t write_plane_runs(const void *argument, int64_t begin, int64_t end) {
  const ga_plane_window plan = *(const ga_plane_window *)argument;
  const int64_t runs = ga_divide_up(plan.rows, RUN);
  for (int64_t run = begin; run < end; run++) {
    const int64_t column = run / runs;
    const int64_t i = run % runs * RUN;
    write_rows(&plan, column / plan.columns, plan.first_row + i,
               plan.first_row + ga_smaller(i + RUN, plan.rows),
               plan.first_column + column % plan.columns, plan.out + column * plan.pitch + i);
  }
  return 0;
}

ga_status ga_cpu_planes(ga_job *job, const ga_plane_window *plan) {
  (void)job;
  const int64_t taps = plan->kernel.rows * plan->kernel.columns;
  return ga_cpu_parallel(ga_divide_up(plan->rows, RUN) * plan->columns * plan->count,
                         ga_smaller(plan->rows, RUN) * (taps / 4 + 2), write_plane_runs, plan,
                         NULL);
}
