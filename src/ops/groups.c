#include "ops/groups.h"

#include "core/backend.h"

typedef struct {
  ga_operand operands[2]; // what finds the groups, then any elements
  int64_t groups;
  ga_reducer reducer;
  bool skip_missing;
} grouping;

static ga_status tabulate_task(ga_job *job, void *argument) {
  const grouping *work = argument;
  ga_view bins;
  ga_view result;
  GA_TRY(ga_job_stage_as(job, &work->operands[0], GA_I32, &bins));
  GA_TRY(ga_job_result(job, GA_I32, work->groups, &result));
  GA_TRY(ga_job_fill(job, 0, result));
  const bool empty = bins.length == 0 || result.length == 0;
  return empty ? GA_OK : job->device->backend->tabulate(job, bins, result);
}

ga_status ga_tabulate(ga_operand bins, int64_t count, ga_array *result) {
  grouping plan = {.operands = {bins}, .groups = count};
  const ga_work work = {"tabulate", "tabulate", tabulate_task, &plan};
  return ga_perform(work, plan.operands, 1, result, NULL);
}

static ga_status locate_task(ga_job *job, void *argument) {
  const grouping *work = argument;
  ga_view breaks;
  ga_view x;
  ga_view result;
  GA_TRY(ga_job_stage_as(job, &work->operands[0], GA_F64, &breaks));
  GA_TRY(ga_job_stage_as(job, &work->operands[1], GA_F64, &x));
  GA_TRY(ga_job_result(job, GA_I32, x.length, &result));
  return x.length == 0 ? GA_OK : job->device->backend->locate(job, breaks, x, result);
}

ga_status ga_locate(ga_operand breaks, ga_operand x, ga_array *result) {
  grouping plan = {.operands = {breaks, x}};
  const ga_work work = {"locate", "locate", locate_task, &plan};
  return ga_perform(work, plan.operands, 2, result, NULL);
}

static ga_status reduce_task(ga_job *job, void *argument) {
  const grouping *work = argument;
  ga_view codes;
  ga_view x;
  GA_TRY(ga_job_stage_as(job, &work->operands[0], GA_I32, &codes));
  GA_TRY(ga_job_stage(job, &work->operands[1], &x));
  const ga_reduction plan = {.inner = work->groups,
                             .length = codes.length,
                             .outer = x.length / codes.length,
                             .reducer = work->reducer,
                             .result_dtype = ga_is_float(x.dtype) ? x.dtype : GA_F64,
                             .skip_missing = work->skip_missing};
  ga_view result;
  GA_TRY(ga_job_result(job, plan.result_dtype, plan.inner * plan.outer, &result));
  return job->device->backend->reduce_groups(job, &plan, x, codes, result);
}

ga_status ga_reduce_groups(ga_reducer reducer, ga_operand x, ga_operand codes, int64_t groups,
                           bool skip_missing, ga_array *result) {
  grouping plan = {{codes, x}, groups, reducer, skip_missing};
  const ga_work work = {reducer == GA_SUM ? "rowsum" : "by group", "rowsum", reduce_task, &plan};
  return ga_perform(work, plan.operands, 2, result, NULL);
}

static ga_status match_task(ga_job *job, void *argument) {
  const ga_operand *operands = argument;
  const ga_dtype dtype =
      ga_is_float(ga_promote(operands[0].dtype, operands[1].dtype)) ? GA_F64 : GA_I32;
  ga_view table;
  ga_view x;
  ga_view result;
  GA_TRY(ga_job_stage_as(job, &operands[0], dtype, &x));
  GA_TRY(ga_job_stage_as(job, &operands[1], dtype, &table));
  GA_TRY(ga_job_result(job, GA_I32, x.length, &result));
  return job->device->backend->match(job, table, x, result);
}

ga_status ga_match(ga_operand x, ga_operand table, ga_array *result) {
  ga_operand operands[] = {x, table};
  return ga_perform((ga_work){"match", "match", match_task, operands}, operands, 2, result, NULL);
}

static ga_status nearest_task(ga_job *job, void *argument) {
  const grouping *work = argument;
  ga_view centres;
  ga_view x;
  ga_view result;
  GA_TRY(ga_job_stage_as(job, &work->operands[0], GA_F64, &centres));
  GA_TRY(ga_job_stage_as(job, &work->operands[1], GA_F64, &x));
  GA_TRY(ga_job_result(job, GA_I32, x.length / (centres.length / work->groups), &result));
  return job->device->backend->nearest(job, x, centres, result);
}

ga_status ga_nearest(ga_operand x, ga_operand centres, int64_t count, ga_array *result) {
  grouping plan = {.operands = {centres, x}, .groups = count};
  const ga_work work = {"nearest", "dist", nearest_task, &plan};
  return ga_perform(work, plan.operands, 2, result, NULL);
}
