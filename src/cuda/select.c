// Order statistics, without a sort.
#include "cuda/gpu.h"

// Elements that are worth a block, to set against its work on the counts.
#define LEAST_SHARE 8192

// A block keeps its candidates once they are this small a part of its share.
#define SHORTLIST_PART 8

ga_status ga_cuda_select(ga_job *job, const ga_ranks *wanted, ga_view x, ga_ranked *found) {
  ga_kernel kernel;
  GA_TRY(
      ga_cuda_find((ga_kernel_file){job->device, "select", x.dtype, 0}, "narrow_ranks", &kernel));
  const int64_t blocks = ga_one_wave(kernel, ga_divide_up(x.length, LEAST_SHARE));
  ga_shortlists lists = {.room = (int32_t)ga_divide_up(x.length, blocks * SHORTLIST_PART)};
  ga_rank_search *search = NULL;
  GA_TRY(ga_job_scratch(job, ga_bytes(x.dtype, blocks * lists.room), &lists.keys));
  GA_TRY(
      ga_cuda_zeros(job, (int64_t)(sizeof *search / sizeof(int32_t)) + blocks, (void **)&search));
  lists.sizes = (int32_t *)(search + 1);
  const int places = (int)ga_dtype_size(x.dtype);
  const int at_once = blocks == 1 ? places : 1;
  for (int first = places - 1; first >= 0; first -= at_once) {
    int last = first + 1 - at_once;
    void *arguments[] = {(void *)wanted, &x.data, &x.length, &first, &last, &lists, &search};
    GA_TRY(ga_cuda_launch(kernel, blocks, arguments, NULL));
  }
  return ga_cuda_download(job->device, found, &search->found, sizeof *found);
}
