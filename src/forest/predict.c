#include "forest/predict.h"

#include "core/backend.h"
#include "core/host.h"
#include "core/router.h"
#include "core/trace.h"
#include "forest/shard.h"

// Steps down trees that a thread takes in about a quarter of a second. Then R may interrupt.
#define CPU_CHUNK_STEPS 1.2e8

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

// The matrix's columns in host memory.
static ga_status matrix_columns(ga_job *job, const ga_prediction *work, const ga_column **result) {
  ga_view matrix;
  GA_TRY(ga_job_stage_on_host(job, &work->matrix, &matrix));
  ga_column *columns = NULL;
  const int32_t count = work->forest->input_count;
  GA_TRY(ga_job_host_scratch(job, (size_t)count * sizeof *columns, (void **)&columns));
  for (int32_t i = 0; i < count; i++) {
    const size_t offset = ga_bytes(matrix.dtype, work->positions[i] * work->rows);
    columns[i] = (ga_column){.data = (char *)matrix.data + offset, .dtype = matrix.dtype};
  }
  *result = columns;
  return GA_OK;
}

static double steps_for_a_row(const ga_forest *forest) {
  return forest->walk_steps + 10.0 * forest->packed.channel_count +
         (double)forest->tree_count * forest->packed.width / 4 + 1;
}

// ---- The CPU, which reads and writes in place ----

static ga_status predict_on_cpu(ga_job *job, const ga_prediction *work, const ga_column *columns,
                                void *result) {
  const ga_forest *forest = work->forest;
  const double steps = steps_for_a_row(forest);
  // A power of two, so that it is whole tiles.
  int64_t share = GA_BYTE_ROWS;
  while (2.0 * (double)share * steps <= CPU_CHUNK_STEPS) {
    share *= 2;
  }
  ga_pass pass = {.forest = forest,
                  .packed = forest->packed,
                  .request = work->request,
                  .most_rows = ga_smaller(work->rows, share * ga_cpu_backend.threads()),
                  .columns = columns,
                  .flags = &job->flags,
                  .result_stride = work->rows};
  const ga_backend *backend = job->device->backend;
  GA_TRY(ga_job_scratch(job, backend->predict_room(job->device, &pass), &pass.room));
  progress state = {.start = ga_seconds()};
  while (pass.first_row < work->rows) {
    pass.rows = ga_smaller(pass.most_rows, work->rows - pass.first_row);
    pass.result = (char *)result + ga_bytes(ga_result_dtype(&work->request), pass.first_row);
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
  ga_status status = GA_OK;
  int opened = 0;
  for (; opened < count && status == GA_OK; opened++) {
    status =
        ga_shard_open(&shards[opened], shared, devices[opened], ga_divide_up(work->rows, count));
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
  const int64_t length = work->rows * ga_result_columns(&work->forest->packed, &work->request);
  ga_view result = {work->host_result, ga_result_dtype(&work->request), length};
  if (!work->host_result) {
    GA_TRY(ga_job_result(job, result.dtype, length, &result));
  }
  if (length == 0) {
    return GA_OK;
  }
  const bool on_cpu = ga_is_cpu(job->device);
  const ga_column *columns = work->columns;
  if (!columns && (on_cpu || ga_operand_on_cpu(&work->matrix))) {
    GA_TRY(matrix_columns(job, work, &columns));
  }
  const ga_shared_work shared = {work, job, columns, result.data};
  GA_TRY(on_cpu ? predict_on_cpu(job, work, columns, result.data) : predict_on_gpus(job, &shared));
  if (job->flags & GA_FLAG_COERCION) {
    return ga_fail(GA_BAD_ARGUMENT,
                   "`newdata` has a number that is not whole, or is past 2^53, in a categorical "
                   "column; give categories as whole numbers, or as a factor");
  }
  return GA_OK;
}

// Only the trees in the range are walked, and a step takes about a nanosecond.
static ga_offload offload_of(const ga_prediction *work) {
  const ga_request *request = &work->request;
  const double trees =
      request->stages[request->stage_count - 1].end_tree - request->stages[0].first_tree;
  const double share = trees / (double)ga_larger(work->forest->tree_count, 1);
  const double steps = (double)work->rows * steps_for_a_row(work->forest) * share;
  return (ga_offload){NULL, (uint64_t)work->forest->serial, steps / 10};
}

// The first of `devices` is the home of a shared prediction, unless the features are on a GPU.
ga_status ga_predict(ga_prediction *prediction, ga_array *result) {
  ga_device *first = prediction->sharer_count > 0 ? prediction->sharers[0] : NULL;
  ga_operation operation = {.name = "predict",
                            .family = "predict",
                            .device = first && ga_is_cpu(first) ? first : NULL,
                            .home = first ? first : prediction->forest->device,
                            .operands = &prediction->matrix,
                            .operand_count = prediction->columns ? 0 : 1,
                            .task = predict_task,
                            .plan = prediction};
  if (prediction->host_result && prediction->request.stage_count > 0) {
    operation.offload = offload_of(prediction);
  }
  return ga_run(&operation, result);
}
