// A device's queue of work: waiting for it, and counting it.
#include <time.h>

#include "core/host.h"
#include "core/trace.h"
#include "cuda/gpu.h"

// Seconds: how long to spin before sleeping, and how often R may interrupt a wait.
#define SPIN_TIME 0.005
#define INTERRUPT_PERIOD 0.05

// ---- Waiting ----

// Polls, because R could not interrupt cuStreamSynchronize().
ga_status ga_cuda_synchronize(ga_device *device) {
  const struct timespec nap = {.tv_nsec = 100000};
  const double start = ga_seconds();
  double checked = start;
  for (;;) {
    GA_TRY(ga_cuda_enter(device));
    const CUresult result = ga_cuda.cuStreamQuery(ga_state_of(device)->stream);
    if (result != CUDA_ERROR_NOT_READY) {
      return ga_cuda_check(device, result, "queued work");
    }
    const double now = ga_seconds();
    if (now - checked > INTERRUPT_PERIOD) {
      checked = now;
      GA_TRY(ga_host_check_interrupt());
    } else if (now - start > SPIN_TIME) {
      nanosleep(&nap, NULL);
    }
  }
}

// An event that is slow to come is behind long work, beside which the rest of the queue is little.
ga_status ga_cuda_await(ga_device *device, CUevent event) {
  const double start = ga_seconds();
  do {
    const CUresult result = ga_cuda.cuEventQuery(event);
    if (result != CUDA_ERROR_NOT_READY) {
      return ga_cuda_check(device, result, "a copy");
    }
  } while (ga_seconds() - start < SPIN_TIME);
  return ga_cuda_synchronize(device);
}

// ---- Counting ----

// Operations that are not finished are counted by an event after each. A failure here only loses
// count; the next operation meets it too, and reports it.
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
