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

// ---- Runs ----

typedef struct {
  ga_operand operands[3]; // the elements, then any ranks, then any starts
  ga_sorting sorting;
  ga_runs runs;
  int64_t each; // ranks for each run
} ordering_runs;

static ga_status sort_runs_task(ga_job *job, void *argument) {
  const ordering_runs *work = argument;
  ga_view x;
  ga_view result;
  GA_TRY(ga_job_stage(job, &work->operands[0], &x));
  GA_TRY(ga_job_result(job, work->sorting.gives_positions ? GA_I32 : x.dtype, x.length, &result));
  return job->device->backend->sort_runs(job, work->sorting, work->runs, x, result);
}

ga_status ga_sort_runs(ga_sorting sorting, ga_operand source, int64_t length, ga_array *result) {
  if (length == source.length || source.length > GA_I32_MAX) {
    return ga_sort(sorting, source, result);
  }
  ordering_runs plan = {{source}, sorting, {source.length / length, length, NULL}, 0};
  const ga_work work = {sorting.gives_positions ? "order" : "sort", "sort", sort_runs_task, &plan};
  return ga_perform(work, plan.operands, 1, result, NULL);
}

static ga_status select_runs_task(ga_job *job, void *argument) {
  const ordering_runs *work = argument;
  ga_runs runs = work->runs;
  ga_view x;
  ga_view ranks;
  ga_view result;
  GA_TRY(ga_job_stage(job, &work->operands[0], &x));
  GA_TRY(ga_job_stage_as(job, &work->operands[1], GA_I32, &ranks));
  if (runs.length == 0) {
    ga_view starts;
    GA_TRY(ga_job_stage_as(job, &work->operands[2], GA_I32, &starts));
    runs.starts = starts.data;
  }
  GA_TRY(ga_job_result(job, x.dtype, runs.count * work->each, &result));
  return job->device->backend->select_runs(job, runs, x, ranks, result);
}

ga_status ga_select_in_runs(ga_operand source, ga_operand starts, ga_operand ranks, int64_t each,
                            int64_t length, ga_array *result) {
  const ga_runs runs = {length > 0 ? source.length / length : starts.length - 1, length, NULL};
  ordering_runs plan = {{source, ranks, starts}, {0}, runs, each};
  const ga_work work = {"select", "sort", select_runs_task, &plan};
  return ga_perform(work, plan.operands, length > 0 ? 2 : 3, result, NULL);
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
