// The devices of this process: the CPU, and the GPUs, which are looked for on first use.
#ifndef GA_CORE_DEVICE_H
#define GA_CORE_DEVICE_H

#include "core/pool.h"

#define GA_MAX_GPUS 64

typedef struct ga_backend ga_backend;

struct ga_device {
  const ga_backend *backend;
  int ordinal;
  bool lost;
  bool passed_trial;
  double next_trial;           // when it may be tried, by ga_seconds()
  char fault[GA_MESSAGE_SIZE]; // why it failed its trial, or ""
  uint32_t proven;             // a bit for each class of f64 work whose probe has passed
  char name[16];               // "cpu" or "cuda:N"
  char model[128];             // as the maker names it
  size_t memory;
  void *state; // the backend's own
  ga_pool pool;
};

// Sets up the CPU, and watches for fork(). `forked` says that this already is a forked child.
void ga_devices_start(bool forked);

ga_device *ga_cpu(void);
bool ga_is_cpu(const ga_device *device);

// Starts CUDA if need be. In a forked child there are none.
int ga_gpu_count(void);
ga_device *ga_gpu(int ordinal);

// The GPUs already found, without starting CUDA.
int ga_started_gpu_count(void);

// Whether a kernel compiles and runs on it, which is tried when this is first asked. A device that
// was lost afterwards still counts.
bool ga_gpu_passes_trial(ga_device *device);

// The first GPU that passes its trial and has not been lost, or null.
ga_device *ga_first_usable_gpu(void);

// Tells the user, once for each, of any GPU that has been found to be there but unusable.
ga_status ga_report_unusable_gpus(void);

// Why no GPU passes its trial, and the remedy.
const char *ga_no_gpu_explanation(void);

// Versions of the CUDA parts in use, or "".
const char *ga_gpu_versions(void);
bool ga_built_with_cuda(void);

// A forked child must use neither its parent's OpenMP threads nor CUDA.
bool ga_forked(void);

// Fails unless memory on `device` can still be reached.
ga_status ga_check_reachable(const ga_device *device);

#endif
