// Stand-in libcusparse: products of a matrix in compressed rows. It takes only the algorithms that
// NVIDIA says repeat bit for bit, and checks the matrix, which the real one trusts.
#include <cusparse.h>

#include <cstring>

#include "library.h"

using namespace cudasim;

struct cusparseContext {
  CUcontext context;
  CUstream stream;
};

struct cusparseSpMatDescr {
  int rows;
  int columns;
  int entries;
  const int *starts;
  const int *indices;
  const void *values;
  cudaDataType type;
};

struct cusparseDnMatDescr {
  int rows;
  int columns;
  int leading;
  void *values;
  cudaDataType type;
};

struct cusparseDnVecDescr {
  cusparseDnMatDescr column;
};

#define STATUS(name) CUSPARSE_STATUS_##name

using Handle = cusparseHandle_t;
using Status = cusparseStatus_t;
using Sparse = cusparseConstSpMatDescr_t;
using Dense = cusparseConstDnMatDescr_t;

Status cusparseCreate(Handle *handle) {
  DEMAND(context_state() == CUDA_SUCCESS, NOT_INITIALIZED);
  *handle = new cusparseContext{.context = current, .stream = nullptr};
  return CUSPARSE_STATUS_SUCCESS;
}

Status cusparseSetStream(Handle handle, cudaStream_t stream) {
  DEMAND(handle, NOT_INITIALIZED);
  handle->stream = stream;
  return CUSPARSE_STATUS_SUCCESS;
}

// ---- Descriptors ----

Status cusparseCreateCsr(cusparseSpMatDescr_t *matrix, int64_t rows, int64_t columns,
                         int64_t entries, void *starts, void *indices, void *values,
                         cusparseIndexType_t start_type, cusparseIndexType_t index_type,
                         cusparseIndexBase_t base, cudaDataType type) {
  DEMAND(rows >= 0 && columns >= 0 && entries >= 0 && entries <= rows * columns, INVALID_VALUE);
  DEMAND(start_type == CUSPARSE_INDEX_32I && index_type == start_type, NOT_SUPPORTED);
  DEMAND(base == CUSPARSE_INDEX_BASE_ZERO, NOT_SUPPORTED);
  *matrix = new cusparseSpMatDescr{int(rows),
                                   int(columns),
                                   int(entries),
                                   static_cast<int *>(starts),
                                   static_cast<int *>(indices),
                                   values,
                                   type};
  return CUSPARSE_STATUS_SUCCESS;
}

Status cusparseCreateDnMat(cusparseDnMatDescr_t *matrix, int64_t rows, int64_t columns,
                           int64_t leading, void *values, cudaDataType type,
                           cusparseOrder_t order) {
  DEMAND(order == CUSPARSE_ORDER_COL, NOT_SUPPORTED);
  DEMAND(rows >= 0 && columns >= 0 && leading >= rows, INVALID_VALUE);
  *matrix = new cusparseDnMatDescr{int(rows), int(columns), int(leading), values, type};
  return CUSPARSE_STATUS_SUCCESS;
}

Status cusparseCreateDnVec(cusparseDnVecDescr_t *vector, int64_t length, void *values,
                           cudaDataType type) {
  DEMAND(length >= 0, INVALID_VALUE);
  *vector = new cusparseDnVecDescr{{int(length), 1, int(length), values, type}};
  return CUSPARSE_STATUS_SUCCESS;
}

static Status destroy(const auto *descriptor) {
  DEMAND(descriptor, INVALID_VALUE);
  delete descriptor;
  return CUSPARSE_STATUS_SUCCESS;
}

Status cusparseDestroySpMat(Sparse matrix) {
  return destroy(matrix);
}

Status cusparseDestroyDnMat(Dense matrix) {
  return destroy(matrix);
}

Status cusparseDestroyDnVec(cusparseConstDnVecDescr_t vector) {
  return destroy(vector);
}

// ---- Products ----

static size_t workspace_bytes(Sparse a) {
  return a->entries / 8 + 16;
}

static Status check_product(Handle handle, bool repeats, Sparse a, Dense b, Dense c,
                            cudaDataType type) {
  DEMAND(handle, NOT_INITIALIZED);
  DEMAND(repeats, NOT_SUPPORTED);
  DEMAND(a->columns == b->rows && a->rows == c->rows && b->columns == c->columns, INVALID_VALUE);
  DEMAND(type == CUDA_R_64F || type == CUDA_R_32F, NOT_SUPPORTED);
  DEMAND(a->type == type && b->type == type && c->type == type, NOT_SUPPORTED);
  return CUSPARSE_STATUS_SUCCESS;
}

// Nothing says that the old result is not read when beta is 0, so here it is.
template <class T>
static Status multiply_as(const void *alpha, Sparse a, Dense b, const void *beta, Dense c) {
  const T *values = static_cast<const T *>(a->values);
  const T *dense = static_cast<const T *>(b->values);
  T *result = static_cast<T *>(c->values);
  DEMAND(unlock_vector(a->starts, a->rows + 1), EXECUTION_FAILED);
  DEMAND(unlock_vector(a->indices, a->entries) && unlock_vector(values, a->entries),
         EXECUTION_FAILED);
  DEMAND(unlock_matrix(dense, b->rows, b->columns, b->leading), EXECUTION_FAILED);
  DEMAND(unlock_matrix(result, c->rows, c->columns, c->leading), EXECUTION_FAILED);
  DEMAND(a->starts[0] == 0 && a->starts[a->rows] == a->entries, EXECUTION_FAILED);
  DEMAND(std::is_sorted(a->starts, a->starts + a->rows + 1), EXECUTION_FAILED);
  for (size_t column = 0; column < size_t(c->columns); column++) {
    for (int row = 0; row < a->rows; row++) {
      T sum = 0;
      for (int k = a->starts[row]; k < a->starts[row + 1]; k++) {
        DEMAND(a->indices[k] >= 0 && a->indices[k] < a->columns, EXECUTION_FAILED);
        sum += values[k] * dense[a->indices[k] + b->leading * column];
      }
      T &element = result[row + c->leading * column];
      element = *static_cast<const T *>(alpha) * sum + *static_cast<const T *>(beta) * element;
    }
  }
  return CUSPARSE_STATUS_SUCCESS;
}

static Status multiply(Handle handle, bool repeats, const void *alpha, Sparse a, Dense b,
                       const void *beta, Dense c, cudaDataType type, void *workspace) {
  std::lock_guard guard(lock);
  RelockOnExit relock;
  if (Status refusal = check_product(handle, repeats, a, b, c, type)) {
    return refusal;
  }
  DEMAND_USABLE(handle);
  DEMAND(unlock(workspace, workspace_bytes(a), current).start, EXECUTION_FAILED);
  memset(workspace, poison, workspace_bytes(a));
  return (type == CUDA_R_64F ? multiply_as<double> : multiply_as<float>)(alpha, a, b, beta, c);
}

static bool repeats(cusparseOperation_t op, cusparseSpMVAlg_t algorithm) {
  return op == CUSPARSE_OPERATION_NON_TRANSPOSE && algorithm == CUSPARSE_SPMV_CSR_ALG2;
}

// A transposed dense matrix would repeat too, but is not simulated.
static bool repeats(cusparseOperation_t op_a, cusparseOperation_t op_b,
                    cusparseSpMMAlg_t algorithm) {
  return op_a == CUSPARSE_OPERATION_NON_TRANSPOSE && op_b == op_a &&
         algorithm == CUSPARSE_SPMM_CSR_ALG3;
}

Status cusparseSpMV_bufferSize(Handle handle, cusparseOperation_t op, const void *, Sparse a,
                               cusparseConstDnVecDescr_t x, const void *, cusparseDnVecDescr_t y,
                               cudaDataType type, cusparseSpMVAlg_t algorithm, size_t *bytes) {
  *bytes = workspace_bytes(a);
  return check_product(handle, repeats(op, algorithm), a, &x->column, &y->column, type);
}

Status cusparseSpMV(Handle handle, cusparseOperation_t op, const void *alpha, Sparse a,
                    cusparseConstDnVecDescr_t x, const void *beta, cusparseDnVecDescr_t y,
                    cudaDataType type, cusparseSpMVAlg_t algorithm, void *workspace) {
  return multiply(handle, repeats(op, algorithm), alpha, a, &x->column, beta, &y->column, type,
                  workspace);
}

Status cusparseSpMM_bufferSize(Handle handle, cusparseOperation_t op_a, cusparseOperation_t op_b,
                               const void *, Sparse a, Dense b, const void *,
                               cusparseDnMatDescr_t c, cudaDataType type,
                               cusparseSpMMAlg_t algorithm, size_t *bytes) {
  *bytes = workspace_bytes(a);
  return check_product(handle, repeats(op_a, op_b, algorithm), a, b, c, type);
}

Status cusparseSpMM(Handle handle, cusparseOperation_t op_a, cusparseOperation_t op_b,
                    const void *alpha, Sparse a, Dense b, const void *beta, cusparseDnMatDescr_t c,
                    cudaDataType type, cusparseSpMMAlg_t algorithm, void *workspace) {
  return multiply(handle, repeats(op_a, op_b, algorithm), alpha, a, b, beta, c, type, workspace);
}
