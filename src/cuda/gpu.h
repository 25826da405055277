// What the files of the CUDA backend share.
#ifndef GA_CUDA_GPU_H
#define GA_CUDA_GPU_H

#include "core/backend.h"
#include "cuda/kernels/geometry.h"
#include "cuda/libraries.h"
#include "program/source.h"

typedef struct ga_module ga_module;

#define GA_MODULE_LISTS 127

// The deepest queue that can be counted.
#define GA_QUEUE_MARKS 64

#define GA_STAGING_SLOTS 4

// Pinned host memory, through which copies pass: see copies.c.
typedef struct {
  char *memory;
  bool is_refused; // the system would not pin it
  bool is_busy;    // with a copy, during whose wait R is running
  int slot;        // the one being filled
  size_t used;     // of that slot
  CUevent emptied[GA_STAGING_SLOTS];
} ga_staging;

// All of a device's work goes to one stream, in order. That is why a released buffer can be used
// again at once, and why the host need wait only for what it reads.
typedef struct {
  CUdevice handle;
  int capability; // as in sm_90
  int multiprocessors;
  int has_memory_pools;
  CUcontext context;
  CUstream stream;
  cublasHandle_t blas;
#if GA_HAVE_CUSOLVER
  cusolverDnHandle_t solver;
  cusolverDnParams_t solver_settings;
#endif
#if GA_HAVE_CUSPARSE
  cusparseHandle_t sparse;
#endif
  CUmemoryPool small_blocks;
  ga_staging staging;
  ga_plan_cache fft_plans;
  CUevent marks[GA_QUEUE_MARKS]; // a ring
  int64_t marked;
  int64_t finished; // of those, as last seen
  uint32_t *flags;  // one word on the device, for GA_FLAG_* bits
  bool flags_clear; // whether it is known to be 0
  int64_t flagged_launches;
  bool asked_for_peer[GA_MAX_GPUS];
  ga_module *modules[GA_MODULE_LISTS];
} ga_gpu_state;

static inline ga_gpu_state *ga_state_of(const ga_device *device) {
  return device->state;
}

static inline CUdeviceptr ga_address(const void *data) {
  return (CUdeviceptr)(uintptr_t)data;
}

// ---- The device ----

ga_status ga_cuda_find_devices(ga_device *devices, int limit, int *count);
ga_status ga_cuda_try_device(ga_device *device);
const char *ga_cuda_versions(void);

// Turns a driver result into a status. An error that outlives the call marks the device lost.
ga_status ga_cuda_check(ga_device *device, CUresult result, const char *call);
#define GA_CUDA_TRY(device, function, ...)                                                         \
  GA_TRY(ga_cuda_check(device, ga_cuda.function(__VA_ARGS__), #function))

// Makes the device's context current, creating it if need be. Other packages change it too.
ga_status ga_cuda_enter(ga_device *device);

// ---- Memory and copies ----

GA_OPERATION_TYPE(allocate) ga_cuda_allocate;
GA_OPERATION_TYPE(release) ga_cuda_release;
GA_OPERATION_TYPE(trim) ga_cuda_trim;
GA_OPERATION_TYPE(free_memory) ga_cuda_free_memory;
GA_OPERATION_TYPE(upload) ga_cuda_upload;
GA_OPERATION_TYPE(download) ga_cuda_download;
GA_OPERATION_TYPE(copy_between) ga_cuda_copy_between;

// Clears words of 4 bytes: some that the caller has, or new scratch of the job.
ga_status ga_cuda_zero(ga_device *device, void *data, int64_t words);
ga_status ga_cuda_zeros(ga_job *job, int64_t words, void **data);

// ---- Waiting ----

// R may interrupt these, and so may run during them.
ga_status ga_cuda_synchronize(ga_device *device);
ga_status ga_cuda_await(ga_device *device, CUevent event);

void ga_cuda_mark_queue(ga_device *device);
int ga_cuda_queue_depth(ga_device *device);

// ---- Kernels ----

// The architecture that NVRTC should compile for, or 0 if it has none for this device.
int ga_cuda_architecture(int capability);

// Compiles and loads `source`, which may include the embedded headers. `folder` is the disk cache,
// or "" for none.
ga_status ga_cuda_build_module(ga_device *device, const char *source, const char *folder,
                               CUmodule *module);

typedef struct {
  ga_device *device;
  CUfunction function;
  unsigned shared_bytes; // for its `extern __shared__` array
  int64_t resident;      // how many of its blocks the card holds at once
} ga_kernel;

// The kernel of `source` that has `name`, which is a literal. Compiled once.
ga_status ga_cuda_kernel(ga_device *device, const char *source, const char *name,
                         ga_kernel *kernel);

// Asks the driver for `resident`, which depends on the registers that NVRTC gave the kernel.
ga_status ga_cuda_count_resident(ga_kernel *kernel);

// Launches blocks of GA_BLOCK threads. A kernel loops over its work with the grid's stride, so
// `blocks` is only how many it could use. Unless `flags` is null, this then waits, and adds to it
// the flags that the kernel raised.
ga_status ga_cuda_launch(ga_kernel kernel, int64_t blocks, void **arguments, uint32_t *flags);

// How many blocks such a launch has.
int64_t ga_cuda_grid(ga_kernel kernel, int64_t blocks);

// For blocks that stay until the work is done: any past those that fit would run on an idle card.
static inline int64_t ga_one_wave(ga_kernel kernel, int64_t blocks) {
  return ga_smaller(blocks, kernel.resident);
}

static inline int64_t ga_blocks_for(int64_t threads) {
  return ga_divide_up(threads, GA_BLOCK);
}

// A file of src/cuda/kernels, with DTYPE and VARIANT defined before it.
typedef struct {
  ga_device *device;
  const char *name;
  ga_dtype dtype;
  int variant;
} ga_kernel_file;

ga_status ga_cuda_find(ga_kernel_file file, const char *name, ga_kernel *kernel);

// Finds a kernel of the file, and launches it as ga_cuda_launch() does.
ga_status ga_cuda_run(ga_kernel_file file, const char *name, int64_t blocks, void **arguments,
                      uint32_t *flags);

// The same, for a kernel with an `extern __shared__` array of `shared_bytes`.
ga_status ga_cuda_run_sharing(ga_kernel_file file, const char *name, int64_t blocks,
                              unsigned shared_bytes, void **arguments);

// The generated kernel of a program, and its first arguments. `reduction` may be null.
ga_status ga_cuda_program_kernel(ga_device *device, const ga_program *program,
                                 const ga_reduction *reduction, ga_kernel *kernel,
                                 ga_arguments *arguments);

// ---- Libraries ----

ga_status ga_cuda_library_failure(ga_device *device, const char *library, int code,
                                  bool out_of_memory);
ga_status ga_cuda_enter_blas(ga_device *device);
ga_status ga_cuda_check_blas(ga_device *device, cublasStatus_t result);

// One of the routines that cuSOLVER has. GA_GESVD needs a tall matrix.
ga_status ga_cuda_run_solver(ga_job *job, ga_lapack_call *call);

// The upper factors, in place. The matrices' addresses and their statuses are on the device.
ga_status ga_cuda_cholesky_batch(ga_device *device, ga_dtype dtype, int order, void *addresses,
                                 int *statuses, int count);

// For an operation whose library had no header when the package was built.
ga_status ga_cuda_built_without(const char *library, const char *header);

// ---- Parts of a reduction ----

// How many teams of `team` threads should share each of `results` runs of `length` elements.
int64_t ga_cuda_parts(const ga_device *device, int64_t results, int64_t length, int64_t team);

// Finishes from partials that are stored results x parts.
ga_status ga_cuda_merge_partials(ga_job *job, const ga_reduction *plan, void *partials,
                                 int64_t parts, ga_view result);

// ---- The backend's operations ----

#define GA_DECLARE_CUDA(name) GA_OPERATION_TYPE(name) ga_cuda_##name;
GA_OPERATIONS(GA_DECLARE_CUDA)

#endif
