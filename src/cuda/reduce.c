// A reduction is one kernel if there are enough results to fill the device. Otherwise the removed
// axis is cut into parts, and a second kernel merges them in a fixed order.
#include "cuda/gpu.h"

// Elements for each thread, below which a part costs more to merge than to read.
#define LEAST_SHARE 16

// A shorter run than this would leave most of a warp idle.
#define LEAST_WARP_RUN 64

// Bounds the merge, which has only one block for each result.
#define MOST_PARTS 16384

// Up to this many parts, one thread merges them sooner than a block does.
#define FEW_PARTS 32

// Only these can warn, so only these make the host wait.
static uint32_t *flags_of(ga_job *job, const ga_reduction *plan) {
  const bool overflows = plan->reducer == GA_SUM && plan->result_dtype == GA_I32;
  const bool empties = plan->skip_missing && (plan->reducer == GA_MIN || plan->reducer == GA_MAX);
  return overflows || empties ? &job->flags : NULL;
}

static ga_status find(const ga_job *job, const char *name, const ga_reduction *plan, ga_dtype dtype,
                      ga_kernel *kernel) {
  const ga_kernel_file file = {job->device, "reduce", dtype, (int)ga_accumulator_of(plan->reducer)};
  return ga_cuda_find(file, name, kernel);
}

// Every kernel of the file takes these arguments.
static ga_status launch(ga_job *job, ga_kernel kernel, int64_t blocks, const ga_reduction *plan,
                        const void *x, void *partials, int64_t parts, void *results) {
  bool wraps = job->device->backend->wraps_i32;
  void *arguments[] = {
      (void *)plan, &wraps, &x, &parts, &partials, &results, &ga_state_of(job->device)->flags};
  return ga_cuda_launch(kernel, blocks, arguments, results ? flags_of(job, plan) : NULL);
}

ga_status ga_cuda_merge_partials(ga_job *job, const ga_reduction *plan, void *partials,
                                 int64_t parts, ga_view result) {
  const bool few = parts <= FEW_PARTS;
  ga_kernel kernel;
  GA_TRY(find(job, few ? "merge_by_threads" : "merge_by_blocks", plan, GA_F64, &kernel));
  return launch(job, kernel, few ? ga_blocks_for(result.length) : result.length, plan, NULL,
                partials, parts, result.data);
}

int64_t ga_cuda_parts(ga_kernel kernel, int64_t results, int64_t length, int64_t team) {
  const int64_t worthwhile = ga_smaller(length / (team * LEAST_SHARE), MOST_PARTS);
  return ga_larger(ga_smaller(kernel.resident * GA_BLOCK / (results * team), worthwhile), 1);
}

ga_status ga_cuda_reduce(ga_job *job, const ga_reduction *plan, ga_view x, ga_view result) {
  const bool by_warps = plan->inner == 1 && plan->length >= LEAST_WARP_RUN;
  ga_kernel kernel;
  GA_TRY(find(job, by_warps ? "reduce_by_warps" : "reduce_by_threads", plan, x.dtype, &kernel));
  const int64_t team = by_warps ? GA_WARP : 1;
  const int64_t parts = ga_cuda_parts(kernel, result.length, plan->length, team);
  const int64_t blocks = ga_blocks_for(result.length * parts * team);
  if (parts == 1) {
    return launch(job, kernel, blocks, plan, x.data, NULL, parts, result.data);
  }
  void *partials = NULL;
  GA_TRY(ga_job_scratch(job, (size_t)(result.length * parts) * sizeof(ga_partial), &partials));
  GA_TRY(launch(job, kernel, blocks, plan, x.data, partials, parts, NULL));
  return ga_cuda_merge_partials(job, plan, partials, parts, result);
}
