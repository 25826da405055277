#include "cuda/gpu.h"

// As many blocks as a multiprocessor's shared memory holds at once.
#define BLOCKS_WANTED 5

typedef struct {
  ga_view keys; // of the elements' dtype, for its width
  ga_view positions;
} entries;

static ga_status move_by_digit(ga_kernel_file file, entries from, entries to, int shift,
                               int64_t stretch, void *counts) {
  int64_t blocks = ga_divide_up(from.keys.length, stretch);
  void *arguments[] = {
      &from.keys.data, &from.positions.data, &from.keys.length, &stretch, &blocks, &shift,
      &counts,         &to.keys.data,        &to.positions.data};
  GA_TRY(ga_cuda_run(file, "count_digits", blocks, arguments, NULL));
  GA_TRY(ga_cuda_run(file, "scan_counts", ga_blocks_for(GA_DIGITS * GA_WARP), arguments, NULL));
  return ga_cuda_run(file, "move_keys", blocks, arguments, NULL);
}

ga_status ga_cuda_sort(ga_job *job, ga_sorting plan, ga_view x, ga_view result) {
  const ga_kernel_file file = {job->device, "sort", x.dtype, 0};
  // There is an even number of digits, so the entries end where they began.
  entries both[2] = {0};
  GA_TRY(ga_job_temporary(job, x.dtype, x.length, &both[0].keys));
  both[1].keys = result;
  if (plan.gives_positions) {
    both[0].positions = result;
    GA_TRY(ga_job_temporary(job, x.dtype, x.length, &both[1].keys));
    GA_TRY(ga_job_temporary(job, GA_I32, x.length, &both[1].positions));
  }
  const int64_t blocks = (int64_t)ga_state_of(job->device)->multiprocessors * BLOCKS_WANTED;
  const int64_t stretch = ga_divide_up(ga_divide_up(x.length, blocks), GA_SORT_TILE) * GA_SORT_TILE;
  void *counts = NULL;
  GA_TRY(ga_job_scratch(job, ga_bytes(GA_I32, (blocks + 1) * GA_DIGITS), &counts));

  void *to_encode[] = {&plan, &x.data, &x.length, &both[0].keys.data, &both[0].positions.data};
  GA_TRY(ga_cuda_run(file, "encode", ga_blocks_for(x.length), to_encode, NULL));
  for (int digit = 0; digit < (int)ga_dtype_size(x.dtype); digit++) {
    GA_TRY(move_by_digit(file, both[digit % 2], both[1 - digit % 2], 8 * digit, stretch, counts));
  }
  if (plan.gives_positions) {
    return GA_OK;
  }
  void *to_decode[] = {&plan, &both[0].keys.data, &x.length, &result.data};
  return ga_cuda_run(file, "decode", ga_blocks_for(x.length), to_decode, NULL);
}
