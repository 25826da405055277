// A GPU's memory.
#include "cuda/gpu.h"

// A pool of the driver's hands out a small block in a microsecond or two, and frees it without
// waiting for the device. Large blocks bypass it, so that freed ones really are free.
#define SMALL_BLOCK ((size_t)1 << 20)

// What that pool may hold unused. By default it gives everything back to the system at each wait.
#define KEPT_FOR_SMALL_BLOCKS ((cuuint64_t)256 << 20)

static bool is_small(const ga_device *device, size_t bytes) {
  return bytes < SMALL_BLOCK && ga_state_of(device)->has_memory_pools;
}

// The pool is our own, since the default one and its settings are shared with other libraries.
static ga_status start_pool(ga_device *device) {
  const CUmemPoolProps properties = {
      .allocType = CU_MEM_ALLOCATION_TYPE_PINNED,
      .location = {.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = device->ordinal}};
  CUmemoryPool *pool = &ga_state_of(device)->small_blocks;
  cuuint64_t kept = KEPT_FOR_SMALL_BLOCKS;
  GA_CUDA_TRY(device, cuMemPoolCreate, pool, &properties);
  GA_CUDA_TRY(device, cuMemPoolSetAttribute, *pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &kept);
  return GA_OK;
}

ga_status ga_cuda_allocate(ga_device *device, size_t bytes, void **data) {
  const ga_gpu_state *state = ga_state_of(device);
  GA_TRY(ga_cuda_enter(device));
  CUdeviceptr address = 0;
  if (is_small(device, bytes)) {
    GA_TRY(state->small_blocks ? GA_OK : start_pool(device));
    GA_CUDA_TRY(device, cuMemAllocFromPoolAsync, &address, bytes, state->small_blocks,
                state->stream);
  } else {
    GA_CUDA_TRY(device, cuMemAlloc, &address, bytes);
  }
  *data = (void *)(uintptr_t)address;
  return GA_OK;
}

// This and the next run in finalizers, or between attempts, and cannot report. Any error is one
// that the next operation meets too.
void ga_cuda_release(ga_device *device, void *data, size_t bytes) {
  const ga_gpu_state *state = ga_state_of(device);
  ga_cuda.cuCtxSetCurrent(state->context);
  if (is_small(device, bytes)) {
    ga_cuda.cuMemFreeAsync(ga_address(data), state->stream);
  } else {
    // Queued kernels may still use the block.
    ga_cuda.cuStreamSynchronize(state->stream);
    ga_cuda.cuMemFree(ga_address(data));
  }
}

void ga_cuda_trim(ga_device *device) {
  const ga_gpu_state *state = ga_state_of(device);
  if (state->small_blocks) {
    ga_cuda.cuCtxSetCurrent(state->context);
    // A block is free only once the stream has come to its release.
    ga_cuda.cuStreamSynchronize(state->stream);
    ga_cuda.cuMemPoolTrimTo(state->small_blocks, 0);
  }
}

size_t ga_cuda_free_memory(ga_device *device) {
  size_t free = 0;
  size_t total = 0;
  if (ga_cuda_enter(device) == GA_OK) {
    ga_cuda.cuMemGetInfo(&free, &total);
  }
  return free;
}

ga_status ga_cuda_zero(ga_device *device, void *data, int64_t words) {
  GA_TRY(ga_cuda_enter(device));
  GA_CUDA_TRY(device, cuMemsetD32Async, ga_address(data), 0, (size_t)words,
              ga_state_of(device)->stream);
  return GA_OK;
}

ga_status ga_cuda_zeros(ga_job *job, int64_t words, void **data) {
  GA_TRY(ga_job_scratch(job, ga_bytes(GA_I32, words), data));
  return ga_cuda_zero(job->device, *data, words);
}
