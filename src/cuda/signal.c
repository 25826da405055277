// The steps of convolutions, filters, short-time analysis and resampling.
#include "cuda/gpu.h"

// The fewest steps of a recursion that are worth a thread.
#define LEAST_CHUNK 256

ga_status ga_cuda_convolve(ga_job *job, const ga_convolution *plan) {
  static const char *const kernels[] = {
      [GA_DIRECT] = "direct", [GA_SPLIT] = "split", [GA_OVERLAP] = "overlap"};
  const ga_kernel_file file = {job->device, "signal", plan->dtype, 0};
  const int64_t padded = plan->size * plan->segments * plan->signal.count;
  const int64_t tiles = ga_blocks_for(plan->count) * plan->channels;
  void *arguments[] = {(void *)plan};
  return ga_cuda_run(file, kernels[plan->step],
                     plan->step == GA_SPLIT ? ga_blocks_for(padded) : tiles, arguments, NULL);
}

ga_status ga_cuda_filter(ga_job *job, const ga_filtering *plan) {
  const ga_kernel_file file = {job->device, "signal", plan->dtype, 0};
  void *arguments[] = {(void *)plan};
  return ga_cuda_run(file, "filter", ga_blocks_for(plan->bins * plan->rows), arguments, NULL);
}

ga_status ga_cuda_recurse(ga_job *job, const ga_recursion *plan) {
  const ga_kernel_file file = {job->device, "recursion", GA_F64, 0};
  const int64_t states = ga_state_count(plan->cascade);
  // A chunk is no shorter than its states, which then take no more room than the signal.
  int64_t chunk = ga_larger(ga_larger(plan->memory, states), LEAST_CHUNK);
  const int64_t threads = ga_divide_up(ga_recursion_steps(plan), chunk) * plan->channels;
  void *room = NULL;
  GA_TRY(ga_job_scratch(job, ga_bytes(GA_F64, threads * states + 1), &room));
  void *arguments[] = {(void *)plan, &chunk, &room};
  GA_TRY(ga_cuda_run(file, "filter_chunks", ga_blocks_for(threads), arguments, NULL));
  return ga_cuda_run(file, "finish_chunks", ga_blocks_for(plan->channels * GA_WARP), arguments,
                     NULL);
}

static ga_status run_on_windows(ga_job *job, const char *kernel, int64_t threads,
                                const void *plan) {
  const ga_kernel_file file = {job->device, "windows", GA_F64, 0};
  void *arguments[] = {(void *)plan};
  return ga_cuda_run(file, kernel, ga_blocks_for(threads), arguments, NULL);
}

ga_status ga_cuda_frames(ga_job *job, const ga_framing *plan) {
  return run_on_windows(job, "frames", ga_framing_items(plan) * GA_WARP, plan);
}

ga_status ga_cuda_resample(ga_job *job, const ga_resampling *plan) {
  return run_on_windows(job, "resample", plan->count * plan->channels, plan);
}

ga_status ga_cuda_planes(ga_job *job, const ga_plane_window *plan) {
  return run_on_windows(job, "planes", plan->rows * plan->columns * plan->count, plan);
}
