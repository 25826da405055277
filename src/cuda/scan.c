#include "cuda/gpu.h"

ga_status ga_cuda_scan(ga_job *job, const ga_reduction *plan, ga_view x, ga_view result) {
  ga_device *device = job->device;
  const int64_t wanted = ga_cuda_parts(device, plan->outer, plan->length, GA_WARP);
  int64_t stretch = ga_divide_up(ga_divide_up(plan->length, wanted), GA_SCAN_STEP) * GA_SCAN_STEP;
  int64_t parts = ga_divide_up(plan->length, stretch);
  void *partials = NULL;
  if (parts > 1) {
    GA_TRY(ga_job_scratch(job, (size_t)(plan->outer * parts) * sizeof(ga_partial), &partials));
  }
  void *arguments[] = {(void *)plan,
                       &x.data,
                       &stretch,
                       &parts,
                       &partials,
                       &result.data,
                       &ga_state_of(device)->flags};
  const ga_kernel_file file = {device, "scan", x.dtype, (int)ga_accumulator_of(plan->reducer)};
  const bool overflows = plan->reducer == GA_SUM && result.dtype == GA_I32;
  uint32_t *flags = overflows ? &job->flags : NULL;
  if (plan->length < GA_WARP) {
    return ga_cuda_run(file, "scan_by_threads", ga_blocks_for(plan->outer), arguments, flags);
  }
  const int64_t blocks = ga_blocks_for(plan->outer * parts * GA_WARP);
  if (parts > 1) {
    GA_TRY(ga_cuda_run(file, "total_stretches", blocks, arguments, NULL));
    GA_TRY(ga_cuda_run(file, "scan_totals", ga_blocks_for(plan->outer * GA_WARP), arguments, NULL));
  }
  return ga_cuda_run(file, "scan_stretches", blocks, arguments, flags);
}
