// What the files of the CUDA backend share.
#ifndef GA_CUDA_GPU_H
#define GA_CUDA_GPU_H

#include "core/backend.h"
#include "cuda/kernels/geometry.h"
#include "cuda/libraries.h"

typedef struct ga_module ga_module;

#define GA_MODULE_LISTS 127

// The deepest queue that can be counted.
#define GA_QUEUE_MARKS 64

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
  cusolverDnHandle_t solver;
  ga_plan_cache fft_plans;
  CUevent marks[GA_QUEUE_MARKS]; // a ring
  int64_t marked;
  int64_t finished; // of those, as last seen
  uint32_t *flags;  // one word on the device, for GA_FLAG_* bits
  bool flags_clear; // whether it is known to be 0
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

// Turns a driver result into a status. An error that outlives the call marks the device lost.
ga_status ga_cuda_check(ga_device *device, CUresult result, const char *call);
#define GA_CUDA_TRY(device, function, ...)                                                         \
  GA_TRY(ga_cuda_check(device, ga_cuda.function(__VA_ARGS__), #function))

// Makes the device's context current, creating it if need be. Other packages change it too.
ga_status ga_cuda_enter(ga_device *device);

ga_status ga_cuda_download(ga_device *device, void *host, const void *from, size_t bytes);
ga_status ga_cuda_zero(ga_device *device, void *data, int64_t words);

void ga_cuda_mark_queue(ga_device *device);
int ga_cuda_queue_depth(ga_device *device);

// ---- Kernels ----

// The architecture that NVRTC should compile for, or 0 if it has none for this device.
int ga_cuda_architecture(int capability);

// The kernel `name` in `source`, which may include the embedded headers. Compiled once.
ga_status ga_cuda_kernel(ga_device *device, const char *source, const char *name,
                         CUfunction *kernel);

typedef struct {
  CUfunction function;
  unsigned shared_bytes; // for its `extern __shared__` array
} ga_kernel;

// Launches blocks of GA_BLOCK threads. A kernel loops over its work with the grid's stride, so
// `blocks` is only how many it could use. Unless `flags` is null, this then waits, and adds to it
// the flags that the kernel raised.
ga_status ga_cuda_launch(ga_device *device, ga_kernel kernel, int64_t blocks, void **arguments,
                         uint32_t *flags);

// How many blocks such a launch has.
int64_t ga_cuda_grid(const ga_device *device, int64_t blocks);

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

// Finds a kernel of the file, and launches it as ga_cuda_launch() does.
ga_status ga_cuda_run(ga_kernel_file file, const char *name, int64_t blocks, void **arguments,
                      uint32_t *flags);

// The same, for a kernel with an `extern __shared__` array of `shared_bytes`.
ga_status ga_cuda_run_sharing(ga_kernel_file file, const char *name, int64_t blocks,
                              unsigned shared_bytes, void **arguments);

// ---- Libraries ----

ga_status ga_cuda_library_failure(ga_device *device, const char *library, int code,
                                  bool out_of_memory);
ga_status ga_cuda_enter_blas(ga_device *device);
ga_status ga_cuda_check_blas(ga_device *device, cublasStatus_t result);

// ---- Parts of a reduction ----

// How many teams of `team` threads should share each of `results` runs of `length` elements.
int64_t ga_cuda_parts(const ga_device *device, int64_t results, int64_t length, int64_t team);

// Finishes from partials that are stored results x parts.
ga_status ga_cuda_merge_partials(ga_job *job, const ga_reduction *plan, void *partials,
                                 int64_t parts, ga_view result);

// ---- The backend's operations ----

ga_status ga_cuda_map(ga_job *job, const ga_program *program, ga_view result);
ga_status ga_cuda_random(ga_job *job, const ga_random *plan, ga_view result);
ga_status ga_cuda_reduce(ga_job *job, const ga_reduction *plan, ga_view x, ga_view result);
ga_status ga_cuda_matmul(ga_job *job, const ga_product *plan, ga_view a, ga_view b, ga_view result);
ga_status ga_cuda_transpose(ga_job *job, int64_t rows, ga_view x, ga_view result);
ga_status ga_cuda_gather(ga_job *job, const ga_selection *selection, ga_view x, ga_view result);
ga_status ga_cuda_scatter(ga_job *job, const ga_selection *selection, ga_view values, ga_view x);
ga_status ga_cuda_survey(ga_job *job, ga_view subscripts, ga_survey *survey);
ga_status ga_cuda_compact(ga_job *job, ga_view mask, ga_view *positions, bool *has_na);
ga_status ga_cuda_flatten(ga_job *job, ga_view matrix, ga_view extents, ga_view result);
ga_status ga_cuda_map_reduce(ga_job *job, const ga_program *program, const ga_reduction *plan,
                             ga_view result);
ga_status ga_cuda_scan(ga_job *job, const ga_reduction *plan, ga_view x, ga_view result);
ga_status ga_cuda_sort(ga_job *job, ga_sorting plan, ga_view x, ga_view result);
ga_status ga_cuda_tabulate(ga_job *job, ga_view bins, ga_view result);
ga_status ga_cuda_group_sums(ga_job *job, const ga_reduction *plan, ga_view x, ga_view codes,
                             ga_view result);
ga_status ga_cuda_distances(ga_job *job, const ga_distances *plan, ga_view x, ga_view result);
ga_status ga_cuda_triangle(ga_job *job, ga_triangle_kind kind, int64_t order, ga_view x,
                           ga_view result);
ga_status ga_cuda_lapack(ga_job *job, ga_lapack_call *call);
ga_status ga_cuda_unpack(ga_job *job, const ga_tensor *tensor, ga_view result);
ga_status ga_cuda_fft(ga_job *job, const ga_transform *transform, ga_view x, ga_view result);
ga_status ga_cuda_convolve(ga_job *job, const ga_convolution *plan);
ga_status ga_cuda_filter(ga_job *job, const ga_filtering *plan);
ga_status ga_cuda_efe(ga_job *job, const ga_efe_step *step);
ga_status ga_cuda_predict(ga_job *job, const ga_pass *pass);
size_t ga_cuda_predict_room(const ga_device *device, const ga_pass *pass);

#endif
