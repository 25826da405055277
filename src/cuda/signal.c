// The steps of a convolution.
#include "cuda/gpu.h"

ga_status ga_cuda_convolve(ga_job *job, const ga_convolution *plan) {
  static const char *const kernels[] = {
      [GA_DIRECT] = "direct", [GA_SPLIT] = "split", [GA_OVERLAP] = "overlap"};
  const ga_kernel_file file = {job->device, "signal", plan->dtype, 0};
  const int64_t padded = plan->size * plan->segments * plan->signal.count;
  const int64_t tiles = ga_blocks_for(plan->count) * plan->channels;
  void *arguments[] = {(void *)plan};
  return ga_cuda_run(file, kernels[plan->step],
                     plan->step == GA_SPLIT ? ga_blocks_for(padded) : tiles, arguments, NULL);
}

ga_status ga_cuda_filter(ga_job *job, const ga_filtering *plan) {
  const ga_kernel_file file = {job->device, "signal", plan->dtype, 0};
  void *arguments[] = {(void *)plan};
  return ga_cuda_run(file, "filter", ga_blocks_for(plan->bins * plan->rows), arguments, NULL);
}
