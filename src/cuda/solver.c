// Factorisations on cuSOLVER, by its 64-bit interface. The older one gives the size of a workspace
// as an int, which for large matrices can wrap round to a small positive number.
#include "cuda/gpu.h"

#if GA_HAVE_CUSOLVER

#define UPPER CUBLAS_FILL_MODE_UPPER
#define LOWER CUBLAS_FILL_MODE_LOWER

// Every routine begins with the same two arguments.
#define SOLVER(routine, ...)                                                                       \
  ga_cuda.cusolverDnX##routine(state->solver, state->solver_settings, __VA_ARGS__)

// And those that have a workspace, or give its size, end with these.
#define WORKSPACE(room)                                                                            \
  type, (room)->on_device, (room)->device_bytes, (room)->on_host, (room)->host_bytes, (room)->info
#define SIZES(room) type, &(room)->device_bytes, &(room)->host_bytes

typedef struct {
  void *on_device;
  size_t device_bytes;
  void *on_host;
  size_t host_bytes;
  void *reflectors; // geqrf's
  int *info;
} workspace;

static ga_status check(ga_device *device, cusolverStatus_t result) {
  if (result == CUSOLVER_STATUS_SUCCESS) {
    return GA_OK;
  }
  return ga_cuda_library_failure(device, "cuSOLVER", (int)result,
                                 result == CUSOLVER_STATUS_ALLOC_FAILED);
}

static ga_status enter_solver(ga_device *device) {
  ga_gpu_state *state = ga_state_of(device);
  GA_TRY(ga_cuda_enter(device));
  if (!state->solver) {
    cusolverDnHandle_t handle = NULL;
    GA_TRY(ga_cuda_open_cusolver());
    GA_TRY(check(device, ga_cuda.cusolverDnCreate(&handle)));
    GA_TRY(check(device, ga_cuda.cusolverDnSetStream(handle, state->stream)));
    GA_TRY(check(device, ga_cuda.cusolverDnCreateParams(&state->solver_settings)));
    state->solver = handle;
  }
  return GA_OK;
}

static cudaDataType type_of(const ga_lapack_call *call) {
  return call->a.dtype == GA_F64 ? CUDA_R_64F : CUDA_R_32F;
}

static cusolverEigMode_t eigen_mode(const ga_lapack_call *call) {
  return call->vectors == 'N' ? CUSOLVER_EIG_MODE_NOVECTOR : CUSOLVER_EIG_MODE_VECTOR;
}

static cusolverStatus_t ask_sizes(const ga_gpu_state *state, const ga_lapack_call *call,
                                  workspace *room) {
  const cudaDataType type = type_of(call);
  const int64_t m = call->rows;
  const int64_t n = call->columns;
  const signed char job = (signed char)call->vectors;
  const void *a = call->a.data;
  switch (call->routine) {
  case GA_POTRF:
    return SOLVER(potrf_bufferSize, UPPER, m, type, a, m, SIZES(room));
  case GA_GETRF:
    return SOLVER(getrf_bufferSize, m, n, type, a, m, SIZES(room));
  case GA_GEQRF:
    return SOLVER(geqrf_bufferSize, m, n, type, a, m, type, room->reflectors, SIZES(room));
  case GA_GESVD:
    return SOLVER(gesvd_bufferSize, job, job, m, n, type, a, m, type, call->values, type, call->u,
                  m, type, call->vt, n, SIZES(room));
  case GA_SYEV:
    return SOLVER(syevd_bufferSize, eigen_mode(call), LOWER, m, type, a, m, type, call->values,
                  SIZES(room));
  default:
    return CUSOLVER_STATUS_SUCCESS;
  }
}

static cusolverStatus_t dispatch(const ga_gpu_state *state, const ga_lapack_call *call,
                                 const workspace *room) {
  const cudaDataType type = type_of(call);
  const int64_t m = call->rows;
  const int64_t n = call->columns;
  const signed char job = (signed char)call->vectors;
  void *a = call->a.data;
  switch (call->routine) {
  case GA_POTRF:
    return SOLVER(potrf, UPPER, m, type, a, m, WORKSPACE(room));
  case GA_GETRF:
    return SOLVER(getrf, m, n, type, a, m, call->pivots, WORKSPACE(room));
  case GA_GETRS:
    return SOLVER(getrs, CUBLAS_OP_N, m, ga_right_sides(call), type, a, m, call->pivots, type,
                  call->b.data, m, room->info);
  case GA_GEQRF:
    return SOLVER(geqrf, m, n, type, a, m, type, room->reflectors, WORKSPACE(room));
  case GA_GESVD:
    return SOLVER(gesvd, job, job, m, n, type, a, m, type, call->values, type, call->u, m, type,
                  call->vt, n, WORKSPACE(room));
  default:
    return SOLVER(syevd, eigen_mode(call), LOWER, m, type, a, m, type, call->values,
                  WORKSPACE(room));
  }
}

ga_status ga_cuda_run_solver(ga_job *job, ga_lapack_call *call) {
  ga_device *device = job->device;
  const ga_gpu_state *state = ga_state_of(device);
  workspace room = {0};
  if (call->routine == GA_GEQRF) {
    GA_TRY(ga_job_scratch(job, ga_bytes(call->a.dtype, ga_value_count(call)), &room.reflectors));
  }
  GA_TRY(enter_solver(device));
  GA_TRY(check(device, ask_sizes(state, call, &room)));
  GA_TRY(ga_job_scratch(job, room.device_bytes, &room.on_device));
  if (room.host_bytes > 0) {
    GA_TRY(ga_job_host_scratch(job, room.host_bytes, &room.on_host));
  }
  // Also enters the context again, which a collection for the memory may have left.
  GA_TRY(ga_cuda_zeros(job, 1, (void **)&room.info));
  GA_TRY(check(device, dispatch(state, call, &room)));
  if (room.on_host) {
    // Queued work may use it, and it is free again when the job ends.
    GA_CUDA_TRY(device, cuStreamSynchronize, state->stream);
  }
  call->pivot_words = sizeof(int64_t) / sizeof(int32_t);
  const bool can_fail =
      call->routine == GA_POTRF || call->routine == GA_GESVD || call->routine == GA_SYEV;
  return can_fail ? ga_cuda_download(device, &call->info, room.info, sizeof(int)) : GA_OK;
}

ga_status ga_cuda_cholesky_batch(ga_device *device, ga_dtype dtype, int order, void *addresses,
                                 int *statuses, int count) {
  GA_TRY(enter_solver(device));
  cusolverDnHandle_t solver = ga_state_of(device)->solver;
  return check(device, dtype == GA_F64
                           ? ga_cuda.cusolverDnDpotrfBatched(solver, UPPER, order, addresses, order,
                                                             statuses, count)
                           : ga_cuda.cusolverDnSpotrfBatched(solver, UPPER, order, addresses, order,
                                                             statuses, count));
}

#else

ga_status ga_cuda_cholesky_batch(ga_device *device, ga_dtype dtype, int order, void *addresses,
                                 int *statuses, int count) {
  (void)device;
  (void)dtype;
  (void)order;
  (void)addresses;
  (void)statuses;
  (void)count;
  return ga_cuda_built_without("cuSOLVER", "cusolverDn.h");
}

ga_status ga_cuda_run_solver(ga_job *job, ga_lapack_call *call) {
  (void)job;
  (void)call;
  return ga_cuda_built_without("cuSOLVER", "cusolverDn.h");
}

#endif
