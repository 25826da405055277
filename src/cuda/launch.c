// Launches kernels, and reads the flags that they raise.
#include "cuda/gpu.h"

// Enough blocks to fill every multiprocessor four times over, which evens out the last wave.
#define BLOCKS_PER_MULTIPROCESSOR 32

int64_t ga_cuda_grid(const ga_device *device, int64_t blocks) {
  const int64_t multiprocessors = ga_state_of(device)->multiprocessors;
  return ga_smaller(blocks, multiprocessors * BLOCKS_PER_MULTIPROCESSOR);
}

static ga_status enqueue(ga_device *device, ga_kernel kernel, int64_t blocks, void **arguments) {
  const ga_gpu_state *state = ga_state_of(device);
  GA_TRY(ga_cuda_enter(device));
  GA_CUDA_TRY(device, cuLaunchKernel, kernel.function, (unsigned)ga_cuda_grid(device, blocks), 1, 1,
              GA_BLOCK, 1, 1, kernel.shared_bytes, state->stream, arguments, NULL);
  return GA_OK;
}

ga_status ga_cuda_launch(ga_device *device, ga_kernel kernel, int64_t blocks, void **arguments,
                         uint32_t *flags) {
  if (!flags) {
    return enqueue(device, kernel, blocks, arguments);
  }
  ga_gpu_state *state = ga_state_of(device);
  if (!state->flags_clear) {
    GA_TRY(ga_cuda_zero(device, state->flags, 1));
  }
  state->flags_clear = false;
  GA_TRY(enqueue(device, kernel, blocks, arguments));
  uint32_t raised = 0;
  GA_TRY(ga_cuda_download(device, &raised, state->flags, sizeof raised));
  state->flags_clear = raised == 0;
  *flags |= raised;
  return GA_OK;
}
