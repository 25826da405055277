// Sums over a moving window: resampling, and convolution in two dimensions.
#include "core/host.h"
#include "signal/signal.h"

// The fewest outputs of an image that are worth transforms of their own.
#define LEAST_STRIP (1 << 14)

ga_status ga_compute_resampling(ga_job *job, const ga_wide_work *work, const ga_view *operands,
                                void *out) {
  ga_resampling plan = *(const ga_resampling *)work->plan;
  plan.x = operands[0].data;
  plan.bank = operands[1].data;
  plan.out = out;
  return job->device->backend->resample(job, &plan);
}

static ga_plane_window staged_window(const ga_wide_work *work, const ga_view *operands, void *out) {
  ga_plane_window window = *(const ga_plane_window *)work->plan;
  window.image.data = operands[0].data;
  window.kernel.data = operands[1].data;
  window.out = out;
  return window;
}

ga_status ga_compute_plane_sums(ga_job *job, const ga_wide_work *work, const ga_view *operands,
                                void *out) {
  const ga_plane_window plan = staged_window(work, operands, out);
  return job->device->backend->planes(job, &plan);
}

// Each plane as one column, from `rows` of each of its own.
static ga_status unrolled(ga_job *job, ga_plane plane, int64_t count, int64_t first_row,
                          int64_t rows, ga_columns *columns) {
  ga_plane_window copy = {.image = plane,
                          .count = count,
                          .first_row = first_row,
                          .rows = rows,
                          .columns = plane.columns,
                          .pitch = rows};
  *columns = (ga_columns){NULL, rows * plane.columns, count};
  GA_TRY(ga_job_scratch(job, ga_bytes(GA_F64, columns->length * count), (void **)&copy.out));
  columns->data = copy.out;
  return job->device->backend->planes(job, &copy);
}

// With the rows above it that the kernel reaches, a window is a convolution in one dimension. Only
// the outputs in those rows mix with the next column, and they are dropped.
static ga_status convolve_unrolled(ga_job *job, ga_plane_window window) {
  const int64_t above = window.kernel.rows - 1;
  const int64_t rows = window.rows + above;
  ga_convolution plan = {.dtype = GA_F64,
                         .channels = window.count,
                         .first = rows * window.first_column,
                         .count = rows * window.columns};
  GA_TRY(unrolled(job, window.image, window.count, window.first_row - above, rows, &plan.signal));
  GA_TRY(unrolled(job, window.kernel, 1, 0, rows, &plan.taps));
  GA_TRY(ga_job_scratch(job, ga_bytes(GA_F64, plan.count * plan.channels), &plan.out));
  GA_TRY(ga_convolve_columns(job, &plan));
  window.image = (ga_plane){plan.out, rows, window.columns};
  window.kernel = (ga_plane){0};
  window.first_row = above;
  window.first_column = 0;
  return job->device->backend->planes(job, &window);
}

// On the CPU a strip of a few kernels' height at a time keeps the transforms short.
ga_status ga_compute_plane_spectra(ga_job *job, const ga_wide_work *work, const ga_view *operands,
                                   void *out) {
  const ga_plane_window all = staged_window(work, operands, out);
  if (!ga_is_cpu(job->device)) {
    return convolve_unrolled(job, all);
  }
  const int64_t tallest = ga_larger(3 * all.kernel.rows + 2, LEAST_STRIP / all.columns);
  const int64_t height = ga_divide_up(all.rows, ga_divide_up(all.rows, tallest));
  for (int64_t plane = 0; plane < all.count; plane++) {
    for (int64_t row = 0; row < all.rows; row += height) {
      ga_plane_window strip = all;
      strip.count = 1;
      strip.image.data += plane * all.image.rows * all.image.columns;
      strip.first_row += row;
      strip.rows = ga_smaller(height, all.rows - row);
      strip.out += plane * all.pitch * all.columns + row;
      ga_job part = ga_job_part(job);
      GA_TRY(ga_job_end_part(job, &part, convolve_unrolled(&part, strip)));
      GA_TRY(ga_host_check_interrupt());
    }
  }
  return GA_OK;
}
