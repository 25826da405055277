#include "cuda/libraries.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

ga_cuda_functions ga_cuda;

typedef struct {
  const char *name;
  void **address;
} symbol;

typedef struct {
  const char *stem;
  int version;
  bool in_toolkit;
  const char *remedy;
  const symbol *symbols;
  int symbol_count;
  bool opened;
} library;

// Two steps, so that the name is quoted after the headers have versioned it.
#define QUOTE(name) #name
#define SYMBOL(name) {QUOTE(name), (void **)&ga_cuda.name},

#define TOOLKIT_MAJOR (CUDA_VERSION / 1000)
#define TOOLKIT_REMEDY "install the CUDA toolkit, or set GPUARRAY_CUDA_LIBDIR to its libraries"

static void *open_in(const char *folder, const char *file) {
  char path[PATH_MAX];
  snprintf(path, sizeof path, "%s/%s", folder, file);
  return dlopen(path, RTLD_NOW | RTLD_LOCAL);
}

// The user's folder, then the toolkit whose headers we were built with, then the system's search.
// R puts system folders ahead of LD_LIBRARY_PATH, so only a full path can override them.
static void *find(const library *wanted, const char *file) {
  const char *chosen = getenv("GPUARRAY_CUDA_LIBDIR");
  void *handle = chosen && chosen[0] ? open_in(chosen, file) : NULL;
  if (!handle && wanted->in_toolkit) {
    handle = open_in(GA_CUDA_HOME "/lib64", file);
  }
  if (!handle && wanted->in_toolkit) {
    handle = open_in(GA_CUDA_HOME "/lib", file);
  }
  return handle ? handle : dlopen(file, RTLD_NOW | RTLD_LOCAL);
}

static ga_status open_library(library *wanted) {
  if (wanted->opened) {
    return GA_OK;
  }
  char file[64];
  snprintf(file, sizeof file, "lib%s.so.%d", wanted->stem, wanted->version);
  void *handle = find(wanted, file);
  if (!handle) {
    return ga_fail(GA_UNSUPPORTED, "%s; %s", dlerror(), wanted->remedy);
  }
  for (int i = 0; i < wanted->symbol_count; i++) {
    const symbol *entry = &wanted->symbols[i];
    *entry->address = dlsym(handle, entry->name);
    if (!*entry->address) {
      return ga_fail(GA_UNSUPPORTED, "%s is too old to have %s; %s", file, entry->name,
                     wanted->remedy);
    }
  }
  wanted->opened = true;
  return GA_OK;
}

ga_status ga_cuda_open_driver(void) {
  static const symbol symbols[] = {GA_DRIVER_FUNCTIONS(SYMBOL)};
  static library driver = {.stem = "cuda",
                           .version = 1,
                           .remedy = "on a machine with an NVIDIA GPU, install its driver",
                           .symbols = symbols,
                           .symbol_count = GA_COUNT_OF(symbols)};
  return open_library(&driver);
}

// NVRTC opens these by name at its first compilation, and has no path of its own to look in. So
// with the toolkit off the loader's path, nothing compiles unless they are open already.
static void open_builtins_beside_nvrtc(void) {
  Dl_info nvrtc;
  const char *slash =
      dladdr((void *)ga_cuda.nvrtcVersion, &nvrtc) ? strrchr(nvrtc.dli_fname, '/') : NULL;
  int major = 0;
  int minor = 0;
  if (slash && ga_cuda.nvrtcVersion(&major, &minor) == NVRTC_SUCCESS) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%.*s/libnvrtc-builtins.so.%d.%d", (int)(slash - nvrtc.dli_fname),
             nvrtc.dli_fname, major, minor);
    dlopen(path, RTLD_NOW | RTLD_LOCAL);
  }
}

ga_status ga_cuda_open_nvrtc(void) {
  static const symbol symbols[] = {GA_NVRTC_FUNCTIONS(SYMBOL)};
  static library nvrtc = {"nvrtc", TOOLKIT_MAJOR,        true, TOOLKIT_REMEDY,
                          symbols, GA_COUNT_OF(symbols), false};
  if (!nvrtc.opened) {
    GA_TRY(open_library(&nvrtc));
    open_builtins_beside_nvrtc();
  }
  return GA_OK;
}

ga_status ga_cuda_open_cublas(void) {
  static const symbol symbols[] = {GA_CUBLAS_FUNCTIONS(SYMBOL)};
  static library cublas = {"cublas", TOOLKIT_MAJOR,        true, TOOLKIT_REMEDY,
                           symbols,  GA_COUNT_OF(symbols), false};
  return open_library(&cublas);
}

#if GA_HAVE_CUSOLVER
ga_status ga_cuda_open_cusolver(void) {
  static const symbol symbols[] = {GA_CUSOLVER_FUNCTIONS(SYMBOL)};
  static library cusolver = {"cusolver", CUSOLVER_VER_MAJOR,   true, TOOLKIT_REMEDY,
                             symbols,    GA_COUNT_OF(symbols), false};
  // It needs cuBLAS, which is then the one that we chose.
  GA_TRY(ga_cuda_open_cublas());
  return open_library(&cusolver);
}
#endif

#if GA_HAVE_CUSPARSE
ga_status ga_cuda_open_cusparse(void) {
  static const symbol symbols[] = {GA_CUSPARSE_FUNCTIONS(SYMBOL)};
  static library cusparse = {"cusparse", CUSPARSE_VER_MAJOR,   true, TOOLKIT_REMEDY,
                             symbols,    GA_COUNT_OF(symbols), false};
  return open_library(&cusparse);
}
#endif

#if GA_HAVE_CUFFT
ga_status ga_cuda_open_cufft(void) {
  static const symbol symbols[] = {GA_CUFFT_FUNCTIONS(SYMBOL)};
  static library cufft = {"cufft", CUFFT_VER_MAJOR,      true, TOOLKIT_REMEDY,
                          symbols, GA_COUNT_OF(symbols), false};
  return open_library(&cufft);
}
#endif
