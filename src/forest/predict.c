#include "forest/predict.h"

#include "core/backend.h"
#include "core/host.h"
#include "core/router.h"
#include "core/trace.h"
#include "forest/shard.h"

// Steps down trees that a thread takes in about a quarter of a second. Then R may interrupt.
#define CPU_CHUNK_STEPS 1.2e8

// A GPU's chunk may have this many times as many.
#define GPU_CHUNK_FACTOR 1000

// Explained rows share the work on each fork, so they are worth taking this many at a time.
#define LEAST_EXPLAINED_ROWS 32

// Seconds before progress is first shown.
#define PATIENCE 2.0

typedef struct {
  double start;
  bool shown;
} progress;

// Between chunks, R may interrupt or be told how far the work is.
static ga_status pause_at(progress *state, int64_t done, int64_t rows) {
  if (done < rows) {
    GA_TRY(ga_host_check_interrupt());
  }
  state->shown |= done < rows && ga_seconds() - state->start > PATIENCE;
  return state->shown ? ga_host_report_progress((double)done / (double)rows) : GA_OK;
}

void ga_column_set_missing(ga_column *column, const ga_forest *forest, double missing) {
  column->has_missing = !ga_missing_f64(missing);
  column->compares_floats = forest->packed.single || column->dtype == GA_F32;
  column->missing = missing;
}

// The matrix's columns in host memory.
static ga_status matrix_columns(ga_job *job, const ga_prediction *work, const ga_column **result) {
  ga_view matrix;
  GA_TRY(ga_job_stage_on_host(job, &work->operands[GA_FEATURES], &matrix));
  ga_column *columns = NULL;
  const int32_t count = work->forest->input_count;
  GA_TRY(ga_job_host_scratch(job, (size_t)count * sizeof *columns, (void **)&columns));
  for (int32_t i = 0; i < count; i++) {
    const size_t offset = ga_bytes(matrix.dtype, work->positions[i] * work->rows);
    columns[i] = (ga_column){.data = (char *)matrix.data + offset, .dtype = matrix.dtype};
    ga_column_set_missing(&columns[i], work->forest, work->missing);
  }
  *result = columns;
  return GA_OK;
}

static double steps_to_explain(const ga_forest *forest, const ga_explaining *how) {
  double steps = 0;
  for (int32_t t = how->first_tree; t < how->end_tree; t++) {
    const ga_forked_tree tree = forest->forks.trees[t];
    const double depth = forest->depths[t];
    const double pairs = how->has_pairs ? depth / 2 + 1 : 1;
    if (how->background_rows > 0) {
      steps += 3 * how->background_rows * fmin(tree.forks + 1, depth * depth + 1) * pairs;
    } else if (tree.first_entry >= 0 && !how->has_pairs) {
      steps += depth;
    } else {
      steps += (double)tree.forks * tree.points * pairs / 6;
    }
  }
  return steps * forest->packed.width;
}

// Only the trees in the range are walked.
static double steps_for_a_row(const ga_prediction *work) {
  const ga_forest *forest = work->forest;
  const ga_request *request = &work->request;
  const double around = 10.0 * forest->packed.channel_count + 1;
  if (ga_explains(request->finishing.form)) {
    return around + steps_to_explain(forest, &request->explaining) +
           (double)ga_result_columns(forest, request);
  }
  const double trees = ga_requested_trees(request);
  const double share = trees / (double)ga_larger(forest->tree_count, 1);
  return around + forest->walk_steps * share + trees * forest->packed.width / 4;
}

// A power of two, so that it is whole tiles.
static int64_t rows_in_steps(const ga_prediction *work, double steps) {
  const ga_explaining *how = &work->request.explaining;
  const int64_t explained = how->background_rows > 0 ? 1 : LEAST_EXPLAINED_ROWS;
  const double each = steps_for_a_row(work);
  int64_t rows = ga_explains(work->request.finishing.form) ? explained : GA_BYTE_ROWS;
  while (2.0 * (double)rows * each <= steps) {
    rows *= 2;
  }
  return rows;
}

// ---- The CPU, which reads and writes in place ----

static ga_status predict_on_cpu(ga_job *job, const ga_shared_work *shared) {
  const ga_prediction *work = shared->prediction;
  const ga_forest *forest = work->forest;
  const int64_t share = rows_in_steps(work, CPU_CHUNK_STEPS);
  const double *margins = shared->margins.data;
  ga_pass pass = {.forest = forest,
                  .packed = forest->packed,
                  .forks = forest->forks,
                  .request = work->request,
                  .most_rows = ga_smaller(work->rows, share * ga_cpu_backend.threads()),
                  .columns = shared->columns,
                  .margins = {NULL, work->rows, work->request.finishing.scale},
                  .flags = &job->flags,
                  .result_stride = work->rows};
  const ga_backend *backend = job->device->backend;
  GA_TRY(ga_job_scratch(job, backend->predict_room(job->device, &pass), &pass.room));
  progress state = {.start = ga_seconds()};
  while (pass.first_row < work->rows) {
    pass.rows = ga_smaller(pass.most_rows, work->rows - pass.first_row);
    pass.result =
        (char *)shared->result + ga_bytes(ga_result_dtype(&work->request), pass.first_row);
    pass.margins.values = margins ? margins + pass.first_row : NULL;
    GA_TRY(backend->predict(job, &pass));
    pass.first_row += pass.rows;
    GA_TRY(pause_at(&state, pass.first_row, work->rows));
  }
  return GA_OK;
}

// ---- GPUs ----

// Each GPU is given a chunk before any is waited for, so they all work at once.
static ga_status run_shards(ga_shard *shards, int count, int64_t rows) {
  progress state = {.start = ga_seconds()};
  int64_t done = 0;
  while (done < rows) {
    int busy = 0;
    for (; busy < count && done < rows; busy++) {
      GA_TRY(ga_shard_launch(&shards[busy], done,
                             ga_smaller(shards[busy].pass.most_rows, rows - done)));
      done += shards[busy].pass.rows;
    }
    for (int i = 0; i < busy; i++) {
      GA_TRY(ga_shard_collect(&shards[i], done < rows));
    }
    GA_TRY(pause_at(&state, done, rows));
  }
  for (int i = 0; i < count; i++) {
    GA_TRY(ga_shard_read_flags(&shards[i]));
  }
  return GA_OK;
}

static ga_status predict_on_gpus(ga_job *job, const ga_shared_work *shared) {
  const ga_prediction *work = shared->prediction;
  ga_device *const *devices = work->sharer_count > 0 ? work->sharers : &job->device;
  const int count = (int)ga_smaller(ga_larger(work->sharer_count, 1), work->rows);
  ga_shard *shards = NULL;
  GA_TRY(ga_job_host_scratch(job, (size_t)count * sizeof *shards, (void **)&shards));
  // Other devices' streams will read the features and write the result, and do not wait for this.
  if (count > 1 || devices[0] != job->device) {
    GA_TRY(job->device->backend->synchronize(job->device));
  }
  const int64_t most_rows = ga_smaller(ga_divide_up(work->rows, count),
                                       rows_in_steps(work, GPU_CHUNK_FACTOR * CPU_CHUNK_STEPS));
  ga_status status = GA_OK;
  int opened = 0;
  for (; opened < count && status == GA_OK; opened++) {
    status = ga_shard_open(&shards[opened], shared, devices[opened], most_rows);
  }
  if (status == GA_OK) {
    status = run_shards(shards, count, work->rows);
  }
  for (int i = 0; i < opened; i++) {
    ga_shard_close(&shards[i]);
  }
  return status;
}

// ---- The operation ----

static ga_status predict_task(ga_job *job, void *argument) {
  ga_prediction *work = argument;
  work->route = job->route;
  const int64_t length = work->rows * ga_result_columns(work->forest, &work->request);
  ga_view result = {work->host_result, ga_result_dtype(&work->request), length};
  if (!work->host_result) {
    GA_TRY(ga_job_result(job, result.dtype, length, &result));
  }
  if (length == 0) {
    return GA_OK;
  }
  const bool on_cpu = ga_is_cpu(job->device);
  const ga_column *columns = work->columns;
  if (!columns && (on_cpu || ga_operand_on_cpu(&work->operands[GA_FEATURES]))) {
    GA_TRY(matrix_columns(job, work, &columns));
  }
  ga_shared_work shared = {work, job, columns, result.data, {0}, false};
  const ga_operand *margins = &work->operands[GA_MARGINS];
  if (margins->length > 0) {
    shared.has_host_margins = on_cpu || ga_operand_on_cpu(margins);
    GA_TRY(shared.has_host_margins ? ga_job_stage_on_host(job, margins, &shared.margins)
                                   : ga_job_stage(job, margins, &shared.margins));
  }
  GA_TRY(on_cpu ? predict_on_cpu(job, &shared) : predict_on_gpus(job, &shared));
  if (job->flags & GA_FLAG_COERCION) {
    return ga_fail(GA_BAD_ARGUMENT,
                   "`newdata` has a number that is not whole, or is past 2^53, in a categorical "
                   "column; give categories as whole numbers, or as a factor");
  }
  return GA_OK;
}

// A step takes about a nanosecond. Explanations are timed apart from predictions.
static ga_offload offload_of(const ga_prediction *work) {
  const uint64_t explains = ga_explains(work->request.finishing.form);
  const double steps = (double)work->rows * steps_for_a_row(work);
  return (ga_offload){NULL, (uint64_t)work->forest->serial | explains << 63, steps / 10};
}

// The first of `devices` is the home of a shared prediction, unless the features are on a GPU.
ga_status ga_predict(ga_prediction *prediction, ga_array *result) {
  ga_device *first = prediction->sharer_count > 0 ? prediction->sharers[0] : NULL;
  const int skipped = prediction->columns ? 1 : 0;
  const int count = (prediction->operands[GA_MARGINS].length > 0 ? 2 : 1) - skipped;
  ga_operation operation = {.name = "predict",
                            .family = "predict",
                            .device = first && ga_is_cpu(first) ? first : NULL,
                            .home = first ? first : prediction->forest->device,
                            .operands = prediction->operands + skipped,
                            .operand_count = count,
                            .task = predict_task,
                            .plan = prediction};
  if (prediction->host_result && prediction->request.stage_count > 0) {
    operation.offload = offload_of(prediction);
  }
  return ga_run(&operation, result);
}
