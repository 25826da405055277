#include "core/device.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "config.h"
#include "core/backend.h"
#include "core/host.h"
#include "core/trace.h"

// Seconds before a card that was too full for its trial is tried again.
#define FULL_CARD_PATIENCE 10

static ga_device cpu;
static ga_device gpus[GA_MAX_GPUS];
static int gpu_count;
static bool searched;
static bool is_child;
static char explanation[GA_MESSAGE_SIZE];

// What the user has yet to be told: that the search failed, and a bit for each GPU that failed.
static bool is_search_untold;
static uint64_t untold_gpus;

#ifdef GA_CUDA_HOME
static const ga_backend *const gpu_backend = &ga_cuda_backend;
#else
static const ga_backend *const gpu_backend = NULL;
#endif

static void note_fork(void) {
  is_child = true;
}

void ga_devices_start(bool forked) {
  int count = 0;
  is_child = forked;
  ga_cpu_backend.find_devices(&cpu, 1, &count);
  pthread_atfork(NULL, NULL, note_fork);
}

ga_device *ga_cpu(void) {
  return &cpu;
}

bool ga_is_cpu(const ga_device *device) {
  return device == &cpu;
}

static void search(void) {
  if (!gpu_backend) {
    // The driver makes this file. Someone who asked for no CUDA needs no reminder.
    is_search_untold = GA_WANTED_CUDA && access("/dev/nvidiactl", F_OK) == 0;
    return;
  }
  const ga_status status = gpu_backend->find_devices(gpus, GA_MAX_GPUS, &gpu_count);
  if (status != GA_OK) {
    gpu_count = 0;
    snprintf(explanation, sizeof explanation, "%s", ga_message());
    is_search_untold = status == GA_BAD_DEVICE;
  }
}

int ga_gpu_count(void) {
  if (!searched && !is_child) {
    searched = true;
    search();
  }
  return ga_started_gpu_count();
}

int ga_started_gpu_count(void) {
  return is_child ? 0 : gpu_count;
}

ga_device *ga_gpu(int ordinal) {
  return &gpus[ordinal];
}

bool ga_gpu_passes_trial(ga_device *device) {
  if (device->passed_trial || ga_seconds() < device->next_trial) {
    return device->passed_trial;
  }
  const ga_status status = device->backend->try_device(device);
  device->passed_trial = status == GA_OK;
  if (device->passed_trial) {
    device->fault[0] = '\0';
    return true;
  }
  untold_gpus |= (uint64_t)(device->fault[0] == '\0') << device->ordinal;
  snprintf(device->fault, sizeof device->fault, "%s", ga_message());
  device->next_trial = status == GA_NO_MEMORY ? ga_seconds() + FULL_CARD_PATIENCE : GA_INFINITY;
  return false;
}

ga_device *ga_first_usable_gpu(void) {
  for (int ordinal = 0; ordinal < ga_gpu_count(); ordinal++) {
    if (ga_gpu_passes_trial(&gpus[ordinal]) && !gpus[ordinal].lost) {
      return &gpus[ordinal];
    }
  }
  return NULL;
}

// GPUs that fail together, as they do for want of a library, are told of together.
ga_status ga_report_unusable_gpus(void) {
  if (is_search_untold) {
    is_search_untold = false;
    GA_TRY(ga_host_report_unusable("this machine's GPU", ga_no_gpu_explanation()));
  }
  while (untold_gpus != 0) {
    const ga_device *first = &gpus[__builtin_ctzll(untold_gpus)];
    char names[GA_MAX_GPUS * (sizeof first->name + 2)];
    int length = 0;
    for (int ordinal = first->ordinal; ordinal < gpu_count; ordinal++) {
      if ((untold_gpus >> ordinal & 1) && strcmp(gpus[ordinal].fault, first->fault) == 0) {
        untold_gpus &= ~((uint64_t)1 << ordinal);
        length += snprintf(names + length, sizeof names - (size_t)length, "%s%s",
                           length > 0 ? ", " : "", gpus[ordinal].name);
      }
    }
    GA_TRY(ga_host_report_unusable(names, first->fault));
  }
  return GA_OK;
}

const char *ga_no_gpu_explanation(void) {
  if (!gpu_backend) {
    return "gpuarray was built without CUDA; install the CUDA toolkit (12 or later), set "
           "CUDA_HOME and reinstall the package";
  }
  if (is_child) {
    return "CUDA cannot be used in a forked process; for GPU work in parallel, use "
           "parallel::makeCluster()";
  }
  return gpu_count > 0 ? gpus[0].fault : explanation;
}

const char *ga_gpu_versions(void) {
  return ga_gpu_count() > 0 ? gpu_backend->describe() : "";
}

bool ga_built_with_cuda(void) {
  return gpu_backend != NULL;
}

bool ga_forked(void) {
  return is_child;
}

ga_status ga_check_reachable(const ga_device *device) {
  if (is_child && !ga_is_cpu(device)) {
    return ga_fail(GA_BAD_DEVICE,
                   "this array is on %s in the parent process, and a forked child cannot use "
                   "CUDA; move it before the fork with gpu_array(x, device = \"cpu\"), or use "
                   "parallel::makeCluster()",
                   device->name);
  }
  if (device->lost) {
    return ga_fail(GA_LOST,
                   "this array was lost with %s after a fatal CUDA error; new arrays go to the "
                   "CPU until R restarts",
                   device->name);
  }
  return GA_OK;
}
