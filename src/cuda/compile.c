// Source to kernel: from memory, else from the disk cache, else by NVRTC.
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "core/host.h"
#include "cuda/cache.h"
#include "cuda/gpu.h"

#define MAX_ARCHITECTURES 128

// The headers of src/shared and the files of src/cuda/kernels, by their paths under src.
static const struct {
  const char *name;
  const char *text;
} embedded[] = {
#include "cuda/embedded.inc"
};

// No file has more.
#define MOST_KERNELS 12

struct ga_module {
  ga_module *next;
  CUmodule module;
  int kernel_count;
  const char *names[MOST_KERNELS];
  ga_kernel kernels[MOST_KERNELS];
  char source[];
};

typedef struct {
  char architecture[32];
  const char *list[4];
} compiler_options;

// A cubin runs on later chips of the same major version.
int ga_cuda_architecture(int capability) {
  int supported[MAX_ARCHITECTURES];
  int count = 0;
  if (ga_cuda.nvrtcGetNumSupportedArchs(&count) != NVRTC_SUCCESS || count > MAX_ARCHITECTURES ||
      ga_cuda.nvrtcGetSupportedArchs(supported) != NVRTC_SUCCESS) {
    return 0;
  }
  int best = 0;
  for (int i = 0; i < count; i++) {
    if (supported[i] / 10 == capability / 10 && supported[i] <= capability && supported[i] > best) {
      best = supported[i];
    }
  }
  return best;
}

// Fused multiply-adds and flushing to zero would give other answers than R's.
static void choose_options(const ga_device *device, compiler_options *options) {
  snprintf(options->architecture, sizeof options->architecture, "-arch=sm_%d",
           ga_cuda_architecture(ga_state_of(device)->capability));
  options->list[0] = options->architecture;
  options->list[1] = "--std=c++17";
  options->list[2] = "--fmad=false";
  options->list[3] = "--ftz=false";
}

static uint64_t hash_text(uint64_t seed, const char *text) {
  return ga_hash(seed, text, strlen(text));
}

static uint64_t cache_key(const ga_device *device, const char *source,
                          const compiler_options *options) {
  int version[2] = {0, 0};
  ga_cuda.nvrtcVersion(&version[0], &version[1]);
  uint64_t key = hash_text(hash_text(ga_hash(0, version, sizeof version), device->model), source);
  for (int i = 0; i < GA_COUNT_OF(options->list); i++) {
    key = hash_text(key, options->list[i]);
  }
  for (int i = 0; i < GA_COUNT_OF(embedded); i++) {
    key = hash_text(key, embedded[i].text);
  }
  return key;
}

static ga_status explain_failure(nvrtcProgram program, nvrtcResult result) {
  size_t size = 0;
  ga_cuda.nvrtcGetProgramLogSize(program, &size);
  char *log = calloc(size + 1, 1);
  if (log) {
    ga_cuda.nvrtcGetProgramLog(program, log);
  }
  const ga_status status = ga_fail(GA_UNSUPPORTED, "a kernel did not compile (%s): %s",
                                   ga_cuda.nvrtcGetErrorString(result), log ? log : "");
  free(log);
  return status;
}

// The caller frees `image`, whatever the status.
static ga_status compile(const char *source, const compiler_options *options, char **image,
                         size_t *size) {
  const char *names[GA_COUNT_OF(embedded)];
  const char *texts[GA_COUNT_OF(embedded)];
  for (int i = 0; i < GA_COUNT_OF(embedded); i++) {
    names[i] = embedded[i].name;
    texts[i] = embedded[i].text;
  }
  nvrtcProgram program = NULL;
  nvrtcResult result = ga_cuda.nvrtcCreateProgram(&program, source, "gpuarray.cu",
                                                  GA_COUNT_OF(embedded), texts, names);
  if (result != NVRTC_SUCCESS) {
    return ga_fail(GA_UNSUPPORTED, "NVRTC did not start: %s", ga_cuda.nvrtcGetErrorString(result));
  }
  result = ga_cuda.nvrtcCompileProgram(program, GA_COUNT_OF(options->list), options->list);
  if (result == NVRTC_SUCCESS) {
    result = ga_cuda.nvrtcGetCUBINSize(program, size);
  }
  if (result == NVRTC_SUCCESS) {
    *image = malloc(*size);
    result = *image ? ga_cuda.nvrtcGetCUBIN(program, *image) : NVRTC_ERROR_OUT_OF_MEMORY;
  }
  const ga_status status = result == NVRTC_SUCCESS ? GA_OK : explain_failure(program, result);
  ga_cuda.nvrtcDestroyProgram(&program);
  return status;
}

static ga_status load_image(ga_device *device, const void *image, CUmodule *module) {
  GA_TRY(ga_cuda_enter(device));
  GA_CUDA_TRY(device, cuModuleLoadData, module, image);
  return GA_OK;
}

ga_status ga_cuda_build_module(ga_device *device, const char *source, const char *folder,
                               CUmodule *module) {
  compiler_options options;
  choose_options(device, &options);
  const uint64_t key = cache_key(device, source, &options);
  void *cached = ga_cache_read(folder, key);
  ga_status status = cached ? load_image(device, cached, module) : GA_UNSUPPORTED;
  free(cached);
  if (status != GA_UNSUPPORTED) {
    return status;
  }
  char *image = NULL;
  size_t size = 0;
  status = compile(source, &options, &image, &size);
  if (status == GA_OK) {
    ga_cache_write(folder, key, image, size);
    status = load_image(device, image, module);
  }
  free(image);
  return status;
}

static ga_status find_module(ga_device *device, const char *source, ga_module **found) {
  const size_t length = strlen(source);
  ga_module **list = &ga_state_of(device)->modules[ga_hash(0, source, length) % GA_MODULE_LISTS];
  for (*found = *list; *found; *found = (*found)->next) {
    if (strcmp((*found)->source, source) == 0) {
      return GA_OK;
    }
  }
  char folder[PATH_MAX];
  CUmodule module = NULL;
  GA_TRY(ga_host_cache_folder(folder, sizeof folder));
  GA_TRY(ga_cuda_build_module(device, source, folder, &module));
  *found = calloc(1, sizeof **found + length + 1);
  if (!*found) {
    return ga_fail(GA_NO_MEMORY, "cannot allocate the record of a kernel");
  }
  (*found)->next = *list;
  (*found)->module = module;
  memcpy((*found)->source, source, length + 1);
  *list = *found;
  return GA_OK;
}

ga_status ga_cuda_count_resident(ga_kernel *kernel) {
  int each = 0;
  GA_TRY(ga_cuda_enter(kernel->device));
  GA_CUDA_TRY(kernel->device, cuOccupancyMaxActiveBlocksPerMultiprocessor, &each, kernel->function,
              GA_BLOCK, kernel->shared_bytes);
  kernel->resident = ga_larger(each, 1) * ga_state_of(kernel->device)->multiprocessors;
  return GA_OK;
}

ga_status ga_cuda_kernel(ga_device *device, const char *source, const char *name,
                         ga_kernel *kernel) {
  ga_module *module = NULL;
  GA_TRY(find_module(device, source, &module));
  for (int k = 0; k < module->kernel_count; k++) {
    if (strcmp(module->names[k], name) == 0) {
      *kernel = module->kernels[k];
      return GA_OK;
    }
  }
  *kernel = (ga_kernel){.device = device};
  GA_TRY(ga_cuda_enter(device));
  GA_CUDA_TRY(device, cuModuleGetFunction, &kernel->function, module->module, name);
  GA_TRY(ga_cuda_count_resident(kernel));
  if (module->kernel_count < MOST_KERNELS) {
    module->names[module->kernel_count] = name;
    module->kernels[module->kernel_count++] = *kernel;
  }
  return GA_OK;
}
