#include "forest/shard.h"

#include <string.h>

#include "core/backend.h"
#include "core/host.h"

// The most working memory on a GPU. It is enough for a chunk to take far longer than its launches.
#define MOST_BYTES 512e6

// Shorter columns are gathered and moved in one copy, since each copy costs microseconds.
#define LONG_COLUMN_BYTES 65536

static bool is_at_home(const ga_shard *shard) {
  return shard->job.device == shard->work->home->device;
}

static int64_t result_columns(const ga_shard *shard) {
  return ga_result_columns(shard->pass.forest, &shard->pass.request);
}

static ga_dtype feature_dtype(const ga_shard *shard) {
  return shard->work->columns ? GA_F64 : shard->work->prediction->operands[GA_FEATURES].dtype;
}

// ---- Buffers ----

static size_t feature_bytes(const ga_shard *shard, int64_t rows) {
  const bool in_place = is_at_home(shard) && !shard->work->columns;
  return in_place ? 0 : ga_bytes(feature_dtype(shard), rows * shard->pass.forest->input_count);
}

static size_t result_bytes(const ga_shard *shard, int64_t rows) {
  const bool in_place = is_at_home(shard) && !shard->work->prediction->host_result;
  return in_place ? 0
                  : ga_bytes(ga_result_dtype(&shard->pass.request), rows * result_columns(shard));
}

static size_t margin_bytes(const ga_shard *shard, int64_t rows) {
  const bool in_place = is_at_home(shard) && !shard->work->has_host_margins;
  const bool moves = shard->work->margins.data && !in_place;
  return moves ? ga_bytes(GA_F64, rows * shard->pass.packed.output_count) : 0;
}

static size_t room_bytes(const ga_shard *shard) {
  return shard->job.device->backend->predict_room(shard->job.device, &shard->pass);
}

static double bytes_needed(const ga_shard *shard) {
  const int64_t rows = shard->pass.most_rows;
  return (double)(feature_bytes(shard, rows) + result_bytes(shard, rows) +
                  margin_bytes(shard, rows) + room_bytes(shard));
}

// A chunk takes at most half of what is free, as other programs may hold some that we cannot see.
static void fit_chunk(ga_shard *shard) {
  const ga_device *device = shard->job.device;
  const double memory = fmin((double)device->memory, ga_user.memory_limit);
  const double free = fmax(memory - (double)device->pool.in_use, memory / 16);
  while (shard->pass.most_rows > 1 && bytes_needed(shard) > fmin(free / 2, MOST_BYTES)) {
    shard->pass.most_rows = ga_divide_up(shard->pass.most_rows, 2);
  }
}

static ga_status upload_new(ga_job *job, const void *host, size_t bytes, const void **on_device) {
  void *copy = NULL;
  GA_TRY(ga_job_scratch(job, bytes, &copy));
  *on_device = copy;
  return ga_job_upload(job, copy, host, bytes);
}

// The table's columns, and after them a word for flags.
static ga_status upload_columns(ga_shard *shard) {
  const ga_shared_work *work = shard->work;
  ga_table *table = &shard->pass.table;
  const int32_t count = shard->pass.forest->input_count;
  const size_t bytes = ((size_t)count + 1) * sizeof(int32_t);
  int32_t *columns = NULL;
  GA_TRY(ga_job_host_scratch(&shard->job, bytes, (void **)&columns));
  for (int32_t i = 0; i < count; i++) {
    columns[i] = shard->features ? i : work->prediction->positions[i];
  }
  columns[count] = 0;
  GA_TRY(upload_new(&shard->job, columns, bytes, (const void **)&table->columns));
  // Host columns have lost such numbers as they were read.
  table->missing = work->columns ? GA_NA_F64 : work->prediction->missing;
  shard->pass.flags = (uint32_t *)(table->columns + count);
  return GA_OK;
}

// What the request points to.
static ga_status upload_request(ga_shard *shard) {
  ga_finishing *finishing = &shard->pass.request.finishing;
  ga_explaining *explaining = &shard->pass.request.explaining;
  const int64_t codes = (int64_t)explaining->background_rows * shard->pass.packed.channel_count;
  if (codes > 0) {
    GA_TRY(upload_new(&shard->job, explaining->background, (size_t)codes * sizeof(uint16_t),
                      (const void **)&explaining->background));
  }
  if (finishing->probability_count > 0) {
    GA_TRY(upload_new(&shard->job, finishing->probabilities,
                      ga_bytes(GA_F64, finishing->probability_count),
                      (const void **)&finishing->probabilities));
  }
  return GA_OK;
}

ga_status ga_shard_open(ga_shard *shard, const ga_shared_work *work, ga_device *device,
                        int64_t most_rows) {
  const ga_prediction *prediction = work->prediction;
  *shard = (ga_shard){
      .work = work,
      .job = {.device = device, .limited_device = device, .route = work->home->route},
      .pass = {
          .forest = prediction->forest, .request = prediction->request, .most_rows = most_rows}};
  ga_job *job = &shard->job;
  GA_TRY(ga_check_reachable(device));
  GA_TRY(ga_tables_stage(job, &prediction->forest->tables, &shard->pass.packed));
  if (ga_explains(prediction->request.finishing.form)) {
    GA_TRY(ga_tables_stage(job, &prediction->forest->fork_tables, &shard->pass.forks));
  }
  GA_TRY(upload_request(shard));
  fit_chunk(shard);
  const int64_t rows = shard->pass.most_rows;
  GA_TRY(ga_job_scratch(job, room_bytes(shard), &shard->pass.room));
  if (work->columns || !is_at_home(shard)) {
    GA_TRY(ga_job_scratch(job, feature_bytes(shard, rows), &shard->features));
  }
  if (result_bytes(shard, rows) > 0) {
    GA_TRY(ga_job_scratch(job, result_bytes(shard, rows), &shard->results));
  }
  if (margin_bytes(shard, rows) > 0) {
    GA_TRY(ga_job_scratch(job, margin_bytes(shard, rows), (void **)&shard->margins));
  }
  // Room for one long column, or for all of a chunk's short ones.
  const int64_t short_rows = ga_smaller(rows, LONG_COLUMN_BYTES / sizeof(int32_t));
  const int64_t gathered =
      ga_larger(work->columns ? (int64_t)feature_bytes(shard, short_rows) : 0,
                prediction->host_result ? (int64_t)result_bytes(shard, short_rows) : 0);
  const int64_t column = work->columns ? rows * (int64_t)sizeof(double) : 0;
  GA_TRY(ga_job_host_scratch(job, (size_t)ga_larger(gathered, column), &shard->host_room));
  return upload_columns(shard);
}

void ga_shard_close(ga_shard *shard) {
  ga_job *home = shard->work->home;
  // After a failure this stream may still be writing the result, which is about to be released.
  if (!is_at_home(shard) && !shard->job.device->lost) {
    shard->job.device->backend->drain(shard->job.device);
  }
  ga_job_end_part(home, &shard->job, GA_OK);
}

// ---- Features in ----

static ga_status upload_features(ga_shard *shard) {
  const ga_pass *pass = &shard->pass;
  const int32_t count = pass->forest->input_count;
  const size_t bytes = ga_bytes(GA_F64, pass->rows);
  double *room = shard->host_room;
  for (int32_t i = 0; i < count; i++) {
    const ga_column *column = &shard->work->columns[i];
    if (bytes < LONG_COLUMN_BYTES) {
      ga_column_copy(column, pass->first_row, pass->rows, room + i * pass->rows);
      continue;
    }
    GA_TRY(ga_job_upload(&shard->job, (double *)shard->features + i * pass->rows,
                         ga_column_read(column, pass->first_row, pass->rows, room), bytes));
  }
  const size_t gathered = bytes < LONG_COLUMN_BYTES ? bytes * (size_t)count : 0;
  return ga_job_upload(&shard->job, shard->features, room, gathered);
}

static const char *resident_row(const ga_shard *shard, int64_t column) {
  const ga_prediction *prediction = shard->work->prediction;
  const int64_t element = column * prediction->rows + shard->pass.first_row;
  return (const char *)prediction->operands[GA_FEATURES].buffer->view.data +
         ga_bytes(feature_dtype(shard), element);
}

static ga_status fetch_features(ga_shard *shard) {
  ga_device *device = shard->job.device;
  const size_t bytes = ga_bytes(feature_dtype(shard), shard->pass.rows);
  for (int32_t i = 0; i < shard->pass.forest->input_count; i++) {
    const ga_peer_copy copy = {device, (char *)shard->features + (size_t)i * bytes,
                               shard->work->home->device,
                               resident_row(shard, shard->work->prediction->positions[i]), bytes};
    GA_TRY(device->backend->copy_between(device, copy));
  }
  return GA_OK;
}

static ga_status place_margins(ga_shard *shard) {
  const ga_shared_work *work = shard->work;
  ga_pass *pass = &shard->pass;
  ga_device *device = shard->job.device;
  const double *all = (const double *)work->margins.data + pass->first_row;
  const double scale = pass->request.finishing.scale;
  pass->margins = shard->margins ? (ga_margins){shard->margins, pass->rows, scale}
                                 : (ga_margins){all, work->prediction->rows, scale};
  for (int32_t k = 0; shard->margins && k < pass->packed.output_count; k++) {
    double *to = shard->margins + k * pass->rows;
    const double *from = all + k * work->prediction->rows;
    const size_t bytes = ga_bytes(GA_F64, pass->rows);
    const ga_peer_copy copy = {device, to, work->home->device, from, bytes};
    GA_TRY(work->has_host_margins ? ga_job_upload(&shard->job, to, from, bytes)
                                  : device->backend->copy_between(device, copy));
  }
  return GA_OK;
}

static char *final_place(const ga_shard *shard, int64_t column) {
  const int64_t element = column * shard->work->prediction->rows + shard->pass.first_row;
  return (char *)shard->work->result + ga_bytes(ga_result_dtype(&shard->pass.request), element);
}

ga_status ga_shard_launch(ga_shard *shard, int64_t first_row, int64_t rows) {
  ga_pass *pass = &shard->pass;
  const int64_t all_rows = shard->work->prediction->rows;
  pass->first_row = first_row;
  pass->rows = rows;
  pass->table.dtype = feature_dtype(shard);
  pass->table.data = shard->features ? shard->features : resident_row(shard, 0);
  pass->table.stride = shard->features ? rows : all_rows;
  pass->result = shard->results ? shard->results : final_place(shard, 0);
  pass->result_stride = shard->results ? rows : all_rows;
  if (shard->features) {
    GA_TRY(shard->work->columns ? upload_features(shard) : fetch_features(shard));
  }
  if (shard->work->margins.data) {
    GA_TRY(place_margins(shard));
  }
  return shard->job.device->backend->predict(&shard->job, pass);
}

// ---- Results out ----

static ga_status download_results(ga_shard *shard, size_t bytes) {
  ga_device *device = shard->job.device;
  const int64_t columns = result_columns(shard);
  const bool gathers = bytes < LONG_COLUMN_BYTES;
  if (gathers) {
    GA_TRY(device->backend->download(device, shard->host_room, shard->results,
                                     bytes * (size_t)columns));
  }
  for (int64_t column = 0; column < columns; column++) {
    const size_t offset = (size_t)column * bytes;
    if (gathers) {
      memcpy(final_place(shard, column), (char *)shard->host_room + offset, bytes);
    } else {
      GA_TRY(device->backend->download(device, final_place(shard, column),
                                       (char *)shard->results + offset, bytes));
    }
  }
  shard->job.bytes_to_host += (double)bytes * (double)columns;
  return GA_OK;
}

ga_status ga_shard_collect(ga_shard *shard, bool more) {
  ga_device *device = shard->job.device;
  const size_t bytes = ga_bytes(ga_result_dtype(&shard->pass.request), shard->pass.rows);
  if (shard->work->prediction->host_result) {
    return download_results(shard, bytes);
  }
  for (int64_t column = 0; shard->results && column < result_columns(shard); column++) {
    const ga_peer_copy copy = {shard->work->home->device, final_place(shard, column), device,
                               (char *)shard->results + (size_t)column * bytes, bytes};
    GA_TRY(device->backend->copy_between(device, copy));
  }
  return more || shard->results ? device->backend->synchronize(device) : GA_OK;
}

// Only hashing raises a flag, and reading one means waiting.
ga_status ga_shard_read_flags(ga_shard *shard) {
  ga_device *device = shard->job.device;
  if (shard->pass.packed.hashed_inputs == 0) {
    return GA_OK;
  }
  return device->backend->download(device, &shard->job.flags, shard->pass.flags, sizeof(uint32_t));
}
