// What a backend provides. It gets validated plans, memory on its own device and counts of at
// least 1. It returns a status, and never raises, aborts or prints.
#ifndef GA_CORE_BACKEND_H
#define GA_CORE_BACKEND_H

#include "core/job.h"
#include "core/lapack.h"
#include "core/sparse.h"
#include "core/transform.h"
#include "program/program.h"
#include "shared/batch.h"
#include "shared/categorical.h"
#include "shared/efe.h"
#include "shared/frames.h"
#include "shared/philox.h"
#include "shared/planes.h"
#include "shared/product.h"
#include "shared/recursion.h"
#include "shared/resampling.h"
#include "shared/signal.h"
#include "shared/sorting.h"
#include "shared/subscripts.h"
#include "shared/tensor.h"
#include "shared/triangle.h"

typedef struct ga_pass ga_pass;

typedef struct {
  ga_device *to_device;
  void *to;
  ga_device *from_device;
  const void *from;
  size_t bytes;
} ga_peer_copy;

struct ga_backend {
  const char *place;   // the start of its route labels
  bool wraps_i32;      // its side of the overflow contract
  bool has_f32_lapack; // otherwise its linear algebra is given f64
  int dead_arrays;     // how many large dead arrays may wait for a collection

  // Fails with GA_BAD_DEVICE if there seem to be some, which cannot be reached.
  ga_status (*find_devices)(ga_device *devices, int limit, int *count);

  // Compiles a kernel and runs it on a GPU. R does not run meanwhile.
  ga_status (*try_device)(ga_device *device);
  const char *(*describe)(void);

  ga_status (*allocate)(ga_device *device, size_t bytes, void **data);
  void (*release)(ga_device *device, void *data, size_t bytes);

  // For the CPU: how many threads it uses, and advice for host memory that is about to be filled.
  int (*threads)(void);
  void (*prepare_memory)(void *data, size_t bytes);

  // For a GPU: returns what its driver keeps of released memory, and says what no process holds.
  void (*trim)(ga_device *device);
  size_t (*free_memory)(ga_device *device);

  ga_status (*upload)(ga_device *device, void *to, const void *host, size_t bytes);
  ga_status (*download)(ga_device *device, void *host, const void *from, size_t bytes);
  ga_status (*synchronize)(ga_device *device);

  // Waits for all the device's work, other libraries' too. No interrupt cuts it short.
  void (*drain)(ga_device *device);

  // The handle of the stream that a GPU's work goes to.
  ga_status (*stream)(ga_device *device, void **handle);

  // Notes that a GPU has been given one more operation, and counts those noted and not finished.
  void (*mark_queue)(ga_device *device);
  int (*queue_depth)(ga_device *device);

  // Queues a copy between two GPUs on `device`, which is one of them.
  ga_status (*copy_between)(ga_device *device, ga_peer_copy copy);

  ga_status (*map)(ga_job *job, const ga_program *program, ga_view result);
  ga_status (*random)(ga_job *job, const ga_random *plan, ga_view result);
  ga_status (*reduce)(ga_job *job, const ga_reduction *plan, ga_view x, ga_view result);
  ga_status (*matmul)(ga_job *job, const ga_product *plan, ga_view a, ga_view b, ga_view result);
  ga_status (*transpose)(ga_job *job, int64_t rows, ga_view x, ga_view result);

  // Elements that are not there read as NA.
  ga_status (*gather)(ga_job *job, const ga_selection *selection, ga_view x, ga_view result);

  // Recycles `values`. Among writes to one element the last wins. It writes all or nothing.
  ga_status (*scatter)(ga_job *job, const ga_selection *selection, ga_view values, ga_view x);

  // The same, and `old` gets what a gather would have found beforehand.
  ga_status (*exchange)(ga_job *job, const ga_selection *selection, ga_view values, ga_view x,
                        ga_view old);

  ga_status (*survey)(ga_job *job, ga_view subscripts, ga_survey *survey);

  // Allocates the positions, from 1, of the TRUE elements, with NA for each NA.
  ga_status (*compact)(ga_job *job, ga_view mask, ga_view *positions, bool *has_na);

  // One f64 vector subscript for each row of a matrix subscript.
  ga_status (*flatten)(ga_job *job, ga_view matrix, ga_view extents, ga_view result);

  // Reduces a program's elements, which are never stored, to the bits that `reduce` would give.
  ga_status (*map_reduce)(ga_job *job, const ga_program *program, const ga_reduction *plan,
                          ga_view result);

  // The result after each element of each column. `inner` is 1.
  ga_status (*scan)(ga_job *job, const ga_reduction *plan, ga_view x, ga_view result);

  ga_status (*sort)(ga_job *job, ga_sorting plan, ga_view x, ga_view result);

  // Order statistics, into host memory. `x` has under 2^31 elements.
  ga_status (*select)(ga_job *job, const ga_ranks *wanted, ga_view x, ga_ranked *found);

  // Sorts each run, of one length, by itself. Positions are in the whole of `x`.
  ga_status (*sort_runs)(ga_job *job, ga_sorting plan, ga_runs runs, ga_view x, ga_view result);

  // Order statistics of each run. The i32 `ranks` count from 1, and are one list for all the runs
  // or one for each. A rank past the end gives NA.
  ga_status (*select_runs)(ga_job *job, ga_runs runs, ga_view x, ga_view ranks, ga_view result);

  // Where each element first is in `table`, or NA. Both are f64 or both i32.
  ga_status (*match)(ga_job *job, ga_view table, ga_view x, ga_view result);

  // How many of the sorted f64 `breaks` are at or under each f64 element. There are under 2^31.
  ga_status (*locate)(ga_job *job, ga_view breaks, ga_view x, ga_view result);

  // Counts into a result of zeros. Here and below, numbers that name no group are ignored.
  ga_status (*tabulate)(ga_job *job, ga_view bins, ga_view result);

  // `x` is `length` x `outer`, with a code from 1 to `inner` for each row.
  ga_status (*reduce_groups)(ga_job *job, const ga_reduction *plan, ga_view x, ga_view codes,
                             ga_view result);

  ga_status (*distances)(ga_job *job, const ga_distances *plan, ga_view x, ga_view result);

  // For each row of `x`, the first of the nearest rows of `centres`, from 1. Both are f64.
  ga_status (*nearest)(ga_job *job, ga_view x, ga_view centres, ga_view result);

  ga_status (*triangle)(ga_job *job, ga_triangle_kind kind, int64_t order, ga_view x,
                        ga_view result);
  ga_status (*lapack)(ga_job *job, ga_lapack_call *call);

  // Floats, with at least one entry in the sparse matrix.
  ga_status (*sparse_matmul)(ga_job *job, const ga_sparse_product *plan, ga_view dense,
                             ga_view result);

  // A product of floats for each matrix of the result. An operand of one matrix serves all.
  ga_status (*batch_matmul)(ga_job *job, const ga_product *plan, ga_view a, ga_view b,
                            ga_view result);

  // For a solve, `result` starts as the right-hand sides. A matrix that fails gives NA, and is
  // counted in host memory.
  ga_status (*batch_factor)(ga_job *job, const ga_batch_plan *plan, ga_view a, ga_view result,
                            int32_t *failures);

  ga_status (*unpack)(ga_job *job, const ga_tensor *tensor, ga_view result);

  // `x` and `result` do not overlap.
  ga_status (*fft)(ga_job *job, const ga_transform *transform, ga_view x, ga_view result);
  ga_status (*convolve)(ga_job *job, const ga_convolution *plan);
  ga_status (*filter)(ga_job *job, const ga_filtering *plan);
  ga_status (*recurse)(ga_job *job, const ga_recursion *plan);
  ga_status (*frames)(ga_job *job, const ga_framing *plan);
  ga_status (*resample)(ga_job *job, const ga_resampling *plan);
  ga_status (*planes)(ga_job *job, const ga_plane_window *plan);

  ga_status (*efe)(ga_job *job, const ga_efe_step *step);
  ga_status (*categorical)(ga_job *job, const ga_categorical_step *step);

  // A chunk of rows through a forest, and the bytes of working room that it needs.
  ga_status (*predict)(ga_job *job, const ga_pass *pass);
  size_t (*predict_room)(const ga_device *device, const ga_pass *pass);
};

// The operations. Each backend has a function for every one, named ga_cpu_<name> or ga_cuda_<name>.
// clang-format off
#define GA_OPERATIONS(X)                                                                           \
  X(map) X(random) X(reduce) X(matmul) X(transpose) X(gather) X(scatter) X(survey) X(compact)      \
  X(flatten) X(map_reduce) X(scan) X(sort) X(select) X(tabulate) X(reduce_groups) X(distances)     \
  X(triangle) X(lapack) X(unpack) X(fft) X(convolve) X(filter) X(efe) X(predict) X(predict_room)   \
  X(exchange) X(locate) X(sort_runs) X(select_runs) X(match) X(nearest) X(sparse_matmul)           \
  X(batch_matmul) X(batch_factor) X(categorical) X(recurse) X(frames) X(resample) X(planes)
// clang-format on

#define GA_OPERATION_TYPE(name) __typeof__(*((ga_backend *)0)->name)

extern const ga_backend ga_cpu_backend;
extern const ga_backend ga_cuda_backend;

#endif
