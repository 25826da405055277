// Dense linear algebra on cuSOLVER, and triangular solves on cuBLAS.
#include "cuda/gpu.h"

// Calls the routine of the matrix's precision. Both take their arrays as untyped pointers here.
#define IN_PRECISION(call, library, routine, ...)                                                  \
  ((call)->a.dtype == GA_F64 ? ga_cuda.library##D##routine(__VA_ARGS__)                            \
                             : ga_cuda.library##S##routine(__VA_ARGS__))

#define SOLVER(call, routine, ...) IN_PRECISION(call, cusolverDn, routine, __VA_ARGS__)

#define UPPER CUBLAS_FILL_MODE_UPPER
#define LOWER CUBLAS_FILL_MODE_LOWER

typedef struct {
  void *reals;
  int size;
  void *extra; // one for each value: geqrf's reflectors, or gesvd's unconverged part
  int *info;
} workspace;

static ga_status check_solver(ga_device *device, cusolverStatus_t result) {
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
    GA_TRY(check_solver(device, ga_cuda.cusolverDnCreate(&handle)));
    GA_TRY(check_solver(device, ga_cuda.cusolverDnSetStream(handle, state->stream)));
    state->solver = handle;
  }
  return GA_OK;
}

static cusolverEigMode_t eigen_mode(const ga_lapack_call *call) {
  return call->vectors == 'N' ? CUSOLVER_EIG_MODE_NOVECTOR : CUSOLVER_EIG_MODE_VECTOR;
}

static cusolverStatus_t ask_size(cusolverDnHandle_t solver, const ga_lapack_call *call, int *size) {
  const int m = call->rows;
  const int n = call->columns;
  void *a = call->a.data;
  switch (call->routine) {
  case GA_POTRF:
    return SOLVER(call, potrf_bufferSize, solver, UPPER, m, a, m, size);
  case GA_POTRI:
    return SOLVER(call, potri_bufferSize, solver, UPPER, m, a, m, size);
  case GA_GETRF:
    return SOLVER(call, getrf_bufferSize, solver, m, n, a, m, size);
  case GA_GEQRF:
    return SOLVER(call, geqrf_bufferSize, solver, m, n, a, m, size);
  case GA_GESVD:
    return SOLVER(call, gesvd_bufferSize, solver, m, n, size);
  case GA_SYEV:
    return SOLVER(call, syevd_bufferSize, solver, eigen_mode(call), LOWER, m, a, m, call->values,
                  size);
  default:
    return CUSOLVER_STATUS_SUCCESS;
  }
}

static cusolverStatus_t dispatch(cusolverDnHandle_t solver, const ga_lapack_call *call,
                                 workspace room) {
  const int m = call->rows;
  const int n = call->columns;
  const signed char job = (signed char)call->vectors;
  void *a = call->a.data;
  switch (call->routine) {
  case GA_POTRF:
    return SOLVER(call, potrf, solver, UPPER, m, a, m, room.reals, room.size, room.info);
  case GA_POTRI:
    return SOLVER(call, potri, solver, UPPER, m, a, m, room.reals, room.size, room.info);
  case GA_GETRF:
    return SOLVER(call, getrf, solver, m, n, a, m, room.reals, call->pivots, room.info);
  case GA_GETRS:
    return SOLVER(call, getrs, solver, CUBLAS_OP_N, m, ga_right_sides(call), a, m, call->pivots,
                  call->b.data, m, room.info);
  case GA_GEQRF:
    return SOLVER(call, geqrf, solver, m, n, a, m, room.extra, room.reals, room.size, room.info);
  case GA_GESVD:
    return SOLVER(call, gesvd, solver, job, job, m, n, a, m, call->values, call->u, m, call->vt, n,
                  room.reals, room.size, room.extra, room.info);
  default:
    return SOLVER(call, syevd, solver, eigen_mode(call), LOWER, m, a, m, call->values, room.reals,
                  room.size, room.info);
  }
}

static ga_status run_solver(ga_job *job, ga_lapack_call *call) {
  ga_device *device = job->device;
  const ga_dtype dtype = call->a.dtype;
  workspace room = {0};
  GA_TRY(enter_solver(device));
  cusolverDnHandle_t solver = ga_state_of(device)->solver;
  GA_TRY(check_solver(device, ask_size(solver, call, &room.size)));
  if (room.size < 0) {
    return ga_fail(GA_UNSUPPORTED, "the workspace is larger than cuSOLVER can address");
  }
  GA_TRY(ga_job_scratch(job, ga_bytes(dtype, room.size), &room.reals));
  GA_TRY(ga_job_scratch(job, ga_bytes(dtype, ga_value_count(call)), &room.extra));
  GA_TRY(ga_job_scratch(job, sizeof(int), (void **)&room.info));
  // Also enters the context again, which a collection for the memory may have left.
  GA_TRY(ga_cuda_zero(device, room.info, 1));
  GA_TRY(check_solver(device, dispatch(solver, call, room)));
  // These two report only wrong arguments, which their status has already shown.
  const bool cannot_fail = call->routine == GA_GETRS || call->routine == GA_GEQRF;
  return cannot_fail ? GA_OK : ga_cuda_download(device, &call->info, room.info, sizeof(int));
}

// gesvd takes only tall matrices. The transpose has the same values, with u and v exchanged.
static ga_status decompose_wide(ga_job *job, ga_lapack_call *call) {
  const ga_dtype dtype = call->a.dtype;
  ga_lapack_call turned = *call;
  turned.rows = call->columns;
  turned.columns = call->rows;
  ga_view v;
  ga_view ut;
  GA_TRY(ga_job_temporary(job, dtype, call->a.length, &turned.a));
  GA_TRY(ga_job_temporary(job, dtype, (int64_t)turned.rows * ga_left_vectors(&turned), &v));
  GA_TRY(ga_job_temporary(job, dtype, (int64_t)turned.columns * ga_right_vectors(&turned), &ut));
  turned.u = v.data;
  turned.vt = ut.data;
  GA_TRY(ga_cuda_transpose(job, call->rows, call->a, turned.a));
  GA_TRY(run_solver(job, &turned));
  call->info = turned.info;
  if (call->vectors == 'N') {
    return GA_OK;
  }
  GA_TRY(ga_cuda_transpose(job, turned.rows, v, (ga_view){call->vt, dtype, v.length}));
  return ga_cuda_transpose(job, turned.columns, ut, (ga_view){call->u, dtype, ut.length});
}

static ga_status solve_triangle(ga_device *device, const ga_lapack_call *call) {
  GA_TRY(ga_cuda_enter_blas(device));
  cublasHandle_t blas = ga_state_of(device)->blas;
  const cublasFillMode_t half = call->upper ? UPPER : LOWER;
  const cublasOperation_t op = call->transpose ? CUBLAS_OP_T : CUBLAS_OP_N;
  const cublasDiagType_t diagonal = call->unit_diagonal ? CUBLAS_DIAG_UNIT : CUBLAS_DIAG_NON_UNIT;
  const int n = call->rows;
  ga_scalar one;
  ga_store(&one, call->a.dtype, 0, 1);
  return ga_cuda_check_blas(device, IN_PRECISION(call, cublas, trsm, blas, CUBLAS_SIDE_LEFT, half,
                                                 op, diagonal, n, ga_right_sides(call),
                                                 (void *)&one, call->a.data, n, call->b.data, n));
}

ga_status ga_cuda_lapack(ga_job *job, ga_lapack_call *call) {
  if (call->routine == GA_TRSM) {
    return solve_triangle(job->device, call);
  }
  if (call->routine == GA_GESVD && call->rows < call->columns) {
    return decompose_wide(job, call);
  }
  GA_TRY(run_solver(job, call));
  if (call->routine == GA_SYEV && call->vectors != 'N') {
    // syevd leaves the vectors in the matrix.
    return ga_job_cast(job, call->a, (ga_view){call->u, call->a.dtype, call->a.length});
  }
  return GA_OK;
}
