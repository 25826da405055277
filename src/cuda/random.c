#include "cuda/gpu.h"

ga_status ga_cuda_random(ga_job *job, const ga_random *plan, ga_view result) {
  const ga_kernel_file file = {job->device, "random", result.dtype, (int)plan->distribution};
  void *arguments[] = {(void *)plan, &result.data, &result.length};
  return ga_cuda_run(file, "draw", ga_blocks_for(ga_divide_up(result.length, 2)), arguments, NULL);
}
