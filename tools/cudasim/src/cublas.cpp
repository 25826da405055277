// Stand-in libcublas: validates a call, unlocks its operands and calls the host's BLAS.
#include <cblas.h>
#include <cublas_v2.h>

#include <algorithm>

#include "library.h"

using namespace cudasim;

struct cublasContext {
  CUcontext context;
  CUstream stream;
};

#define STATUS(name) CUBLAS_STATUS_##name

cublasStatus_t cublasCreate(cublasHandle_t *handle) {
  DEMAND(context_state() == CUDA_SUCCESS, NOT_INITIALIZED);
  *handle = new cublasContext{.context = current, .stream = nullptr};
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDestroy(cublasHandle_t handle) {
  DEMAND(handle, NOT_INITIALIZED);
  delete handle;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t stream) {
  DEMAND(handle, NOT_INITIALIZED);
  handle->stream = stream;
  return CUBLAS_STATUS_SUCCESS;
}

static CBLAS_TRANSPOSE to_cblas(cublasOperation_t operation) {
  return operation == CUBLAS_OP_N ? CblasNoTrans : CblasTrans;
}

template <class T>
static void round_if_asked(T *values, size_t count, size_t step) {
  const bool rounds = setting("CUDASIM_SINGLE_BLAS", 0);
  for (size_t i = 0; rounds && i < count; i++) {
    values[i * step] = float(values[i * step]);
  }
}

// Computes c = alpha op_a(a) op_b(b) + beta c, where c is m by n and the inner dimension is k.
template <class T>
static cublasStatus_t gemm(auto host_gemm, cublasHandle_t handle, cublasOperation_t op_a,
                           cublasOperation_t op_b, int m, int n, int k, T alpha, const T *a,
                           int lda, const T *b, int ldb, T beta, T *c, int ldc) {
  std::lock_guard guard(lock);
  RelockOnExit relock;
  int a_rows = op_a == CUBLAS_OP_N ? m : k;
  int a_columns = op_a == CUBLAS_OP_N ? k : m;
  int b_rows = op_b == CUBLAS_OP_N ? k : n;
  int b_columns = op_b == CUBLAS_OP_N ? n : k;

  DEMAND_USABLE(handle);
  DEMAND(m >= 0 && n >= 0 && k >= 0, INVALID_VALUE);
  DEMAND(lda >= std::max(1, a_rows), INVALID_VALUE);
  DEMAND(ldb >= std::max(1, b_rows), INVALID_VALUE);
  DEMAND(ldc >= std::max(1, m), INVALID_VALUE);
  DEMAND(unlock_matrix(a, a_rows, a_columns, lda), EXECUTION_FAILED);
  DEMAND(unlock_matrix(b, b_rows, b_columns, ldb), EXECUTION_FAILED);
  DEMAND(unlock_matrix(c, m, n, ldc), EXECUTION_FAILED);

  host_gemm(CblasColMajor, to_cblas(op_a), to_cblas(op_b), m, n, k, alpha, a, lda, b, ldb, beta, c,
            ldc);
  for (int j = 0; j < n; j++) {
    round_if_asked(c + size_t(j) * ldc, m, 1);
  }
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSgemm(cublasHandle_t handle, cublasOperation_t op_a, cublasOperation_t op_b,
                           int m, int n, int k, const float *alpha, const float *a, int lda,
                           const float *b, int ldb, const float *beta, float *c, int ldc) {
  return gemm(cblas_sgemm, handle, op_a, op_b, m, n, k, *alpha, a, lda, b, ldb, *beta, c, ldc);
}

cublasStatus_t cublasDgemm(cublasHandle_t handle, cublasOperation_t op_a, cublasOperation_t op_b,
                           int m, int n, int k, const double *alpha, const double *a, int lda,
                           const double *b, int ldb, const double *beta, double *c, int ldc) {
  return gemm(cblas_dgemm, handle, op_a, op_b, m, n, k, *alpha, a, lda, b, ldb, *beta, c, ldc);
}

// Computes y = alpha op(a) x + beta y, where a is m by n as stored.
template <class T>
static cublasStatus_t gemv(auto host_gemv, cublasHandle_t handle, cublasOperation_t op, int m,
                           int n, T alpha, const T *a, int lda, const T *x, int incx, T beta, T *y,
                           int incy) {
  std::lock_guard guard(lock);
  RelockOnExit relock;
  int x_length = op == CUBLAS_OP_N ? n : m;
  int y_length = op == CUBLAS_OP_N ? m : n;

  DEMAND_USABLE(handle);
  DEMAND(m >= 0 && n >= 0, INVALID_VALUE);
  DEMAND(lda >= std::max(1, m), INVALID_VALUE);
  DEMAND(incx != 0 && incy != 0, INVALID_VALUE);
  DEMAND(unlock_matrix(a, m, n, lda), EXECUTION_FAILED);
  DEMAND(unlock_matrix(x, 1, x_length, std::abs(incx)), EXECUTION_FAILED);
  DEMAND(unlock_matrix(y, 1, y_length, std::abs(incy)), EXECUTION_FAILED);

  // cuBLAS does not read y when beta is 0. OpenBLAS may scale it, which keeps a NaN.
  for (int i = 0; beta == 0 && i < y_length; i++) {
    y[size_t(i) * std::abs(incy)] = 0;
  }
  host_gemv(CblasColMajor, to_cblas(op), m, n, alpha, a, lda, x, incx, beta, y, incy);
  round_if_asked(y, y_length, std::abs(incy));
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSgemv(cublasHandle_t handle, cublasOperation_t op, int m, int n,
                           const float *alpha, const float *a, int lda, const float *x, int incx,
                           const float *beta, float *y, int incy) {
  return gemv(cblas_sgemv, handle, op, m, n, *alpha, a, lda, x, incx, *beta, y, incy);
}

cublasStatus_t cublasDgemv(cublasHandle_t handle, cublasOperation_t op, int m, int n,
                           const double *alpha, const double *a, int lda, const double *x, int incx,
                           const double *beta, double *y, int incy) {
  return gemv(cblas_dgemv, handle, op, m, n, *alpha, a, lda, x, incx, *beta, y, incy);
}

// Solves op(a) x = alpha b, or x op(a) = alpha b, over the m by n matrix b.
template <class T>
static cublasStatus_t trsm(auto host_trsm, cublasHandle_t handle, cublasSideMode_t side,
                           cublasFillMode_t half, cublasOperation_t op, cublasDiagType_t diagonal,
                           int m, int n, T alpha, const T *a, int lda, T *b, int ldb) {
  std::lock_guard guard(lock);
  RelockOnExit relock;
  int order = side == CUBLAS_SIDE_LEFT ? m : n;

  DEMAND_USABLE(handle);
  DEMAND(m >= 0 && n >= 0, INVALID_VALUE);
  DEMAND(half == CUBLAS_FILL_MODE_UPPER || half == CUBLAS_FILL_MODE_LOWER, INVALID_VALUE);
  DEMAND(lda >= std::max(1, order), INVALID_VALUE);
  DEMAND(ldb >= std::max(1, m), INVALID_VALUE);
  DEMAND(unlock_matrix(a, order, order, lda), EXECUTION_FAILED);
  DEMAND(unlock_matrix(b, m, n, ldb), EXECUTION_FAILED);

  host_trsm(CblasColMajor, side == CUBLAS_SIDE_LEFT ? CblasLeft : CblasRight,
            half == CUBLAS_FILL_MODE_UPPER ? CblasUpper : CblasLower, to_cblas(op),
            diagonal == CUBLAS_DIAG_UNIT ? CblasUnit : CblasNonUnit, m, n, alpha, a, lda, b, ldb);
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasStrsm(cublasHandle_t handle, cublasSideMode_t side, cublasFillMode_t half,
                           cublasOperation_t op, cublasDiagType_t diagonal, int m, int n,
                           const float *alpha, const float *a, int lda, float *b, int ldb) {
  return trsm(cblas_strsm, handle, side, half, op, diagonal, m, n, *alpha, a, lda, b, ldb);
}

cublasStatus_t cublasDtrsm(cublasHandle_t handle, cublasSideMode_t side, cublasFillMode_t half,
                           cublasOperation_t op, cublasDiagType_t diagonal, int m, int n,
                           const double *alpha, const double *a, int lda, double *b, int ldb) {
  return trsm(cblas_dtrsm, handle, side, half, op, diagonal, m, n, *alpha, a, lda, b, ldb);
}

// ---- Batches ----

// As gemm, for matrices that lie a stride apart. The results must not overlap.
template <class T>
static cublasStatus_t gemm_batch(auto host_gemm, cublasHandle_t handle, cublasOperation_t op_a,
                                 cublasOperation_t op_b, int m, int n, int k, T alpha, const T *a,
                                 int lda, long long step_a, const T *b, int ldb, long long step_b,
                                 T beta, T *c, int ldc, long long step_c, int count) {
  std::lock_guard guard(lock);
  RelockOnExit relock;
  int a_rows = op_a == CUBLAS_OP_N ? m : k;
  int a_columns = op_a == CUBLAS_OP_N ? k : m;
  int b_rows = op_b == CUBLAS_OP_N ? k : n;
  int b_columns = op_b == CUBLAS_OP_N ? n : k;

  DEMAND_USABLE(handle);
  DEMAND(m >= 0 && n >= 0 && k >= 0 && count >= 0, INVALID_VALUE);
  DEMAND(lda >= std::max(1, a_rows), INVALID_VALUE);
  DEMAND(ldb >= std::max(1, b_rows), INVALID_VALUE);
  DEMAND(ldc >= std::max(1, m), INVALID_VALUE);
  DEMAND(count <= 1 || step_c >= (long long)ldc * n, INVALID_VALUE);
  for (int i = 0; i < count; i++, a += step_a, b += step_b, c += step_c) {
    DEMAND(unlock_matrix(a, a_rows, a_columns, lda), EXECUTION_FAILED);
    DEMAND(unlock_matrix(b, b_rows, b_columns, ldb), EXECUTION_FAILED);
    DEMAND(unlock_matrix(c, m, n, ldc), EXECUTION_FAILED);
    host_gemm(CblasColMajor, to_cblas(op_a), to_cblas(op_b), m, n, k, alpha, a, lda, b, ldb, beta,
              c, ldc);
  }
  return CUBLAS_STATUS_SUCCESS;
}

// LAPACK's Fortran routines. Each character argument has a hidden length at the end.
extern "C" void sgetrf_(...), dgetrf_(...), sgetrs_(...), dgetrs_(...);

// Each matrix has a status on the device, and `n` pivots that count from 1.
template <class T>
static cublasStatus_t getrf_batch(auto host_getrf, cublasHandle_t handle, int n, T *const a[],
                                  int lda, int *pivots, int *statuses, int count) {
  std::lock_guard guard(lock);
  RelockOnExit relock;
  DEMAND_USABLE(handle);
  DEMAND(n >= 0 && count >= 0 && lda >= std::max(1, n), INVALID_VALUE);
  // Null asks for no pivoting, which is not simulated.
  DEMAND(pivots, NOT_SUPPORTED);
  DEMAND(unlock_batch(a, count, n, n, lda), EXECUTION_FAILED);
  DEMAND(unlock_matrix(pivots, n, count, n) && unlock_vector(statuses, count), EXECUTION_FAILED);
  for (int i = 0; i < count; i++) {
    host_getrf(&n, &n, a[i], &lda, pivots + size_t(n) * i, statuses + i);
  }
  return CUBLAS_STATUS_SUCCESS;
}

// Unlike getrf's, its one status is on the host.
template <class T>
static cublasStatus_t getrs_batch(auto host_getrs, cublasHandle_t handle, cublasOperation_t op,
                                  int n, int sides, const T *const a[], int lda, const int *pivots,
                                  T *const b[], int ldb, int *status, int count) {
  std::lock_guard guard(lock);
  RelockOnExit relock;
  DEMAND_USABLE(handle);
  DEMAND(n >= 0 && sides >= 0 && count >= 0 && status, INVALID_VALUE);
  DEMAND(lda >= std::max(1, n) && ldb >= std::max(1, n), INVALID_VALUE);
  *status = 0;
  DEMAND(pivots, NOT_SUPPORTED);
  DEMAND(unlock_batch(a, count, n, n, lda) && unlock_batch(b, count, n, sides, ldb),
         EXECUTION_FAILED);
  DEMAND(unlock_matrix(pivots, n, count, n), EXECUTION_FAILED);
  for (int i = 0; i < count; i++) {
    host_getrs(op == CUBLAS_OP_N ? "N" : "T", &n, &sides, a[i], &lda, pivots + size_t(n) * i, b[i],
               &ldb, status, size_t(1));
  }
  return CUBLAS_STATUS_SUCCESS;
}

#define BATCHED_CALLS(T, Letter, letter)                                                           \
  cublasStatus_t cublas##Letter##gemmStridedBatched(                                               \
      cublasHandle_t handle, cublasOperation_t op_a, cublasOperation_t op_b, int m, int n, int k,  \
      const T *alpha, const T *a, int lda, long long step_a, const T *b, int ldb,                  \
      long long step_b, const T *beta, T *c, int ldc, long long step_c, int count) {               \
    return gemm_batch(cblas_##letter##gemm, handle, op_a, op_b, m, n, k, *alpha, a, lda, step_a,   \
                      b, ldb, step_b, *beta, c, ldc, step_c, count);                               \
  }                                                                                                \
  cublasStatus_t cublas##Letter##getrfBatched(cublasHandle_t handle, int n, T *const a[], int lda, \
                                              int *pivots, int *statuses, int count) {             \
    return getrf_batch(letter##getrf_, handle, n, a, lda, pivots, statuses, count);                \
  }                                                                                                \
  cublasStatus_t cublas##Letter##getrsBatched(                                                     \
      cublasHandle_t handle, cublasOperation_t op, int n, int sides, const T *const a[], int lda,  \
      const int *pivots, T *const b[], int ldb, int *status, int count) {                          \
    return getrs_batch(letter##getrs_, handle, op, n, sides, a, lda, pivots, b, ldb, status,       \
                       count);                                                                     \
  }

BATCHED_CALLS(float, S, s)
BATCHED_CALLS(double, D, d)
