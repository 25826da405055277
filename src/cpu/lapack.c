// Dense linear algebra on the LAPACK that R uses, with the routines that base R calls.
#include <limits.h>

#include "core/host.h"
#include "cpu/cpu.h"
#include "cpu/openblas.h"

// Multiply-adds under which waking the BLAS's threads costs more than they save.
#define LEAST_THREADED 2e7

#define STRIP_ROWS 512

// Fortran routines. Each character argument has a hidden length at the end.
typedef void potrf_routine(const char *, const int *, void *, const int *, int *, size_t);
typedef void getrf_routine(const int *, const int *, void *, const int *, int *, int *);
typedef void getrs_routine(const char *, const int *, const int *, const void *, const int *,
                           const int *, void *, const int *, int *, size_t);
typedef void trsm_routine(const char *, const char *, const char *, const char *, const int *,
                          const int *, const void *, const void *, const int *, void *, const int *,
                          size_t, size_t, size_t, size_t);
typedef void trsv_routine(const char *, const char *, const char *, const int *, const void *,
                          const int *, void *, const int *, size_t, size_t, size_t);
typedef void geqrf_routine(const int *, const int *, void *, const int *, void *, void *,
                           const int *, int *);
typedef void gesdd_routine(const char *, const int *, const int *, void *, const int *, void *,
                           void *, const int *, void *, const int *, void *, const int *, int *,
                           int *, size_t);
typedef void syevr_routine(const char *, const char *, const char *, const int *, void *,
                           const int *, const void *, const void *, const int *, const int *,
                           const void *, int *, void *, void *, const int *, int *, void *,
                           const int *, int *, const int *, int *, size_t, size_t, size_t);
extern potrf_routine dpotrf_, spotrf_, dpotri_, spotri_;
extern getrf_routine dgetrf_, sgetrf_;
extern getrs_routine dgetrs_, sgetrs_;
extern trsm_routine dtrsm_, strsm_;
extern trsv_routine dtrsv_, strsv_;
extern geqrf_routine dgeqrf_, sgeqrf_;
extern gesdd_routine dgesdd_, sgesdd_;
extern syevr_routine dsyevr_, ssyevr_;

typedef struct {
  potrf_routine *potrf;
  potrf_routine *potri;
  getrf_routine *getrf;
  getrs_routine *getrs;
  trsm_routine *trsm;
  trsv_routine *trsv;
  geqrf_routine *geqrf;
  gesdd_routine *gesdd;
  syevr_routine *syevr;
} routines;

static const routines by_dtype[GA_DTYPE_COUNT] = {
    [GA_F64] = {dpotrf_, dpotri_, dgetrf_, dgetrs_, dtrsm_, dtrsv_, dgeqrf_, dgesdd_, dsyevr_},
#if GA_HAVE_SLAPACK
    [GA_F32] = {spotrf_, spotri_, sgetrf_, sgetrs_, strsm_, strsv_, sgeqrf_, sgesdd_, ssyevr_},
#endif
};

// With `size` -1 a routine only writes the size that it wants to `reals`.
typedef struct {
  void *reals;
  int size;
  int *integers;
  void *reflectors;
} workspace;

// The most that syevr and gesdd need for each value, and syevr's list of supports.
#define INTEGERS_FOR_VALUE 10
#define SUPPORTS_FOR_VALUE 2

static void solve_triangle(const routines *library, const ga_lapack_call *call) {
  const char *half = call->upper ? "U" : "L";
  const char *op = call->transpose ? "T" : "N";
  const char *diagonal = call->unit_diagonal ? "U" : "N";
  const int sides = ga_right_sides(call);
  const int *n = &call->rows;
  if (sides == 1) {
    library->trsv(half, op, diagonal, n, call->a.data, n, call->b.data, &sides, 1, 1, 1);
    return;
  }
  ga_scalar one;
  ga_store(&one, call->a.dtype, 0, 1);
  library->trsm("L", half, op, diagonal, n, &sides, &one, call->a.data, n, call->b.data, n, 1, 1, 1,
                1);
}

// The rows of `b` are independent, so each thread solves for a few at a time, in its cache.
static uint32_t divide_strips(const void *argument, int64_t begin, int64_t end) {
  const ga_lapack_call *call = argument;
  const ga_dtype dtype = call->a.dtype;
  const int sides = ga_right_sides(call);
  ga_scalar one;
  ga_store(&one, dtype, 0, 1);
  for (int64_t strip = begin; strip < end; strip++) {
    const int rows = (int)ga_smaller(STRIP_ROWS, sides - strip * STRIP_ROWS);
    by_dtype[dtype].trsm("R", call->upper ? "U" : "L", call->transpose ? "T" : "N",
                         call->unit_diagonal ? "U" : "N", &rows, &call->rows, &one, call->a.data,
                         &call->rows, ga_element(call->b.data, dtype, strip * STRIP_ROWS), &sides,
                         1, 1, 1, 1);
  }
  return 0;
}

static void divide_by_triangle(const ga_lapack_call *call) {
  const int64_t strips = ga_divide_up(ga_right_sides(call), STRIP_ROWS);
  if (!ga_openblas_is_shareable()) {
    divide_strips(call, 0, strips);
    return;
  }
  const int users_threads = ga_openblas_limit(1);
  ga_cpu_parallel_to_end(strips, call->a.length * STRIP_ROWS / 4, divide_strips, call);
  ga_openblas_restore(users_threads);
}

static void find_eigenvalues(const routines *library, ga_lapack_call *call, workspace room) {
  const ga_scalar zero = {0};
  const int unused = 0;
  const int *n = &call->rows;
  const int integers = INTEGERS_FOR_VALUE * *n;
  int found = 0;
  library->syevr(call->vectors == 'N' ? "N" : "V", "A", "L", n, call->a.data, n, &zero, &zero,
                 &unused, &unused, &zero, &found, call->values, call->u, n,
                 room.integers + integers, room.reals, &room.size, room.integers, &integers,
                 &call->info, 1, 1, 1);
}

static void dispatch(ga_lapack_call *call, workspace room) {
  const routines *library = &by_dtype[call->a.dtype];
  const int *m = &call->rows;
  const int *n = &call->columns;
  const int sides = ga_right_sides(call);
  const int vt_rows = (int)ga_larger(ga_right_vectors(call), 1);
  void *a = call->a.data;
  switch (call->routine) {
  case GA_POTRF:
    library->potrf("U", m, a, m, &call->info, 1);
    break;
  case GA_POTRI:
    library->potri("U", m, a, m, &call->info, 1);
    break;
  case GA_GETRF:
    library->getrf(m, n, a, m, call->pivots, &call->info);
    call->pivot_words = 1;
    break;
  case GA_GETRS:
    library->getrs("N", m, &sides, a, m, call->pivots, call->b.data, m, &call->info, 1);
    break;
  case GA_TRSM:
    solve_triangle(library, call);
    break;
  case GA_GEQRF:
    library->geqrf(m, n, a, m, room.reflectors, room.reals, &room.size, &call->info);
    break;
  case GA_GESVD:
    library->gesdd(&call->vectors, m, n, a, m, call->values, call->u, m, call->vt, &vt_rows,
                   room.reals, &room.size, room.integers, &call->info, 1);
    break;
  case GA_SYEV:
    find_eigenvalues(library, call, room);
    break;
  }
}

static ga_status find_workspace(ga_job *job, ga_lapack_call *call, workspace *room) {
  const ga_dtype dtype = call->a.dtype;
  const int64_t values = ga_value_count(call);
  const int64_t integers = (INTEGERS_FOR_VALUE + SUPPORTS_FOR_VALUE) * values;
  GA_TRY(ga_job_scratch(job, ga_bytes(GA_I32, integers), (void **)&room->integers));
  GA_TRY(ga_job_scratch(job, ga_bytes(dtype, values), &room->reflectors));
  // gesdd works its size out in 32 bits, so one that would not fit must be refused beforehand.
  const bool has_vectors = call->routine == GA_GESVD && call->vectors != 'N';
  double size = has_vectors ? 5.0 * (double)values * (double)values : 0;
  if (size < INT_MAX) {
    ga_scalar wanted = {0};
    dispatch(call, (workspace){&wanted, -1, room->integers, room->reflectors});
    // An f32 may have rounded it down.
    size = ga_load(&wanted, dtype, 0) * (1 + 1e-6) + 1;
  }
  if (!(size >= 1 && size < INT_MAX)) {
    return ga_fail(GA_PAST_LIMIT, "a %d x %d matrix needs more workspace than LAPACK can address",
                   call->rows, call->columns);
  }
  room->size = (int)size;
  return ga_job_scratch(job, ga_bytes(dtype, room->size), &room->reals);
}

static int threads_for(const ga_lapack_call *call) {
  const bool solves = call->routine == GA_GETRS || call->routine == GA_TRSM;
  const double depth = solves ? ga_right_sides(call) : ga_value_count(call);
  if ((double)call->a.length * depth < LEAST_THREADED) {
    return 1;
  }
  return ga_user.threads > 0 ? ga_user.threads : INT_MAX;
}

ga_status ga_cpu_lapack(ga_job *job, ga_lapack_call *call) {
  if (call->on_right) {
    divide_by_triangle(call);
    return GA_OK;
  }
  workspace room = {0};
  if (call->routine == GA_GEQRF || call->routine == GA_GESVD || call->routine == GA_SYEV) {
    GA_TRY(find_workspace(job, call, &room));
  }
  const int users_threads = ga_openblas_limit(threads_for(call));
  dispatch(call, room);
  ga_openblas_restore(users_threads);
  return GA_OK;
}
