#include "cuda/gpu.h"

ga_status ga_cuda_random(ga_job *job, const ga_random *plan, ga_view result) {
  CUfunction kernel = NULL;
  GA_TRY(ga_cuda_file_kernel(job->device, "random", result.dtype, (int)plan->distribution, "draw",
                             &kernel));
  void *arguments[] = {(void *)plan, &result.data, &result.length};
  return ga_cuda_launch(job->device, kernel, ga_blocks_for(ga_divide_up(result.length, 2)),
                        arguments);
}
