// A reduction is one kernel if there are enough results to fill the device. Otherwise the removed
// axis is cut into parts, and a second kernel merges them in a fixed order.
#include "cuda/gpu.h"

// Elements for each thread, below which a part costs more to merge than to read.
#define LEAST_SHARE 16

// A run this short is read sooner than a merge is launched.
#define LONGEST_WHOLE_RUN 64

// Bounds the merge, which has only one block for each result.
#define MOST_PARTS 16384

// Up to this many parts, one thread merges them sooner than a block does.
#define FEW_PARTS 32

// Only these can warn, so only these make the host wait.
static bool can_warn(const ga_reduction *plan) {
  const bool overflows = plan->reducer == GA_SUM && plan->result_dtype == GA_I32;
  const bool empties = plan->skip_missing && (plan->reducer == GA_MIN || plan->reducer == GA_MAX);
  return overflows || empties;
}

static ga_status find(const ga_job *job, const char *name, const ga_reduction *plan, ga_dtype dtype,
                      ga_kernel *kernel) {
  const ga_kernel_file file = {job->device, "reduce", dtype, (int)ga_accumulator_of(plan->reducer)};
  return ga_cuda_find(file, name, kernel);
}

ga_status ga_cuda_merge_partials(ga_job *job, const ga_reduction *plan, void *partials,
                                 int64_t parts, ga_view result) {
  const bool few = parts <= FEW_PARTS;
  ga_kernel kernel;
  GA_TRY(find(job, few ? "merge_by_threads" : "merge_by_blocks", plan, GA_F64, &kernel));
  ga_reducing_task task = {*plan, parts, partials, result.data, job->device->backend->wraps_i32};
  void *arguments[] = {&task, &ga_state_of(job->device)->flags};
  return ga_cuda_launch(kernel, few ? ga_blocks_for(result.length) : result.length, arguments,
                        can_warn(plan) ? &job->flags : NULL);
}

int64_t ga_cuda_parts(const ga_device *device, int64_t results, int64_t length, int64_t team) {
  const int64_t threads =
      (int64_t)ga_state_of(device)->multiprocessors * GA_REDUCING_BLOCKS * GA_BLOCK;
  const int64_t worthwhile =
      length <= LONGEST_WHOLE_RUN ? 1 : ga_smaller(length / (team * LEAST_SHARE), MOST_PARTS);
  return ga_larger(ga_smaller(threads / (results * team), worthwhile), 1);
}

// `arguments` has room after its first `count`, for the task and the flags.
static ga_status reduce_with(ga_job *job, ga_kernel kernel, const void **arguments, int count,
                             bool raises, const ga_reduction *plan, ga_view result) {
  const int64_t team = ga_reduces_by_warps(plan) ? GA_WARP : 1;
  const int64_t parts = ga_cuda_parts(job->device, result.length, plan->length, team);
  ga_reducing_task task = {*plan, parts, NULL, result.data, job->device->backend->wraps_i32};
  if (parts > 1) {
    GA_TRY(ga_job_scratch(job, (size_t)(result.length * parts) * sizeof(ga_partial),
                          (void **)&task.partials));
  }
  arguments[count] = &task;
  arguments[count + 1] = &ga_state_of(job->device)->flags;
  const bool waits = raises || (parts == 1 && can_warn(plan));
  GA_TRY(ga_cuda_launch(kernel, ga_blocks_for(result.length * parts * team), (void **)arguments,
                        waits ? &job->flags : NULL));
  return parts > 1 ? ga_cuda_merge_partials(job, plan, task.partials, parts, result) : GA_OK;
}

ga_status ga_cuda_reduce(ga_job *job, const ga_reduction *plan, ga_view x, ga_view result) {
  ga_kernel kernel;
  GA_TRY(find(job, ga_reduces_by_warps(plan) ? "reduce_by_warps" : "reduce_by_threads", plan,
              x.dtype, &kernel));
  const void *arguments[3] = {&x.data};
  return reduce_with(job, kernel, arguments, 1, false, plan, result);
}

ga_status ga_cuda_map_reduce(ga_job *job, const ga_program *program, const ga_reduction *plan,
                             ga_view result) {
  ga_arguments arguments;
  ga_kernel kernel;
  GA_TRY(ga_cuda_program_kernel(job->device, program, plan, &kernel, &arguments));
  return reduce_with(job, kernel, arguments.values, arguments.count, ga_program_flags(program) != 0,
                     plan, result);
}
