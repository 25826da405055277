#include "cuda/gpu.h"

ga_status ga_cuda_transpose(ga_job *job, int64_t rows, ga_view x, ga_view result) {
  const ga_kernel_file file = {job->device, "transpose", x.dtype, 0};
  int64_t columns = x.length / rows;
  void *arguments[] = {&x.data, &rows, &columns, &result.data};
  const int64_t tiles = ga_divide_up(rows, GA_WARP) * ga_divide_up(columns, GA_WARP);
  return ga_cuda_run(file, "transpose", tiles, arguments, NULL);
}
