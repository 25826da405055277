#include "ops/linalg.h"

#include "core/backend.h"
#include "ops/condition.h"

static bool is_solve(ga_routine routine) {
  return routine == GA_GETRS || routine == GA_TRSM;
}

static ga_view part_of(ga_view whole, int64_t first, int64_t length) {
  return (ga_view){(char *)whole.data + ga_bytes(whole.dtype, first), whole.dtype, length};
}

static ga_status run(ga_job *job, ga_lapack_call *call, ga_routine routine) {
  call->routine = routine;
  call->info = 0;
  GA_TRY(job->device->backend->lapack(job, call));
  if (call->info < 0) {
    return ga_fail(GA_UNSUPPORTED, "the linear algebra library refused argument %d", -call->info);
  }
  return GA_OK;
}

static ga_status copy_of(ga_job *job, const ga_operand *operand, ga_dtype dtype, ga_buffer **copy) {
  GA_TRY(ga_job_allocate(job, dtype, operand->length, copy));
  return ga_job_transfer(job, operand, (*copy)->view);
}

// ---- Each of these leaves its answer in a buffer of the job ----

static ga_status cholesky(ga_job *job, ga_lapack_call *call, ga_buffer **answer) {
  const bool inverts = call->routine == GA_POTRI;
  GA_TRY(run(job, call, call->routine));
  if (call->info > 0 && inverts) {
    return ga_fail(GA_SINGULAR, "element (%d, %d) is zero, so the inverse cannot be computed",
                   call->info, call->info);
  }
  if (call->info > 0) {
    return ga_fail(GA_SINGULAR, "the leading minor of order %d is not positive definite",
                   call->info);
  }
  GA_TRY(ga_job_allocate(job, call->a.dtype, call->a.length, answer));
  return job->device->backend->triangle(job, inverts ? GA_MIRROR_UPPER : GA_KEEP_UPPER, call->rows,
                                        call->a, (*answer)->view);
}

static ga_status factor_lu(ga_job *job, ga_lapack_call *call) {
  GA_TRY(ga_job_scratch(job, (size_t)call->rows * sizeof(int64_t), &call->pivots));
  return run(job, call, GA_GETRF);
}

static ga_status diagonal_and_pivots(ga_job *job, ga_lapack_call *call, ga_buffer **answer) {
  const int64_t order = call->rows;
  GA_TRY(factor_lu(job, call));
  const ga_selection along = {.rank = 1, .axes = {{.count = order, .stride = order + 1}}};
  const ga_selection second_half = {order, 1, {{.count = order, .stride = 1}}};
  ga_view diagonal;
  ga_view pivots;
  GA_TRY(ga_job_temporary(job, call->a.dtype, order, &diagonal));
  GA_TRY(ga_job_temporary(job, GA_F64, order, &pivots));
  GA_TRY(ga_job_allocate(job, GA_F64, 2 * order, answer));
  GA_TRY(job->device->backend->gather(job, &along, call->a, diagonal));
  GA_TRY(ga_job_cast(job, diagonal, part_of((*answer)->view, 0, order)));
  const ga_view words = {call->pivots, GA_I32, order * call->pivot_words};
  const ga_selection low_words = {.rank = 1,
                                  .axes = {{.count = order, .stride = call->pivot_words}}};
  ga_program program;
  ga_program_start(&program);
  ga_program_cast(&program, ga_program_input(&program, words, &low_words), GA_F64);
  GA_TRY(job->device->backend->map(job, &program, pivots));
  return job->device->backend->scatter(job, &second_half, pivots, (*answer)->view);
}

static ga_status solve_square(ga_job *job, const ga_linalg *request, ga_lapack_call *call,
                              ga_buffer **answer) {
  const ga_operand *a = &request->operands[0];
  ga_buffer *factors = NULL;
  GA_TRY(ga_copy_with_norm(job, call->rows, a, call->b.dtype, &factors));
  call->a = part_of(factors->view, 0, a->length);
  GA_TRY(factor_lu(job, call));
  ga_condition found;
  GA_TRY(ga_find_condition(job, call->rows, factors, request->tolerance > 0, &found));
  if (!ga_is_finite(found.norm)) {
    *answer = NULL;
    return GA_OK;
  }
  if (found.zero_pivot > 0) {
    return ga_fail(GA_SINGULAR, "system is exactly singular: U[%d,%d] = 0", found.zero_pivot,
                   found.zero_pivot);
  }
  const double reciprocal =
      ga_is_finite(found.inverse_norm) ? 1 / found.inverse_norm / found.norm : 0;
  if (reciprocal < request->tolerance) {
    return ga_fail(GA_SINGULAR,
                   "system is computationally singular: reciprocal condition number = %g",
                   reciprocal);
  }
  return run(job, call, GA_GETRS);
}

static ga_status decompose(ga_job *job, ga_lapack_call *call, ga_buffer **answer) {
  const int64_t values = ga_value_count(call);
  const int64_t left = (int64_t)call->rows * ga_left_vectors(call);
  const int64_t right = (int64_t)call->columns * ga_right_vectors(call);
  if (ga_larger(left, right) > GA_I32_MAX) {
    return ga_fail(GA_PAST_LIMIT, "the singular vectors would have 2^31 elements or more");
  }
  // The libraries may expect each output to be aligned as an allocation is.
  ga_view parts[3];
  const int64_t lengths[3] = {values, left, right};
  for (int i = 0; i < 3; i++) {
    GA_TRY(ga_job_temporary(job, call->a.dtype, lengths[i], &parts[i]));
  }
  call->values = parts[0].data;
  call->u = parts[1].data;
  call->vt = parts[2].data;
  GA_TRY(run(job, call, call->routine));
  if (call->info > 0) {
    return ga_fail(GA_SINGULAR, "the decomposition did not converge (code %d)", call->info);
  }
  GA_TRY(ga_job_allocate(job, call->a.dtype, values + left + right, answer));
  ga_selection place = {.rank = 1, .axes = {{.stride = 1}}};
  for (int i = 0; i < 3 && lengths[i] > 0; i++) {
    place.axes[0].count = lengths[i];
    GA_TRY(job->device->backend->scatter(job, &place, parts[i], (*answer)->view));
    place.start += lengths[i];
  }
  return GA_OK;
}

static ga_status find_answer(ga_job *job, const ga_linalg *request, ga_dtype dtype,
                             ga_buffer **answer) {
  ga_lapack_call call = request->call;
  const bool solves = is_solve(call.routine);
  // What the routine overwrites is also the answer, unless it makes another.
  GA_TRY(copy_of(job, &request->operands[solves ? 1 : 0], dtype, answer));
  *(solves ? &call.b : &call.a) = (*answer)->view;
  if (call.routine == GA_TRSM) {
    GA_TRY(ga_job_stage_as(job, &request->operands[0], dtype, &call.a));
  }
  switch (call.routine) {
  case GA_POTRF:
  case GA_POTRI:
    return cholesky(job, &call, answer);
  case GA_GETRF:
    return diagonal_and_pivots(job, &call, answer);
  case GA_GETRS:
    return solve_square(job, request, &call, answer);
  case GA_GESVD:
  case GA_SYEV:
    return decompose(job, &call, answer);
  default:
    return run(job, &call, call.routine);
  }
}

static ga_status linalg_task(ga_job *job, void *argument) {
  const ga_linalg *request = argument;
  const ga_routine routine = request->call.routine;
  ga_dtype dtype = request->operands[0].dtype;
  if (is_solve(routine)) {
    dtype = ga_promote(dtype, request->operands[1].dtype);
  }
  dtype = ga_is_float(dtype) ? dtype : GA_F64;
  ga_buffer *answer = NULL;
  GA_TRY(find_answer(job, request, job->device->backend->has_f32_lapack ? dtype : GA_F64, &answer));
  if (!answer) {
    return GA_OK;
  }
  if (answer->view.dtype == dtype || routine == GA_GETRF) {
    return ga_array_take(&job->result, answer);
  }
  const ga_operand wide = ga_buffer_operand(answer);
  ga_view result;
  return ga_job_copy_result(job, &wide, dtype, &result);
}

ga_status ga_linear_algebra(ga_linalg *request, ga_array *result) {
  const int count = is_solve(request->call.routine) ? 2 : 1;
  for (int i = 0; i < count; i++) {
    if (request->operands[i].length > GA_I32_MAX) {
      return ga_fail(GA_PAST_LIMIT, "a matrix for `%s` must have under 2^31 elements",
                     request->name);
    }
  }
  const ga_work work = {request->name, request->name, linalg_task, request};
  return ga_perform(work, request->operands, count, result, NULL);
}
