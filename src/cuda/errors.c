// The driver's and libraries' errors as statuses.
#include "cuda/gpu.h"

// cuda.h says of each that the process must be restarted. Some are newer than CUDA 12's header.
static bool is_fatal(CUresult result) {
  static const int fatal[] = {214, 226, 700, 702, 710, 714, 715, 716, 717, 718, 719, 721, 810, 911};
  for (int i = 0; i < GA_COUNT_OF(fatal); i++) {
    if ((int)result == fatal[i]) {
      return true;
    }
  }
  return false;
}

ga_status ga_cuda_check(ga_device *device, CUresult result, const char *call) {
  if (result == CUDA_SUCCESS) {
    return GA_OK;
  }
  const char *name = NULL;
  ga_cuda.cuGetErrorName(result, &name);
  ga_status status = result == CUDA_ERROR_OUT_OF_MEMORY ? GA_NO_MEMORY : GA_UNSUPPORTED;
  if (is_fatal(result)) {
    device->lost = true;
    status = GA_LOST;
  }
  return ga_fail(status, "%s failed on %s with %s (%d)", call, device->name,
                 name ? name : "an unknown error", (int)result);
}

ga_status ga_cuda_library_failure(ga_device *device, const char *library, int code,
                                  bool out_of_memory) {
  // A library does not say whether the context survived; the driver does.
  GA_CUDA_TRY(device, cuStreamSynchronize, ga_state_of(device)->stream);
  return ga_fail(out_of_memory ? GA_NO_MEMORY : GA_UNSUPPORTED, "%s failed on %s with status %d",
                 library, device->name, code);
}

ga_status ga_cuda_built_without(const char *library, const char *header) {
  return ga_fail(GA_UNSUPPORTED,
                 "gpuarray was built without %s, since the CUDA toolkit had no %s; install that "
                 "library's headers, and then the package again",
                 library, header);
}
