// Gather and scatter.
#include "core/selection.h"
#include "cuda/gpu.h"

// Selections of one or two axes get kernels whose loop over the axes is unrolled.
static ga_status index_kernel(ga_device *device, const ga_selection *selection, ga_dtype dtype,
                              const char *name, CUfunction *kernel) {
  const int most_axes = selection->rank <= 2 ? 2 : GA_MAX_AXES;
  return ga_cuda_file_kernel(device, "index", dtype, most_axes, name, kernel);
}

ga_status ga_cuda_gather(ga_job *job, const ga_selection *selection, ga_view x, ga_view result) {
  CUfunction kernel = NULL;
  GA_TRY(index_kernel(job->device, selection, x.dtype, "gather", &kernel));
  void *arguments[] = {(void *)selection, &x.data, &result.data, &result.length};
  const int64_t threads = ga_divide_up(result.length, GA_GATHER_DEPTH);
  return ga_cuda_launch(job->device, kernel, ga_blocks_for(threads), arguments);
}

// Threads write in no order. So of the subscripts that name one position, all but the last are
// made NA first. An element's last write is the one that is last along every axis.
static ga_status keep_last_subscripts(ga_job *job, ga_axis *axis) {
  static const char *const steps[] = {"forget_writers", "find_last_writers", "keep_last_writers"};
  void *last_writers = NULL;
  ga_view kept;
  GA_TRY(ga_job_scratch(job, (size_t)axis->extent * sizeof(uint64_t), &last_writers));
  GA_TRY(ga_job_temporary(job, axis->index_dtype, axis->count, &kept));
  void *arguments[] = {axis, &last_writers, &kept.data};
  for (int step = 0; step < GA_COUNT_OF(steps); step++) {
    CUfunction kernel = NULL;
    GA_TRY(ga_cuda_file_kernel(job->device, "subscripts", kept.dtype, 0, steps[step], &kernel));
    GA_TRY(ga_cuda_launch(job->device, kernel, ga_blocks_for(axis->count), arguments));
  }
  axis->index = kept.data;
  return GA_OK;
}

ga_status ga_cuda_scatter(ga_job *job, const ga_selection *selection, ga_view values, ga_view x) {
  ga_selection distinct = *selection;
  // With one value, it does not matter which write wins.
  for (int a = 0; values.length > 1 && a < distinct.rank; a++) {
    if (distinct.axes[a].may_repeat) {
      GA_TRY(keep_last_subscripts(job, &distinct.axes[a]));
    }
  }
  CUfunction kernel = NULL;
  GA_TRY(index_kernel(job->device, selection, x.dtype, "scatter", &kernel));
  int64_t count = ga_selection_count(selection);
  void *arguments[] = {&distinct, &values.data, &values.length, &x.data, &count};
  return ga_cuda_launch(job->device, kernel, ga_blocks_for(count), arguments);
}
