// Source to kernel: from memory, else from the disk cache, else by NVRTC.
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/hash.h"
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

struct ga_module {
  ga_module *next;
  CUmodule module;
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

static ga_status build_module(ga_device *device, const char *source, CUmodule *module) {
  char folder[PATH_MAX];
  GA_TRY(ga_host_cache_folder(folder, sizeof folder));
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

static ga_status find_module(ga_device *device, const char *source, CUmodule *module) {
  const size_t length = strlen(source);
  ga_module **list = &ga_state_of(device)->modules[ga_hash(0, source, length) % GA_MODULE_LISTS];
  for (const ga_module *known = *list; known; known = known->next) {
    if (strcmp(known->source, source) == 0) {
      *module = known->module;
      return GA_OK;
    }
  }
  GA_TRY(build_module(device, source, module));
  ga_module *entry = malloc(sizeof *entry + length + 1);
  if (entry) {
    entry->next = *list;
    entry->module = *module;
    memcpy(entry->source, source, length + 1);
    *list = entry;
  }
  return GA_OK;
}

ga_status ga_cuda_kernel(ga_device *device, const char *source, const char *name,
                         CUfunction *kernel) {
  CUmodule module = NULL;
  GA_TRY(find_module(device, source, &module));
  GA_TRY(ga_cuda_enter(device));
  GA_CUDA_TRY(device, cuModuleGetFunction, kernel, module, name);
  return GA_OK;
}

static ga_status find_kernel(ga_kernel_file file, const char *name, ga_kernel *kernel) {
  // Logicals are stored as integers, and share their kernels.
  char source[160];
  snprintf(source, sizeof source,
           "#define DTYPE ((ga_dtype)%d)\n#define VARIANT %d\n#include \"cuda/kernels/%s.cu\"\n",
           (int)ga_promote(file.dtype, GA_I32), file.variant, file.name);
  return ga_cuda_kernel(file.device, source, name, &kernel->function);
}

ga_status ga_cuda_run(ga_kernel_file file, const char *name, int64_t blocks, void **arguments,
                      uint32_t *flags) {
  ga_kernel kernel = {0};
  GA_TRY(find_kernel(file, name, &kernel));
  return ga_cuda_launch(file.device, kernel, blocks, arguments, flags);
}

ga_status ga_cuda_run_sharing(ga_kernel_file file, const char *name, int64_t blocks,
                              unsigned shared_bytes, void **arguments) {
  ga_kernel kernel = {.shared_bytes = shared_bytes};
  GA_TRY(find_kernel(file, name, &kernel));
  return ga_cuda_launch(file.device, kernel, blocks, arguments, NULL);
}
