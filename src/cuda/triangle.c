#include "cuda/gpu.h"

ga_status ga_cuda_triangle(ga_job *job, ga_triangle_kind kind, int64_t order, ga_view x,
                           ga_view result) {
  const ga_kernel_file file = {job->device, "triangle", x.dtype, (int)kind};
  void *arguments[] = {&x.data, &order, &result.data};
  const int64_t across = ga_divide_up(order, GA_WARP);
  return ga_cuda_run(file, "fill_square", across * across, arguments, NULL);
}

ga_status ga_cuda_distances(ga_job *job, const ga_distances *plan, ga_view x, ga_view result) {
  const ga_kernel_file file = {job->device, "triangle", result.dtype, (int)plan->metric};
  void *arguments[] = {(void *)plan, &x.data, &result.data};
  const int64_t tiles = ga_blocks_for(plan->rows) * ga_divide_up(plan->rows, GA_DISTANCE_BAND);
  return ga_cuda_run(file, "measure", tiles, arguments, NULL);
}
