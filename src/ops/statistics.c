#include "ops/statistics.h"

#include "core/backend.h"

// ---- Cumulative functions ----

typedef struct {
  ga_operand source;
  ga_reduction plan;
} scanning;

// A sum may come back into range, but in R it stays NA. A running maximum carries NA forward.
static ga_status keep_overflow(ga_job *job, ga_reduction plan, ga_view sums) {
  ga_view carried;
  GA_TRY(ga_job_temporary(job, GA_I32, sums.length, &carried));
  plan.reducer = GA_MAX;
  GA_TRY(job->device->backend->scan(job, &plan, sums, carried));
  ga_program program;
  ga_program_start(&program);
  const int own = ga_program_input(&program, sums, NULL);
  const int operands[] = {own, ga_program_input(&program, carried, NULL)};
  ga_program_apply(&program, GA_OP_pmin, operands, GA_NO_NODE);
  // `sums` was the job's result, and the job still holds it.
  ga_view result;
  GA_TRY(ga_job_result(job, GA_I32, sums.length, &result));
  return job->device->backend->map(job, &program, result);
}

static ga_status scan_task(ga_job *job, void *argument) {
  const scanning *work = argument;
  ga_view x;
  ga_view result;
  GA_TRY(ga_job_stage(job, &work->source, &x));
  GA_TRY(ga_job_result(job, work->plan.result_dtype, x.length, &result));
  if (x.length == 0) {
    return GA_OK;
  }
  GA_TRY(job->device->backend->scan(job, &work->plan, x, result));
  return (job->flags & GA_FLAG_OVERFLOW) ? keep_overflow(job, work->plan, result) : GA_OK;
}

ga_status ga_scan(const char *name, ga_reducer reducer, ga_operand source, int64_t rows,
                  ga_array *result, uint32_t *flags) {
  const bool widens = reducer == GA_PROD && !ga_is_float(source.dtype);
  scanning work = {source,
                   {.inner = 1,
                    .length = rows,
                    .outer = source.length / ga_larger(rows, 1),
                    .reducer = reducer,
                    .result_dtype = widens ? GA_F64 : ga_promote(source.dtype, GA_I32)}};
  return ga_perform((ga_work){name, "scan", scan_task, &work}, &work.source, 1, result, flags);
}

// ---- Sorting ----

typedef struct {
  ga_operand source;
  ga_sorting sorting;
} ordering;

static ga_status sort_task(ga_job *job, void *argument) {
  const ordering *work = argument;
  ga_view x;
  ga_view result;
  GA_TRY(ga_job_stage(job, &work->source, &x));
  GA_TRY(ga_job_result(job, work->sorting.gives_positions ? GA_I32 : x.dtype, x.length, &result));
  return x.length == 0 ? GA_OK : job->device->backend->sort(job, work->sorting, x, result);
}

ga_status ga_sort(ga_sorting sorting, ga_operand source, ga_array *result) {
  if (source.length > GA_I32_MAX) {
    return ga_fail(GA_PAST_LIMIT, "a sort takes under 2^31 elements");
  }
  ordering plan = {source, sorting};
  const ga_work work = {sorting.gives_positions ? "order" : "sort", "sort", sort_task, &plan};
  return ga_perform(work, &plan.source, 1, result, NULL);
}

// ---- Selection ----

typedef struct {
  ga_operand source;
  const ga_ranks *wanted;
  ga_ranked *found;
} selecting;

static ga_status select_task(ga_job *job, void *argument) {
  const selecting *work = argument;
  ga_view x;
  GA_TRY(ga_job_stage(job, &work->source, &x));
  job->bytes_to_host += ga_is_cpu(job->device) ? 0 : (double)sizeof *work->found;
  return job->device->backend->select(job, work->wanted, x, work->found);
}

ga_status ga_select_ranks(ga_operand source, const ga_ranks *wanted, ga_ranked *found) {
  selecting plan = {source, wanted, found};
  return ga_perform((ga_work){"select", "sort", select_task, &plan}, &plan.source, 1, NULL, NULL);
}

// ---- Groups ----

typedef struct {
  ga_operand operands[2]; // the codes, then any elements to add
  int64_t groups;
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

static ga_status group_sums_task(ga_job *job, void *argument) {
  const grouping *work = argument;
  ga_view codes;
  ga_view x;
  GA_TRY(ga_job_stage_as(job, &work->operands[0], GA_I32, &codes));
  GA_TRY(ga_job_stage(job, &work->operands[1], &x));
  const ga_reduction plan = {.inner = work->groups,
                             .length = codes.length,
                             .outer = x.length / codes.length,
                             .reducer = GA_SUM,
                             .result_dtype = ga_is_float(x.dtype) ? x.dtype : GA_F64,
                             .skip_missing = work->skip_missing};
  ga_view result;
  GA_TRY(ga_job_result(job, plan.result_dtype, plan.inner * plan.outer, &result));
  return job->device->backend->group_sums(job, &plan, x, codes, result);
}

ga_status ga_group_sums(ga_operand x, ga_operand codes, int64_t groups, bool skip_missing,
                        ga_array *result) {
  grouping plan = {{codes, x}, groups, skip_missing};
  const ga_work work = {"rowsum", "rowsum", group_sums_task, &plan};
  return ga_perform(work, plan.operands, 2, result, NULL);
}

// ---- Distances ----

typedef struct {
  ga_operand source;
  ga_distances plan;
} measuring;

static ga_status distances_task(ga_job *job, void *argument) {
  const measuring *work = argument;
  const int64_t rows = work->plan.rows;
  ga_view x;
  ga_view result;
  GA_TRY(ga_job_stage_as(job, &work->source, GA_F64, &x));
  GA_TRY(ga_job_result(job, work->source.dtype == GA_F32 ? GA_F32 : GA_F64, rows * (rows - 1) / 2,
                       &result));
  return result.length == 0 ? GA_OK : job->device->backend->distances(job, &work->plan, x, result);
}

ga_status ga_measure_distances(ga_distances distances, ga_operand x, ga_array *result) {
  GA_TRY(ga_check_length((double)distances.rows * (double)distances.rows / 2));
  measuring plan = {x, distances};
  return ga_perform((ga_work){"dist", "dist", distances_task, &plan}, &plan.source, 1, result,
                    NULL);
}
