// A GPU as a device: its memory, copies and waiting, and its table of operations.
#include <time.h>

#include "core/host.h"
#include "core/trace.h"
#include "cuda/gpu.h"

// The driver's own pool hands out a small block in a microsecond or two, and frees it without
// waiting for the device. Large blocks bypass it, so that freed ones really are free.
#define SMALL_BLOCK ((size_t)1 << 20)

// Seconds: how long to spin before sleeping, and how often R may interrupt a wait.
#define SPIN_TIME 0.005
#define INTERRUPT_PERIOD 0.05

// Copies go in parts, between which R may interrupt.
#define COPY_PART ((size_t)256 << 20)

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

#define SLOT(name) .name = ga_cuda_##name,

// A collection takes as long as a GPU needs for several large operations, and overlaps with them.
const ga_backend ga_cuda_backend = {.place = "gpu",
                                    .wraps_i32 = true,
                                    .has_f32_lapack = true,
                                    .dead_arrays = 16,
                                    .find_devices = ga_cuda_find_devices,
                                    .describe = ga_cuda_versions,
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
                                    GA_OPERATIONS(SLOT)};
