#include "ops/batch.h"

#include "core/backend.h"

typedef struct {
  ga_operand operands[2];
  ga_product product;
  ga_batch_plan batch;
  int32_t failures;
} batching;

static ga_dtype dtype_for(const batching *work, int count) {
  const ga_dtype dtype = ga_promote(work->operands[0].dtype, work->operands[count - 1].dtype);
  return ga_is_float(dtype) ? dtype : GA_F64;
}

static ga_status multiply_task(ga_job *job, void *argument) {
  const batching *work = argument;
  const ga_product *plan = &work->product;
  const ga_dtype dtype = dtype_for(work, 2);
  ga_view a;
  ga_view b;
  ga_view result;
  GA_TRY(ga_job_stage_as(job, &work->operands[0], dtype, &a));
  GA_TRY(ga_job_stage_as(job, &work->operands[1], dtype, &b));
  GA_TRY(ga_job_result(job, dtype, plan->rows * plan->columns * work->batch.count, &result));
  return job->device->backend->batch_matmul(job, plan, a, b, result);
}

ga_status ga_multiply_batch(ga_product plan, int64_t count, ga_operand a, ga_operand b,
                            ga_array *result) {
  GA_TRY(ga_check_length((double)plan.rows * (double)plan.columns * (double)count));
  // One column lies in memory as one row does.
  plan.transpose_b = plan.transpose_b && plan.columns > 1;
  batching work = {.operands = {a, b}, .product = plan, .batch = {.count = count}};
  return ga_perform((ga_work){"batch_matmul", "matmul", multiply_task, &work}, work.operands, 2,
                    result, NULL);
}

static ga_status factor_task(ga_job *job, void *argument) {
  batching *work = argument;
  const ga_batch_plan *plan = &work->batch;
  const bool solves = plan->kind == GA_BATCH_SOLVE;
  const ga_dtype dtype = dtype_for(work, 1 + solves);
  const int64_t columns = solves ? plan->sides : plan->order;
  const int64_t size = plan->kind == GA_BATCH_LOG_DETERMINANT ? 1 : plan->order * columns;
  ga_view a;
  ga_view result;
  GA_TRY(ga_check_length((double)size * (double)plan->count));
  GA_TRY(ga_job_stage_as(job, &work->operands[0], dtype, &a));
  GA_TRY(ga_job_result(job, dtype, size * plan->count, &result));
  if (solves) {
    ga_view b;
    GA_TRY(ga_job_stage(job, &work->operands[1], &b));
    GA_TRY(ga_job_cast(job, b, result));
  }
  return job->device->backend->batch_factor(job, plan, a, result, &work->failures);
}

ga_status ga_factor_batch(ga_batch_plan plan, ga_operand a, ga_operand b, ga_array *result,
                          int32_t *failures) {
  static const char *const names[] = {"batch_chol", "batch_solve", "batch_logdet"};
  static const char *const families[] = {"chol", "solve", "determinant"};
  batching work = {.operands = {a, b}, .batch = plan};
  GA_TRY(ga_perform((ga_work){names[plan.kind], families[plan.kind], factor_task, &work},
                    work.operands, plan.kind == GA_BATCH_SOLVE ? 2 : 1, result, NULL));
  *failures = work.failures;
  return GA_OK;
}
