// Streams and events. Work runs when it is submitted, so these only validate handles and keep time.
#include <chrono>

#include "driver.h"

using namespace cudasim;
using Clock = std::chrono::steady_clock;

struct CUstream_st {};

struct CUevent_st {
  bool timed;
  bool recorded = false;
  Clock::time_point time = {};
  unsigned long waits = 0; // when it was recorded
};

// How often the host has waited for a stream.
static unsigned long waits;

template <class T>
static CUresult destroy(T *handle) {
  ENTER_DRIVER();
  REQUIRE(owner(handle), INVALID_HANDLE);
  handles.erase(handle);
  delete handle;
  return CUDA_SUCCESS;
}

// Nothing is ever pending, so waiting only returns any fault of the handle's context.
static CUresult wait_for(const void *handle) {
  ENTER_DRIVER();
  REQUIRE(owner(handle), INVALID_HANDLE);
  return owner(handle)->fault;
}

CUresult cuStreamCreate(CUstream *stream, unsigned /*flags*/) {
  ENTER_CONTEXT();
  *stream = track(new CUstream_st);
  return CUDA_SUCCESS;
}

CUresult cuStreamDestroy(CUstream stream) {
  return destroy(stream);
}

CUresult cuStreamSynchronize(CUstream stream) {
  ENTER_DRIVER();
  waits++;
  return usable(stream) ? cuCtxSynchronize() : wait_for(stream);
}

CUresult cuStreamQuery(CUstream stream) {
  return cuStreamSynchronize(stream);
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned /*flags*/) {
  TRY(cuStreamSynchronize(stream));
  return wait_for(event);
}

CUresult cuEventCreate(CUevent *event, unsigned flags) {
  ENTER_CONTEXT();
  *event = track(new CUevent_st{.timed = !(flags & CU_EVENT_DISABLE_TIMING)});
  return CUDA_SUCCESS;
}

CUresult cuEventDestroy(CUevent event) {
  return destroy(event);
}

CUresult cuEventSynchronize(CUevent event) {
  return wait_for(event);
}

CUresult cuEventQuery(CUevent event) {
  TRY(wait_for(event));
  const bool lags = setting("CUDASIM_LAG", 0) && event->recorded && event->waits == waits;
  return lags ? CUDA_ERROR_NOT_READY : CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
  ENTER_CONTEXT();
  REQUIRE(owner(event) == current && usable(stream), INVALID_HANDLE);
  event->recorded = true;
  event->waits = waits;
  event->time = Clock::now();
  return CUDA_SUCCESS;
}

CUresult cuEventElapsedTime(float *milliseconds, CUevent start, CUevent end) {
  ENTER_DRIVER();
  for (CUevent event : {start, end}) {
    REQUIRE(owner(event) && event->timed && event->recorded, INVALID_HANDLE);
  }
  *milliseconds = std::chrono::duration<float, std::milli>(end->time - start->time).count();
  return CUDA_SUCCESS;
}
