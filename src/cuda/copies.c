// Copies to and from a GPU.
//
// Given R's pageable memory, the driver may wait for all queued work before an upload, and takes
// two waits for a download. So copies pass through a ring of pinned slots. An upload then need not
// wait at all, and the host's threads fill or empty one slot while another is on the bus.
#include "core/host.h"
#include "cuda/gpu.h"

#define SLOT_BYTES ((size_t)4 << 20)
#define ALIGNMENT 64

// R may interrupt a copy after each part of this size.
#define UNINTERRUPTED_BYTES (64 * SLOT_BYTES)

// ---- The ring ----

static bool can_stage(ga_device *device) {
  ga_staging *staging = &ga_state_of(device)->staging;
  if (!staging->memory && !staging->is_refused) {
    for (int slot = 0; slot < GA_STAGING_SLOTS; slot++) {
      staging->is_refused |=
          ga_cuda.cuEventCreate(&staging->emptied[slot], CU_EVENT_DISABLE_TIMING) != CUDA_SUCCESS;
    }
    staging->is_refused |= ga_cuda.cuMemHostAlloc((void **)&staging->memory,
                                                  GA_STAGING_SLOTS * SLOT_BYTES, 0) != CUDA_SUCCESS;
  }
  return !staging->is_refused && !staging->is_busy;
}

// Room that no queued copy is using. A slot that is left gets an event that follows its copies.
static ga_status claim(ga_device *device, size_t bytes, char **room) {
  ga_gpu_state *state = ga_state_of(device);
  ga_staging *staging = &state->staging;
  GA_TRY(ga_cuda_enter(device));
  if (staging->used + bytes > SLOT_BYTES) {
    const int next = (staging->slot + 1) % GA_STAGING_SLOTS;
    GA_CUDA_TRY(device, cuEventRecord, staging->emptied[staging->slot], state->stream);
    GA_TRY(ga_cuda_await(device, staging->emptied[next]));
    staging->slot = next;
    staging->used = 0;
  }
  *room = staging->memory + (size_t)staging->slot * SLOT_BYTES + staging->used;
  staging->used += (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
  return GA_OK;
}

static size_t part_of(size_t bytes, size_t done) {
  return bytes - done < SLOT_BYTES ? bytes - done : SLOT_BYTES;
}

static ga_status allow_interrupt(size_t done) {
  return done > 0 && done % UNINTERRUPTED_BYTES == 0 ? ga_host_check_interrupt() : GA_OK;
}

static ga_status copy_on_host(void *to, const void *from, size_t bytes) {
  return ga_cpu_backend.download(ga_cpu(), to, from, bytes);
}

// ---- Between the host and a GPU ----

static ga_status upload_staged(ga_device *device, CUdeviceptr to, const char *host, size_t bytes) {
  for (size_t done = 0; done < bytes; done += SLOT_BYTES) {
    const size_t part = part_of(bytes, done);
    char *room = NULL;
    GA_TRY(allow_interrupt(done));
    GA_TRY(claim(device, part, &room));
    GA_TRY(copy_on_host(room, host + done, part));
    GA_CUDA_TRY(device, cuMemcpyHtoDAsync, to + done, room, part, ga_state_of(device)->stream);
  }
  return GA_OK;
}

ga_status ga_cuda_upload(ga_device *device, void *to, const void *host, size_t bytes) {
  ga_gpu_state *state = ga_state_of(device);
  GA_TRY(ga_cuda_enter(device));
  if (!can_stage(device)) {
    // The driver has taken the bytes by the time that this returns.
    GA_CUDA_TRY(device, cuMemcpyHtoDAsync, ga_address(to), host, bytes, state->stream);
    return GA_OK;
  }
  state->staging.is_busy = true;
  const ga_status status = upload_staged(device, ga_address(to), host, bytes);
  state->staging.is_busy = false;
  return status;
}

// Each part is asked for before the one before it is taken, which has filled its slot.
static ga_status download_staged(ga_device *device, char *host, CUdeviceptr from, size_t bytes) {
  ga_staging *staging = &ga_state_of(device)->staging;
  char *room = NULL;
  size_t part = 0;
  for (size_t done = 0; done < bytes; done += SLOT_BYTES) {
    const char *earlier_room = room;
    CUevent earlier_arrival = staging->emptied[staging->slot];
    part = part_of(bytes, done);
    GA_TRY(allow_interrupt(done));
    GA_TRY(claim(device, part, &room));
    GA_CUDA_TRY(device, cuMemcpyDtoHAsync, room, from + done, part, ga_state_of(device)->stream);
    if (earlier_room) {
      GA_TRY(ga_cuda_await(device, earlier_arrival));
      GA_TRY(copy_on_host(host + done - SLOT_BYTES, earlier_room, SLOT_BYTES));
    }
  }
  GA_TRY(ga_cuda_synchronize(device));
  // Nothing is queued now, and small copies are quicker in memory that was used of late.
  staging->used = 0;
  return copy_on_host(host + bytes - part, room, part);
}

ga_status ga_cuda_download(ga_device *device, void *host, const void *from, size_t bytes) {
  ga_gpu_state *state = ga_state_of(device);
  GA_TRY(ga_cuda_enter(device));
  if (!can_stage(device)) {
    // R must not run, and then leave, while the driver may still write to `host`.
    GA_CUDA_TRY(device, cuMemcpyDtoHAsync, host, ga_address(from), bytes, state->stream);
    GA_CUDA_TRY(device, cuStreamSynchronize, state->stream);
    return GA_OK;
  }
  state->staging.is_busy = true;
  const ga_status status = download_staged(device, host, ga_address(from), bytes);
  state->staging.is_busy = false;
  return status;
}

// ---- Between GPUs ----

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

ga_status ga_cuda_copy_between(ga_device *device, ga_peer_copy copy) {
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
