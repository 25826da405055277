// Sums over a moving window: resampling, and convolution in two dimensions.
#include "signal/signal.h"

ga_status ga_compute_resampling(ga_job *job, const ga_wide_work *work, const ga_view *operands,
                                void *out) {
  ga_resampling plan = *(const ga_resampling *)work->plan;
  plan.x = operands[0].data;
  plan.bank = operands[1].data;
  plan.out = out;
  return job->device->backend->resample(job, &plan);
}

ga_status ga_compute_plane_sums(ga_job *job, const ga_wide_work *work, const ga_view *operands,
                                void *out) {
  ga_plane_window plan = *(const ga_plane_window *)work->plan;
  plan.image.data = operands[0].data;
  plan.kernel.data = operands[1].data;
  plan.out = out;
  return job->device->backend->planes(job, &plan);
}

// Each plane as one column, with zeros that bring its own columns to `rows`.
static ga_status unrolled(ga_job *job, ga_plane plane, int64_t count, int64_t rows,
                          ga_columns *columns) {
  ga_plane_window copy = {.image = plane, .count = count, .rows = rows, .columns = plane.columns};
  *columns = (ga_columns){NULL, rows * plane.columns, count};
  GA_TRY(ga_job_scratch(job, ga_bytes(GA_F64, columns->length * count), (void **)&copy.out));
  columns->data = copy.out;
  return job->device->backend->planes(job, &copy);
}

// With room under each column for its whole tail, it is a convolution in one dimension.
ga_status ga_compute_plane_spectra(ga_job *job, const ga_wide_work *work, const ga_view *operands,
                                   void *out) {
  ga_plane_window window = *(const ga_plane_window *)work->plan;
  window.image.data = operands[0].data;
  window.kernel.data = operands[1].data;
  const int64_t rows = window.image.rows + window.kernel.rows - 1;
  ga_convolution plan = {.dtype = GA_F64,
                         .channels = window.count,
                         .first = rows * window.first_column,
                         .count = rows * window.columns};
  GA_TRY(unrolled(job, window.image, window.count, rows, &plan.signal));
  GA_TRY(unrolled(job, window.kernel, 1, rows, &plan.taps));
  GA_TRY(ga_job_scratch(job, ga_bytes(GA_F64, plan.count * plan.channels), &plan.out));
  GA_TRY(ga_convolve_columns(job, &plan));
  window.image = (ga_plane){plan.out, rows, window.columns};
  window.kernel = (ga_plane){0};
  window.first_column = 0;
  window.out = out;
  return job->device->backend->planes(job, &window);
}
