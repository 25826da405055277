// Finds the GPUs, and starts a context on each when it is first used.
#include <stdio.h>

#include "cuda/gpu.h"

static ga_gpu_state states[GA_MAX_GPUS];

static ga_status start_driver(int *count) {
  GA_TRY(ga_cuda_open_driver());
  const CUresult started = ga_cuda.cuInit(0);
  if (started == CUDA_SUCCESS) {
    ga_cuda.cuDeviceGetCount(count);
  }
  if (*count == 0) {
    return ga_fail(GA_UNSUPPORTED,
                   "the NVIDIA driver found no device (cuInit gave %d); check nvidia-smi and "
                   "CUDA_VISIBLE_DEVICES",
                   (int)started);
  }
  int version = 0;
  ga_cuda.cuDriverGetVersion(&version);
  if (version / 1000 < CUDA_VERSION / 1000) {
    return ga_fail(GA_UNSUPPORTED,
                   "the NVIDIA driver is for CUDA %d, and gpuarray was built with CUDA %d; update "
                   "the driver, or reinstall with an older toolkit",
                   version / 1000, CUDA_VERSION / 1000);
  }
  return ga_cuda_open_nvrtc();
}

static ga_status describe_device(ga_device *device, int ordinal) {
  ga_gpu_state *state = &states[ordinal];
  *device = (ga_device){.backend = &ga_cuda_backend, .ordinal = ordinal, .state = state};
  snprintf(device->name, sizeof device->name, "cuda:%d", ordinal);
  GA_CUDA_TRY(device, cuDeviceGet, &state->handle, ordinal);
  GA_CUDA_TRY(device, cuDeviceGetName, device->model, sizeof device->model, state->handle);
  GA_CUDA_TRY(device, cuDeviceTotalMem, &device->memory, state->handle);
  int major = 0;
  int minor = 0;
  const struct {
    int *value;
    CUdevice_attribute attribute;
  } wanted[] = {{&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR},
                {&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR},
                {&state->multiprocessors, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT},
                {&state->has_memory_pools, CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED}};
  for (int i = 0; i < GA_COUNT_OF(wanted); i++) {
    GA_CUDA_TRY(device, cuDeviceGetAttribute, wanted[i].value, wanted[i].attribute, state->handle);
  }
  state->capability = 10 * major + minor;
  if (ga_cuda_architecture(state->capability) == 0) {
    return ga_fail(GA_UNSUPPORTED,
                   "this CUDA toolkit cannot compile for %s (%s, sm_%d); reinstall with one that "
                   "can, or hide the device with CUDA_VISIBLE_DEVICES",
                   device->name, device->model, state->capability);
  }
  return GA_OK;
}

ga_status ga_cuda_find_devices(ga_device *devices, int limit, int *count) {
  GA_TRY(start_driver(count));
  *count = (int)ga_smaller(*count, limit);
  for (int ordinal = 0; ordinal < *count; ordinal++) {
    GA_TRY(describe_device(&devices[ordinal], ordinal));
  }
  return GA_OK;
}

const char *ga_cuda_versions(void) {
  static char text[96];
  int driver = 0;
  int major = 0;
  int minor = 0;
  ga_cuda.cuDriverGetVersion(&driver);
  ga_cuda.nvrtcVersion(&major, &minor);
  snprintf(text, sizeof text, "toolkit %d.%d, driver %d.%d, NVRTC %d.%d", CUDA_VERSION / 1000,
           CUDA_VERSION % 1000 / 10, driver / 1000, driver % 1000 / 10, major, minor);
  return text;
}

// Each step is kept once it succeeds, so a failure can be tried again.
ga_status ga_cuda_enter(ga_device *device) {
  ga_gpu_state *state = ga_state_of(device);
  if (!state->context) {
    GA_CUDA_TRY(device, cuDevicePrimaryCtxRetain, &state->context, state->handle);
  }
  GA_CUDA_TRY(device, cuCtxSetCurrent, state->context);
  if (!state->stream) {
    GA_CUDA_TRY(device, cuStreamCreate, &state->stream, CU_STREAM_NON_BLOCKING);
  }
  if (!state->flags) {
    CUdeviceptr address = 0;
    GA_CUDA_TRY(device, cuMemAlloc, &address, sizeof *state->flags);
    state->flags = (uint32_t *)(uintptr_t)address;
  }
  return GA_OK;
}
