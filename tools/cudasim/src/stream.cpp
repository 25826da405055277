// Streams and events. Kernels run when they are submitted, but their work counts as unfinished, and
// an asynchronous copy is not complete, until the host has waited for it.
#include <chrono>
#include <deque>

#include "driver.h"

using namespace cudasim;
using Clock = std::chrono::steady_clock;

struct CUstream_st {};

struct Queue {
  CUcontext context;
  size_t submitted = 0;
  size_t finished = 0;
  std::deque<std::pair<size_t, std::function<CUresult()>>> completions = {};
};

struct CUevent_st {
  bool timed;
  Queue *queue = nullptr; // null until it is recorded
  size_t position = 0;
  Clock::time_point time = {};
};

// Each context has its own default streams, so the stream alone is no key.
static std::map<std::pair<CUcontext, CUstream>, Queue> queues;

static Queue &queue_of(CUcontext context, CUstream stream) {
  return queues.try_emplace({context, stream}, Queue{context}).first->second;
}

void cudasim::submit(CUstream stream, std::function<CUresult()> completion) {
  Queue &queue = queue_of(current, stream);
  queue.submitted++;
  if (completion) {
    queue.completions.emplace_back(queue.submitted, std::move(completion));
  }
}

void cudasim::forget_work(CUcontext context) {
  for (auto &[key, queue] : queues) {
    if (queue.context == context) {
      queue.completions.clear();
      queue.finished = queue.submitted;
    }
  }
}

// Finishes the work up to `position`, and gives any fault. With none unfinished, it is no wait.
static CUresult wait_for(Queue &queue, size_t position) {
  CUresult &fault = queue.context->fault;
  if (queue.finished >= position) {
    return fault;
  }
  counts.waits++;
  queue.finished = position;
  while (!queue.completions.empty() && queue.completions.front().first <= position) {
    fault = fault ? fault : queue.completions.front().second();
    queue.completions.pop_front();
  }
  shrink_pools(queue.context);
  return fault;
}

template <class T>
static CUresult destroy(T *handle) {
  ENTER_DRIVER();
  REQUIRE(owner(handle), INVALID_HANDLE);
  handles.erase(handle);
  delete handle;
  return CUDA_SUCCESS;
}

CUresult cuCtxSynchronize() {
  ENTER_CONTEXT();
  for (auto &[key, queue] : queues) {
    if (queue.context == current) {
      TRY(wait_for(queue, queue.submitted));
    }
  }
  return CUDA_SUCCESS;
}

// ---- Streams ----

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
  if (!owner(stream)) {
    REQUIRE(usable(stream), INVALID_HANDLE);
    TRY(context_state());
  }
  Queue &queue = queue_of(owner(stream) ? owner(stream) : current, stream);
  return wait_for(queue, queue.submitted);
}

CUresult cuStreamQuery(CUstream stream) {
  return cuStreamSynchronize(stream);
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned /*flags*/) {
  ENTER_STREAM(stream);
  return cuEventSynchronize(event);
}

// ---- Events ----

CUresult cuEventCreate(CUevent *event, unsigned flags) {
  ENTER_CONTEXT();
  *event = track(new CUevent_st{.timed = !(flags & CU_EVENT_DISABLE_TIMING)});
  return CUDA_SUCCESS;
}

CUresult cuEventDestroy(CUevent event) {
  return destroy(event);
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
  ENTER_STREAM(stream);
  REQUIRE(owner(event) == current, INVALID_HANDLE);
  event->queue = &queue_of(current, stream);
  event->position = event->queue->submitted;
  event->time = Clock::now();
  return CUDA_SUCCESS;
}

CUresult cuEventSynchronize(CUevent event) {
  ENTER_DRIVER();
  REQUIRE(owner(event), INVALID_HANDLE);
  return event->queue ? wait_for(*event->queue, event->position) : owner(event)->fault;
}

CUresult cuEventQuery(CUevent event) {
  ENTER_DRIVER();
  REQUIRE(owner(event), INVALID_HANDLE);
  if (setting("CUDASIM_LAG", 0) && event->queue && event->queue->finished < event->position) {
    return CUDA_ERROR_NOT_READY;
  }
  return cuEventSynchronize(event);
}

CUresult cuEventElapsedTime(float *milliseconds, CUevent start, CUevent end) {
  ENTER_DRIVER();
  for (CUevent event : {start, end}) {
    REQUIRE(owner(event) && event->timed && event->queue, INVALID_HANDLE);
  }
  *milliseconds = std::chrono::duration<float, std::milli>(end->time - start->time).count();
  return CUDA_SUCCESS;
}
