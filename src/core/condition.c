// The 1-norm of an inverse by Hager's method with Higham's refinements (1988), which is what
// LAPACK's gecon uses. cuSOLVER has no such routine.
#include <stdlib.h>

#include "core/backend.h"
#include "core/linalg.h"

#define MOST_ROUNDS 5

typedef struct {
  ga_job *job;
  int order;
  ga_view factors;
  ga_buffer *on_device;
  double *x;
  double *signs;
} estimating;

// Replaces `x` by the inverse, or its transpose, times `x`. Row exchanges do not change the norm.
static ga_status apply_inverse(const estimating *work, bool transpose) {
  const ga_operand host = ga_host_operand(work->x, GA_F64, work->order);
  GA_TRY(ga_job_transfer(work->job, &host, work->on_device->view));
  for (int step = 0; step < 2; step++) {
    const bool upper = (step == 1) != transpose;
    ga_lapack_call call = {.routine = GA_TRSM,
                           .rows = work->order,
                           .columns = work->order,
                           .a = work->factors,
                           .b = work->on_device->view,
                           .upper = upper,
                           .transpose = transpose,
                           .unit_diagonal = !upper};
    GA_TRY(work->job->device->backend->lapack(work->job, &call));
  }
  const ga_operand solved = ga_buffer_operand(work->on_device);
  return ga_job_download(work->job, &solved, (ga_view){work->x, GA_F64, work->order});
}

static double total_size(const estimating *work) {
  double total = 0;
  for (int i = 0; i < work->order; i++) {
    total += fabs(work->x[i]);
  }
  return total;
}

static int largest_element(const estimating *work) {
  int largest = 0;
  for (int i = 1; i < work->order; i++) {
    largest = fabs(work->x[i]) > fabs(work->x[largest]) ? i : largest;
  }
  return largest;
}

// Replaces `x` by its signs, and says whether they differ from the last ones.
static bool take_signs(const estimating *work) {
  bool changed = false;
  for (int i = 0; i < work->order; i++) {
    work->x[i] = work->x[i] >= 0 ? 1 : -1;
    changed = changed || work->x[i] != work->signs[i];
    work->signs[i] = work->x[i];
  }
  return changed;
}

// Climbs from the mean of the inverse's columns towards the largest one.
static ga_status climb(const estimating *work, double *norm) {
  int column = -1;
  for (int round = 0; round < MOST_ROUNDS; round++) {
    for (int i = 0; i < work->order; i++) {
      work->x[i] = round == 0 ? 1.0 / work->order : (double)(i == column);
    }
    GA_TRY(apply_inverse(work, false));
    const double size = total_size(work);
    const bool stalled = size <= *norm;
    *norm = stalled ? *norm : size;
    if (stalled || !ga_is_finite(size) || !take_signs(work)) {
      break;
    }
    GA_TRY(apply_inverse(work, true));
    const int next = largest_element(work);
    if (round > 0 && work->x[column] == fabs(work->x[next])) {
      break;
    }
    column = next;
  }
  return GA_OK;
}

static ga_status estimate(estimating *work, double *norm) {
  GA_TRY(ga_job_allocate(work->job, work->factors.dtype, work->order, &work->on_device));
  *norm = 0;
  GA_TRY(climb(work, norm));
  if (work->order == 1 || !ga_is_finite(*norm)) {
    return GA_OK;
  }
  // A vector of alternating signs catches the matrices on which the climb stops too soon.
  for (int i = 0; i < work->order; i++) {
    work->x[i] = (i % 2 == 0 ? 1 : -1) * (1 + (double)i / (work->order - 1));
  }
  GA_TRY(apply_inverse(work, false));
  const double alternative = 2 * total_size(work) / (3.0 * work->order);
  *norm = alternative <= *norm ? *norm : alternative;
  return GA_OK;
}

ga_status ga_inverse_norm(ga_job *job, int order, ga_view factors, double *norm) {
  double *vectors = calloc(2 * (size_t)order, sizeof(double));
  if (!vectors) {
    return ga_fail(GA_NO_MEMORY, "cannot allocate the vectors for a condition number");
  }
  estimating work = {job, order, factors, NULL, vectors, vectors + order};
  const ga_status status = estimate(&work, norm);
  free(vectors);
  return status;
}
