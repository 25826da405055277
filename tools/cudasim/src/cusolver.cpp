// Stand-in libcusolver: validates a call as NVIDIA documents it, unlocks its operands and calls the
// host's LAPACK. What the documents leave unspecified is spoiled, so that nothing can rely on it:
// the workspace, a destroyed matrix, and the signs of singular and eigenvectors.
#include <cusolverDn.h>

#include <algorithm>
#include <cstring>

#include "library.h"

using namespace cudasim;

struct cusolverDnContext {
  CUcontext context;
  CUstream stream;
};

#define STATUS(name) CUSOLVER_STATUS_##name

// LAPACK's Fortran routines. Each character argument has a hidden length at the end.
extern "C" {
void spotrf_(...), dpotrf_(...), spotri_(...), dpotri_(...), sgetrf_(...), dgetrf_(...);
void sgetrs_(...), dgetrs_(...), sgeqrf_(...), dgeqrf_(...), sgesvd_(...), dgesvd_(...);
void ssyev_(...), dsyev_(...);
}

using Routine = void (*)(...);
using Handle = cusolverDnHandle_t;
using Status = cusolverStatus_t;
constexpr size_t one_letter = 1;

Status cusolverDnCreate(Handle *handle) {
  DEMAND(cuCtxSynchronize() == CUDA_SUCCESS, NOT_INITIALIZED);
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

// ---- What the routines share ----

// Enough for every LAPACK routine here.
static int workspace_size(int m, int n) {
  return 64 * (m + n) + 1;
}

static Status give_size(Handle handle, int m, int n, int lda, int *size) {
  DEMAND(handle, NOT_INITIALIZED);
  DEMAND(m >= 0 && n >= 0 && lda >= std::max(1, m), INVALID_VALUE);
  *size = workspace_size(m, n);
  return CUSOLVER_STATUS_SUCCESS;
}

template <class T>
static void spoil(T *matrix, int rows, int columns, int leading) {
  for (int column = 0; column < columns; column++) {
    memset(matrix + size_t(leading) * column, poison, rows * sizeof(T));
  }
}

template <class T>
static void negate(T *first, int count, int step) {
  for (int i = 0; i < count; i++) {
    first[size_t(i) * step] *= -1;
  }
}

// Opens a routine that works on the m by n matrix `a`, with `lwork` elements at `work`.
#define ENTER_ROUTINE(m, n)                                                                        \
  std::lock_guard guard(lock);                                                                     \
  RelockOnExit relock;                                                                             \
  DEMAND_USABLE(handle);                                                                           \
  DEMAND(m >= 0 && n >= 0, INVALID_VALUE);                                                         \
  DEMAND(lda >= std::max(1, m), INVALID_VALUE);                                                    \
  DEMAND(lwork >= workspace_size(m, n), INVALID_VALUE);                                            \
  DEMAND(unlock_matrix(a, m, n, lda), EXECUTION_FAILED);                                           \
  DEMAND(unlock_vector(work, lwork), EXECUTION_FAILED);                                            \
  DEMAND(unlock_vector(info, 1), EXECUTION_FAILED);                                                \
  spoil(work, lwork, 1, lwork)

static bool is_half(cublasFillMode_t half) {
  return half == CUBLAS_FILL_MODE_UPPER || half == CUBLAS_FILL_MODE_LOWER;
}

static const char *letter_of(cublasFillMode_t half) {
  return half == CUBLAS_FILL_MODE_UPPER ? "U" : "L";
}

// ---- The routines ----

// potrf and potri, which may use the other triangle as workspace.
template <class T>
static Status cholesky(Routine host, Handle handle, cublasFillMode_t half, int n, T *a, int lda,
                       T *work, int lwork, int *info) {
  ENTER_ROUTINE(n, n);
  DEMAND(is_half(half), INVALID_VALUE);
  host(letter_of(half), &n, a, &lda, info, one_letter);
  for (int column = 0; column < n; column++) {
    bool upper = half == CUBLAS_FILL_MODE_UPPER;
    T *other = a + size_t(lda) * column + (upper ? column + 1 : 0);
    spoil(other, upper ? n - column - 1 : column, 1, lda);
  }
  return CUSOLVER_STATUS_SUCCESS;
}

template <class T>
static Status getrf(Routine host, Handle handle, int m, int n, T *a, int lda, T *work, int *pivots,
                    int *info) {
  int lwork = workspace_size(m, n);
  ENTER_ROUTINE(m, n);
  // Null asks for no pivoting, which is not simulated.
  DEMAND(pivots, NOT_SUPPORTED);
  DEMAND(unlock_vector(pivots, std::min(m, n)), EXECUTION_FAILED);
  host(&m, &n, a, &lda, pivots, info);
  return CUSOLVER_STATUS_SUCCESS;
}

template <class T>
static Status getrs(Routine host, Handle handle, cublasOperation_t op, int n, int sides, const T *a,
                    int lda, const int *pivots, T *b, int ldb, int *info) {
  std::lock_guard guard(lock);
  RelockOnExit relock;
  DEMAND_USABLE(handle);
  DEMAND(n >= 0 && sides >= 0, INVALID_VALUE);
  DEMAND(lda >= std::max(1, n) && ldb >= std::max(1, n), INVALID_VALUE);
  DEMAND(unlock_matrix(a, n, n, lda) && unlock_matrix(b, n, sides, ldb), EXECUTION_FAILED);
  DEMAND(unlock_vector(pivots, n) && unlock_vector(info, 1), EXECUTION_FAILED);
  DEMAND(std::all_of(pivots, pivots + n, [n](int row) { return row >= 1 && row <= n; }),
         EXECUTION_FAILED);
  host(op == CUBLAS_OP_N ? "N" : "T", &n, &sides, a, &lda, pivots, b, &ldb, info, one_letter);
  return CUSOLVER_STATUS_SUCCESS;
}

template <class T>
static Status geqrf(Routine host, Handle handle, int m, int n, T *a, int lda, T *tau, T *work,
                    int lwork, int *info) {
  ENTER_ROUTINE(m, n);
  DEMAND(unlock_vector(tau, std::min(m, n)), EXECUTION_FAILED);
  host(&m, &n, a, &lda, tau, work, &lwork, info);
  return CUSOLVER_STATUS_SUCCESS;
}

template <class T>
static Status gesvd(Routine host, Handle handle, char job_u, char job_vt, int m, int n, T *a,
                    int lda, T *s, T *u, int ldu, T *vt, int ldvt, T *work, int lwork, T *rwork,
                    int *info) {
  ENTER_ROUTINE(m, n);
  DEMAND(m >= n, INVALID_VALUE);
  DEMAND(ldu >= std::max(1, m) && ldvt >= std::max(1, n), INVALID_VALUE);
  // 'O', which overwrites `a`, is not simulated.
  DEMAND(job_u && job_vt && strchr("ASN", job_u) && strchr("ASN", job_vt), INVALID_VALUE);
  int left = job_u == 'A' ? m : job_u == 'S' ? n : 0;
  int right = job_vt == 'N' ? 0 : n;
  DEMAND(unlock_vector(s, n), EXECUTION_FAILED);
  DEMAND(!rwork || unlock_vector(rwork, std::max(n - 1, 0)), EXECUTION_FAILED);
  DEMAND(unlock_matrix(u, m, left, ldu) && unlock_matrix(vt, right, n, ldvt), EXECUTION_FAILED);
  host(&job_u, &job_vt, &m, &n, a, &lda, s, u, &ldu, vt, &ldvt, work, &lwork, info, one_letter,
       one_letter);
  spoil(a, m, n, lda);
  for (int k = 0; k < std::min(left, right); k += 2) {
    negate(u + size_t(ldu) * k, m, 1);
    negate(vt + k, n, ldvt);
  }
  return CUSOLVER_STATUS_SUCCESS;
}

template <class T>
static Status syevd(Routine host, Handle handle, cusolverEigMode_t job, cublasFillMode_t half,
                    int n, T *a, int lda, T *w, T *work, int lwork, int *info) {
  ENTER_ROUTINE(n, n);
  bool vectors = job == CUSOLVER_EIG_MODE_VECTOR;
  DEMAND(is_half(half) && (vectors || job == CUSOLVER_EIG_MODE_NOVECTOR), INVALID_VALUE);
  DEMAND(unlock_vector(w, n), EXECUTION_FAILED);
  host(vectors ? "V" : "N", letter_of(half), &n, a, &lda, w, work, &lwork, info, one_letter,
       one_letter);
  spoil(a, vectors ? 0 : n, n, lda);
  for (int k = 0; vectors && k < n; k += 2) {
    negate(a + size_t(lda) * k, n, 1);
  }
  return CUSOLVER_STATUS_SUCCESS;
}

// ---- Their names in each precision ----

// clang-format off
#define DEFINE_CHOLESKY(P, p, T, name)                                                             \
  Status cusolverDn##P##name##_bufferSize(Handle h, cublasFillMode_t, int n, T *, int lda,         \
                                          int *size) {                                             \
    return give_size(h, n, n, lda, size);                                                          \
  }                                                                                                \
  Status cusolverDn##P##name(Handle h, cublasFillMode_t half, int n, T *a, int lda, T *work,       \
                             int lwork, int *info) {                                               \
    return cholesky(p##name##_, h, half, n, a, lda, work, lwork, info);                            \
  }

#define DEFINE_PRECISION(P, p, T)                                                                  \
  DEFINE_CHOLESKY(P, p, T, potrf)                                                                  \
  DEFINE_CHOLESKY(P, p, T, potri)                                                                  \
  Status cusolverDn##P##getrf_bufferSize(Handle h, int m, int n, T *, int lda, int *size) {        \
    return give_size(h, m, n, lda, size);                                                          \
  }                                                                                                \
  Status cusolverDn##P##getrf(Handle h, int m, int n, T *a, int lda, T *work, int *pivots,         \
                              int *info) {                                                         \
    return getrf(p##getrf_, h, m, n, a, lda, work, pivots, info);                                  \
  }                                                                                                \
  Status cusolverDn##P##getrs(Handle h, cublasOperation_t op, int n, int sides, const T *a,        \
                              int lda, const int *pivots, T *b, int ldb, int *info) {              \
    return getrs(p##getrs_, h, op, n, sides, a, lda, pivots, b, ldb, info);                        \
  }                                                                                                \
  Status cusolverDn##P##geqrf_bufferSize(Handle h, int m, int n, T *, int lda, int *size) {        \
    return give_size(h, m, n, lda, size);                                                          \
  }                                                                                                \
  Status cusolverDn##P##geqrf(Handle h, int m, int n, T *a, int lda, T *tau, T *work, int lwork,   \
                              int *info) {                                                         \
    return geqrf(p##geqrf_, h, m, n, a, lda, tau, work, lwork, info);                              \
  }                                                                                                \
  Status cusolverDn##P##gesvd_bufferSize(Handle h, int m, int n, int *size) {                      \
    return give_size(h, m, n, std::max(1, m), size);                                               \
  }                                                                                                \
  Status cusolverDn##P##gesvd(Handle h, signed char job_u, signed char job_vt, int m, int n, T *a, \
                              int lda, T *s, T *u, int ldu, T *vt, int ldvt, T *work, int lwork,   \
                              T *rwork, int *info) {                                               \
    return gesvd(p##gesvd_, h, job_u, job_vt, m, n, a, lda, s, u, ldu, vt, ldvt, work, lwork,      \
                 rwork, info);                                                                     \
  }                                                                                                \
  Status cusolverDn##P##syevd_bufferSize(Handle h, cusolverEigMode_t, cublasFillMode_t, int n,     \
                                         const T *, int lda, const T *, int *size) {               \
    return give_size(h, n, n, lda, size);                                                          \
  }                                                                                                \
  Status cusolverDn##P##syevd(Handle h, cusolverEigMode_t job, cublasFillMode_t half, int n, T *a, \
                              int lda, T *w, T *work, int lwork, int *info) {                      \
    return syevd(p##syev_, h, job, half, n, a, lda, w, work, lwork, info);                         \
  }
// clang-format on

DEFINE_PRECISION(S, s, float)
DEFINE_PRECISION(D, d, double)
