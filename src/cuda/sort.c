#include "cuda/gpu.h"

typedef struct {
  ga_view keys; // of the elements' dtype, for its width
  ga_view positions;
} entries;

// The passes write to each of these in turn. They are even in number, so the last writes the
// second.
static ga_status find_room(ga_job *job, ga_sorting plan, ga_view x, ga_view result, entries *both) {
  GA_TRY(ga_job_temporary(job, x.dtype, x.length, &both[0].keys));
  if (!plan.gives_positions) {
    both[1].keys = result;
    return GA_OK;
  }
  both[1].positions = result;
  GA_TRY(ga_job_temporary(job, GA_I32, x.length, &both[0].positions));
  return ga_job_temporary(job, x.dtype, x.length, &both[1].keys);
}

ga_status ga_cuda_sort(ga_job *job, ga_sorting plan, ga_view x, ga_view result) {
  const int64_t places = (int64_t)ga_dtype_size(x.dtype);
  const int64_t tiles = ga_divide_up(x.length, GA_SORT_TILE);
  entries both[2] = {0};
  GA_TRY(find_room(job, plan, x, result, both));
  uint32_t *tallies[2] = {NULL, NULL};
  int32_t *counts = NULL;
  GA_TRY(ga_job_scratch(job, ga_bytes(GA_I32, tiles * GA_DIGITS), (void **)&tallies[1]));
  // The counts of each place, the first pass's tallies, and the tickets of each pass.
  GA_TRY(ga_cuda_zeros(job, (places + tiles) * GA_DIGITS + places, (void **)&counts));
  tallies[0] = (uint32_t *)counts + places * GA_DIGITS;
  uint32_t *tickets = tallies[0] + tiles * GA_DIGITS;

  const ga_kernel_file file = {job->device, "sort", x.dtype, 0};
  ga_kernel kernel;
  GA_TRY(ga_cuda_find(file, "count_digits", &kernel));
  void *to_count[] = {&plan, &x.data, &x.length, &counts};
  GA_TRY(ga_cuda_launch(kernel, ga_one_wave(kernel, tiles), to_count, NULL));

  GA_TRY(ga_cuda_find(file, "move_keys", &kernel));
  entries from = {.keys = x};
  for (int64_t place = 0; place < places; place++) {
    entries to = both[place % 2];
    ga_sort_pass pass = {(int32_t)place, counts + place * GA_DIGITS, tickets + place,
                         tallies[place % 2], tallies[1 - place % 2]};
    void *to_move[] = {&plan,
                       &pass,
                       &x.length,
                       &from.keys.data,
                       &from.positions.data,
                       &to.keys.data,
                       &to.positions.data};
    GA_TRY(ga_cuda_launch(kernel, ga_one_wave(kernel, tiles), to_move, NULL));
    from = to;
  }
  return GA_OK;
}
