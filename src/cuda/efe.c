#include "cuda/gpu.h"

ga_status ga_cuda_efe(ga_job *job, const ga_efe_step *step) {
  const struct {
    const char *name;
    int64_t threads; // for each policy
  } kernels[] = {[GA_ADVANCE] = {"advance", step->states},
                 [GA_SCORE_RISK] = {"score_risk", GA_WARP},
                 [GA_SCORE_VARIANCE] = {"score_variance", GA_BLOCK}};
  const ga_kernel_file file = {job->device, "efe", step->dtype, 0};
  void *arguments[] = {(void *)step};
  const int64_t blocks = ga_blocks_for(step->policies * kernels[step->kind].threads);
  return ga_cuda_run(file, kernels[step->kind].name, blocks, arguments, NULL);
}

ga_status ga_cuda_categorical(ga_job *job, const ga_categorical_step *step) {
  const ga_kernel_file file = {job->device, "categorical", GA_F64, 0};
  void *arguments[] = {(void *)step};
  return ga_cuda_run(file, step->kind == GA_INFER ? "infer" : "take_step",
                     ga_blocks_for(step->items * GA_WARP), arguments, NULL);
}
