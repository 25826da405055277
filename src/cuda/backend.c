// A GPU as a device: its table of operations.
#include "cuda/gpu.h"

static void drain(ga_device *device) {
  if (ga_cuda_enter(device) == GA_OK) {
    ga_cuda.cuCtxSynchronize();
  }
}

static ga_status stream_handle(ga_device *device, void **handle) {
  GA_TRY(ga_cuda_enter(device));
  *handle = ga_state_of(device)->stream;
  return GA_OK;
}

#define SLOT(name) .name = ga_cuda_##name,

// A collection takes as long as a GPU needs for several large operations, and overlaps with them.
const ga_backend ga_cuda_backend = {.place = "gpu",
                                    .wraps_i32 = true,
                                    .has_f32_lapack = true,
                                    .dead_arrays = 16,
                                    .find_devices = ga_cuda_find_devices,
                                    .try_device = ga_cuda_try_device,
                                    .describe = ga_cuda_versions,
                                    .allocate = ga_cuda_allocate,
                                    .release = ga_cuda_release,
                                    .trim = ga_cuda_trim,
                                    .free_memory = ga_cuda_free_memory,
                                    .upload = ga_cuda_upload,
                                    .download = ga_cuda_download,
                                    .synchronize = ga_cuda_synchronize,
                                    .drain = drain,
                                    .stream = stream_handle,
                                    .mark_queue = ga_cuda_mark_queue,
                                    .queue_depth = ga_cuda_queue_depth,
                                    .copy_between = ga_cuda_copy_between,
                                    GA_OPERATIONS(SLOT)};
