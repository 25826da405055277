// Gather and scatter.
#include "base/selection.h"
#include "cuda/gpu.h"

// Selections of one or two axes get kernels whose loop over the axes is unrolled.
static ga_kernel_file index_file(ga_device *device, const ga_selection *selection, ga_dtype dtype) {
  return (ga_kernel_file){device, "index", dtype, selection->rank <= 2 ? 2 : GA_MAX_AXES};
}

// As the kernels take it.
typedef struct {
  int64_t start;
  int rank;
  ga_gpu_axis axes[GA_MAX_AXES];
} gpu_selection;

static void prepare(const ga_selection *selection, gpu_selection *prepared) {
  prepared->start = selection->start;
  prepared->rank = selection->rank;
  for (int a = 0; a < selection->rank; a++) {
    prepared->axes[a] = (ga_gpu_axis){selection->axes[a], ga_divisor_of(selection->axes[a].count)};
  }
}

ga_status ga_cuda_gather(ga_job *job, const ga_selection *selection, ga_view x, ga_view result) {
  const ga_kernel_file file = index_file(job->device, selection, x.dtype);
  gpu_selection chosen;
  prepare(selection, &chosen);
  void *arguments[] = {&chosen, &x.data, &result.data, &result.length};
  const int64_t threads = ga_divide_up(result.length, GA_GATHER_DEPTH);
  return ga_cuda_run(file, "gather", ga_blocks_for(threads), arguments, NULL);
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
  const ga_kernel_file file = {job->device, "subscripts", kept.dtype, 0};
  for (int step = 0; step < GA_COUNT_OF(steps); step++) {
    GA_TRY(ga_cuda_run(file, steps[step], ga_blocks_for(axis->count), arguments, NULL));
  }
  axis->index = kept.data;
  return GA_OK;
}

// `old` may be null.
static ga_status scatter(ga_job *job, const ga_selection *selection, ga_view values, ga_view x,
                         void *old) {
  gpu_selection distinct;
  prepare(selection, &distinct);
  // With one value, it does not matter which write wins.
  for (int a = 0; values.length > 1 && a < distinct.rank; a++) {
    if (distinct.axes[a].axis.may_repeat) {
      GA_TRY(keep_last_subscripts(job, &distinct.axes[a].axis));
    }
  }
  const ga_kernel_file file = index_file(job->device, selection, x.dtype);
  int64_t count = ga_selection_count(selection);
  ga_divisor value_count = ga_divisor_of(values.length);
  void *arguments[] = {&distinct, &values.data, &value_count, &x.data, &count, &old};
  return ga_cuda_run(file, "scatter", ga_blocks_for(count), arguments, NULL);
}

ga_status ga_cuda_scatter(ga_job *job, const ga_selection *selection, ga_view values, ga_view x) {
  return scatter(job, selection, values, x, NULL);
}

// One launch does both, unless a thread might read an element that another has written.
ga_status ga_cuda_exchange(ga_job *job, const ga_selection *selection, ga_view values, ga_view x,
                           ga_view old) {
  if (!ga_selection_may_repeat(selection)) {
    return scatter(job, selection, values, x, old.data);
  }
  GA_TRY(ga_cuda_gather(job, selection, x, old));
  return ga_cuda_scatter(job, selection, values, x);
}
