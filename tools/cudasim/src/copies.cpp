// Copies and fills. The stream's own later work sees them at once. The host, or another device,
// sees an asynchronous copy only after a wait, and must leave its source alone until then.
#include <algorithm>
#include <cstring>
#include <string_view>

#include "driver.h"

using namespace cudasim;

// One side of a copy.
struct Place {
  void *address;
  CUcontext context; // null for host memory
};

static Place on_host(const void *address) {
  return {const_cast<void *>(address), nullptr};
}

static Place on_device(CUdeviceptr address, CUcontext context = current) {
  return {reinterpret_cast<void *>(address), context};
}

// Unlocks one side of a copy or fill, or explains why it cannot be accessed.
static CUresult unlock_place(Place place, size_t bytes) {
  if (!place.context || bytes == 0 || unlock(place.address, bytes, place.context).start) {
    return CUDA_SUCCESS;
  }
  return report(CUDA_ERROR_INVALID_VALUE, "device %d cannot access %zu bytes at %s",
                place.context->device, bytes, describe(place.address).c_str());
}

static CUresult copy(Place to, Place from, size_t bytes) {
  RelockOnExit relock;
  TRY(unlock_place(to, bytes));
  TRY(unlock_place(from, bytes));
  memmove(to.address, from.address, bytes);
  return CUDA_SUCCESS;
}

template <class T>
static CUresult fill(Place to, T value, size_t count) {
  RelockOnExit relock;
  REQUIRE(size_t(to.address) % sizeof(T) == 0, INVALID_VALUE);
  TRY(unlock_place(to, count * sizeof(T)));
  std::fill_n(static_cast<T *>(to.address), count, value);
  return CUDA_SUCCESS;
}

// Takes the bytes now, in the stream's order, and leaves poison in their place until the wait.
static CUresult deliver_later(Place to, Place from, size_t bytes, CUstream stream) {
  std::string taken(bytes, '\0');
  TRY(copy(on_host(taken.data()), from, bytes));
  TRY(fill(to, char(poison), bytes));
  submit(stream,
         [to, taken = std::move(taken)] { return copy(to, on_host(taken.data()), taken.size()); });
  return CUDA_SUCCESS;
}

static size_t checksum(Place from, size_t bytes) {
  RelockOnExit relock;
  if (unlock_place(from, bytes) != CUDA_SUCCESS) {
    return 0;
  }
  return std::hash<std::string_view>()({static_cast<const char *>(from.address), bytes});
}

// Copies now, and fails the context at the wait if the source has changed meanwhile.
static CUresult borrow_until_wait(Place to, Place from, size_t bytes, CUstream stream) {
  TRY(copy(to, from, bytes));
  submit(stream, [from, bytes, before = checksum(from, bytes)] {
    if (checksum(from, bytes) == before) {
      return CUDA_SUCCESS;
    }
    return report(CUDA_ERROR_LAUNCH_FAILED,
                  "the source of an asynchronous copy of %zu bytes changed before the wait", bytes);
  });
  return CUDA_SUCCESS;
}

// ---- Between the host and a device ----

CUresult cuMemcpyHtoD(CUdeviceptr to, const void *from, size_t bytes) {
  ENTER_CONTEXT();
  counts.uploads++;
  counts.bytes_to_device += bytes;
  counts.pageable_copies += !is_pinned(from, bytes);
  // It may wait for the stream, so that counts. It may not, so nothing else completes.
  counts.waits++;
  return copy(on_device(to), on_host(from), bytes);
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void *from, size_t bytes, CUstream stream) {
  ENTER_STREAM(stream);
  if (!is_pinned(from, bytes)) {
    return cuMemcpyHtoD(to, from, bytes);
  }
  counts.uploads++;
  counts.bytes_to_device += bytes;
  return borrow_until_wait(on_device(to), on_host(from), bytes, stream);
}

// Only a copy to pinned memory returns before it is complete.
CUresult cuMemcpyDtoHAsync(void *to, CUdeviceptr from, size_t bytes, CUstream stream) {
  ENTER_STREAM(stream);
  counts.bytes_to_host += bytes;
  TRY(deliver_later(on_host(to), on_device(from), bytes, stream));
  if (is_pinned(to, bytes)) {
    return CUDA_SUCCESS;
  }
  counts.pageable_copies++;
  return cuStreamSynchronize(stream);
}

CUresult cuMemcpyDtoH(void *to, CUdeviceptr from, size_t bytes) {
  TRY(cuMemcpyDtoHAsync(to, from, bytes, nullptr));
  return cuStreamSynchronize(nullptr);
}

// ---- On devices ----

CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
  ENTER_STREAM(stream);
  submit(stream);
  return copy(on_device(to), on_device(from), bytes);
}

CUresult cuMemcpyDtoD(CUdeviceptr to, CUdeviceptr from, size_t bytes) {
  return cuMemcpyDtoDAsync(to, from, bytes, nullptr);
}

CUresult cuMemcpyPeerAsync(CUdeviceptr to, CUcontext to_context, CUdeviceptr from,
                           CUcontext from_context, size_t bytes, CUstream stream) {
  ENTER_STREAM(stream);
  REQUIRE(to_context && from_context, INVALID_CONTEXT);
  // A real driver would quietly go through the host.
  bool direct = to_context == from_context || (to_context->peers >> from_context->device & 1) ||
                (from_context->peers >> to_context->device & 1);
  REQUIRE(direct || !setting("CUDASIM_PEERS", 0), PEER_ACCESS_NOT_ENABLED);
  if (to_context == from_context) {
    return cuMemcpyDtoDAsync(to, from, bytes, stream);
  }
  auto transfer = to_context == current ? borrow_until_wait : deliver_later;
  return transfer(on_device(to, to_context), on_device(from, from_context), bytes, stream);
}

CUresult cuMemcpyPeer(CUdeviceptr to, CUcontext to_context, CUdeviceptr from,
                      CUcontext from_context, size_t bytes) {
  TRY(cuMemcpyPeerAsync(to, to_context, from, from_context, bytes, nullptr));
  return cuStreamSynchronize(nullptr);
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t count, CUstream stream) {
  ENTER_STREAM(stream);
  submit(stream);
  return fill(on_device(to), value, count);
}

CUresult cuMemsetD32Async(CUdeviceptr to, unsigned value, size_t count, CUstream stream) {
  ENTER_STREAM(stream);
  submit(stream);
  return fill(on_device(to), value, count);
}

CUresult cuMemsetD8(CUdeviceptr to, unsigned char value, size_t count) {
  return cuMemsetD8Async(to, value, count, nullptr);
}

CUresult cuMemsetD32(CUdeviceptr to, unsigned value, size_t count) {
  return cuMemsetD32Async(to, value, count, nullptr);
}
