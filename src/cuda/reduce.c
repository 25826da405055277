// A reduction is one kernel if there are enough results to fill the device. Otherwise the removed
// axis is cut into parts, and a second kernel merges them in a fixed order.
#include "cuda/gpu.h"

// Resident threads to aim for on each multiprocessor.
#define THREADS_WANTED 2048

// Elements for each thread, below which a part costs more to merge than to read.
#define LEAST_SHARE 16

// A shorter run than this would leave most of a warp idle.
#define LEAST_WARP_RUN 64

// Bounds the merge, which has only one block for each result.
#define MOST_PARTS 16384

// Up to this many parts, one thread merges them sooner than a block does.
#define FEW_PARTS 32

ga_status ga_cuda_reduce(ga_job *job, const ga_reduction *plan, ga_view x, ga_view result) {
  ga_device *device = job->device;
  ga_gpu_state *state = ga_state_of(device);
  const int accumulator = (int)ga_accumulator_of(plan->reducer);
  const bool by_warps = plan->inner == 1 && plan->length >= LEAST_WARP_RUN;
  const int64_t team = by_warps ? GA_WARP : 1;
  const int64_t to_fill = (int64_t)state->multiprocessors * THREADS_WANTED / (result.length * team);
  const int64_t worthwhile = ga_smaller(plan->length / (team * LEAST_SHARE), MOST_PARTS);
  int64_t parts = ga_larger(ga_smaller(to_fill, worthwhile), 1);

  // Only these can warn, so only these make the host wait.
  const bool overflows = plan->reducer == GA_SUM && result.dtype == GA_I32;
  const bool empties = plan->skip_missing && (plan->reducer == GA_MIN || plan->reducer == GA_MAX);
  uint32_t *flags = overflows || empties ? &job->flags : NULL;

  void *partials = NULL;
  if (parts > 1) {
    GA_TRY(ga_job_scratch(job, (size_t)(result.length * parts) * sizeof(ga_partial), &partials));
  }
  bool wraps = device->backend->wraps_i32;
  void *arguments[] = {(void *)plan, &wraps,       &x.data,      &parts,
                       &partials,    &result.data, &state->flags};
  CUfunction kernel = NULL;
  GA_TRY(ga_cuda_file_kernel(device, "reduce", x.dtype, accumulator,
                             by_warps ? "reduce_by_warps" : "reduce_by_threads", &kernel));
  const int64_t blocks = ga_blocks_for(result.length * parts * team);
  if (parts == 1) {
    return ga_cuda_launch_flagged(device, kernel, blocks, arguments, flags);
  }
  GA_TRY(ga_cuda_launch(device, kernel, blocks, arguments));
  const bool few = parts <= FEW_PARTS;
  GA_TRY(ga_cuda_file_kernel(device, "reduce", x.dtype, accumulator,
                             few ? "merge_by_threads" : "merge_by_blocks", &kernel));
  return ga_cuda_launch_flagged(device, kernel, few ? ga_blocks_for(result.length) : result.length,
                                arguments, flags);
}
