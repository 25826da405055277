#include "ops/sparse.h"

#include "core/backend.h"

static ga_status multiply_task(ga_job *job, void *argument) {
  const ga_sparse_request *request = argument;
  const ga_operand *operands = request->operands;
  ga_sparse_product plan = request->plan;
  const ga_dtype dtype =
      ga_promote(operands[GA_SPARSE_VALUES].dtype, operands[GA_SPARSE_DENSE].dtype);
  ga_view dense;
  ga_view result;
  GA_TRY(ga_job_result(job, dtype, plan.rows * plan.columns, &result));
  if (result.length == 0 || operands[GA_SPARSE_VALUES].length == 0) {
    return ga_job_fill(job, 0, result);
  }
  job->elements = ga_larger(job->elements, result.length);
  GA_TRY(ga_job_stage(job, &operands[GA_SPARSE_STARTS], &plan.starts));
  GA_TRY(ga_job_stage(job, &operands[GA_SPARSE_INDICES], &plan.indices));
  GA_TRY(ga_job_stage_as(job, &operands[GA_SPARSE_VALUES], dtype, &plan.values));
  GA_TRY(ga_job_stage_as(job, &operands[GA_SPARSE_DENSE], dtype, &dense));
  return job->device->backend->sparse_matmul(job, &plan, dense, result);
}

ga_status ga_multiply_sparse(ga_sparse_request *request, ga_array *result) {
  GA_TRY(ga_check_length((double)request->plan.rows * (double)request->plan.columns));
  const ga_work work = {"sparse_matmul", "sparse", multiply_task, request};
  return ga_perform(work, request->operands, GA_SPARSE_OPERANDS, result, NULL);
}
