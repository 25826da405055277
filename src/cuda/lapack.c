// LAPACK's routines, from those of cuSOLVER and cuBLAS.
#include "cuda/gpu.h"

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
  GA_TRY(ga_cuda_run_solver(job, &turned));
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
  const cublasFillMode_t half = call->upper ? CUBLAS_FILL_MODE_UPPER : CUBLAS_FILL_MODE_LOWER;
  const cublasOperation_t op = call->transpose ? CUBLAS_OP_T : CUBLAS_OP_N;
  const cublasDiagType_t diagonal = call->unit_diagonal ? CUBLAS_DIAG_UNIT : CUBLAS_DIAG_NON_UNIT;
  const int n = call->rows;
  const int sides = ga_right_sides(call);
  const cublasSideMode_t side = call->on_right ? CUBLAS_SIDE_RIGHT : CUBLAS_SIDE_LEFT;
  const int rows = call->on_right ? sides : n;
  const int columns = call->on_right ? n : sides;
  if (call->a.dtype == GA_F64) {
    const double one = 1;
    return ga_cuda_check_blas(device,
                              ga_cuda.cublasDtrsm(blas, side, half, op, diagonal, rows, columns,
                                                  &one, call->a.data, n, call->b.data, rows));
  }
  const float one = 1;
  return ga_cuda_check_blas(device,
                            ga_cuda.cublasStrsm(blas, side, half, op, diagonal, rows, columns, &one,
                                                call->a.data, n, call->b.data, rows));
}

// Sets `info` to the place, from 1, of the first zero on the diagonal, if there is one.
static ga_status find_zero(ga_job *job, ga_lapack_call *call, const ga_selection *along) {
  ga_view diagonal;
  void *on_host = NULL;
  const size_t bytes = ga_bytes(call->a.dtype, call->rows);
  GA_TRY(ga_job_temporary(job, call->a.dtype, call->rows, &diagonal));
  GA_TRY(ga_job_host_scratch(job, bytes, &on_host));
  GA_TRY(ga_cuda_gather(job, along, call->a, diagonal));
  GA_TRY(ga_cuda_download(job->device, on_host, diagonal.data, bytes));
  for (int i = call->rows; i > 0; i--) {
    call->info = ga_load(on_host, diagonal.dtype, i - 1) == 0 ? i : call->info;
  }
  return GA_OK;
}

// cuSOLVER has no 64-bit potri, so this solves for the identity with the factor and its transpose.
static ga_status invert_factor(ga_job *job, ga_lapack_call *call) {
  const ga_selection along = {.rank = 1, .axes = {{.count = call->rows, .stride = call->rows + 1}}};
  ga_lapack_call solve = {.rows = call->rows, .a = call->a, .upper = true, .transpose = true};
  ga_view one;
  GA_TRY(find_zero(job, call, &along));
  GA_TRY(ga_job_temporary(job, call->a.dtype, call->a.length, &solve.b));
  GA_TRY(ga_job_temporary(job, call->a.dtype, 1, &one));
  GA_TRY(ga_job_fill(job, 0, solve.b));
  GA_TRY(ga_job_fill(job, 1, one));
  GA_TRY(ga_cuda_scatter(job, &along, one, solve.b));
  GA_TRY(solve_triangle(job->device, &solve));
  solve.transpose = false;
  GA_TRY(solve_triangle(job->device, &solve));
  return ga_job_cast(job, solve.b, call->a);
}

ga_status ga_cuda_lapack(ga_job *job, ga_lapack_call *call) {
  if (call->routine == GA_TRSM) {
    return solve_triangle(job->device, call);
  }
  if (call->routine == GA_POTRI) {
    return invert_factor(job, call);
  }
  if (call->routine == GA_GESVD && call->rows < call->columns) {
    return decompose_wide(job, call);
  }
  GA_TRY(ga_cuda_run_solver(job, call));
  if (call->routine == GA_SYEV && call->vectors != 'N') {
    // syevd leaves the vectors in the matrix.
    return ga_job_cast(job, call->a, (ga_view){call->u, call->a.dtype, call->a.length});
  }
  return GA_OK;
}
