#include "signal/signal.h"

// The next few axes from `*axis`, less those of extent 1, which a transform leaves as they are.
static ga_transform next_axes(const ga_fourier *request, int *axis) {
  ga_transform group = {.direction = request->inverse ? GA_INVERSE : GA_FORWARD,
                        .batch = request->source.length};
  for (; *axis < request->rank; ++*axis) {
    const int64_t extent = (int64_t)request->extents[*axis];
    if (extent > 1 && group.rank == GA_TRANSFORM_AXES) {
      break;
    }
    if (extent > 1) {
      group.extents[group.rank++] = extent;
      group.batch /= extent;
    }
  }
  return group;
}

// With more axes than a backend takes, each group in turn is transformed and then moved to the
// end, which leaves them all in their own order. There is then no batch.
static ga_status transform_axes(ga_job *job, const ga_fourier *request, ga_view x, ga_view result) {
  const ga_backend *backend = job->device->backend;
  int axis = 0;
  ga_transform group = next_axes(request, &axis);
  if (group.rank == 0) {
    return ga_job_cast(job, x, result);
  }
  if (axis == request->rank) {
    return backend->fft(job, &group, x, result);
  }
  ga_view transformed;
  GA_TRY(ga_job_temporary(job, x.dtype, x.length, &transformed));
  for (; group.rank > 0; group = next_axes(request, &axis)) {
    GA_TRY(backend->fft(job, &group, x, transformed));
    GA_TRY(backend->transpose(job, x.length / group.batch, transformed, result));
    x = result;
  }
  return GA_OK;
}

static ga_status fourier_task(ga_job *job, void *argument) {
  ga_fourier *request = argument;
  const ga_dtype dtype = ga_complex_dtype(request->source.dtype);
  ga_view result;
  GA_TRY(ga_signal_open_result(job, &request->call, dtype, request->source.length, &result));
  if (result.length == 0) {
    return GA_OK;
  }
  ga_view x;
  GA_TRY(ga_job_stage_as(job, &request->source, dtype, &x));
  GA_TRY(transform_axes(job, request, x, result));
  return ga_signal_close_result(job, &request->call, result);
}

ga_status ga_fft(ga_fourier *request, ga_array *result) {
  const ga_work work = {request->call.name, "fft", fourier_task, request};
  return ga_signal_run(&request->call, work, &request->source, 1, result);
}

ga_status ga_segment_spectra(ga_job *job, ga_convolution *plan, ga_buffer **spectra) {
  const ga_transform forward = {GA_FROM_REAL, 1, {plan->size}, plan->segments * plan->signal.count};
  ga_view pieces;
  GA_TRY(ga_job_temporary(job, plan->dtype, plan->size * forward.batch, &pieces));
  GA_TRY(ga_job_allocate(job, ga_complex_dtype(plan->dtype), (plan->size / 2 + 1) * forward.batch,
                         spectra));
  plan->step = GA_SPLIT;
  plan->pieces = pieces.data;
  GA_TRY(job->device->backend->convolve(job, plan));
  return job->device->backend->fft(job, &forward, pieces, (*spectra)->view);
}
