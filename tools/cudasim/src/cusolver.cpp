// Stand-in libcusolver: validates a call as NVIDIA documents it, unlocks its operands and calls the
// host's LAPACK. What the documents leave unspecified is spoiled, so that nothing can rely on it:
// the workspace, a destroyed matrix, and the signs of singular and eigenvectors.
//
// Of the older interface only the batched calls are here, since its workspaces' sizes can overflow.
#include <cusolverDn.h>

#include <algorithm>
#include <cstring>

#include "library.h"

using namespace cudasim;

struct cusolverDnContext {
  CUcontext context;
  CUstream stream;
};

struct cusolverDnParams {};

#define STATUS(name) CUSOLVER_STATUS_##name

// LAPACK's Fortran routines. Each character argument has a hidden length at the end.
extern "C" {
void spotrf_(...), dpotrf_(...), sgetrf_(...), dgetrf_(...);
void sgetrs_(...), dgetrs_(...), sgeqrf_(...), dgeqrf_(...), sgesvd_(...), dgesvd_(...);
void ssyev_(...), dsyev_(...);
}

using Routine = void (*)(...);
using Handle = cusolverDnHandle_t;
using Params = cusolverDnParams_t;
using Status = cusolverStatus_t;
constexpr size_t one_letter = 1;

Status cusolverDnCreate(Handle *handle) {
  DEMAND(context_state() == CUDA_SUCCESS, NOT_INITIALIZED);
  *handle = new cusolverDnContext{.context = current, .stream = nullptr};
  return CUSOLVER_STATUS_SUCCESS;
}

Status cusolverDnDestroy(Handle handle) {
  DEMAND(handle, NOT_INITIALIZED);
  delete handle;
  return CUSOLVER_STATUS_SUCCESS;
}

Status cusolverDnSetStream(Handle handle, cudaStream_t stream) {
  DEMAND(handle, NOT_INITIALIZED);
  handle->stream = stream;
  return CUSOLVER_STATUS_SUCCESS;
}

Status cusolverDnCreateParams(Params *params) {
  *params = new cusolverDnParams;
  return CUSOLVER_STATUS_SUCCESS;
}

// ---- What the routines share ----

struct Matrix {
  cudaDataType type;
  void *data;
  int rows;
  int columns;
  int leading;

  size_t element_bytes() const {
    return type == CUDA_R_64F ? sizeof(double) : sizeof(float);
  }

  char *at(int row, int column) const {
    return static_cast<char *>(data) + (row + size_t(leading) * column) * element_bytes();
  }

  Matrix part(int row, int column, int part_rows, int part_columns) const {
    return {type, at(row, column), part_rows, part_columns, leading};
  }

  bool unlock() const {
    return type == CUDA_R_64F
               ? unlock_matrix(static_cast<const double *>(data), rows, columns, leading)
               : unlock_matrix(static_cast<const float *>(data), rows, columns, leading);
  }

  void spoil() const {
    for (int column = 0; column < columns; column++) {
      memset(at(0, column), poison, rows * element_bytes());
    }
  }

  // The sign is the top bit of an element's last byte.
  void negate() const {
    for (int column = 0; column < columns; column++) {
      for (int row = 0; row < rows; row++) {
        at(row, column)[element_bytes() - 1] ^= char(0x80);
      }
    }
  }

  Routine choose(Routine single, Routine twice) const {
    return type == CUDA_R_64F ? twice : single;
  }
};

static Matrix matrix_of(cudaDataType type, const void *data, int64_t rows, int64_t columns,
                        int64_t leading) {
  return {type, const_cast<void *>(data), int(rows), int(columns), int(leading)};
}

static Matrix vector_of(cudaDataType type, void *data, int64_t length) {
  return matrix_of(type, data, length, 1, length);
}

struct Workspace {
  void *on_device;
  size_t device_bytes;
  void *on_host;
  size_t host_bytes;
};

// Elements enough for every LAPACK routine here.
static int work_length(Matrix a) {
  return 64 * (a.rows + a.columns) + 1;
}

static size_t device_bytes_for(Matrix a) {
  return work_length(a) * a.element_bytes() + (setting("CUDASIM_SOLVER_DEVICE_MB", 0) << 20);
}

static size_t host_bytes_for() {
  return setting("CUDASIM_SOLVER_HOST_BYTES", 0);
}

static Status check_matrix(Handle handle, Matrix a, cudaDataType compute_type) {
  DEMAND(handle, NOT_INITIALIZED);
  DEMAND(a.rows >= 0 && a.columns >= 0 && a.leading >= std::max(1, a.rows), INVALID_VALUE);
  DEMAND(a.type == CUDA_R_64F || a.type == CUDA_R_32F, NOT_SUPPORTED);
  DEMAND(compute_type == a.type, INVALID_VALUE);
  return CUSOLVER_STATUS_SUCCESS;
}

static Status give_sizes(Handle handle, Matrix a, cudaDataType compute_type, size_t *on_device,
                         size_t *on_host) {
  *on_device = device_bytes_for(a);
  *on_host = host_bytes_for();
  return check_matrix(handle, a, compute_type);
}

// Nothing says when a routine has finished with its host workspace, so it must last until a wait.
static void borrow_host_workspace(Handle handle, Workspace room) {
  const std::string written(room.host_bytes, char(poison));
  written.copy(static_cast<char *>(room.on_host), room.host_bytes);
  submit(handle->stream, [room, written] {
    if (written.compare(0, room.host_bytes, static_cast<char *>(room.on_host), room.host_bytes)) {
      return report(CUDA_ERROR_LAUNCH_FAILED, "cuSOLVER's host workspace changed before the wait");
    }
    return CUDA_SUCCESS;
  });
}

static Status begin_routine(Handle handle, Matrix a, cudaDataType compute_type, Workspace room,
                            int *info) {
  if (Status refusal = check_matrix(handle, a, compute_type)) {
    return refusal;
  }
  DEMAND_USABLE(handle);
  DEMAND(room.device_bytes >= device_bytes_for(a), INVALID_VALUE);
  DEMAND(room.host_bytes >= host_bytes_for() && (room.on_host || !room.host_bytes), INVALID_VALUE);
  DEMAND(a.unlock() && unlock_vector(info, 1), EXECUTION_FAILED);
  DEMAND(unlock(room.on_device, room.device_bytes, current).start, EXECUTION_FAILED);
  vector_of(a.type, room.on_device, work_length(a)).spoil();
  borrow_host_workspace(handle, room);
  return CUSOLVER_STATUS_SUCCESS;
}

// The parameters with which the routines end, and those with which their sizes do.
#define ROUTINE_END                                                                                \
  cudaDataType compute_type, void *work, size_t device_bytes, void *host_work, size_t host_bytes,  \
      int *info
#define SIZES_END cudaDataType compute_type, size_t *on_device, size_t *on_host

// Opens a routine that works on the matrix `a`.
#define ENTER_ROUTINE()                                                                            \
  std::lock_guard guard(lock);                                                                     \
  RelockOnExit relock;                                                                             \
  const Workspace room = {work, device_bytes, host_work, host_bytes};                              \
  if (Status refusal = begin_routine(handle, a, compute_type, room, info))                         \
  return refusal

static bool is_half(cublasFillMode_t half) {
  return half == CUBLAS_FILL_MODE_UPPER || half == CUBLAS_FILL_MODE_LOWER;
}

static const char *letter_of(cublasFillMode_t half) {
  return half == CUBLAS_FILL_MODE_UPPER ? "U" : "L";
}

// ---- Cholesky factors, which may use the other triangle as workspace ----

static void factor_cholesky(Matrix a, cublasFillMode_t half, int *info) {
  a.choose(spotrf_, dpotrf_)(letter_of(half), &a.rows, a.data, &a.leading, info, one_letter);
  const bool upper = half == CUBLAS_FILL_MODE_UPPER;
  for (int column = 0; column < a.rows; column++) {
    a.part(upper ? column + 1 : 0, column, upper ? a.rows - column - 1 : column, 1).spoil();
  }
}

Status cusolverDnXpotrf_bufferSize(Handle handle, Params, cublasFillMode_t, int64_t n,
                                   cudaDataType type, const void *data, int64_t lda, SIZES_END) {
  return give_sizes(handle, matrix_of(type, data, n, n, lda), compute_type, on_device, on_host);
}

Status cusolverDnXpotrf(Handle handle, Params, cublasFillMode_t half, int64_t n, cudaDataType type,
                        void *data, int64_t lda, ROUTINE_END) {
  Matrix a = matrix_of(type, data, n, n, lda);
  ENTER_ROUTINE();
  DEMAND(is_half(half), INVALID_VALUE);
  factor_cholesky(a, half, info);
  return CUSOLVER_STATUS_SUCCESS;
}

template <class T>
static Status potrf_batch(Handle handle, cudaDataType type, cublasFillMode_t half, int n, T *a[],
                          int lda, int *statuses, int count) {
  std::lock_guard guard(lock);
  RelockOnExit relock;
  DEMAND_USABLE(handle);
  DEMAND(is_half(half) && n >= 0 && lda >= std::max(1, n) && count >= 1, INVALID_VALUE);
  DEMAND(unlock_batch(a, count, n, n, lda) && unlock_vector(statuses, count), EXECUTION_FAILED);
  for (int i = 0; i < count; i++) {
    factor_cholesky(matrix_of(type, a[i], n, n, lda), half, statuses + i);
  }
  return CUSOLVER_STATUS_SUCCESS;
}

Status cusolverDnSpotrfBatched(Handle handle, cublasFillMode_t half, int n, float *a[], int lda,
                               int *statuses, int count) {
  return potrf_batch(handle, CUDA_R_32F, half, n, a, lda, statuses, count);
}

Status cusolverDnDpotrfBatched(Handle handle, cublasFillMode_t half, int n, double *a[], int lda,
                               int *statuses, int count) {
  return potrf_batch(handle, CUDA_R_64F, half, n, a, lda, statuses, count);
}

// ---- LU factors ----

Status cusolverDnXgetrf_bufferSize(Handle handle, Params, int64_t m, int64_t n, cudaDataType type,
                                   const void *data, int64_t lda, SIZES_END) {
  return give_sizes(handle, matrix_of(type, data, m, n, lda), compute_type, on_device, on_host);
}

Status cusolverDnXgetrf(Handle handle, Params, int64_t m, int64_t n, cudaDataType type, void *data,
                        int64_t lda, int64_t *pivots, ROUTINE_END) {
  Matrix a = matrix_of(type, data, m, n, lda);
  ENTER_ROUTINE();
  // Null asks for no pivoting, which is not simulated.
  DEMAND(pivots, NOT_SUPPORTED);
  DEMAND(unlock_vector(pivots, std::min(m, n)), EXECUTION_FAILED);
  std::vector<int> rows(std::min(m, n));
  a.choose(sgetrf_, dgetrf_)(&a.rows, &a.columns, data, &a.leading, rows.data(), info);
  std::ranges::copy(rows, pivots);
  return CUSOLVER_STATUS_SUCCESS;
}

Status cusolverDnXgetrs(Handle handle, Params, cublasOperation_t op, int64_t n, int64_t sides,
                        cudaDataType type, const void *data, int64_t lda, const int64_t *pivots,
                        cudaDataType b_type, void *b_data, int64_t ldb, int *info) {
  std::lock_guard guard(lock);
  RelockOnExit relock;
  Matrix a = matrix_of(type, data, n, n, lda);
  Matrix b = matrix_of(b_type, b_data, n, sides, ldb);
  DEMAND_USABLE(handle);
  DEMAND(!check_matrix(handle, a, type) && !check_matrix(handle, b, type), INVALID_VALUE);
  DEMAND(a.unlock() && b.unlock(), EXECUTION_FAILED);
  DEMAND(unlock_vector(pivots, n) && unlock_vector(info, 1), EXECUTION_FAILED);
  DEMAND(std::all_of(pivots, pivots + n, [n](int64_t row) { return row >= 1 && row <= n; }),
         EXECUTION_FAILED);
  std::vector<int> rows(pivots, pivots + n);
  a.choose(sgetrs_, dgetrs_)(op == CUBLAS_OP_N ? "N" : "T", &a.rows, &b.columns, data, &a.leading,
                             rows.data(), b_data, &b.leading, info, one_letter);
  return CUSOLVER_STATUS_SUCCESS;
}

// ---- QR factors ----

Status cusolverDnXgeqrf_bufferSize(Handle handle, Params, int64_t m, int64_t n, cudaDataType type,
                                   const void *data, int64_t lda, cudaDataType, const void *,
                                   SIZES_END) {
  return give_sizes(handle, matrix_of(type, data, m, n, lda), compute_type, on_device, on_host);
}

Status cusolverDnXgeqrf(Handle handle, Params, int64_t m, int64_t n, cudaDataType type, void *data,
                        int64_t lda, cudaDataType tau_type, void *tau, ROUTINE_END) {
  Matrix a = matrix_of(type, data, m, n, lda);
  ENTER_ROUTINE();
  DEMAND(tau_type == type, INVALID_VALUE);
  DEMAND(vector_of(type, tau, std::min(m, n)).unlock(), EXECUTION_FAILED);
  const int length = work_length(a);
  a.choose(sgeqrf_, dgeqrf_)(&a.rows, &a.columns, data, &a.leading, tau, work, &length, info);
  return CUSOLVER_STATUS_SUCCESS;
}

// ---- Singular values ----

Status cusolverDnXgesvd_bufferSize(Handle handle, Params, signed char, signed char, int64_t m,
                                   int64_t n, cudaDataType type, const void *data, int64_t lda,
                                   cudaDataType, const void *, cudaDataType, const void *, int64_t,
                                   cudaDataType, const void *, int64_t, SIZES_END) {
  return give_sizes(handle, matrix_of(type, data, m, n, lda), compute_type, on_device, on_host);
}

Status cusolverDnXgesvd(Handle handle, Params, signed char job_u, signed char job_vt, int64_t m,
                        int64_t n, cudaDataType type, void *data, int64_t lda, cudaDataType s_type,
                        void *s, cudaDataType u_type, void *u_data, int64_t ldu,
                        cudaDataType vt_type, void *vt_data, int64_t ldvt, ROUTINE_END) {
  Matrix a = matrix_of(type, data, m, n, lda);
  ENTER_ROUTINE();
  DEMAND(m >= n, INVALID_VALUE);
  DEMAND(s_type == type && u_type == type && vt_type == type, INVALID_VALUE);
  DEMAND(ldu >= std::max(1, a.rows) && ldvt >= std::max(1, a.columns), INVALID_VALUE);
  // 'O', which overwrites `a`, is not simulated.
  DEMAND(job_u && job_vt && strchr("ASN", job_u) && strchr("ASN", job_vt), INVALID_VALUE);
  Matrix u = matrix_of(type, u_data, m, job_u == 'A' ? m : job_u == 'S' ? n : 0, ldu);
  Matrix vt = matrix_of(type, vt_data, job_vt == 'N' ? 0 : n, n, ldvt);
  DEMAND(vector_of(type, s, n).unlock() && u.unlock() && vt.unlock(), EXECUTION_FAILED);
  const int length = work_length(a);
  a.choose(sgesvd_, dgesvd_)(&job_u, &job_vt, &a.rows, &a.columns, data, &a.leading, s, u_data,
                             &u.leading, vt_data, &vt.leading, work, &length, info, one_letter,
                             one_letter);
  a.spoil();
  for (int k = 0; k < std::min(u.columns, vt.rows); k += 2) {
    u.part(0, k, m, 1).negate();
    vt.part(k, 0, 1, n).negate();
  }
  return CUSOLVER_STATUS_SUCCESS;
}

// ---- Symmetric eigenvalues ----

Status cusolverDnXsyevd_bufferSize(Handle handle, Params, cusolverEigMode_t, cublasFillMode_t,
                                   int64_t n, cudaDataType type, const void *data, int64_t lda,
                                   cudaDataType, const void *, SIZES_END) {
  return give_sizes(handle, matrix_of(type, data, n, n, lda), compute_type, on_device, on_host);
}

Status cusolverDnXsyevd(Handle handle, Params, cusolverEigMode_t job, cublasFillMode_t half,
                        int64_t n, cudaDataType type, void *data, int64_t lda, cudaDataType w_type,
                        void *w, ROUTINE_END) {
  Matrix a = matrix_of(type, data, n, n, lda);
  ENTER_ROUTINE();
  const bool vectors = job == CUSOLVER_EIG_MODE_VECTOR;
  DEMAND(is_half(half) && (vectors || job == CUSOLVER_EIG_MODE_NOVECTOR), INVALID_VALUE);
  DEMAND(w_type == type, INVALID_VALUE);
  DEMAND(vector_of(type, w, n).unlock(), EXECUTION_FAILED);
  const int length = work_length(a);
  a.choose(ssyev_, dsyev_)(vectors ? "V" : "N", letter_of(half), &a.rows, data, &a.leading, w, work,
                           &length, info, one_letter, one_letter);
  if (!vectors) {
    a.spoil();
  }
  for (int k = 0; vectors && k < n; k += 2) {
    a.part(0, k, n, 1).negate();
  }
  return CUSOLVER_STATUS_SUCCESS;
}
