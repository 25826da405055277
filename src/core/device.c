#include "core/device.h"

#include <pthread.h>
#include <stdio.h>

#include "config.h"
#include "core/backend.h"

static ga_device cpu;
static ga_device gpus[GA_MAX_GPUS];
static int gpu_count;
static bool searched;
static bool is_child;
static char explanation[GA_MESSAGE_SIZE];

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

int ga_gpu_count(void) {
  if (!searched && !is_child && gpu_backend) {
    searched = true;
    if (gpu_backend->find_devices(gpus, GA_MAX_GPUS, &gpu_count) != GA_OK) {
      gpu_count = 0;
      snprintf(explanation, sizeof explanation, "%s", ga_message());
    }
  }
  return ga_started_gpu_count();
}

int ga_started_gpu_count(void) {
  return is_child ? 0 : gpu_count;
}

ga_device *ga_gpu(int ordinal) {
  return &gpus[ordinal];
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
  return explanation;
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
