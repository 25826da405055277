#include "cuda/gpu.h"

static ga_status make_board(ga_job *job, int64_t tiles, ga_scan_board *board) {
  // A place for each tile, for each whole 32 of them, and so on.
  const int64_t places = tiles + tiles / (GA_WARP - 1);
  GA_TRY(ga_job_scratch(job, (size_t)places * sizeof(ga_partial), (void **)&board->totals));
  GA_TRY(ga_cuda_zeros(job, 1 + places, (void **)&board->tickets));
  board->is_ready = board->tickets + 1;
  return GA_OK;
}

ga_status ga_cuda_scan(ga_job *job, const ga_reduction *plan, ga_view x, ga_view result) {
  ga_device *device = job->device;
  const int64_t tiles = ga_divide_up(x.length, GA_SCAN_TILE);
  ga_scan_board board = {0};
  if (tiles > 1) {
    GA_TRY(make_board(job, tiles, &board));
  }
  const ga_kernel_file file = {device, "scan", x.dtype, (int)ga_accumulator_of(plan->reducer)};
  ga_kernel kernel;
  GA_TRY(ga_cuda_find(file, "scan", &kernel));
  ga_divisor rows = ga_divisor_of(plan->length);
  void *arguments[] = {(void *)plan, &rows,        &x.data,
                       &board,       &result.data, &ga_state_of(device)->flags};
  const bool overflows = plan->reducer == GA_SUM && result.dtype == GA_I32;
  return ga_cuda_launch(kernel, ga_one_wave(kernel, tiles), arguments,
                        overflows ? &job->flags : NULL);
}
