// A GPU as a device: finding it, its context, memory, copies and launches.
#include <stdio.h>
#include <time.h>

#include "core/host.h"
#include "core/trace.h"
#include "cuda/gpu.h"

// The driver's own pool hands out a small block in a microsecond or two, and frees it without
// waiting for the device. Large blocks bypass it, so that freed ones really are free.
#define SMALL_BLOCK ((size_t)1 << 20)

// Enough blocks to fill every multiprocessor four times over, which evens out the last wave.
#define BLOCKS_PER_MULTIPROCESSOR 32

// Seconds: how long to spin before sleeping, and how often R may interrupt a wait.
#define SPIN_TIME 0.005
#define INTERRUPT_PERIOD 0.05

// Copies go in parts, between which R may interrupt.
#define COPY_PART ((size_t)256 << 20)

static ga_gpu_state states[GA_MAX_GPUS];

// ---- Errors ----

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

// ---- Finding devices ----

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

static ga_status find_devices(ga_device *devices, int limit, int *count) {
  GA_TRY(start_driver(count));
  *count = (int)ga_smaller(*count, limit);
  for (int ordinal = 0; ordinal < *count; ordinal++) {
    GA_TRY(describe_device(&devices[ordinal], ordinal));
  }
  return GA_OK;
}

static const char *describe(void) {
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

// ---- Memory ----

static bool from_driver_pool(const ga_device *device, size_t bytes) {
  return bytes < SMALL_BLOCK && ga_state_of(device)->has_memory_pools;
}

static ga_status allocate(ga_device *device, size_t bytes, void **data) {
  GA_TRY(ga_cuda_enter(device));
  CUdeviceptr address = 0;
  if (from_driver_pool(device, bytes)) {
    GA_CUDA_TRY(device, cuMemAllocAsync, &address, bytes, ga_state_of(device)->stream);
  } else {
    GA_CUDA_TRY(device, cuMemAlloc, &address, bytes);
  }
  *data = (void *)(uintptr_t)address;
  return GA_OK;
}

// Runs in finalizers, which cannot report. Any error is one that the next operation meets too.
static void release(ga_device *device, void *data, size_t bytes) {
  const ga_gpu_state *state = ga_state_of(device);
  ga_cuda.cuCtxSetCurrent(state->context);
  if (from_driver_pool(device, bytes)) {
    ga_cuda.cuMemFreeAsync(ga_address(data), state->stream);
  } else {
    // Queued kernels may still use the block.
    ga_cuda.cuStreamSynchronize(state->stream);
    ga_cuda.cuMemFree(ga_address(data));
  }
}

// ---- Waiting and copying ----

// Polls, because R could not interrupt cuStreamSynchronize().
static ga_status synchronize(ga_device *device) {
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

// With access the driver copies directly, and without it through the host. So a refusal, or finding
// that another library has asked already, is no failure.
static void ask_for_peer(ga_gpu_state *state, const ga_device *peer) {
  int possible = 0;
  ga_cuda.cuDeviceCanAccessPeer(&possible, state->handle, ga_state_of(peer)->handle);
  if (possible) {
    ga_cuda.cuCtxEnablePeerAccess(ga_state_of(peer)->context, 0);
  }
  state->asked_for_peer[peer->ordinal] = true;
}

static ga_status copy_between(ga_device *device, ga_peer_copy copy) {
  GA_TRY(ga_cuda_enter(device));
  const ga_device *peer = copy.to_device == device ? copy.from_device : copy.to_device;
  if (!ga_state_of(device)->asked_for_peer[peer->ordinal]) {
    ask_for_peer(ga_state_of(device), peer);
  }
  GA_CUDA_TRY(device, cuMemcpyPeerAsync, ga_address(copy.to), ga_state_of(copy.to_device)->context,
              ga_address(copy.from), ga_state_of(copy.from_device)->context, copy.bytes,
              ga_state_of(device)->stream);
  return GA_OK;
}

static size_t part_of(size_t bytes, size_t done) {
  return bytes - done < COPY_PART ? bytes - done : COPY_PART;
}

// Host memory here is pageable, and the driver has staged it by the time the call returns.
static ga_status upload(ga_device *device, void *to, const void *host, size_t bytes) {
  for (size_t done = 0; done < bytes; done += COPY_PART) {
    if (done > 0) {
      GA_TRY(ga_host_check_interrupt());
    }
    GA_TRY(ga_cuda_enter(device));
    GA_CUDA_TRY(device, cuMemcpyHtoDAsync, ga_address(to) + done, (const char *)host + done,
                part_of(bytes, done), ga_state_of(device)->stream);
  }
  return GA_OK;
}

ga_status ga_cuda_download(ga_device *device, void *host, const void *from, size_t bytes) {
  for (size_t done = 0; done < bytes; done += COPY_PART) {
    if (done > 0) {
      GA_TRY(ga_host_check_interrupt());
    }
    GA_TRY(synchronize(device));
    CUstream stream = ga_state_of(device)->stream;
    GA_CUDA_TRY(device, cuMemcpyDtoHAsync, (char *)host + done, ga_address(from) + done,
                part_of(bytes, done), stream);
    GA_CUDA_TRY(device, cuStreamSynchronize, stream);
  }
  return GA_OK;
}

ga_status ga_cuda_zero(ga_device *device, void *data, int64_t words) {
  GA_TRY(ga_cuda_enter(device));
  GA_CUDA_TRY(device, cuMemsetD32Async, ga_address(data), 0, (size_t)words,
              ga_state_of(device)->stream);
  return GA_OK;
}

// ---- Launches ----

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

// A collection takes as long as a GPU needs for several large operations, and overlaps with them.
const ga_backend ga_cuda_backend = {
    .place = "gpu",
    .wraps_i32 = true,
    .has_f32_lapack = true,
    .dead_arrays = 16,
    .find_devices = find_devices,
    .describe = describe,
    .allocate = allocate,
    .release = release,
    .upload = upload,
    .download = ga_cuda_download,
    .synchronize = synchronize,
    .drain = drain,
    .stream = stream_handle,
    .mark_queue = ga_cuda_mark_queue,
    .queue_depth = ga_cuda_queue_depth,
    .copy_between = copy_between,
    .map = ga_cuda_map,
    .random = ga_cuda_random,
    .reduce = ga_cuda_reduce,
    .matmul = ga_cuda_matmul,
    .transpose = ga_cuda_transpose,
    .gather = ga_cuda_gather,
    .scatter = ga_cuda_scatter,
    .survey = ga_cuda_survey,
    .compact = ga_cuda_compact,
    .flatten = ga_cuda_flatten,
    .map_reduce = ga_cuda_map_reduce,
    .scan = ga_cuda_scan,
    .sort = ga_cuda_sort,
    .tabulate = ga_cuda_tabulate,
    .group_sums = ga_cuda_group_sums,
    .distances = ga_cuda_distances,
    .triangle = ga_cuda_triangle,
    .lapack = ga_cuda_lapack,
    .unpack = ga_cuda_unpack,
    .fft = ga_cuda_fft,
    .convolve = ga_cuda_convolve,
    .filter = ga_cuda_filter,
    .efe = ga_cuda_efe,
    .predict = ga_cuda_predict,
    .predict_room = ga_cuda_predict_room,
};
