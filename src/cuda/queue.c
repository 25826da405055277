// Counts the operations that a device has been given and has not finished, by an event after each.
// A failure here only loses count; the next operation meets it too, and reports it.
#include "cuda/gpu.h"

void ga_cuda_mark_queue(ga_device *device) {
  ga_gpu_state *state = ga_state_of(device);
  CUevent *event = &state->marks[state->marked % GA_QUEUE_MARKS];
  if (ga_cuda_enter(device) != GA_OK ||
      (!*event && ga_cuda.cuEventCreate(event, CU_EVENT_DISABLE_TIMING) != CUDA_SUCCESS)) {
    return;
  }
  state->marked += ga_cuda.cuEventRecord(*event, state->stream) == CUDA_SUCCESS;
}

// A stream finishes its work in order, so the search ends at the newest that is done.
int ga_cuda_queue_depth(ga_device *device) {
  ga_gpu_state *state = ga_state_of(device);
  const int64_t unknown = ga_smaller(state->marked - state->finished, GA_QUEUE_MARKS);
  if (unknown == 0 || ga_cuda_enter(device) != GA_OK) {
    return 0;
  }
  int depth = 0;
  while (depth < unknown &&
         ga_cuda.cuEventQuery(state->marks[(state->marked - 1 - depth) % GA_QUEUE_MARKS]) ==
             CUDA_ERROR_NOT_READY) {
    depth++;
  }
  state->finished = state->marked - depth;
  return depth;
}
