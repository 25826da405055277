#include "cuda/gpu.h"

ga_status ga_cuda_unpack(ga_job *job, const ga_tensor *tensor, ga_view result) {
  const ga_kernel_file file = {job->device, "tensor", GA_F64, 0};
  void *arguments[] = {(void *)tensor, &result.data, &result.dtype, &result.length,
                       &ga_state_of(job->device)->flags};
  return ga_cuda_run(file, "unpack", ga_blocks_for(result.length), arguments, &job->flags);
}
