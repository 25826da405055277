// Floating-point products on cuBLAS, whose default math mode leaves TF32 off. It has no 32-bit
// integer product, so that one is a kernel of ours.
#include "cuda/gpu.h"

ga_status ga_cuda_check_blas(ga_device *device, cublasStatus_t result) {
  if (result == CUBLAS_STATUS_SUCCESS) {
    return GA_OK;
  }
  return ga_cuda_library_failure(device, "cuBLAS", (int)result,
                                 result == CUBLAS_STATUS_ALLOC_FAILED);
}

ga_status ga_cuda_enter_blas(ga_device *device) {
  ga_gpu_state *state = ga_state_of(device);
  GA_TRY(ga_cuda_enter(device));
  if (!state->blas) {
    cublasHandle_t handle = NULL;
    GA_TRY(ga_cuda_open_cublas());
    GA_TRY(ga_cuda_check_blas(device, ga_cuda.cublasCreate(&handle)));
    GA_TRY(ga_cuda_check_blas(device, ga_cuda.cublasSetStream(handle, state->stream)));
    state->blas = handle;
  }
  return GA_OK;
}

static cublasOperation_t operation_of(bool transpose) {
  return transpose ? CUBLAS_OP_T : CUBLAS_OP_N;
}

static const double one = 1;
static const double zero = 0;
static const float one_f32 = 1;
static const float zero_f32 = 0;

static cublasStatus_t gemv(cublasHandle_t blas, const ga_product *plan, ga_view matrix,
                           ga_view vector, ga_view result) {
  const cublasOperation_t op = operation_of(plan->transpose_a);
  const int stored_rows = (int)ga_leading_a(plan);
  const int stored_columns = (int)(matrix.length / stored_rows);
  if (result.dtype == GA_F64) {
    return ga_cuda.cublasDgemv(blas, op, stored_rows, stored_columns, &one, matrix.data,
                               stored_rows, vector.data, 1, &zero, result.data, 1);
  }
  return ga_cuda.cublasSgemv(blas, op, stored_rows, stored_columns, &one_f32, matrix.data,
                             stored_rows, vector.data, 1, &zero_f32, result.data, 1);
}

static cublasStatus_t gemm(cublasHandle_t blas, const ga_product *plan, ga_view a, ga_view b,
                           ga_view result) {
  const cublasOperation_t op_a = operation_of(plan->transpose_a);
  const cublasOperation_t op_b = operation_of(plan->transpose_b);
  const int m = (int)plan->rows;
  const int n = (int)plan->columns;
  const int k = (int)plan->depth;
  const int lda = (int)ga_leading_a(plan);
  const int ldb = (int)ga_leading_b(plan);
  if (result.dtype == GA_F64) {
    return ga_cuda.cublasDgemm(blas, op_a, op_b, m, n, k, &one, a.data, lda, b.data, ldb, &zero,
                               result.data, m);
  }
  return ga_cuda.cublasSgemm(blas, op_a, op_b, m, n, k, &one_f32, a.data, lda, b.data, ldb,
                             &zero_f32, result.data, m);
}

// GEMM does not promise that crossprod(x) is symmetric to the last bit, and R's is.
static ga_status mirror(ga_device *device, int64_t order, ga_view result) {
  const ga_kernel_file file = {device, "transpose", result.dtype, 0};
  void *arguments[] = {&result.data, &order};
  const int64_t across = ga_divide_up(order, GA_WARP);
  return ga_cuda_run(file, "mirror", across * across, arguments, NULL);
}

static ga_status multiply_integers(ga_job *job, const ga_product *plan, ga_view a, ga_view b,
                                   ga_view result) {
  ga_device *device = job->device;
  // Tiles would be mostly empty for a vector, so there each result gets a warp or a thread.
  const char *name = "multiply_tiles";
  int64_t blocks =
      ga_divide_up(plan->rows, GA_PRODUCT_TILE) * ga_divide_up(plan->columns, GA_PRODUCT_TILE);
  if (plan->columns == 1) {
    name = plan->transpose_a ? "multiply_by_warps" : "multiply_by_threads";
    blocks = ga_blocks_for(plan->rows * (plan->transpose_a ? GA_WARP : 1));
  }
  const ga_kernel_file file = {device, "matmul", GA_I32, 0};
  bool wraps = device->backend->wraps_i32;
  void *arguments[] = {(void *)plan, &wraps,       &a.data,
                       &b.data,      &result.data, &ga_state_of(device)->flags};
  return ga_cuda_run(file, name, blocks, arguments, &job->flags);
}

ga_status ga_cuda_matmul(ga_job *job, const ga_product *plan, ga_view a, ga_view b,
                         ga_view result) {
  ga_device *device = job->device;
  if (result.dtype == GA_I32) {
    return multiply_integers(job, plan, a, b, result);
  }
  GA_TRY(ga_cuda_enter_blas(device));
  cublasHandle_t blas = ga_state_of(device)->blas;
  if (plan->columns == 1) {
    return ga_cuda_check_blas(device, gemv(blas, plan, a, b, result));
  }
  GA_TRY(ga_cuda_check_blas(device, gemm(blas, plan, a, b, result)));
  return plan->symmetric ? mirror(device, plan->rows, result) : GA_OK;
}
