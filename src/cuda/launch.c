// Launches kernels, and reads the flags that they raise.
#include <stdio.h>

#include "cuda/gpu.h"

// Filling the card several times over evens out the last wave.
#define MOST_WAVES 4

int64_t ga_cuda_grid(ga_kernel kernel, int64_t blocks) {
  return ga_smaller(blocks, MOST_WAVES * kernel.resident);
}

static ga_status enqueue(ga_kernel kernel, int64_t blocks, void **arguments) {
  ga_device *device = kernel.device;
  GA_TRY(ga_cuda_enter(device));
  GA_CUDA_TRY(device, cuLaunchKernel, kernel.function, (unsigned)ga_cuda_grid(kernel, blocks), 1, 1,
              GA_BLOCK, 1, 1, kernel.shared_bytes, ga_state_of(device)->stream, arguments, NULL);
  return GA_OK;
}

ga_status ga_cuda_launch(ga_kernel kernel, int64_t blocks, void **arguments, uint32_t *flags) {
  if (!flags) {
    return enqueue(kernel, blocks, arguments);
  }
  ga_gpu_state *state = ga_state_of(kernel.device);
  if (!state->flags_clear) {
    GA_TRY(ga_cuda_zero(kernel.device, state->flags, 1));
  }
  state->flags_clear = false;
  GA_TRY(enqueue(kernel, blocks, arguments));
  // R code may run during the wait, and raise flags of its own.
  const int64_t launch = ++state->flagged_launches;
  uint32_t raised = 0;
  GA_TRY(ga_cuda_download(kernel.device, &raised, state->flags, sizeof raised));
  state->flags_clear = raised == 0 && launch == state->flagged_launches;
  *flags |= raised;
  return GA_OK;
}

ga_status ga_cuda_find(ga_kernel_file file, const char *name, ga_kernel *kernel) {
  // Logicals are stored as integers, and share their kernels.
  char source[160];
  snprintf(source, sizeof source,
           "#define DTYPE ((ga_dtype)%d)\n#define VARIANT %d\n#include \"cuda/kernels/%s.cu\"\n",
           (int)ga_promote(file.dtype, GA_I32), file.variant, file.name);
  return ga_cuda_kernel(file.device, source, name, kernel);
}

ga_status ga_cuda_run(ga_kernel_file file, const char *name, int64_t blocks, void **arguments,
                      uint32_t *flags) {
  ga_kernel kernel;
  GA_TRY(ga_cuda_find(file, name, &kernel));
  return ga_cuda_launch(kernel, blocks, arguments, flags);
}

ga_status ga_cuda_run_sharing(ga_kernel_file file, const char *name, int64_t blocks,
                              unsigned shared_bytes, void **arguments) {
  ga_kernel kernel;
  GA_TRY(ga_cuda_find(file, name, &kernel));
  kernel.shared_bytes = shared_bytes;
  GA_TRY(ga_cuda_count_resident(&kernel));
  return ga_cuda_launch(kernel, blocks, arguments, NULL);
}
