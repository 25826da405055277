// Sparse products on cuSPARSE. Its two algorithms that repeat bit for bit do so only for a matrix
// that is stored by row and not transposed.
#include "cuda/gpu.h"

#if GA_HAVE_CUSPARSE

#define AS_STORED CUSPARSE_OPERATION_NON_TRANSPOSE

// Some releases lay the dense columns along an axis of the grid, and give zeros past its end.
#define MOST_COLUMNS 65536

// The descriptors are on the host, and whichever were made must be destroyed.
typedef struct {
  cusparseSpMatDescr_t matrix;
  cusparseDnVecDescr_t vectors[2];
  cusparseDnMatDescr_t matrices[2];
  cudaDataType type;
  ga_scalar one;
  ga_scalar zero;
} multiplying;

static ga_status check(ga_device *device, cusparseStatus_t result) {
  if (result == CUSPARSE_STATUS_SUCCESS) {
    return GA_OK;
  }
  return ga_cuda_library_failure(device, "cuSPARSE", (int)result,
                                 result == CUSPARSE_STATUS_ALLOC_FAILED);
}

#define SPARSE_TRY(function, ...) GA_TRY(check(job->device, ga_cuda.function(__VA_ARGS__)))

static ga_status enter_sparse(const ga_job *job) {
  ga_gpu_state *state = ga_state_of(job->device);
  GA_TRY(ga_cuda_enter(job->device));
  if (!state->sparse) {
    cusparseHandle_t handle = NULL;
    GA_TRY(ga_cuda_open_cusparse());
    SPARSE_TRY(cusparseCreate, &handle);
    SPARSE_TRY(cusparseSetStream, handle, state->stream);
    state->sparse = handle;
  }
  return GA_OK;
}

// A collection for the memory may leave the context.
static ga_status find_workspace(ga_job *job, size_t bytes, void **workspace) {
  GA_TRY(ga_job_scratch(job, bytes, workspace));
  return ga_cuda_enter(job->device);
}

static ga_status multiply_vector(ga_job *job, const ga_sparse_product *plan, multiplying *work,
                                 void *dense, void *result) {
  cusparseHandle_t handle = ga_state_of(job->device)->sparse;
  size_t bytes = 0;
  void *workspace = NULL;
  SPARSE_TRY(cusparseCreateDnVec, &work->vectors[0], plan->depth, dense, work->type);
  SPARSE_TRY(cusparseCreateDnVec, &work->vectors[1], plan->rows, result, work->type);
  SPARSE_TRY(cusparseSpMV_bufferSize, handle, AS_STORED, &work->one, work->matrix, work->vectors[0],
             &work->zero, work->vectors[1], work->type, CUSPARSE_SPMV_CSR_ALG2, &bytes);
  GA_TRY(find_workspace(job, bytes, &workspace));
  SPARSE_TRY(cusparseSpMV, handle, AS_STORED, &work->one, work->matrix, work->vectors[0],
             &work->zero, work->vectors[1], work->type, CUSPARSE_SPMV_CSR_ALG2, workspace);
  return GA_OK;
}

static ga_status multiply_matrix(ga_job *job, const ga_sparse_product *plan, multiplying *work,
                                 void *dense, void *result) {
  cusparseHandle_t handle = ga_state_of(job->device)->sparse;
  size_t bytes = 0;
  void *workspace = NULL;
  SPARSE_TRY(cusparseCreateDnMat, &work->matrices[0], plan->depth, plan->columns, plan->depth,
             dense, work->type, CUSPARSE_ORDER_COL);
  SPARSE_TRY(cusparseCreateDnMat, &work->matrices[1], plan->rows, plan->columns, plan->rows, result,
             work->type, CUSPARSE_ORDER_COL);
  SPARSE_TRY(cusparseSpMM_bufferSize, handle, AS_STORED, AS_STORED, &work->one, work->matrix,
             work->matrices[0], &work->zero, work->matrices[1], work->type, CUSPARSE_SPMM_CSR_ALG3,
             &bytes);
  GA_TRY(find_workspace(job, bytes, &workspace));
  SPARSE_TRY(cusparseSpMM, handle, AS_STORED, AS_STORED, &work->one, work->matrix,
             work->matrices[0], &work->zero, work->matrices[1], work->type, CUSPARSE_SPMM_CSR_ALG3,
             workspace);
  return GA_OK;
}

static ga_status multiply(ga_job *job, const ga_sparse_product *plan, void *dense, void *result) {
  const ga_dtype dtype = plan->values.dtype;
  multiplying work = {.type = dtype == GA_F64 ? CUDA_R_64F : CUDA_R_32F};
  ga_store(&work.one, dtype, 0, 1);
  ga_store(&work.zero, dtype, 0, 0);
  SPARSE_TRY(cusparseCreateCsr, &work.matrix, plan->rows, plan->depth, plan->values.length,
             plan->starts.data, plan->indices.data, plan->values.data, CUSPARSE_INDEX_32I,
             CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO, work.type);
  // Some releases' algorithm for a vector goes wrong on a matrix of one row or column.
  const bool is_vector = plan->columns == 1 && plan->rows > 1 && plan->depth > 1;
  const ga_status status =
      (is_vector ? multiply_vector : multiply_matrix)(job, plan, &work, dense, result);
  for (int i = 0; i < 2; i++) {
    if (work.vectors[i]) {
      ga_cuda.cusparseDestroyDnVec(work.vectors[i]);
    }
    if (work.matrices[i]) {
      ga_cuda.cusparseDestroyDnMat(work.matrices[i]);
    }
  }
  ga_cuda.cusparseDestroySpMat(work.matrix);
  return status;
}

ga_status ga_cuda_sparse_matmul(ga_job *job, const ga_sparse_product *plan, ga_view dense,
                                ga_view result) {
  if (plan->by_column) {
    return ga_fail(GA_UNSUPPORTED, "a GPU needs a sparse matrix to be stored by row");
  }
  // Nothing says that a result which is scaled by zero is not read.
  GA_TRY(
      ga_cuda_zero(job->device, result.data, (int64_t)ga_bytes(result.dtype, result.length) / 4));
  GA_TRY(enter_sparse(job));
  for (int64_t first = 0; first < plan->columns; first += MOST_COLUMNS) {
    ga_sparse_product some = *plan;
    some.columns = ga_smaller(MOST_COLUMNS, plan->columns - first);
    GA_TRY(multiply(job, &some, (char *)dense.data + ga_bytes(dense.dtype, first * plan->depth),
                    (char *)result.data + ga_bytes(result.dtype, first * plan->rows)));
  }
  return GA_OK;
}

#else

ga_status ga_cuda_sparse_matmul(ga_job *job, const ga_sparse_product *plan, ga_view dense,
                                ga_view result) {
  (void)job;
  (void)plan;
  (void)dense;
  (void)result;
  return ga_cuda_built_without("cuSPARSE", "cusparse.h");
}

#endif
