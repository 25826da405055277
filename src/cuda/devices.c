// Finds the GPUs. When each is first wanted, starts a context on it and tries it with a kernel.
#include <stdio.h>

#include "cuda/gpu.h"

static ga_gpu_state states[GA_MAX_GPUS];

// A driver that is not installed, or that has no device, is no fault. Any other failure is.
static ga_status start_driver(int *count, bool *is_faulty) {
  const ga_status opened = ga_cuda_open_driver();
  *is_faulty = opened == GA_OK || ga_cuda.cuInit != NULL;
  GA_TRY(opened);
  const CUresult started = ga_cuda.cuInit(0);
  if (started == CUDA_SUCCESS) {
    ga_cuda.cuDeviceGetCount(count);
  }
  if (*count > 0) {
    return GA_OK;
  }
  *is_faulty = started != CUDA_SUCCESS && started != CUDA_ERROR_NO_DEVICE &&
               started != CUDA_ERROR_STUB_LIBRARY;
  const char *name = NULL;
  ga_cuda.cuGetErrorName(started, &name);
  return ga_fail(GA_UNSUPPORTED,
                 "the NVIDIA driver %s (cuInit gave %s); check nvidia-smi and CUDA_VISIBLE_DEVICES",
                 *is_faulty ? "did not start" : "found no device",
                 name ? name : "an unknown error");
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
  return GA_OK;
}

ga_status ga_cuda_find_devices(ga_device *devices, int limit, int *count) {
  bool is_faulty = false;
  const ga_status started = start_driver(count, &is_faulty);
  if (started != GA_OK) {
    return is_faulty ? GA_BAD_DEVICE : GA_UNSUPPORTED;
  }
  *count = (int)ga_smaller(*count, limit);
  for (int ordinal = 0; ordinal < *count; ordinal++) {
    if (describe_device(&devices[ordinal], ordinal) != GA_OK) {
      return GA_BAD_DEVICE;
    }
  }
  return GA_OK;
}

// ---- The trial ----

static ga_status check_toolkit(const ga_device *device) {
  int version = 0;
  ga_cuda.cuDriverGetVersion(&version);
  if (version / 1000 < CUDA_VERSION / 1000) {
    return ga_fail(GA_UNSUPPORTED,
                   "the NVIDIA driver is for CUDA %d, and gpuarray was built with CUDA %d; update "
                   "the driver, or reinstall with an older toolkit",
                   version / 1000, CUDA_VERSION / 1000);
  }
  GA_TRY(ga_cuda_open_nvrtc());
  const int capability = ga_state_of(device)->capability;
  if (ga_cuda_architecture(capability) == 0) {
    return ga_fail(GA_UNSUPPORTED,
                   "this CUDA toolkit cannot compile for sm_%d; reinstall with one that can",
                   capability);
  }
  return GA_OK;
}

// The kernel is never taken from the disk cache, which would hide a compiler that has stopped
// working.
ga_status ga_cuda_try_device(ga_device *device) {
  static const char source[] =
      "extern \"C\" __global__ void trial(unsigned x, unsigned *out) { *out = x * x + 1; }\n";
  ga_gpu_state *state = ga_state_of(device);
  GA_TRY(check_toolkit(device));
  GA_TRY(ga_cuda_enter(device));
  CUmodule module = NULL;
  CUfunction kernel = NULL;
  GA_TRY(ga_cuda_build_module(device, source, "", &module));
  GA_CUDA_TRY(device, cuModuleGetFunction, &kernel, module, "trial");
  uint32_t x = 1954;
  uint32_t answer = 0;
  void *arguments[] = {&x, &state->flags};
  GA_CUDA_TRY(device, cuLaunchKernel, kernel, 1, 1, 1, 1, 1, 1, 0, state->stream, arguments, NULL);
  GA_CUDA_TRY(device, cuMemcpyDtoHAsync, &answer, ga_address(state->flags), sizeof answer,
              state->stream);
  GA_CUDA_TRY(device, cuStreamSynchronize, state->stream);
  return answer == x * x + 1 ? GA_OK
                             : ga_fail(GA_UNSUPPORTED, "a trial kernel gave a wrong answer");
}

// ---- A device in use ----

const char *ga_cuda_versions(void) {
  static char text[96];
  int driver = 0;
  int major = 0;
  int minor = 0;
  ga_cuda.cuDriverGetVersion(&driver);
  if (ga_cuda_open_nvrtc() == GA_OK) {
    ga_cuda.nvrtcVersion(&major, &minor);
  }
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
